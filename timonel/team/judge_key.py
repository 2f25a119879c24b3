"""The shared judge key: encrypted with age in the repository, and in the clear only in each home.

Whoever can push can write any file, so an admission counts only with a proof that takes the key to make.
"""

import hmac
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import pyrage
from pyrage import x25519

from timonel.team.repository import Changes, Repository, Tree
from timonel.team.state import Membership, TeamFolder
from timonel.team.vault_writes import text_at
from timonel.util.errors import TimonelError
from timonel.util.files import write_atomically
from timonel.util.immutable import immutable

ENCRYPTED = ".team/judge-key.age"
RECIPIENTS = ".team/judge-key.recipients"  # age does not say for whom a file was encrypted
PROOFS = ".team/judge-key.admitted"
MAX_KEY = 4096
_MAX_FILE_BYTES = 1_000_000


@immutable
class SharedKey:
    exists: bool = False
    value: str | None = None  # None until I am admitted
    recipients: frozenset[str] = frozenset()  # the public keys that it is said to be encrypted for
    proofs: frozenset[str] = frozenset()
    unsent: str | None = None  # a new key, set here

    @property
    def state(self) -> str:
        return "ready" if self.value or self.unsent else "waiting" if self.exists else "none"

    def admitted(
        self, present: Collection[str], known: Collection[str], earlier: list[str] | None
    ) -> set[str]:
        """Returns the public keys of the `present` members who may have the key.

        With no proofs, those count who were admitted `earlier`. Failing that, a first key is for all the
        `known` members, and one that release 1.0 stored is for those of them who already have it.
        """
        if proven := {each for each in present if self.value and _proof(self.value, each) in self.proofs}:
            return proven
        if earlier is not None:
            return {*earlier} & {*present}
        return {
            each
            for each in known or present
            if each in present and (each in self.recipients or not self.exists)
        }

    def changes(self, admitted: Collection[str], present: Collection[str], is_asked: bool = False) -> Changes:
        """Returns the key's files to commit: for a new key, an admission, or a member who has gone."""
        value = self.unsent or self.value
        if not value or not (self.unsent or is_asked or self.recipients - {*present}):
            return {}
        if not (keys := sorted(admitted)):
            return {ENCRYPTED: None, RECIPIENTS: None, PROOFS: None}
        return {
            ENCRYPTED: pyrage.encrypt(value.encode(), [x25519.Recipient.from_str(key) for key in keys]),
            RECIPIENTS: "".join(f"{key}\n" for key in keys).encode(),
            PROOFS: "".join(f"{_proof(value, key)}\n" for key in keys).encode(),
        }


def checked(typed: str) -> str:
    key = typed.removeprefix("\ufeff").strip()
    if not _is_key(key):
        raise TimonelError(f"A key is one word of 1 to {MAX_KEY:,} ASCII characters. Paste only the key.")
    return key


def offer(folder: TeamFolder, key: str, address: str) -> None:
    """Use the key here at once, and leave it for the next sync to send. It is good only for `address`."""
    for path in (folder.unsent_key, folder.judge_key):
        _write(path, f"{key}\n{address}".strip())


async def read_key(repository: Repository, tree: Tree, folder: TeamFolder, me: Membership) -> SharedKey:
    paths = [
        each for each in (ENCRYPTED, RECIPIENTS, PROOFS) if each in tree and tree[each].fits(_MAX_FILE_BYTES)
    ]
    files = await repository.read(tree, paths)
    try:
        key = pyrage.decrypt(files.get(ENCRYPTED, b""), [x25519.Identity.from_str(me.identity)])
    except (pyrage.DecryptError, OSError):
        key = b""
    text = key.decode(errors="replace").strip()
    recipients, proofs = (
        frozenset(files.get(path, b"").decode(errors="replace").split()) for path in (RECIPIENTS, PROOFS)
    )
    value = text if _is_key(text.partition("\n")[0]) else None
    return SharedKey(ENCRYPTED in files, value, recipients, proofs, text_at(folder.unsent_key) or None)


def install(folder: TeamFolder, key: SharedKey, trusted_address: str) -> None:
    """A key that was shared with no address stays with the first judge that is trusted to use it here."""
    value, installed = key.unsent or key.value or "", text_at(folder.judge_key) or ""
    if not value or installed.startswith(f"{value}\n"):
        return
    if "\n" not in value:
        value = f"{value}\n{trusted_address}".strip()
    if installed != value:
        _write(folder.judge_key, value)


def forget_unsent(folder: TeamFolder, key: SharedKey) -> None:
    """Deletes the local copy of a key that was sent, unless a newer one has replaced it."""
    if key.unsent and text_at(folder.unsent_key) == key.unsent:
        folder.unsent_key.unlink()


def _proof(value: str, public_key: str) -> str:
    return hmac.new(value.encode(), public_key.encode(), "sha256").hexdigest()


def _write(path: Path, key: str) -> None:
    with suppress(FileNotFoundError):
        path.chmod(0o600)  # a file that is replaced keeps its mode
    write_atomically(path, key, mode=0o600)


def _is_key(text: str) -> bool:
    return 0 < len(text) <= MAX_KEY and text.isascii() and text.isprintable() and " " not in text
