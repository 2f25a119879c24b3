"""The cards of boards other than the conversation's own. They inform the model, and never halt a turn."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from timonel.gates.context import Request, projects_spoken_of
from timonel.gates.model import GateAnswer, OtherBoard, Query
from timonel.settings.projects import GENERAL, Projects
from timonel.settings.schema import Settings

_MAX_BOARDS = 20


async def other_boards(
    request: Request,
    query: Query,
    projects: Projects,
    settings: Settings,
    consult: Callable[[Query], Awaitable[GateAnswer]],
) -> Sequence[OtherBoard]:
    """Those that the message names and, outside any project, what is due on all the others."""
    named = projects_spoken_of(projects, request.message)
    rest = projects.mentionable() if query.project == GENERAL and request.is_private else []
    names = [it for it in dict.fromkeys((*named, *rest)) if it != query.project]
    names = [it for it in names if settings.project(it).shared or not request.is_guest][:_MAX_BOARDS]

    async def board_of(name: str) -> OtherBoard:
        folder, earlier = projects.named(name).folder, projects.earlier_names(name)
        answer = await consult(replace(query, project=name, project_folder=folder, earlier_names=earlier))
        today = query.now.date().isoformat()
        due = [it for it in answer.cards if it["duedate"] and it["duedate"][:10] <= today]
        return OtherBoard(name, answer.location, answer.cards if name in named else due)

    return [board for board in await asyncio.gather(*map(board_of, names)) if board.cards]
