"""What this machine remembers about its team. All of it is in `team/` in the home."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from timonel.settings.places import Places
from timonel.util.errors import TimonelError
from timonel.util.files import write_atomically

JUDGE_KEY_FILE = "keys/team-judge.key"

Texts = Mapping[str, str | None]  # by `paths.key_of`; None is no file


class StateFile(BaseModel):
    model_config = ConfigDict(defer_build=True)


R = TypeVar("R", bound=StateFile)


class Membership(StateFile):
    url: str
    branch: str
    member: str
    name: str
    email: str
    identity: str  # the private age key

    @property
    def author(self) -> str:
        return f"{self.name} <{self.email}>"


class Intent(StateFile):
    """`base` becomes true once the file at `path` has this text."""

    path: str
    text: str | None
    base: Texts


class Base(StateFile):
    """The last text of each file that the vault and the repository agreed on.

    A change to either is noted here before it is made, so the sync after a crash can tell if it happened.
    """

    model_config = ConfigDict(serialize_by_alias=True)

    # Tells the vault's folder from any other, such as an empty mount point.
    stamp: str = Field(default="", alias="vault_mark")
    serial: int = 0  # also in the vault's stamp file, where a lower one shows that a backup was restored
    commit: str = ""
    texts: dict[str, str] = {}
    arriving: list[Intent] = []
    sending_commit: str = ""
    sending: Texts = {}

    def agree(self, texts: Texts) -> None:
        for key, text in texts.items():
            if text is None:
                self.texts.pop(key, None)
            else:
                self.texts[key] = text


class Loss(StateFile):
    """A change that took a shared note away, put an earlier one back, or left less in force."""

    name: str  # the note's id
    path: str
    by: str  # empty when the change was made in this vault
    how: str
    is_weaker: bool
    text: str  # as it was before
    after: str | None
    is_waiting: bool = False  # it looks like an accident, so it does not travel until a person confirms it
    is_restored: bool = False  # a person has asked for `text` again
    code: str = ""  # of the message that told of it; empty until there was one

    @property
    def is_mine(self) -> bool:
        return not self.by


class Losses(StateFile):
    files: dict[str, Loss] = {}  # by `paths.key_of`


class Member(StateFile):
    name: str
    key: str = ""  # the public age key; empty for one who has left or was removed
    release: str = ""  # of Timonel; empty before 1.2


class Progress(StateFile):
    tried_at: float = 0  # Unix time
    synced_at: datetime | None = None
    error: str = ""
    held: dict[str, str] = {}  # why each path does not travel
    members: dict[str, Member] = {}
    judge_key: str = "none"  # or "ready", or "waiting" to be admitted
    admitted: list[str] | None = None  # the public keys that may have it; None before any was seen
    shared_projects: list[str] = []  # those for which this member has shared a lesson
    private_until: dict[str, datetime] = {}  # when each standard was last seen to be private


class TeamFolder:
    def __init__(self, places: Places) -> None:
        self.path = places.home / "team"
        self.lock = places.home / "team.lock"
        self.schedule_lock = places.home / "team-schedule.lock"
        self.judge_key = places.resolve(JUDGE_KEY_FILE)
        self.clone = self.path / "repository.git"
        self.unsent_key = self.path / "unsent.key"

    @property
    def joined(self) -> bool:
        return self._file(Membership).is_file()

    def membership(self) -> Membership:
        try:
            return Membership.model_validate_json(self._file(Membership).read_bytes())
        except FileNotFoundError:
            raise TimonelError("You are in no team. Run `timonel team join GIT_URL`.") from None
        except ValidationError:
            raise TimonelError(
                f"{self._file(Membership)} is damaged. Run `timonel team leave`, and join again."
            ) from None

    def load(self, kind: type[R]) -> R:
        """Returns an empty record if the file is lost. With no base a sync only adds, so no note is lost."""
        try:
            return kind.model_validate_json(self._file(kind).read_bytes())
        except (FileNotFoundError, ValidationError):
            return kind()

    def save(self, record: StateFile) -> None:
        write_atomically(self._file(type(record)), record.model_dump_json(), mode=0o600)

    def forget_membership(self) -> None:
        self._file(Membership).unlink(missing_ok=True)

    def _file(self, kind: type[StateFile]) -> Path:
        return self.path / f"{kind.__name__.lower()}.json"
