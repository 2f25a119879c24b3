"""What rules would have stopped in past conversations, and what they would flag in their projects today."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from timonel.audit.replay import Replay, Tally, try_briefly
from timonel.dashboard.page_request import PageRequest
from timonel.lessons.effects import project_of
from timonel.lessons.preview import preview_rule
from timonel.policy.compiler import compile_rule
from timonel.policy.matchers.base import About
from timonel.vault.note import Note

_SECONDS = 0.5  # of the processor's time, for all the rules of a page


@dataclass(frozen=True)
class Replayed:
    tally: Tally
    calls: int
    is_complete: bool
    needs_transcripts: bool  # Timonel's own history keeps neither a file's content nor an answer
    today: str  # empty for a rule that is not about files


async def replays_of(request: PageRequest, notes: Sequence[Note]) -> dict[str, Replayed]:
    """Their rules must compile."""
    replay = await try_briefly(request.app.core, (await request.library()).snapshot, notes, _SECONDS)
    results = await asyncio.gather(*(_replayed(request, note, replay) for note in notes))
    return {note.id: result for note, result in zip(notes, results, strict=True)}


async def _replayed(request: PageRequest, note: Note, replay: Replay) -> Replayed:
    rule, today = note.rule or {}, ""
    about = compile_rule(rule).matcher.about
    if about in (About.LINE, About.PATH):
        # A preview ends with this. The page sets out the examples by itself.
        today = (await preview_rule(rule, project_of(note, request.app.core).folder)).splitlines()[-1]
    return Replayed(
        replay.tallies[note.id], replay.calls, replay.is_complete, about in (About.LINE, About.STOP), today
    )
