"""Gate 1a on the vault and AgentMemory together.

AgentMemory's MCP server forwards to a full server when one answers, and otherwise works alone on a file.
The two search differently, and only a `lessons` key in the reply tells them apart.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

from pydantic import AliasChoices, Field

from timonel.backends.endpoint import Endpoint
from timonel.backends.external import Shape
from timonel.backends.failures import Failure
from timonel.backends.mcp_backend import McpBackend
from timonel.backends.registry import Setup
from timonel.backends.vault_lessons import VaultLessons
from timonel.gates.model import GateAnswer, Query, Reply
from timonel.gates.states import GateState
from timonel.language.search_terms import edges, key_words
from timonel.lessons.recall import MAX_TEXT, MAX_TITLE
from timonel.settings.projects import GENERAL
from timonel.util.files import signature
from timonel.util.scrub import scrub
from timonel.util.text import clip, one_line, printable

T = TypeVar("T")

MAX_MEMORIES = 5
_MAX_WORDS = 5
_HITS_PER_WORD = 50


class _Memory(Shape):
    id: str = Field(validation_alias=AliasChoices("id", "obsId", "lessonId"))
    type: str | None = None
    title: str | None = None
    content: str | None = Field(None, validation_alias=AliasChoices("content", "narrative"))
    updated_at: str = ""


class _Search(Shape):
    results: list[_Memory]
    lessons: list[_Memory] | None = None


class _Recalled(Shape):
    observation: _Memory | None = None


class _Recall(Shape):
    results: list[_Recalled]


class AgentMemory(McpBackend):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._vault = VaultLessons(setup)
        self._full_server: Endpoint | None = None  # the endpoint behind which one has answered

    async def start(self) -> None:
        await _together(self._vault.start(), super().start())

    async def consult(self, query: Query) -> GateAnswer:
        recalling = asyncio.create_task(self._vault.consult(query))
        try:
            memories = await super().consult(query)
            notes = await recalling
        finally:
            recalling.cancel()
        return replace(
            notes,
            message=f"{memories.message} Vault: {notes.message}".strip(),
            failure=memories.failure,
            lessons=_interleaved(notes.lessons, memories.lessons),
            total=max(notes.total, len(notes.lessons)) + memories.total,
        )

    def answer_without_asking(self, query: Query) -> GateAnswer | None:
        return None if _words(query) else GateAnswer(GateState.PASS, "")

    def read_at_start(self, endpoint: Endpoint) -> object:
        """Returns the signature of its file, to which the agent's own copy of the server saves."""
        home = Path(endpoint.env.get("HOME") or self.setup.core.places.user_home)
        file = endpoint.env.get("STANDALONE_PERSIST_PATH") or home / ".agentmemory" / "standalone.json"
        return None if endpoint.url else signature(Path(file))

    async def fetch(self, query: Query, endpoint: Endpoint) -> GateAnswer:
        words = _words(query)
        found = None if self._expects_full_server(endpoint) else await self._search_file(endpoint, words)
        where = "" if found is None else " (in its own file: no full server answered)"
        if found is None:
            found = await self._search_full_server(endpoint, " ".join(words))
        noun = "memory" if len(found) == 1 else "memories"
        return GateAnswer(
            GateState.PASS,
            f"AgentMemory: {len(found)} unverified {noun}{where}.",
            lessons=[_as_lesson(memory, endpoint) for memory in found[:MAX_MEMORIES]],
            total=len(found),
        )

    def _expects_full_server(self, endpoint: Endpoint) -> bool:
        forced = endpoint.env.get("AGENTMEMORY_FORCE_PROXY") in ("1", "true")
        return forced or bool(endpoint.env.get("AGENTMEMORY_SECRET")) or self._full_server == endpoint

    async def _search_file(self, endpoint: Endpoint, words: Sequence[str]) -> list[_Memory] | None:
        """Searches word by word, as the file needs every word to match. None if a full server answered."""
        searches = await _together(*(self._search(endpoint, _singular(it), _HITS_PER_WORD) for it in words))
        if any(search.lessons is not None for search in searches):
            self._full_server = endpoint
            return None
        return _ranked_union(search.results for search in searches)

    async def _search_full_server(self, endpoint: Endpoint, text: str) -> list[_Memory]:
        """Its search has the lessons but cuts memories short, and its recall has them whole."""
        search, recall = await _together(
            self._search(endpoint, text, MAX_MEMORIES),
            self.call_for(_Recall, endpoint, "memory_recall", query=text, limit=2 * MAX_MEMORIES),
        )
        assert isinstance(search, _Search) and isinstance(recall, _Recall)
        if search.lessons is None:
            raise Failure(
                "its full server is down, hung or refuses the secret",
                "Start that server, and check AGENTMEMORY_URL and AGENTMEMORY_SECRET.",
            )
        whole = {hit.observation.id: hit.observation for hit in recall.results if hit.observation}
        return _interleaved([whole.get(hit.id, hit) for hit in search.results], search.lessons)

    async def _search(self, endpoint: Endpoint, text: str, limit: int) -> _Search:
        return await self.call_for(_Search, endpoint, "memory_smart_search", query=text, limit=limit)


def _words(query: Query) -> list[str]:
    words = key_words(scrub(edges(query.message)), _MAX_WORDS)
    return words or ([] if query.project == GENERAL else [query.project])


def _singular(word: str) -> str:
    """The file is searched by substring, so this finds both forms."""
    return word.removesuffix("s") if len(word) > 4 else word


def _ranked_union(searches: Iterable[list[_Memory]]) -> list[_Memory]:
    """More words first, then rarer words, then newer memories."""
    memories, scores = {}, defaultdict[str, float](float)
    for hits in searches:
        for memory in hits:
            memories[memory.id] = memory
            scores[memory.id] += 1 + 1 / (len(hits) * _MAX_WORDS)
    return sorted(memories.values(), key=lambda it: (scores[it.id], it.updated_at), reverse=True)


def _as_lesson(memory: _Memory, endpoint: Endpoint) -> Reply:
    text = printable(endpoint.mask((memory.content or memory.title or "")[: 4 * MAX_TEXT]))
    # Its own title is often just the text's start, cut where a secret could no longer be recognised.
    is_excerpt = not memory.title or (memory.content or memory.title).startswith(memory.title)
    title = text if is_excerpt else endpoint.mask(str(memory.title)[:MAX_TEXT])
    return {
        "id": one_line(endpoint.mask(memory.id[:MAX_TEXT]), 80),
        "type": one_line(endpoint.mask((memory.type or "memory")[:MAX_TEXT]), 40),
        "title": one_line(title, MAX_TITLE),
        "text": clip(text, MAX_TEXT),
        "source": "agentmemory",
        "kind": "reminder",
        "unverified": True,
    }


def _interleaved(first: Sequence[T], second: Sequence[T]) -> list[T]:
    """Interleaves two rankings whose scores cannot be compared."""
    return [item for pair in zip_longest(first, second) for item in pair if item is not None]


async def _together(*work: Awaitable[T]) -> list[T]:
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
