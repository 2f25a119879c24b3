"""One sync: fetch, receive, send, and put it on record. The caller holds the team's lock."""

import random
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial

import anyio
from anyio.to_thread import run_sync

from timonel.core import Core
from timonel.store import notices
from timonel.store.database import Transaction
from timonel.store.events import Event
from timonel.store.state import TEAM_ACTIVITY
from timonel.team import activity, judge_key, losses, members
from timonel.team.exchange import Exchange, SyncResult
from timonel.team.judge_key import SharedKey
from timonel.team.paths import SETTINGS, key_of
from timonel.team.projects import TeamProjects, read_bindings
from timonel.team.repository import (
    ACTIVITY_BRANCH,
    SCREENED,
    Changes,
    Repository,
    TeamGitError,
    notes_branch,
    without_credentials,
)
from timonel.team.state import Base, Losses, Member, Progress, TeamFolder
from timonel.util.errors import StoreError, TimonelError, describe
from timonel.util.text import count, digest, one_line
from timonel.util.translatable import gettext, joined
from timonel.vault.service import Vault

TRIES = 8
_PAUSE_SECONDS = 0.1
_LOGGED_PATHS = 20
_LOSSES = "team losses"  # what their notice is about
_MAX_NOTICE = 8000


class _PushRefused(TeamGitError):
    """Perhaps only because a teammate pushed first."""

    def __init__(self, error: TeamGitError, branch: str, tip: str) -> None:
        super().__init__(f"Your changes could not be sent. {error}")
        self.branch, self.tip = branch, tip


class Sync:
    def __init__(self, core: Core, vault: Vault, repository: Repository) -> None:
        self._core, self._vault, self._repository = core, vault, repository
        self._folder = TeamFolder(core.places)
        self._me = self._folder.membership()
        self._progress = self._folder.load(Progress)
        self._result = SyncResult(held=self._progress.held)
        self._known_keys = members.public_keys(self._progress.members)  # whom the person has been told of
        self._tips: dict[str, str] = {}
        self._shared: dict[str, str] = {}

    async def run(self) -> SyncResult:
        before, progress = self._progress.model_copy(), self._progress
        try:
            self._forget_former_team()
            # With the store down, a teammate's change could end a rule here and nobody be told.
            await self._core.store.write(lambda tx: None)
            await self._note_private_standards()
            await self._connect()
            await self._until_pushed(self._exchange_notes)
            progress.synced_at = self._core.clock()
            await self._until_pushed(self._exchange_activity)
            progress.error = ""
        except Exception as error:  # whatever it is, status must not go on saying that all is well
            progress.error = one_line(without_credentials(describe(error)), 600)
            raise TimonelError(progress.error) from None
        finally:
            with anyio.CancelScope(shield=True):
                await self._record(before)
        return self._result

    async def remove(self, typed: str | None) -> str:
        """Takes a member, or with None me, out of the team. Returns the member's id."""
        await self._connect()
        team = await self._read_members()
        member = self._me.member if typed is None else members.find_member(team, typed)
        if typed is not None and member == self._me.member:
            raise TimonelError("That is you. Run `timonel team leave`.")
        await self._until_pushed(partial(self._strike, member))
        await self._until_pushed(partial(self._send_activity, {activity.path_of(member): None}))
        return member

    async def admit(self, typed: str) -> str:
        """Gives a member the judge's key. Returns the member's id."""
        await self._connect()
        team = await self._read_members()
        member = members.find_member(team, typed)
        await self._until_pushed(partial(self._give_key, member, team[member].key))
        return member

    def _forget_former_team(self) -> None:
        """Before 1.2, leaving kept the trust. So this runs at a first sync, and once after an upgrade."""
        me = self._progress.members.get(self._me.member)
        if not me or (not me.release and any(self._vault.folder.glob(f"{SETTINGS}.timonel-*.bak"))):
            self._core.settings_source.forget_former_team()

    async def _connect(self) -> None:
        if not (self._folder.clone / "HEAD").exists():
            await self._repository.clone(self._me.url)
        self._repository.clear_stale_locks()
        self._tips = await self._repository.fetch()

    async def _until_pushed(self, work: Callable[[], Awaitable[None]]) -> None:
        for tried in range(1, TRIES + 1):
            try:
                await work()
                return
            except _PushRefused as refused:
                await anyio.sleep(random.uniform(0, _PAUSE_SECONDS * tried))
                self._tips = await self._repository.fetch()
                # A rival's push may still hold the branch's lock, so one refusal proves nothing.
                if tried == TRIES or (tried > 1 and self._tips.get(refused.branch, "") == refused.tip):
                    raise

    async def _read_tip(self) -> tuple[str, str, dict[str, Member], SharedKey]:
        """Returns the notes' branch and its tip, with the members and the judge's key there."""
        branch, tip = self._notes_tip()
        tree = await self._repository.tree(tip)
        key = await judge_key.read_key(self._repository, tree, self._folder, self._me)
        return branch, tip, await members.read_members(self._repository, tree), key

    async def _read_members(self) -> dict[str, Member]:
        _, tip = self._notes_tip()
        return await members.read_members(self._repository, await self._repository.tree(tip))

    def _notes_tip(self) -> tuple[str, str]:
        branch = notes_branch(self._me.branch, self._tips)
        return branch, self._tips.get(branch, "")

    async def _exchange_notes(self) -> None:
        branch, tip, team, key = await self._read_tip()
        tree = await self._repository.tree(tip)
        changes = self._enrol(team)
        changes |= self._follow_key(key)
        teams_notes = {*map(key_of, tree), *(await run_sync(self._folder.load, Base)).texts}
        projects = TeamProjects(
            self._core, self._vault, await read_bindings(self._repository, tree), teams_notes
        )
        self._result.notices += await projects.receive()
        exchange = Exchange(self._core, self._vault, self._repository, self._result)
        await exchange.begin(self._me.member, self._progress.members, tip)
        await exchange.receive()
        texts = await exchange.departures()
        self._progress.shared_projects = sorted(
            {*self._progress.shared_projects, *await projects.names_shared(texts)}
        )
        changes |= projects.changes(self._progress.shared_projects)
        notes = {
            exchange.path_of(each): None if text is None else text.encode() for each, text in texts.items()
        }
        if changes or notes:
            commit = await self._commit(tip, {**changes, **notes}, _subject(notes))
            await exchange.will_send(commit, texts)
            await self._push(commit, branch)
            await exchange.did_send()
            judge_key.forget_unsent(self._folder, key)
        await exchange.finish()
        self._shared = exchange.shared_notes()

    def _follow_key(self, key: SharedKey) -> Changes:
        progress = self._progress
        judge = self._core.settings.audit.judge
        uses_key = judge and self._core.places.resolve(judge.api_key_file or "") == self._folder.judge_key
        judge_key.install(self._folder, key, judge.address if judge and uses_key else "")
        progress.judge_key, admitted = key.state, self._admitted(key, progress.members)
        if key.state != "ready":
            return {}
        for member_id, member in progress.members.items():
            if progress.admitted is not None and member.key in admitted - {*progress.admitted}:
                self._result.notices.append(
                    gettext("{name} ({id}) was given the judge's key.", name=member.name, id=member_id)
                )
            elif member.key not in admitted | self._known_keys:
                self._result.notices.append(
                    gettext(
                        "{name} ({id}) does not have the judge's key. If you know who that is, run "
                        "`timonel team admit {id}`.",
                        name=member.name,
                        id=member_id,
                    )
                )
        progress.admitted = sorted(admitted)
        return key.changes(admitted, members.public_keys(progress.members))

    def _admitted(self, key: SharedKey, team: members.Members) -> set[str]:
        present = members.public_keys(team)
        mine = {members.myself(self._me).key} & present
        return key.admitted(present, self._known_keys, self._progress.admitted) | mine

    async def _give_key(self, member_id: str, public_key: str) -> None:
        branch, tip, team, key = await self._read_tip()
        if key.state == "none":
            raise TimonelError("The team shares no judge key. `timonel team key` gives one to every member.")
        if key.state == "waiting":
            raise TimonelError("You do not have the judge's key yourself. Ask a member who has it.")
        changes = key.changes(
            self._admitted(key, team) | {public_key}, members.public_keys(team), is_asked=True
        )
        await self._push(await self._commit(tip, changes, f"Give {member_id} the judge's key"), branch)

    def _enrol(self, team: members.Members) -> dict[str, bytes | None]:
        my_id, me, known = self._me.member, members.myself(self._me), self._progress.members
        if my_id in team and not team[my_id].key:
            self._folder.judge_key.unlink(missing_ok=True)
            raise TimonelError(
                gettext("You were removed from the team, so nothing syncs. Run `timonel team leave`.")
            )
        self._progress.members = members.current(team) | {my_id: me}
        for member_id, member in self._progress.members.items() if known else ():
            if member_id not in known or known[member_id].key != member.key:  # whoever can push can join
                self._result.notices.append(
                    gettext("{name} ({id}) joined the team.", name=member.name, id=member_id)
                )
        return {} if team.get(my_id) == me else {members.path_of(my_id): members.file_of(me)}

    async def _strike(self, member_id: str) -> None:
        """Takes the key out of a member's file. If the file went, their next sync would put it back."""
        branch, tip, team, key = await self._read_tip()
        if member_id in members.current(team):
            team[member_id] = Member(name=team[member_id].name)
            changes = dict(key.changes(self._admitted(key, team), members.public_keys(team)))
            changes[members.path_of(member_id)] = members.file_of(team[member_id])
            await self._push(await self._commit(tip, changes, f"Remove {member_id} from the team"), branch)

    async def _note_private_standards(self) -> None:
        """What was observed under a private standard stays here, even if its id is later a shared one's."""
        notes, now = (await self._vault.refresh()).notes.values(), self._core.clock()
        self._progress.private_until |= {note.id: now for note in notes if note.private}

    async def _exchange_activity(self) -> None:
        core, mine = self._core, None
        is_on = core.settings.team.share_observations
        await self._receive_activity(list(self._progress.members) if is_on else [])
        if is_on:
            today, private = core.clock().date(), self._progress.private_until
            mine = await core.store.read(lambda db: activity.my_file(db, today, self._shared, private))
        await self._send_activity({activity.path_of(self._me.member): mine})

    async def _receive_activity(self, member_ids: list[str]) -> None:
        tree = await self._repository.tree(self._tips.get(ACTIVITY_BRANCH, ""))
        owners = {
            path: member
            for member in member_ids
            if member != self._me.member
            and (path := activity.path_of(member)) in tree
            and tree[path].fits(activity.MAX_FILE_BYTES)
        }
        version = digest(*(f"{path} {tree[path].blob}" for path in owners))
        if await self._core.store.read(TEAM_ACTIVITY.get) != version:
            files = await self._repository.read(tree, owners)
            teammates = {owners[path]: await run_sync(activity.parse, each) for path, each in files.items()}
            await self._core.store.write(lambda tx: activity.replace_teammates(tx, teammates, version))

    async def _send_activity(self, wanted: Changes) -> None:
        tree = await self._repository.tree(tip := self._tips.get(ACTIVITY_BRANCH, ""))
        present = [path for path in wanted if path in tree and tree[path].fits(activity.MAX_FILE_BYTES)]
        files = await self._repository.read(tree, present)
        if any(files.get(path) != content for path, content in wanted.items()):
            await self._push(
                await self._commit(tip, wanted, "Update observations and counts"), ACTIVITY_BRANCH
            )

    async def _commit(self, parent: str, changes: Changes, subject: str) -> str:
        return await self._repository.commit(
            parent, changes, self._me.author, f"{subject}\n\n{SCREENED}: yes\n", self._core.clock()
        )

    async def _push(self, commit: str, branch: str) -> None:
        try:
            await self._repository.push(commit, branch)
        except TeamGitError as error:
            raise _PushRefused(error, branch, self._tips.get(branch, "")) from None

    async def _record(self, before: Progress) -> None:
        progress, result = self._progress, self._result
        progress.tried_at, progress.held = time.time(), result.held
        await run_sync(self._folder.save, progress)
        result.notices = list(dict.fromkeys(result.notices))
        newly_held = [path for path, cause in result.held.items() if before.held.get(path) != cause]
        told = [*_held_notice(newly_held, result.held), *result.notices]
        record = await run_sync(self._folder.load, Losses)
        lost = losses.tell(record)
        result.notices += lost
        events = _events(result, "" if before.error else progress.error)

        def write(tx: Transaction) -> None:
            tx.emit(*events)
            _post(tx, told, lost)

        if told or lost or events:
            with suppress(StoreError):  # status and doctor tell the same, and name the store's trouble
                await self._core.store.write(write)
                if lost:  # only now do they count as told
                    await run_sync(self._folder.save, record)


def _post(tx: Transaction, told: list[str], lost: list[str]) -> None:
    """Losses make one notice, which stays the newest, so that the syncs between two turns crowd none out."""
    text = joined("\n", filter(None, [notices.waiting_about(tx, notices.ANYONE, _LOSSES), *lost]))
    notices.withdraw(tx, notices.ANYONE, _LOSSES)
    for notice in told:
        notices.post(
            tx,
            notices.ANYONE,
            one_line(notice if (safe := without_credentials(notice)) == notice else safe, 600),
        )
    if len(text) > _MAX_NOTICE:
        text = text[:_MAX_NOTICE].rpartition("\n")[0] + "\n`timonel team restore` lists more such changes."
    if text:
        notices.post(tx, notices.ANYONE, text, _LOSSES)


def _subject(notes: Mapping[str, bytes | None]) -> str:
    if len(notes) != 1:
        return (
            f"Update {count(len(notes), 'file')}"
            if notes
            else "Update the members, the projects or the judge key"
        )
    [(path, content)] = notes.items()
    return f"{'Remove' if content is None else 'Update'} {path}"


def _held_notice(paths: list[str], causes: Mapping[str, str]) -> list[str]:
    more = (
        gettext(" `timonel team status` lists {number} more.", number=len(paths) - 1)
        if len(paths) > 1
        else ""
    )
    return [
        gettext("{path} is not synced with the team: {cause}{more}", path=path, cause=causes[path], more=more)
        for path in paths[:1]
    ]


def _events(result: SyncResult, new_error: str) -> list[Event]:
    moved = {"received": result.received, "sent": result.sent, "conflicts": result.conflicts}
    cause = ", ".join(f"{len(paths)} {name}" for name, paths in moved.items() if paths)
    data = {name: paths[:_LOGGED_PATHS] for name, paths in moved.items() if paths}
    events = [Event("team_synced", to_state="PASS", cause=cause, data=data)] if cause else []
    return events + ([Event("team_synced", to_state="SKIP", cause=new_error)] if new_error else [])
