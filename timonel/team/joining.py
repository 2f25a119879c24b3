"""Becoming a member on this machine, and ceasing to be one. The caller holds the team's lock."""

import os
import re
import secrets
from contextlib import suppress

from pyrage import x25519

from timonel.core import Core
from timonel.lessons.files import vault_lock
from timonel.settings.places import expand
from timonel.settings.team_layer import TEAM_SETTINGS
from timonel.team import activity
from timonel.team.git import TeamGitError, run_git, without_credentials
from timonel.team.repository import Repository, remove_folder
from timonel.team.state import Membership, TeamFolder
from timonel.team.vault_writes import mark_file
from timonel.util.errors import TimonelError
from timonel.util.files import backup_path
from timonel.util.text import one_line
from timonel.vault.note_text import file_stem

_MAX_URL = 2000
_HOST_AND_PATH = re.compile(r"[^/\\]{2,}:")  # git's own test for what is not a folder; `C:` is one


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
    """The notes stay. The team's settings are set aside, since nobody would keep them up to date."""
    vault = core.vault_folder
    async with vault_lock(core.places):
        with suppress(FileNotFoundError):
            (vault / TEAM_SETTINGS).rename(backup_path(vault / TEAM_SETTINGS))
        with suppress(TimonelError):
            mark_file(vault, folder.membership().member).unlink(missing_ok=True)
    await core.store.write(lambda tx: activity.replace_teammates(tx, {}, None))
    folder.judge_key.unlink(missing_ok=True)
    folder.forget_membership()
    remove_folder(folder.path)


async def _git_setting(core: Core, folder: TeamFolder, name: str) -> str:
    arguments = [f"--git-dir={folder.clone}", "config", "--default=", "--get", name]
    return _plain((await run_git(arguments, folder.path, core.env)).decode(errors="replace"))


def _plain(text: str) -> str:
    return one_line(re.sub("[<>]", "", text), 100)
