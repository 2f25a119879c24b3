"""The team, as the doors see it. What does the work is imported on first use: most homes have no team."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from datetime import date
from typing import TYPE_CHECKING, Any

import anyio
from anyio.to_thread import run_sync

from timonel.core import Core
from timonel.settings.audit import JudgeSettings
from timonel.store import findings
from timonel.store.findings import TeamCount
from timonel.team.schedule import Schedule, locked
from timonel.team.state import JUDGE_KEY_FILE, Loss, Losses, Progress, TeamFolder
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import TimonelError, describe

if TYPE_CHECKING:
    from timonel.team.exchange import SyncResult
    from timonel.team.sync import Sync
    from timonel.vault.service import Vault

_LOCK_SECONDS = 150
_KEY_PATIENCE_SECONDS = 15


class Team:
    def __init__(self, core: Core, vault: Callable[[], Vault]) -> None:
        self._core, self._vault = core, vault
        self._folder = TeamFolder(core.places)

    @property
    def joined(self) -> bool:
        return self._folder.joined

    async def preview(self, url: str) -> dict[str, Any]:
        """What joining would share. Nothing is written, and the remote is not asked."""
        from timonel.team import git, joining, report

        shown = git.without_credentials(joining.checked_url(self._core, url))
        observations = self._core.settings.team.share_observations
        return {"url": shown, **await report.preview(self._vault()), "observations": observations}

    async def join(self, url: str) -> SyncResult:
        from timonel.team import joining

        url = joining.checked_url(self._core, url)
        async with self._locked():
            await joining.join(self._core, self._folder, url)
            try:
                return await self._sync().run()
            except TimonelError as error:
                raise TimonelError(f"You have joined, but the first sync did not finish. {error}") from None

    async def sync(self) -> SyncResult:
        async with self._locked():
            return await self._sync().run()

    async def keep_syncing(self) -> None:
        """Until cancelled. It never raises: status and doctor tell of failures."""
        await Schedule(self._core).keep()

    async def remove(self, member: str) -> str:
        """By id or name. Returns the id."""
        async with self._locked():
            removed = await self._sync().remove(member)
            await self._sync().run()
            return removed

    async def admit(self, member: str) -> str:
        """Gives the judge's key to a member, by id or name. Returns the id."""
        async with self._locked():
            admitted = await self._sync().admit(member)
            await self._sync().run()
            return admitted

    def losses(self) -> list[Loss]:
        """What was removed or weakened and can be restored, as of the last sync."""
        self._folder.membership()
        return [loss for loss in self._folder.load(Losses).files.values() if not loss.is_restored]

    async def restore(self, names: Sequence[str]) -> list[Loss]:
        """By id, or by a message's code. They are in force here at once, and leave with the next sync."""
        from timonel.lessons.files import vault_lock
        from timonel.team import losses

        self._folder.membership()
        async with self._locked(), vault_lock(self._core.places):
            return await run_sync(losses.restore, self._folder, self._vault().folder, names)

    async def confirm(self, names: Sequence[str]) -> list[Loss]:
        """Lets the next sync send or apply changes that looked like an accident."""
        from timonel.team import losses

        self._folder.membership()
        async with self._locked():
            return await run_sync(losses.confirm, self._folder, names)

    async def leave(self) -> str:
        """Works offline too, and then returns why the team could not be told."""
        from timonel.team import joining

        if not self.joined:
            raise TimonelError("You are in no team.")
        async with self._locked():
            problem = ""
            try:
                await self._sync().remove(None)
            except TimonelError as error:
                problem = str(error)
            await joining.forget(self._core, self._folder)
            return problem

    async def set_judge_key(self, key: str, judge: JudgeSettings | None = None) -> str:
        """Returns the value for `api_key_file`. Offline, the key leaves with the next sync that works.

        It is for `judge`, or else the judge that the team's settings name now, trusted or not.
        """
        from timonel.team import judge_key

        self._folder.membership()
        key, judge = judge_key.checked(key), judge or self._core.settings_source.load().team.judge
        if self._folder.load(Progress).judge_key == "none":  # a first key is for those who are members now
            await self._try_to_sync()
        judge_key.offer(self._folder, key, judge.address if judge else "")
        await self._try_to_sync()
        return JUDGE_KEY_FILE

    async def counts(self, since: date) -> list[TeamCount]:
        """Teammates' only."""
        return await self._core.store.read(lambda db: findings.team_counts(db, since))

    async def status(self) -> dict[str, Any] | None:
        """None without a team. If the team's records cannot be read, only `summary` and `error` are there."""
        if not self.joined:
            return None
        from timonel.team import report

        try:
            return await report.status(self._core, self._vault(), self._folder)
        except (TimonelError, OSError) as error:
            return {"summary": describe(error), "error": describe(error)}

    async def check(self) -> list[Diagnosis]:
        if not self.joined:
            return []
        from timonel.team import report

        return report.checks(await report.status(self._core, self._vault(), self._folder))

    async def _try_to_sync(self) -> None:
        with suppress(TimonelError), anyio.move_on_after(_KEY_PATIENCE_SECONDS):
            await self.sync()

    def _sync(self) -> Sync:
        from timonel.team.repository import Repository
        from timonel.team.sync import Sync

        return Sync(self._core, self._vault(), Repository(self._folder.clone, self._core.env))

    def _locked(self) -> AbstractAsyncContextManager[None]:
        return locked(self._folder.lock, _LOCK_SECONDS)
