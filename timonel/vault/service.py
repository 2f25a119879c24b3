"""The vault: its notes as they are now, and recall over them."""

import asyncio
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from timonel.vault.catalog import Catalog
from timonel.vault.embeddings import Embeddings
from timonel.vault.finder import Finder, RecallQuery, RecallScope, best_of
from timonel.vault.note import Note, NoteStatus
from timonel.vault.pack_notes import is_from_pack
from timonel.vault.ranking import SEARCHED_WHOLE
from timonel.vault.snapshot import Recall, Snapshot
from timonel.vault.spot_check import SpotCheck

T = TypeVar("T")
_KEPT_REPOSITORIES = 8
_NEAREST = 12
_SECONDS_BETWEEN_SCANS = 2
_AFTER_THE_REPLY = 0.1  # seconds


class Vault:
    """A note added, edited, moved or deleted by any tool counts from the next call.

    Files are read on one worker thread. Work that has begun there goes on when its caller is cancelled.
    """

    def __init__(
        self, folder: Path, cache: Path, *, legacy: Path | None = None, embedding_model: str | None = None
    ) -> None:
        self.folder = folder = Path(os.path.abspath(folder))
        self._catalog = Catalog(folder, cache, Path(os.path.abspath(legacy)) if legacy else None)
        self._embeddings = Embeddings(embedding_model, cache, folder) if embedding_model else None
        self._repositories: dict[tuple[Note, ...], Finder] = {}
        self._followed: Snapshot | None = None
        self._next_scan: asyncio.TimerHandle | None = None
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="timonel-vault")
        self._in_use = threading.Lock()
        self._release = weakref.finalize(self, _release, self._catalog, self._embeddings, self._repositories)

    @property
    def semantic_state(self) -> str:
        """`off`, `not loaded`, `loading`, `indexing`, `ready`, or `failed: ` and the cause."""
        return self._embeddings.state if self._embeddings else "off"

    async def refresh(self) -> Snapshot:
        return await self._with_snapshot(lambda snapshot: snapshot)

    async def refresh_rules(self) -> Snapshot:
        """Like `refresh`, for a tool call. Without a watcher it makes a spot check, and scans afterwards."""
        check = self._catalog.spot_check
        if not check or not check.passes():
            return await self.refresh()
        if not self._next_scan and _is_scan_due(check):
            self._next_scan = asyncio.get_running_loop().call_later(_AFTER_THE_REPLY, self._scan_if_due)
        return check.snapshot

    async def recall(
        self,
        query: str,
        *,
        project: str | None = None,
        agent: str | None = None,
        area: str | None = None,
        tags: Iterable[str] = (),
        limit: int = 20,
        aliases: Sequence[str] = (),
        repository_notes: Sequence[Note] = (),
        asked: bool = False,
        has_rule: Callable[[str], bool] | None = None,
    ) -> Recall:
        """The active notes that the query is about: corrections and standards first, each kind best first.

        A repository's notes are about its project whatever they say, and replace the vault's of the same id.
        `asked` is for an explicit request for lessons, which lowers the cut-off and includes the packs.
        A note that `has_rule`, by its id, will arrive at the agent's call, so its cut-off is higher.
        """
        scope = RecallScope(() if project is None else (project, *aliases), agent, area)
        own, wanted = tuple(repository_notes), tuple(tags)

        def find(snapshot: Snapshot) -> Recall:
            size = len(snapshot.select(_may_be_briefed)) + len(snapshot.legacy) + len(own)
            question = RecallQuery(
                query, wanted, asked, size, limit, () if asked else scope.project_names, has_rule
            )
            findings = (
                [self._repository_finder(own).recall(question, RecallScope((), agent, area))] if own else []
            )
            findings.append(self._finder().recall(question, scope, frozenset(note.id for note in own)))
            total = sum(found.total for found in findings)
            is_shortlisted = any(found.is_shortlisted for found in findings)
            return Recall(best_of(findings, limit), total, snapshot, is_shortlisted)

        return await self._with_snapshot(find, is_quick=not self._embeddings)

    async def search(self, query: str, limit: int = 50) -> list[Note]:
        """For people: notes of every status and legacy memory, best first, with no cut-off."""

        return await self._with_snapshot(lambda _: self._finder().search(query, limit), is_quick=False)

    async def notes_like(self, text: str, project: str) -> list[Note]:
        """The project's notes of any status. Of a large vault, only those that share most with the text."""

        def find(snapshot: Snapshot) -> list[Note]:
            notes = snapshot.notes
            nearest = self._finder().nearest(text, project, _NEAREST) if len(notes) > SEARCHED_WHOLE else None
            return [it for it in notes.values() if it.applies_to(project)] if nearest is None else nearest

        return await self._with_snapshot(find)

    async def aclose(self) -> None:
        """Stops a long first reading, and saves how far it got."""
        if not self._catalog.stopping:
            self._catalog.stopping = True
            if self._next_scan:
                self._next_scan.cancel()
            closing = self._worker.submit(self._exclusively, self._save_and_release)
            self._worker.shutdown(wait=False)
            await asyncio.shield(asyncio.wrap_future(closing))

    def _scan_if_due(self) -> None:
        def scan() -> None:
            self._next_scan = None
            if _is_scan_due(self._catalog.spot_check):  # a recall may have made one meanwhile
                self._update()

        self._worker.submit(self._exclusively, scan)

    async def _with_snapshot(self, work: Callable[[Snapshot], T], *, is_quick: bool = True) -> T:
        """With no file to read, quick work is done here, in less time than a hop to the worker takes."""
        if is_quick and self._in_use.acquire(blocking=False):
            try:
                if self._catalog.is_current():
                    return work(self._catalog.snapshot)
            finally:
                self._in_use.release()
        return await asyncio.wrap_future(self._worker.submit(self._exclusively, lambda: work(self._update())))

    def _exclusively(self, work: Callable[[], T]) -> T:
        with self._in_use:
            return work()

    def _update(self) -> Snapshot:
        snapshot = self._catalog.update()
        if self._embeddings and snapshot is not self._followed:
            self._followed = snapshot
            self._embeddings.follow(self._catalog.rows.copy())
        if self._catalog.is_worth_saving:
            with suppress(RuntimeError):  # the worker is shutting down
                self._worker.submit(self._exclusively, self._catalog.save)  # after the caller has its answer
        return snapshot

    def _finder(self) -> Finder:
        return Finder(self._catalog.rows, self._catalog.index, self._embeddings)

    def _repository_finder(self, notes: tuple[Note, ...]) -> Finder:
        if not (finder := self._repositories.get(notes)):
            if len(self._repositories) >= _KEPT_REPOSITORIES:
                self._repositories.pop(next(iter(self._repositories))).close()
            finder = self._repositories[notes] = Finder.over(notes)
        return finder

    def _save_and_release(self) -> None:
        self._catalog.save()
        self._release()


def _is_scan_due(check: SpotCheck | None) -> bool:
    return not check or time.monotonic() - check.scanned_at > _SECONDS_BETWEEN_SCANS


def _may_be_briefed(note: Note) -> bool:
    return note.status is NoteStatus.ACTIVE and not is_from_pack(note)


def _release(
    catalog: Catalog, embeddings: Embeddings | None, repositories: dict[tuple[Note, ...], Finder]
) -> None:
    catalog.close()
    for finder in repositories.values():
        finder.close()
    if embeddings:
        embeddings.close()
