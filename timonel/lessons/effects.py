"""What a rule would have stopped in the person's own conversations, and what it would flag today."""

import asyncio

from timonel.audit.findings import excerpt_of
from timonel.audit.replay import try_briefly
from timonel.core import Core
from timonel.lessons import messages
from timonel.lessons.preview import survey_of
from timonel.policy.compiler import compiled
from timonel.policy.matchers.base import About
from timonel.settings.projects import Project, Projects
from timonel.util.translatable import joined, ngettext
from timonel.vault.note import Note
from timonel.vault.snapshot import Snapshot
from timonel.working_tree.git import GitError

_SHOWN = 80
_REPLAY_SECONDS = 0.5


async def stopped_before(note: Note, snapshot: Snapshot, core: Core) -> str:
    """In the newest conversations, since a turn may be waiting."""
    rule = compiled(note.rule or {})
    if isinstance(rule, str):
        return ""
    replay = await try_briefly(core, snapshot, [note], _REPLAY_SECONDS)
    tally = replay.tallies[note.id]
    if tally.matches:
        return ngettext(
            "In your past conversations it would have stopped one call: `{example}`.",
            "In your past conversations it would have stopped {number} calls, such as `{example}`.",
            tally.matches,
            example=excerpt_of(tally.examples[0], _SHOWN),
        )
    bad = next((example.call for example in rule.examples if example.should_match), "")
    # Timonel's own history keeps neither a file's content nor an answer.
    is_sure = (
        replay.is_complete and not tally.undecided and rule.matcher.about not in (About.LINE, About.STOP)
    )
    said = [messages.PAST_NONE] * is_sure + [messages.FOR_EXAMPLE] * bool(bad)
    return joined(" ", said).format(example=excerpt_of(bad, _SHOWN))


async def flagged_today(note: Note, core: Core) -> str:
    """Nothing for a rule that is not about files, or where there are none to try it on."""
    rule, folder = compiled(note.rule or {}), project_of(note, core).folder
    if isinstance(rule, str) or rule.matcher.about not in (About.LINE, About.PATH):
        return ""
    if not folder or not folder.is_dir():
        return ""
    try:
        survey = await asyncio.to_thread(survey_of, rule, folder.resolve())
    except GitError:
        return ""
    if not survey.places:
        return messages.FLAGS_NOTHING if survey.is_complete else ""
    return ngettext(
        "Today it would flag one place in the project: {place}.",
        "Today it would flag {number} places in the project, such as {place}.",
        len(survey.places),
        place=excerpt_of(survey.places[0], _SHOWN),
    )


def project_of(note: Note, core: Core) -> Project:
    projects = Projects(core.settings, core.places)
    if note.projects:
        return projects.named(projects.canonical(note.projects[0]), core.folder)
    return projects.holding(core.folder)
