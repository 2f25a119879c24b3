"""Who is in the team, with a file each in `.team/members/`, and how this machine joins and leaves."""

import os
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress

from pydantic import ValidationError
from pyrage import RecipientError, x25519

from timonel.core import Core
from timonel.lessons.files import vault_lock
from timonel.settings.places import expand
from timonel.settings.team_layer import TEAM_SETTINGS
from timonel.team import activity
from timonel.team.repository import (
    Repository,
    TeamGitError,
    Tree,
    remove_folder,
    run_git,
    without_credentials,
)
from timonel.team.state import Member, Membership, TeamFolder
from timonel.team.vault_writes import stamp_file
from timonel.util.errors import TimonelError
from timonel.util.files import backup_path
from timonel.util.text import fold, one_line
from timonel.util.version import __version__
from timonel.vault.note_text import file_stem

_FILE = re.compile(r"\.team/members/([\w-]{1,100})\.json")
_MAX_BYTES = 2000

Members = Mapping[str, Member]  # by id
_MAX_URL = 2000
_HOST_AND_PATH = re.compile(r"[^/\\]{2,}:")  # git's own test for what is not a folder; `C:` is one


def path_of(member_id: str) -> str:
    return f".team/members/{member_id}.json"


def file_of(member: Member) -> bytes:
    return f"{member.model_dump_json(exclude_defaults=True)}\n".encode()


def myself(membership: Membership) -> Member:
    key = x25519.Identity.from_str(membership.identity).to_public()
    return Member(name=membership.name, key=str(key), release=__version__)


def current(members: Members) -> dict[str, Member]:
    return {member_id: member for member_id, member in members.items() if member.key}


def public_keys(members: Members) -> set[str]:
    return {member.key for member in members.values() if member.key}


async def read_members(repository: Repository, tree: Tree) -> dict[str, Member]:
    """Returns present and former members by id, and passes over any file that is not a member's."""
    ids = {
        path: found[1] for path in tree if (found := _FILE.fullmatch(path)) and tree[path].fits(_MAX_BYTES)
    }
    parsed = {ids[path]: _parse(content) for path, content in (await repository.read(tree, ids)).items()}
    return {member_id: member for member_id, member in parsed.items() if member}


def find_member(members: Members, typed: str) -> str:
    """Returns the id of the member who has that id or name, in any letter case."""
    known, wanted = current(members), fold(typed.strip())
    matches = [each for each in known if fold(each) == wanted]
    matches = matches or [each for each, member in known.items() if fold(member.name) == wanted]
    if len(matches) > 1:
        raise TimonelError(f"Which one? {', '.join(matches)}")
    if not matches:
        raise TimonelError(f"There is no member {one_line(typed, 80)!r}. `timonel team members` lists them.")
    return matches[0]


def _parse(content: bytes) -> Member | None:
    try:
        member = Member.model_validate_json(content.decode("utf-8-sig"))
        key = member.key and str(x25519.Recipient.from_str(member.key))
    except (ValidationError, RecipientError, UnicodeDecodeError):
        return None
    return Member(name=one_line(member.name, 100), key=key, release=one_line(member.release, 20))


def checked_url(core: Core, typed: str) -> str:
    url = typed.strip()
    if not url or url.startswith("-") or len(url) > _MAX_URL or not url.isprintable():
        raise TimonelError("That is not a git address. Give a URL or a folder, as you would to `git clone`.")
    return (
        url
        if _HOST_AND_PATH.match(url)
        else os.path.abspath(core.folder / expand(url, core.places.user_home))
    )


async def join(core: Core, folder: TeamFolder, url: str) -> None:
    if folder.joined:
        if (joined := folder.membership().url) != url:
            raise TimonelError(
                f"You are in the team at {without_credentials(joined)}. Run `timonel team leave`."
            )
        return
    remove_folder(folder.path)
    folder.path.mkdir(mode=0o700)
    try:
        branch = await Repository(folder.clone, core.env).clone(url)
    except TeamGitError as error:
        remove_folder(folder.path)
        raise TimonelError(
            f"{without_credentials(url)} could not be reached, so nothing has changed. {error} "
            "Timonel never asks for a password: check that `git ls-remote URL` works without one."
        ) from None
    name = await _git_setting(core, folder, "user.name") or _plain(core.places.user_home.name) or "member"
    membership = Membership(
        url=url,
        branch=branch,
        member=f"{file_stem(name)}-{secrets.token_hex(2)}",
        name=name,
        email=await _git_setting(core, folder, "user.email"),
        identity=str(x25519.Identity.generate()),
    )
    folder.save(membership)


async def forget(core: Core, folder: TeamFolder) -> None:
    """Ends the membership. The notes stay, and the team's settings become a backup, no longer trusted."""
    vault = core.vault_folder
    async with vault_lock(core.places):
        with suppress(FileNotFoundError):
            (vault / TEAM_SETTINGS).rename(backup_path(vault / TEAM_SETTINGS))
        core.settings_source.forget_former_team()
        with suppress(TimonelError):
            stamp_file(vault, folder.membership().member).unlink(missing_ok=True)
    await core.store.write(lambda tx: activity.replace_teammates(tx, {}, None))
    folder.judge_key.unlink(missing_ok=True)
    folder.forget_membership()
    remove_folder(folder.path)


async def _git_setting(core: Core, folder: TeamFolder, name: str) -> str:
    arguments = [f"--git-dir={folder.clone}", "config", "--default=", "--get", name]
    return _plain((await run_git(arguments, folder.path, core.env)).decode(errors="replace"))


def _plain(text: str) -> str:
    return one_line(re.sub("[<>]", "", text), 100)
