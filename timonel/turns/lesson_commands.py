"""The commands about lessons that a person can type in a conversation."""

from contextlib import suppress
from dataclasses import dataclass

from timonel.hosts.events import HookEvent
from timonel.lessons import messages, witness_quote
from timonel.lessons.drafting import draft_from_words, draft_on_request
from timonel.lessons.effects import stopped_before
from timonel.lessons.notebook import open_notebook
from timonel.lessons.noticed import offer_rule
from timonel.lessons.pairs import Pair, find_note, pair_of, pairs_of, short_name, waiting_pairs
from timonel.lessons.questions import news_of, told
from timonel.lessons.recent_calls import recent_calls
from timonel.lessons.repeats import earlier_lesson, mark_counted, one_more_repeat
from timonel.lessons.report import MAX_FIELD
from timonel.lessons.review import Person
from timonel.lessons.stance import words_of
from timonel.lessons.view import users_words
from timonel.settings.projects import GENERAL, Project
from timonel.store import notices, state
from timonel.store.database import Transaction
from timonel.turns.callers import caller
from timonel.turns.reporting import mark_told, rule_request
from timonel.turns.senders import actor_of, command_prefix
from timonel.turns.services import Services
from timonel.util.errors import StoreError, TimonelError
from timonel.util.translatable import joined
from timonel.vault.note import Note, NoteStatus, NoteType
from timonel.vault.service import Snapshot

_LISTED = 10
_NO_ID = ("", "it", "this", "that")


@dataclass(frozen=True)
class Scene:
    """What a command with no id can mean."""

    snapshot: Snapshot
    project: Project
    own: list[Pair]  # those that the person was told of in this conversation, newest first

    @property
    def waiting(self) -> list[Pair]:
        """This conversation's, then the project's, each newest first."""
        others = waiting_pairs(self.snapshot, self.project.name)
        others.sort(key=lambda pair: _written_at(pair.subject), reverse=True)
        return pairs_of((pair.lesson for pair in (*self.own, *others) if pair.waiting), self.snapshot)


async def scene_of(services: Services, event: HookEvent) -> Scene:
    snapshot, told_of = await services.vault().refresh(), list[str]()
    with suppress(StoreError):  # the notes can still be decided on by their ids
        told_of += await services.core.store.read(lambda db: state.LESSONS_TOLD.get(db, event.session_id))
    notes = [snapshot.notes[name] for name in reversed(told_of) if name in snapshot.notes]
    return Scene(snapshot, await _project_of(services, event), pairs_of(notes, snapshot))


async def pending(services: Services, event: HookEvent, rest: str) -> str:
    waiting, prefix = (
        [pair.subject for pair in (await scene_of(services, event)).waiting],
        command_prefix(event),
    )
    if not waiting:
        return messages.NOTHING_TO_REVIEW
    lines = [
        told(note, prefix, messages.LISTED_RULE if note.rule else messages.LISTED_REMINDER)
        for note in waiting[:_LISTED]
    ]
    more = [messages.LISTED_MORE.format(number=len(waiting) - _LISTED)] if len(waiting) > _LISTED else []
    return joined("\n", [*lines, *more, messages.HOW_TO_REVIEW.format(prefix=prefix)])


async def approve(services: Services, event: HookEvent, rest: str) -> str:
    typed, action = _last_word(rest, ("warn", "block"))
    scene, prefix = await scene_of(services, event), command_prefix(event)
    note = _meant(scene, typed, scene.waiting, messages.NOTHING_TO_REVIEW)
    pair = await _decided(
        services, event, await services.review.approve(note.id, _person(event), action=action)
    )
    rules = [each for each in pair.rules if each.status is NoteStatus.ACTIVE]
    could_be_rule = pair.lesson.type is not NoteType.SUCCESS and not pair.lesson.always
    kept = [messages.KEPT, *[messages.BLOCKS_NOTHING, messages.OFFER_NEVER] * could_be_rule]
    lines = [told(each, prefix, messages.ENFORCED) for each in rules] or [told(pair.lesson, prefix, *kept)]
    lines += [told(pair.lesson, prefix, messages.TO_WIDEN)] if (rules or pair.notes)[0].projects else []
    return joined("\n", [*lines, *await _what_else_waits(services, event)])


async def reject(services: Services, event: HookEvent, rest: str) -> str:
    if ended := await services.review.retire_stand_in(rest.strip(), _person(event)):
        return told(ended, command_prefix(event), messages.RETIRED)
    scene, prefix = await scene_of(services, event), command_prefix(event)
    # What was saved a moment ago, and never approved, is as open to "reject" as what is pending.
    undecided = [pair for pair in scene.own if pair.waiting or _was_just_saved(pair)]
    choices = [*undecided, *scene.waiting, *(pair for pair in scene.own if pair.live)]
    note = _meant(scene, rest, choices, messages.NOTHING_TO_REVIEW)
    pair = await _decided(services, event, await services.review.retire(note.id, _person(event)))
    stays = pair.lesson.status is not NoteStatus.RETIRED
    said = (
        (messages.RULE_REJECTED, messages.TO_RETIRE_TOO) if stays else (messages.RETIRED, messages.TO_RESTORE)
    )
    return joined("\n", [told(pair.lesson, prefix, *said), *await _what_else_waits(services, event)])


async def widen(services: Services, event: HookEvent, rest: str) -> str:
    note = await services.review.widen((await _latest(services, event, rest, "widen")).id, _person(event))
    return told(pair_of(note, await services.vault().refresh()).lesson, "", messages.WIDENED)


async def pin(services: Services, event: HookEvent, rest: str) -> str:
    typed, off = _last_word(rest, ("off",))
    note = await _latest(services, event, typed, "pin")
    lesson = await services.review.pin(note.id, _person(event), always=not off)
    said = (messages.UNPINNED,) if off else (messages.PINNED, messages.TO_UNPIN)
    return told(lesson, command_prefix(event), *said)


async def correct(services: Services, event: HookEvent, rest: str) -> str:
    core, project, prefix = services.core, await _project_of(services, event), command_prefix(event)
    earlier = _repeated_by(rest, await services.vault().refresh(), project)
    note = earlier or await services.review.add(
        rest, _person(event), project=_scope(project), name=short_name(rest)
    )
    draft = draft_from_words(rest, await recent_calls(core, event.session_id, project.folder))
    async with open_notebook(core, services.vault, event.session_id) as notebook:
        if earlier:
            note = await notebook.edit(earlier, one_more_repeat(notebook, earlier, actor_of(event)))
        await offer_rule(notebook, note, draft)

    def ask_for_rule(tx: Transaction) -> None:
        witness_quote.keep(tx, event.session_id, project.name, rest)
        mark_counted(tx, event.session_id, note.id, witness_quote.as_kept(rest))
        mark_told(tx, event.session_id, note.id)
        state.RULE_WANTED.set(tx, event.session_id, rule_request(rest))

    if event.session_id:
        await core.store.write(ask_for_rule)
    snapshot = await services.vault().refresh()
    pair, news = pair_of(note, snapshot), ""
    if earlier or pair.waiting:
        news = await news_of(pair, snapshot, core, prefix, is_repeat=bool(earlier))
    saved = "" if earlier else told(note, prefix, messages.SAVED, *[messages.TO_UNDO] * (not news))
    return joined("\n", filter(None, [saved, news]))


def _repeated_by(text: str, snapshot: Snapshot, project: Project) -> Note | None:
    """The active lesson that already says all of it. Words that add anything are saved as they are."""
    earlier = earlier_lesson(snapshot, project.name, text[:MAX_FIELD])
    if not earlier or earlier.status is not NoteStatus.ACTIVE:
        return None
    return earlier if set(words_of(text)) <= set(words_of(f"{earlier.title} {earlier.body}")) else None


async def never(services: Services, event: HookEvent, rest: str) -> str:
    project, prefix = await _project_of(services, event), command_prefix(event)
    calls = await recent_calls(services.core, event.session_id, project.folder)
    draft, call = draft_on_request(rest, calls)
    if not draft:
        raise TimonelError(
            (messages.NO_RULE_FROM_CALL if call else messages.NO_LAST_CALL).format(call=call, prefix=prefix)
        )
    note = await services.review.add(
        draft.rule["fix"],
        _person(event),
        title=draft.title,
        project=_scope(project),
        rule=draft.rule,
        name=short_name(draft.title),
    )
    await _decided(services, event, note)
    made = told(note, prefix, messages.ENFORCED, *[messages.FROM_CALL] * bool(call), call=call)
    stopped = await stopped_before(note, await services.vault().refresh(), services.core)
    return joined("\n", [made, stopped, told(note, prefix, messages.TO_UNDO)])


def _meant(scene: Scene, typed: str, choices: list[Pair], otherwise: str) -> Note:
    if typed.casefold() not in _NO_ID or typed in scene.snapshot.notes:
        return find_note(scene.snapshot, typed)
    if not choices:
        raise TimonelError(otherwise)
    return choices[0].subject


async def _latest(services: Services, event: HookEvent, typed: str, command: str) -> Note:
    scene = await scene_of(services, event)
    otherwise = messages.NO_LESSON_HERE.format(prefix=command_prefix(event), command=command)
    return _meant(scene, typed, [*(pair for pair in scene.own if pair.live), *scene.waiting], otherwise)


async def _decided(services: Services, event: HookEvent, note: Note) -> Pair:
    """The pair as it is now. Its question need no longer be put."""
    pair = pair_of(note, await services.vault().refresh())

    def settle(tx: Transaction) -> None:
        notices.withdraw(tx, event.session_id, pair.lesson.id)
        mark_told(tx, event.session_id, pair.lesson.id)

    with suppress(StoreError):
        await services.core.store.write(settle)
    return pair


async def _what_else_waits(services: Services, event: HookEvent) -> list[str]:
    waits = any(pair.waiting for pair in (await scene_of(services, event)).own)
    return [messages.MORE_WAITS.format(prefix=command_prefix(event))] if waits else []


def _was_just_saved(pair: Pair) -> bool:
    lesson = pair.lesson
    is_approved = "reported_by" in lesson.meta and not users_words(lesson)
    return lesson.status is NoteStatus.ACTIVE and not is_approved and not lesson.meta.get("repeats")


def _written_at(note: Note) -> float:
    with suppress(OSError):
        return note.path.stat().st_mtime
    return 0


def _last_word(text: str, among: tuple[str, ...]) -> tuple[str, str]:
    before, _, last = text.rpartition(" ")
    return (before.strip(), last.lower()) if last.lower() in among else (text, "")


def _person(event: HookEvent) -> Person:
    return Person(event.host, actor_of(event), event.session_id)


def _scope(project: Project) -> str | None:
    return None if project.name == GENERAL else project.name


async def _project_of(services: Services, event: HookEvent) -> Project:
    return (await caller(services.core, event.session_id, folder=event.folder))[1]
