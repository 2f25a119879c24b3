"""Lessons that reach the agent before its edit: as it reads a file, and as it makes a plan."""

import asyncio
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from timonel.actions.calls import shell_action
from timonel.actions.model import Action, Change
from timonel.audit import history, messages
from timonel.audit.request import AuditRequest
from timonel.core import Core
from timonel.hosts.events import HookEvent
from timonel.hosts.registry import HOSTS
from timonel.lessons.model import Lesson
from timonel.lessons.recall import for_model, recalled_lessons
from timonel.policy.findings import About, Finding, Verdict, excerpt_of
from timonel.policy.policies import Policy, PolicyAt
from timonel.policy.standards import MAX_FIX, MAX_TITLE
from timonel.rules.matchers.base import ANY_FILE
from timonel.rules.rule import RuleAction
from timonel.store import state
from timonel.store.database import Transaction
from timonel.store.events import Event
from timonel.turns.senders import is_owner
from timonel.turns.services import Services
from timonel.util.errors import StoreError
from timonel.vault.note import NoteType

_MAX_PLAN = 50_000
_MAX_NAMED = 100  # commands and paths of one plan
_RECALLED = 3
_CODE = re.compile(r"(?ms)^ *```(?:sh|bash|shell|console)?\n(.*?)^ *```|`([^`\n]+)`")
_PATH = re.compile(r"(?<![\w./:-])(?:[\w.-]+/)*(?:[\w-]*\.[A-Za-z][\w.-]*\w|[\w.-]+/)(?![\w(/])")
_FOR_PLANS = (RuleAction.BLOCK, RuleAction.JUDGE, RuleAction.REMIND)


async def hand_over(
    services: Services, event: HookEvent, action: Action, policy_at: PolicyAt, request: AuditRequest
) -> str:
    """Returns the lessons for the files that the call reads or the plan that it writes. It is not refused."""
    core, opening = services.core, "Timonel: follow these lessons when you change what you have just read."
    due = [each for read in action.reads for each in _for_file(read.path, policy_at(read.path.parent))]
    if plan := _written_plan(core, event, action):
        opening = "Timonel: your plan touches these lessons. If it breaks one, change it before you go on."
        due += await _touched_by(services, event, plan, policy_at)
    if not due:
        return ""

    def note(tx: Transaction) -> str:
        new = history.unsettled(tx.db, [each.as_reminder() for each in due], request)[: messages.MAX_LISTED]
        history.note_reminders(tx, new, request)
        for each in new:
            tx.emit(Event("lesson_given", each.standard, session_id=request.session_id, project=each.project))
        return messages.lessons(opening, new)

    with suppress(StoreError):
        given = await core.store.look_up(lambda db: state.REMINDED.get(db, request.context_id))
        if any(each.standard not in given for each in due):
            return await core.store.write(note)
    return ""


async def about_plan(services: Services, event: HookEvent, policy_at: PolicyAt) -> tuple[str, list[Finding]]:
    """Returns the plan that the call puts to the person, if it does, and the lessons that it touches."""
    plan = event.args.get(HOSTS[event.host].plan_tools.get(event.tool, ""))
    if not plan or not isinstance(plan, str):
        return "", []
    return plan[:_MAX_PLAN], await _touched_by(services, event, plan[:_MAX_PLAN], policy_at)


def _for_file(path: Path, policy: Policy) -> list[Finding]:
    found = policy.standards.reminders_for(path, policy.scope) if policy.audit.enabled else []
    return [each for each in found if each.change and not policy.skips(each.change)]


def _written_plan(core: Core, event: HookEvent, action: Action) -> str:
    globs = HOSTS[event.host].own_files(core.places, core.env).plans if action.changes else ()
    plans = (
        change
        for change in action.changes
        if any(fnmatchcase(path.as_posix(), glob) for path in change.paths for glob in globs)
    )
    return "\n".join(text for change in plans for _, text in change.added)[:_MAX_PLAN]


async def _touched_by(services: Services, event: HookEvent, plan: str, policy_at: PolicyAt) -> list[Finding]:
    """The lessons whose rules match the plan's words, commands or paths, and those that it recalls."""
    policy, folder = policy_at.of_conversation, policy_at.working_folder
    if not policy.audit.enabled:
        return []

    def match() -> list[Finding]:
        actions = _as_actions(plan, folder, services.core.places.user_home)
        found = (each for action in actions for each in policy.standards.matches(action, policy.scope))
        return [
            _in_plan(each)
            for each in found
            if each.action in _FOR_PLANS and not each.has_conditions and not each.is_secret
        ]

    found = await asyncio.to_thread(match)
    if is_owner(event, services.core.settings):  # a guest's turn gets no more than a rule would say
        own = services.auditor.policies.repository_lessons(folder)
        project = policy.project.name
        recall = await services.vault().recall(plan, project=project, repository_notes=own, limit=_RECALLED)
        recalled = recalled_lessons(recall.notes, services.lessons.library_of(recall.snapshot))
        found += _as_findings(recalled, policy)
    return list({each.standard: each for each in reversed(found)}.values())[::-1]


def _as_actions(plan: str, folder: Path, user_home: Path) -> Iterator[Action]:
    """What the plan would do, if all that it names were written, run and changed."""
    yield Action((Change(ANY_FILE, False, None, plan, is_new=True, by_hand=True),))
    for block, span in _CODE.findall(plan)[:_MAX_NAMED]:
        yield Action(commands=shell_action(block or span, folder, user_home=user_home, remote=True).commands)
    for name in list(dict.fromkeys(_PATH.findall(plan)))[:_MAX_NAMED]:
        is_new, is_folder = not os.path.lexists(folder / name), name.endswith("/")
        yield Action(
            (Change(folder / name, False, None, None, is_folder=is_folder, is_new=is_new, by_hand=True),)
        )


def _in_plan(match: Finding) -> Finding:
    action = RuleAction.JUDGE if match.action is RuleAction.JUDGE else RuleAction.REMIND
    return replace(match, about=About.PLAN, action=action, path="", line=None, change=None)


def _as_findings(lessons: Sequence[Lesson], policy: Policy) -> Iterator[Finding]:
    """Only a lesson with a `judge` rule may be put before the judge."""
    for lesson in (each for each in lessons if each.type is not NoteType.SUCCESS and not each.unverified):
        action = (status := policy.status(lesson)).action
        if action in _FOR_PLANS or (status.is_in_force and not lesson.rules):
            shown = for_model(lesson)
            yield Finding(
                lesson.id,
                excerpt_of(shown["title"], MAX_TITLE),
                Verdict.BLOCK,
                About.PLAN,
                policy.project.name,
                "",
                fix=excerpt_of(shown["text"], MAX_FIX),
                action=action if action is RuleAction.JUDGE else RuleAction.REMIND,
                former_ids=lesson.former_ids,
                lesson=lesson,
            )
