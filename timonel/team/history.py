"""What the repository's recent commits say about each file: its earlier texts, and who changed it last."""

import hashlib
from dataclasses import dataclass, field

from timonel.team.paths import key_of
from timonel.util.text import one_line

MAX_COMMITS = 5000
SCREENED = "Timonel-Screened"  # a trailer: the commit's sender has already held back what looked accidental
LOG_FORMAT = f"%H %(trailers:key={SCREENED},valueonly,separator=%x2C)%x09%an"


@dataclass(frozen=True)
class Commit:
    id: str = ""
    author: str = "someone"
    is_screened: bool = False


@dataclass
class TeamHistory:
    replaced: dict[str, set[str]] = field(default_factory=dict)  # by key, the blobs that it no longer is
    latest: dict[str, Commit] = field(default_factory=dict)  # by key

    def is_earlier(self, key: str, text: str) -> bool:
        """Whether the file once had this text. One that was added by hand may have had other line ends."""
        blobs = self.replaced.get(key, set())
        kind = "sha256" if any(len(blob) > 40 for blob in blobs) else "sha1"
        spellings = (bom + text.replace("\n", end) for end in ("\n", "\r\n") for bom in ("", "\ufeff"))
        return bool(blobs) and any(_blob_id(kind, each) in blobs for each in spellings)


def read_history(log: bytes) -> TeamHistory:
    """From `git log --raw -z` in LOG_FORMAT, newest first."""
    history, commit = TeamHistory(), Commit()
    fields = iter(log.decode(errors="surrogateescape").split("\0")[:-1])
    for entry in fields:
        if entry.lstrip().startswith(":"):
            key = key_of(next(fields))
            history.latest.setdefault(key, commit)
            history.replaced.setdefault(key, set()).add(entry.split()[2])
        else:
            about, _, author = entry.strip("\n").partition("\t")
            commit_id, _, trailer = about.partition(" ")
            commit = Commit(commit_id, one_line(author, 100) or Commit.author, bool(trailer))
    return history


def _blob_id(kind: str, text: str) -> str:
    content = text.encode(errors="surrogateescape")
    return hashlib.new(kind, b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()
