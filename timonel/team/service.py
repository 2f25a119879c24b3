"""The team, as the terminal, the dashboard and the conversations use it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from datetime import date, datetime
from typing import Any

import anyio
from anyio.to_thread import run_sync

from timonel.core import Core
from timonel.lessons.files import vault_lock
from timonel.lessons.library import Library
from timonel.settings.schema import JudgeSettings
from timonel.store import findings
from timonel.store.findings import TeamCount
from timonel.team import judge_key, losses, members
from timonel.team.exchange import SyncResult
from timonel.team.paths import key_of
from timonel.team.plan import Sides
from timonel.team.repository import Repository, without_credentials
from timonel.team.schedule import locked
from timonel.team.sides import File, read_vault, relative
from timonel.team.state import JUDGE_KEY_FILE, Base, Loss, Losses, Progress, TeamFolder
from timonel.team.sync import Sync
from timonel.team.withholding import never_shared
from timonel.util.clock import to_iso
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import TimonelError, describe
from timonel.util.text import count, one_line
from timonel.vault.note import NoteStatus
from timonel.vault.service import Vault

_LOCK_SECONDS = 150
_KEY_PATIENCE_SECONDS = 15
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


class Team:
    def __init__(self, core: Core, vault: Callable[[], Vault]) -> None:
        self._core, self._vault = core, vault
        self._folder = TeamFolder(core.places)

    @property
    def joined(self) -> bool:
        return self._folder.joined

    async def preview(self, url: str) -> dict[str, Any]:
        """What joining would share. Nothing is written, and the remote is not asked."""
        shown = without_credentials(members.checked_url(self._core, url))
        observations = self._core.settings.team.share_observations
        return {"url": shown, **await _preview(self._vault()), "observations": observations}

    async def join(self, url: str) -> SyncResult:
        url = members.checked_url(self._core, url)
        async with self._locked():
            await members.join(self._core, self._folder, url)
            try:
                return await self._sync().run()
            except TimonelError as error:
                raise TimonelError(f"You have joined, but the first sync did not finish. {error}") from None

    async def sync(self) -> SyncResult:
        async with self._locked():
            return await self._sync().run()

    async def remove(self, member: str) -> str:
        """Takes a member, by id or name, out of the team. Returns the id."""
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
        """Puts notes back, by id or by a message's code. They apply at once, and the next sync sends them."""
        self._folder.membership()
        async with self._locked(), vault_lock(self._core.places):
            return await run_sync(losses.restore, self._folder, self._vault().folder, names)

    async def confirm(self, names: Sequence[str]) -> list[Loss]:
        """Lets the next sync send or apply changes that looked like an accident."""
        self._folder.membership()
        async with self._locked():
            return await run_sync(losses.confirm, self._folder, names)

    async def leave(self) -> str:
        """Leaves the team, even offline. Returns why the team could not be told, if it could not."""
        if not self.joined:
            raise TimonelError("You are in no team.")
        async with self._locked():
            problem = ""
            try:
                await self._sync().remove(None)
            except TimonelError as error:
                problem = str(error)
            await members.forget(self._core, self._folder)
            return problem

    async def set_judge_key(self, key: str, judge: JudgeSettings | None = None) -> str:
        """Shares the key with the next sync that works. Returns the value for `api_key_file`.

        The key is for `judge`, or else the judge that the team's settings name now, trusted or not.
        """
        self._folder.membership()
        key, judge = judge_key.checked(key), judge or self._core.settings_source.load().team.judge
        if self._folder.load(Progress).judge_key == "none":  # a first key is for those who are members now
            await self._try_to_sync()
        judge_key.offer(self._folder, key, judge.address if judge else "")
        await self._try_to_sync()
        return JUDGE_KEY_FILE

    async def counts(self, since: date) -> list[TeamCount]:
        """Returns the teammates' daily counts, without this member's."""
        return await self._core.store.read(lambda db: findings.team_counts(db, since))

    async def status(self) -> dict[str, Any] | None:
        """None without a team. If the team's records cannot be read, only `summary` and `error` are there."""
        if not self.joined:
            return None
        try:
            return await _status(self._core, self._vault(), self._folder)
        except (TimonelError, OSError) as error:
            return {"summary": describe(error), "error": describe(error)}

    async def check(self) -> list[Diagnosis]:
        if not self.joined:
            return []
        return _checks(await _status(self._core, self._vault(), self._folder))

    async def _try_to_sync(self) -> None:
        with suppress(TimonelError), anyio.move_on_after(_KEY_PATIENCE_SECONDS):
            await self.sync()

    def _sync(self) -> Sync:
        return Sync(self._core, self._vault(), Repository(self._folder.clone, self._core.env))

    def _locked(self) -> AbstractAsyncContextManager[None]:
        return locked(self._folder.lock, _LOCK_SECONDS)


async def _preview(vault: Vault) -> dict[str, Any]:
    snapshot = await vault.refresh()
    sides = Sides({}, await run_sync(read_vault, vault.folder, snapshot, {}), {})
    withheld = {key_of(relative(note.path, vault.folder)) for note in never_shared(Library(snapshot))}
    return {
        "shared": [sides.mine[key].path for key in sides.departures() if key not in withheld],
        "private_or_pending": sum(note.is_personal for note in snapshot.notes.values()) + len(withheld),
        "held": sides.problems(),
    }


async def _status(core: Core, vault: Vault, folder: TeamFolder) -> dict[str, Any]:
    me, progress, snapshot = folder.membership(), folder.load(Progress), await vault.refresh()
    base = (await run_sync(folder.load, Base)).texts
    mine = await run_sync(read_vault, vault.folder, snapshot, base)
    sides = Sides(base, mine, {key: File(key, text) for key, text in base.items()})
    held, rivals = progress.held | sides.problems(), snapshot.pending
    lost = (await run_sync(folder.load, Losses)).files
    unconfirmed = {key: loss for key, loss in lost.items() if loss.is_waiting and not loss.is_restored}
    waiting = sides.departures().keys() - set(sides.lost(lost)) - unconfirmed.keys()
    state = {
        "url": without_credentials(me.url),
        "member": me.member,
        "members": [
            {
                "id": each,
                "name": member.name,
                "admitted": member.key in (progress.admitted or ()),
                "release": member.release or None,
            }
            for each, member in sorted(progress.members.items())
        ],
        "synced_at": progress.synced_at and to_iso(progress.synced_at),
        "error": progress.error or None,
        "unsent": sum(key not in mine or mine[key].path not in held for key in waiting),
        "conflicts": [
            each.id for each in rivals if each.status is NoteStatus.PENDING and each.meta.get("replaces")
        ],
        "held": held,
        "unconfirmed": sorted(loss.name for loss in unconfirmed.values()),
        "judge_key": "unsent" if folder.unsent_key.exists() else progress.judge_key,
    }
    return {"summary": _summary(state, progress.synced_at, core.clock()), **state}


def _checks(state: dict[str, Any]) -> list[Diagnosis]:
    failing = state["error"]
    remedy = "Check that `git ls-remote URL` works without a prompt, and run `timonel team sync`."
    found = [
        Diagnosis(
            "team", not failing, f"{state['summary']}. {failing or ''}".strip(), remedy if failing else ""
        )
    ]
    found += [
        Diagnosis(
            "team note", False, f"{path} is not synced: {cause}", "Mend it, and run `timonel team sync`."
        )
        for path, cause in state["held"].items()
    ]
    if state["conflicts"]:
        detail = f"Your versions await a choice: {', '.join(state['conflicts'])}."
        found.append(Diagnosis("team conflicts", False, detail, "Run `timonel lessons`."))
    if state["unconfirmed"]:  # no fault: a member may go without a pack that the team keeps
        detail = f"Your vault and the team differ in: {one_line(', '.join(state['unconfirmed']), 600)}."
        found.append(Diagnosis("team rules", True, detail, "`timonel team restore` shows your choices."))
    if state["judge_key"] == "waiting":
        remedy = f"Ask a member who has it to run `timonel team admit {state['member']}`, then sync."
        found.append(Diagnosis("team key", False, "You have not been given the team's judge key.", remedy))
    return found


def _summary(state: dict[str, Any], synced_at: datetime | None, now: datetime) -> str:
    last = f"synced {_ago((now - synced_at).total_seconds())}" if synced_at else "never synced"
    parts = [
        state["url"],
        f"offline or failing, {'last ' if synced_at else ''}{last}" if state["error"] else last,
        state["unsent"] and f"{count(state['unsent'], 'change')} to send",
        state["conflicts"] and f"{count(len(state['conflicts']), 'conflict')} to settle",
        state["unconfirmed"] and f"{count(len(state['unconfirmed']), 'change')} to confirm or restore",
        state["held"] and f"{count(len(state['held']), 'file')} held back",
    ]
    return ", ".join(filter(None, parts))


def _ago(seconds: float) -> str:
    return next(
        (f"{count(int(seconds // size), unit)} ago" for unit, size in _UNITS if seconds >= size), "just now"
    )
