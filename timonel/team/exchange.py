"""Brings the vault's files and the repository's into step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from anyio.to_thread import run_sync

from timonel.core import Core
from timonel.lessons.files import LessonFiles, vault_lock
from timonel.rules import packs
from timonel.team import losses, vault_writes, versions
from timonel.team.paths import SETTINGS, folders_of, key_of, shown
from timonel.team.plan import Delivery, Sides
from timonel.team.releases import OlderMembers
from timonel.team.repository import Repository, TeamHistory, Tree
from timonel.team.screening import Screen
from timonel.team.sides import File, Side, read_team, read_vault, relative
from timonel.team.state import Base, Intent, Losses, Member, TeamFolder, Texts
from timonel.team.vault_writes import VaultIs
from timonel.team.weakening import how_weakened
from timonel.team.withholding import withhold
from timonel.util.text import count, one_line
from timonel.util.translatable import gettext
from timonel.vault.service import Vault
from timonel.vault.snapshot import Snapshot

_WRITES_PER_LOCK = 25  # so that a first sync keeps neither a lesson nor the server's exit waiting


@dataclass
class SyncResult:
    received: list[str] = field(default_factory=list)  # paths that were written or deleted here
    sent: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)  # where my versions were put
    held: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


class Exchange:
    """One try, against one tip of the remote: `begin`, `receive`, `departures`, `will_send`, `finish`."""

    _base: Base
    _sides: Sides
    _tree: Tree
    _screen: Screen
    _losses: Losses

    def __init__(self, core: Core, vault: Vault, repository: Repository, result: SyncResult) -> None:
        self._places, self._vault, self._repository, self._result = core.places, vault, repository, result
        self._folder, self._lessons = TeamFolder(core.places), LessonFiles(core, lambda: vault)
        self._failures: dict[str, str] = {}

    async def begin(self, member: str, team: Mapping[str, Member], tip: str) -> None:
        vault, self._member, self._team = self._vault.folder, member, team
        self._base, self._vault_is = await run_sync(vault_writes.base_for, vault, self._folder, member)
        self._counts_apart = not vault_writes.is_shared_with(vault, team.keys() - {member})
        self._losses = await run_sync(self._folder.load, Losses)
        self._saved_losses = self._losses.model_copy(deep=True)
        self._is_saved = self._base.commit == tip and not self._base.sending_commit
        agreed = dict(self._base.texts)
        await self._follow_history(tip)
        self._tip, self._tree = tip, await self._repository.tree(tip)
        theirs = await read_team(self._repository, self._tree, self._base.texts)
        await self._withhold(agreed, theirs)
        self._sides = await run_sync(self._read_sides, await self._vault.refresh(), theirs)
        history = (
            await self._repository.history(tip) if await run_sync(self._needs_history) else TeamHistory()
        )
        self._screen = Screen(self._sides, self._losses.files, history)

    async def receive(self) -> None:
        await self._set_aside_old_copies()
        self._restore_lost()
        self._sides.waiting.update(await run_sync(self._screen.incoming))
        await self._save_losses()
        arrivals = await run_sync(self._sides.arrivals)
        writing = [arrival for arrival in arrivals if arrival.writes]
        for arrival in arrivals:
            if not arrival.writes:
                self._base.agree(arrival.base)
        if writing:
            await self._write(writing)
            self._name_rules_ended_again(writing)
        if arrivals or not self._is_saved:
            await self._save()
        self._result.held = self._sides.problems() | self._failures

    async def departures(self) -> dict[str, str | None]:
        """Returns the texts to send, by key. None deletes."""
        leaving = await self._without_postponed(await run_sync(self._sides.departures))
        unconfirmed = await run_sync(self._screen.outgoing, leaving, self._has_folder)
        await self._save_losses()
        leaving = {key: text for key, text in leaving.items() if key not in unconfirmed}
        if added := [key for key in leaving if key not in self._sides.theirs]:
            folders = {folder for path in self._tree for folder in folders_of(path)}
            for key in added:
                path = self.path_of(key)
                if path in folders or any(folder in self._tree for folder in folders_of(path)):
                    self._result.held[path] = "the repository has something else in its place. Move it."
                    del leaving[key]
        return leaving

    def path_of(self, key: str) -> str:
        return (self._sides.theirs.get(key) or self._sides.mine[key]).path

    async def will_send(self, commit: str, texts: Texts) -> None:
        self._base.sending_commit, self._base.sending = commit, texts
        await self._advance_stamp()
        await self._save()

    async def did_send(self) -> None:
        for key in self._base.sending:
            self._result.sent.append(self.path_of(key))
            if key in self._sides.mine and self._sides.mine[key].personal:
                self._result.notices.append(
                    f"{self.path_of(key)} is now private or pending, so it was taken back from the team. "
                    "Its earlier text stays in the repository's history."
                )
        self._settle_sending(arrived=True)
        await self._save()

    async def finish(self) -> None:
        if self._losses.files:
            losses.settle(self._losses, self._base.texts, await run_sync(self._sides.unsettled))
            await self._save_losses()

    def shared_notes(self) -> dict[str, str]:
        """Returns the team's text of each shared note, by id."""
        mine = self._sides.mine
        return {
            note_id: self._base.texts[key]
            for key, note_id in self._sides.ids.items()
            if key in self._base.texts and key in mine and not mine[key].personal
        }

    async def _without_postponed(self, leaving: dict[str, str | None]) -> dict[str, str | None]:
        """Keeps back what would cost an older teammate a rule, and says which new rules they will lack."""
        if not leaving or all(member.release for member in self._team.values()):
            return leaving
        older, mine = OlderMembers(self._team, await self._repository.history(self._tip)), self._sides.mine
        # A note that was made private leaves at once.
        public = {key: text for key, text in leaving.items() if not (key in mine and mine[key].personal)}
        postponed = await run_sync(older.postponed, public, self._sides.base)
        cause = gettext(
            "an older Timonel cannot read this change, so {members} would lose a rule. It applies here, "
            "and is sent once they have upgraded and synced, or have left the team."
        )
        for key, losing in postponed.items():
            self._result.held[self.path_of(key)] = cause.format(members=", ".join(losing))
        leaving = {key: text for key, text in leaving.items() if key not in postponed}
        unread = await run_sync(lambda: {key: older.who_cannot_read(key, it) for key, it in leaving.items()})
        if behind := sorted({member for each in unread.values() for member in each}):
            notice = gettext("{members} must upgrade Timonel before these rules apply to them: {paths}")
            paths = one_line(", ".join(self.path_of(key) for key in unread if unread[key]), 300)
            self._result.notices.append(notice.format(members=", ".join(behind), paths=paths))
        return leaving

    async def _withhold(self, earlier: Mapping[str, str], theirs: Side) -> None:
        present = {key: file.text for key, file in theirs.items()}
        restored = {key: loss.text for key, loss in self._losses.files.items() if loss.is_restored}
        known = {**restored, **earlier, **self._base.texts, **present}
        if withheld := await withhold(self._lessons, known, present | self._base.texts):
            notice = gettext(
                "what Timonel learnt stays private until you share it: {ids}. "
                "To see one and send it to your team: `timonel lessons share ID`"
            )
            self._result.notices.append(notice.format(ids=one_line(", ".join(it.id for it in withheld), 300)))

    async def _follow_history(self, tip: str) -> None:
        base, ancestor = self._base, self._repository.common_ancestor
        if base.sending_commit:
            self._settle_sending(arrived=await ancestor(base.sending_commit, tip) == base.sending_commit)
        if (common := await ancestor(base.commit, tip)) != base.commit:
            self._counts_apart = False  # both sides have the counts that came since the histories parted
            # Nobody deleted what a rewrite dropped, so the base goes back to where the histories part.
            earlier = await read_team(self._repository, await self._repository.tree(common), base.texts)
            base.texts = {
                key: file.text for key, file in earlier.items() if key in base.texts and not file.problem
            }
            self._result.notices.append(
                "the team's repository was rewritten. Your notes are kept, and those it lacks are sent again."
            )
        base.commit = tip

    def _settle_sending(self, arrived: bool) -> None:
        if arrived:
            self._base.agree(self._base.sending)
            self._base.commit = self._base.sending_commit
        self._base.sending_commit, self._base.sending = "", {}

    def _read_sides(self, snapshot: Snapshot, theirs: Side) -> Sides:
        vault, notes = self._vault.folder, snapshot.notes.values()
        ids = {key_of(relative(note.path, vault)): note.id for note in notes if not note.is_personal}
        mine = read_vault(vault, snapshot, self._base.texts, theirs)
        return Sides(self._base.texts, mine, theirs, ids, self._counts_apart, packs.is_unedited)

    def _needs_history(self) -> bool:
        """Whether an agreed note has changed. Only then is the repository's log worth reading."""
        sides, here = self._sides, self._sides.changed_here()
        if self._vault_is is not VaultIs.SAME:
            return bool(here)
        known = {key: loss.after for key, loss in self._losses.files.items() if loss.is_waiting}
        return any(
            key in sides.base and (key, text) not in known.items()
            for key, text in (*here.items(), *sides.changed_there().items())
        )

    async def _set_aside_old_copies(self) -> None:
        is_restored = self._vault_is is VaultIs.RESTORED
        corrections = await run_sync(self._screen.stale, is_restored, self._vault_is is VaultIs.NEW)
        is_behind = any(self._base.texts.get(key) != text for key, text in corrections.items())
        self._base.agree(corrections)
        if is_restored:
            await self._save()
            await run_sync(vault_writes.write_stamp, self._vault.folder, self._member, self._base)
        if is_restored and is_behind:
            self._result.notices.append(
                "your vault went back to an earlier state, as after a restored backup. "
                "The team's notes in it are up to date again, and the team lost nothing."
            )

    def _name_rules_ended_again(self, arrivals: Sequence[Delivery]) -> None:
        """Tells of the rules that a restored backup had brought back, and that this sync has ended again."""
        writes = () if self._vault_is is VaultIs.SAME else (each.writes[0] for each in arrivals)
        ended = [
            versions.note_id(write.path, write.before)
            for write in writes
            if write.before and write.path in self._result.received
            if key_of(write.path) != SETTINGS and how_weakened(key_of(write.path), write.before, write.after)
        ]
        if ended:
            self._result.notices.append(
                f"your vault had rules that the team has since removed or weakened: {', '.join(ended)}. "
                "They are now as the team has them."
            )

    def _has_folder(self, path: str) -> bool:
        return (self._vault.folder / path).parent.is_dir()

    def _restore_lost(self) -> None:
        asked_about = [key for key, loss in self._losses.files.items() if loss.is_mine]
        if lost := self._sides.lost(asked_about):
            self._base.agree(dict.fromkeys(lost))
            self._result.notices.append(
                f"{count(len(lost), 'team note')} went from your vault at once, and came back from the team. "
                "To remove them for everyone, retire them, or delete a few at a time."
            )

    async def _write(self, arrivals: Sequence[Delivery]) -> None:
        self._base.arriving = [
            Intent(path=each.writes[0].path, text=each.writes[0].after, base=each.base) for each in arrivals
        ]
        await self._advance_stamp()
        await self._save()
        for start in range(0, len(arrivals), _WRITES_PER_LOCK):
            async with vault_lock(self._places):
                await run_sync(self._apply, arrivals[start : start + _WRITES_PER_LOCK])
        self._base.arriving = []

    def _apply(self, arrivals: Sequence[Delivery]) -> None:
        for arrival in arrivals:
            path = arrival.writes[0].path
            try:
                if not vault_writes.apply(self._vault.folder, arrival):
                    self._failures[shown(path)] = "it changed during the sync, or a folder is in its place."
                    continue
            except OSError as error:
                self._failures[shown(path)] = f"the team's version cannot be written: {error.strerror}."
                continue
            self._arrived(arrival)

    def _arrived(self, arrival: Delivery) -> None:
        self._base.agree(arrival.base)
        for write in arrival.writes:
            if write.after is None:
                del self._sides.mine[key_of(write.path)]
            else:
                self._sides.mine[key_of(write.path)] = File(write.path, write.after)
        self._result.received.append(arrival.writes[0].path)
        self._result.notices += [arrival.notice] if arrival.notice else []
        self._result.conflicts += [arrival.kept.path] if arrival.kept and arrival.is_conflict else []

    async def _advance_stamp(self) -> None:
        """Call it before the base is saved: a stamp that is ahead after a crash is harmless."""
        self._base.serial += 1
        try:
            await run_sync(vault_writes.write_stamp, self._vault.folder, self._member, self._base)
        except OSError:  # a read-only vault can still send, and each file that it cannot take is named
            self._base.serial -= 1

    async def _save_losses(self) -> None:
        """Call it before the change is made, so that no crash leaves a loss untold."""
        if self._losses != self._saved_losses:
            await run_sync(self._folder.save, self._losses)
            self._saved_losses = self._losses.model_copy(deep=True)

    async def _save(self) -> None:
        await run_sync(self._folder.save, self._base)
