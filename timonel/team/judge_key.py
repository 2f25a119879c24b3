"""The shared judge key: encrypted with age in the repository, and in the clear only in each home."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyrage
from pyrage import x25519

from timonel.team.members import Members, current
from timonel.team.repository import Changes, Repository, Tree
from timonel.team.state import Membership, TeamFolder
from timonel.team.vault_writes import text_at
from timonel.util.errors import TimonelError
from timonel.util.files import write_atomically

ENCRYPTED = ".team/judge-key.age"
RECIPIENTS = ".team/judge-key.recipients"  # age does not say for whom a file was encrypted
MAX_KEY = 4096
_MAX_FILE_BYTES = 1_000_000


@dataclass(frozen=True)
class SharedKey:
    exists: bool
    value: str | None  # None until a teammate's sync has encrypted it for me
    recipients: bytes  # those that the repository has this value for

    @property
    def state(self) -> str:
        return "ready" if self.value else "waiting" if self.exists else "none"

    def changes_for(self, members: Members) -> Changes:
        keys = sorted({member.key for member in current(members).values()})
        recipients = "".join(f"{key}\n" for key in keys).encode()
        if not self.value or recipients == self.recipients:
            return {}
        if not keys:
            return {ENCRYPTED: None, RECIPIENTS: None}
        encrypted = pyrage.encrypt(self.value.encode(), [x25519.Recipient.from_str(key) for key in keys])
        return {ENCRYPTED: encrypted, RECIPIENTS: recipients}


def offer(folder: TeamFolder, typed: str, address: str) -> None:
    """Use the key here at once, and leave it for the next sync to send. It is good only for `address`."""
    key = typed.removeprefix("\ufeff").strip()
    if not _is_key(key):
        raise TimonelError(f"A key is one word of 1 to {MAX_KEY:,} ASCII characters. Paste only the key.")
    for path in (folder.unsent_key, folder.judge_key):
        _write(path, f"{key}\n{address}".strip())


async def read_key(repository: Repository, tree: Tree, folder: TeamFolder, me: Membership) -> SharedKey:
    if unsent := text_at(folder.unsent_key):
        return SharedKey(True, unsent, b"unsent")
    paths = [path for path in (ENCRYPTED, RECIPIENTS) if path in tree and tree[path].fits(_MAX_FILE_BYTES)]
    files = await repository.read(tree, paths)
    try:
        key = pyrage.decrypt(files.get(ENCRYPTED, b""), [x25519.Identity.from_str(me.identity)])
    except (pyrage.DecryptError, OSError):
        key = b""
    value = key.decode(errors="replace").strip()
    return SharedKey(
        ENCRYPTED in files, value if _is_key(value.partition("\n")[0]) else None, files.get(RECIPIENTS, b"")
    )


def install(folder: TeamFolder, key: SharedKey) -> None:
    if key.value and text_at(folder.judge_key) != key.value:
        _write(folder.judge_key, key.value)


def mark_sent(folder: TeamFolder, key: SharedKey) -> None:
    """One that was offered meanwhile still waits."""
    if key.value and text_at(folder.unsent_key) == key.value:
        folder.unsent_key.unlink()


def _write(path: Path, key: str) -> None:
    with suppress(FileNotFoundError):
        path.chmod(0o600)  # a file that is replaced keeps its mode
    write_atomically(path, key, mode=0o600)


def _is_key(text: str) -> bool:
    return 0 < len(text) <= MAX_KEY and text.isascii() and text.isprintable() and " " not in text
