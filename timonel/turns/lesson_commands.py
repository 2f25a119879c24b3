"""The commands about lessons that a person can type in a conversation.

A command with no id means what this conversation was shown, and a yes holds only for the version that was.
"""

from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from timonel.hosts.events import HookEvent
from timonel.learning import quotes
from timonel.learning.describe import describe_lesson
from timonel.learning.drafting import draft_from_words, draft_on_request, finishes_never
from timonel.learning.intake import Origin, new_lesson, scope_of, short_name
from timonel.learning.previews import stopped_before
from timonel.learning.questions import (
    OFFER_NEVER,
    TO_UNDO,
    TO_UNDO_LAST,
    about_amendment,
    rules_in_words,
    told,
    what_a_team_gets,
)
from timonel.learning.recent_calls import recent_calls
from timonel.learning.review import LessonChanged, Person
from timonel.lessons.library import Library
from timonel.lessons.model import Lesson
from timonel.policy.listing import Listing
from timonel.rules.compiler import WrittenRule
from timonel.settings.projects import Project
from timonel.store import notices, shown, state
from timonel.store.database import Database, Transaction
from timonel.store.shown import Occasion, Shown
from timonel.turns.callers import caller
from timonel.turns.reporting import conflict_lines, news_for
from timonel.turns.senders import actor_of, command_prefix
from timonel.turns.services import Services
from timonel.util.errors import StoreError, TimonelError, describe
from timonel.util.immutable import immutable
from timonel.util.text import to_json
from timonel.util.translatable import gettext, joined
from timonel.vault.note import NoteStatus, NoteType

_LISTED = 10
NO_ID = ("", "it", "this", "that")
_ALL = ("all", "todo", "todos", "todas", "tudo")
_NOTHING_TO_REVIEW = gettext("Nothing to review.")
_NO_LESSON_HERE = gettext("This conversation has no lesson yet. Name one: {prefix} {command} ID")
_HAS_CHANGED = gettext("Nothing was decided, because it has changed since you saw it. It is now this:")
_NOT_SHOWN = gettext("Nothing was decided, because you have not been shown this yet:")
_ENFORCED = gettext("Enforced in {scope}: {rule}")
RETIRED = gettext('Retired, and no longer recalled or enforced: "{lesson}"')
FOR_YOU_ALONE = gettext(
    "It is a lesson of your team, a repository or a pack, so this holds for you alone, and nothing is sent."
)
_TO_SHARE = gettext("It stays on this machine. To send that to your team: {prefix} share")
_ASK_FOR_RULE = (
    "Timonel: the user saved this correction: {words}. If that mistake would show in a command, a file, "
    "a tool call or your answer, call Timonel's `remember` tool now, with those words as both `lesson` and "
    "`quote`, and with a `rule`."
)


@immutable
class Scene:
    """A conversation as a command finds it."""

    services: Services
    event: HookEvent
    project: Project
    library: Library
    seen: list[tuple[Lesson, Shown]]  # in this conversation, newest first
    seen_anywhere: list[tuple[Lesson, Shown]]
    deciding: Collection[str] = ()  # the ids of all that one command decides on

    @classmethod
    async def of(cls, services: Services, event: HookEvent) -> "Scene":
        library, lists = await services.lessons.current(), [list[Shown](), list[Shown]()]

        def read(db: Database) -> list[list[Shown]]:
            return [shown.latest(db, scope) for scope in (event.session_id, notices.ANYONE)]

        with suppress(StoreError):  # lessons can still be decided on by their ids
            lists = await services.core.store.read(read)
        here, anywhere = (
            [(it, each) for each in one if (it := library.get(each.lesson_id))] for one in lists
        )
        _, project = await caller(services.core, event.session_id, folder=event.folder)
        return cls(services, event, project, library, here, anywhere)

    @property
    def prefix(self) -> str:
        return command_prefix(self.event)

    @property
    def person(self) -> Person:
        return Person(self.event.host, actor_of(self.event), self.event.session_id, self.event.call_id)

    @property
    def waiting(self) -> list[Lesson]:
        """This conversation's, then the project's, each newest first."""
        others = sorted(self.library.waiting(self.project.name), key=_written_at, reverse=True)
        return list({it.id: it for it in (*(it for it, _ in self.seen if it.is_waiting), *others)}.values())

    @property
    def unanswered(self) -> list[tuple[Lesson, Shown]]:
        """What the person was shown and has not answered. A new conversation takes up another's."""
        of_project = self.library.waiting(self.project.name)
        seen = self.seen or [(lesson, each) for lesson, each in self.seen_anywhere if lesson in of_project]
        return [(it, each) for it, each in seen if each.occasion == Occasion.ASKED and _is_live(it)]

    def is_id(self, typed: str) -> bool:
        return typed.casefold() not in NO_ID or self.library.get(typed) is not None

    def named(self, typed: str) -> Lesson | None:
        return self.library.find(typed) if self.is_id(typed) else None

    def latest(self, typed: str, command: str) -> Lesson:
        live = (lesson for lesson, _ in self.seen if _is_live(lesson))
        if lesson := self.named(typed) or next(live, None) or next(iter(self.waiting), None):
            return lesson
        raise TimonelError(_NO_LESSON_HERE.format(prefix=self.prefix, command=command))

    async def note_shown(self, lessons: Iterable[Lesson], occasion: Occasion = Occasion.ASKED) -> None:
        """The last is the newest. A notice about any of them need no longer be given."""

        def write(tx: Transaction) -> None:
            for lesson in lessons:
                notices.withdraw(tx, self.event.session_id, lesson.id)
                shown.add(tx, self.event.session_id, Shown(lesson.id, lesson.version, occasion))

        with suppress(StoreError):
            await self.services.core.store.write(write)

    async def follow(self, before: Lesson, after: Lesson) -> Lesson:
        """Counts the version that the person has just made as shown, if the one before it was."""
        for each in (it for _, it in self.seen if (it.lesson_id, it.version) == (before.id, before.version)):
            occasion = Occasion.APPROVED if each.occasion == Occasion.FOR_TEAM else Occasion(each.occasion)
            await self.note_shown([after], occasion)
        return after

    async def ask(self, opening: str, lesson_id: str) -> str:
        """Shows the lesson as it is now, in place of deciding on it."""
        lesson = (await self.services.lessons.current()).find(lesson_id)
        await self.note_shown([lesson])
        news = await news_for(self.services, lesson, self.prefix) or told(lesson, "", '"{lesson}"')
        return joined("\n", [opening, news])

    async def closing(self, decided: Lesson, occasion: Occasion) -> list[str]:
        """Notes the decision. Returns the offer to share the lesson, and a word on what else waits."""
        lines = []
        if occasion is Occasion.APPROVED and self._is_for_team(decided):
            occasion, lines = (
                Occasion.FOR_TEAM,
                [what_a_team_gets(decided), told(decided, self.prefix, _TO_SHARE)],
            )
        await self.note_shown([decided], occasion)
        others = (it for it, _ in self.seen if it.id not in (decided.id, *self.deciding))
        if decided.is_waiting or any(it.is_waiting for it in others):
            lines.append(
                gettext("More is waiting for you. See it with: {prefix} pending", prefix=self.prefix)
            )
        return lines

    def _is_for_team(self, lesson: Lesson) -> bool:
        """A team that has named no project yet may be for any."""
        if not (lesson.private and self.services.is_in_team):
            return False
        shared = (it for it in self.library.snapshot.notes.values() if not it.is_personal and it.projects)
        projects = {name for note in shared for name in note.projects}
        projects.update(self.services.core.settings_source.load().team.applied.get("projects", ()))
        return not projects or any(map(lesson.applies_to, projects))


async def pending(services: Services, event: HookEvent, rest: str) -> str:
    scene = await Scene.of(services, event)
    if not (waiting := scene.waiting):
        return _NOTHING_TO_REVIEW
    lines = [await _as_listed(lesson, scene) for lesson in waiting[:_LISTED]]
    await scene.note_shown(waiting[:_LISTED][::-1])
    more = [gettext("… and {number} more.", number=len(waiting) - _LISTED)] if len(waiting) > _LISTED else []
    how = gettext("Read one with {prefix} why ID. Then: {prefix} approve ID, or {prefix} reject ID")
    return joined("\n", [*lines, *more, how.format(prefix=scene.prefix)])


async def _as_listed(lesson: Lesson, scene: Scene) -> str:
    """A change is listed whole, since the list counts as having shown it."""
    if lesson.is_amended:
        lines = await about_amendment(lesson, scene.library, scene.services.core)
        return f"{lesson.short_id}: " + joined("\n  ", lines)
    if lesson.waiting_rules:
        return told(lesson, "", gettext("{id} (rule): {rule}"), rule=rules_in_words(lesson.waiting_rules))
    return told(lesson, "", gettext("{id} (reminder): {lesson}"))


async def show(services: Services, event: HookEvent, typed: str) -> str:
    """The named lesson in full or, with no id, the latest that waits. Empty if there is no such lesson."""
    scene, listing = await Scene.of(services, event), await services.auditor.listing()
    if not (listing.knows(typed) if typed else scene.waiting):
        return ""
    lesson = listing.find(typed) if typed else scene.waiting[0]
    await scene.note_shown([lesson] if lesson.is_waiting else [])
    return await describe_lesson(lesson, listing, services.core)


async def approve(services: Services, event: HookEvent, rest: str) -> str:
    typed, action = _last_word(rest, ("warn", "block"))
    scene, listing = await Scene.of(services, event), await services.auditor.listing()
    known = listing.find(typed) if scene.is_id(typed) and listing.knows(typed) else None
    is_settled = known and not known.is_waiting
    if (
        known
        and is_settled
        and await services.review.end_exceptions(listing.exception_key(known), scene.person)
    ):
        return told(known, "", gettext('It holds for you again, with none of your exceptions: "{lesson}"'))
    return await _decide_each(scene, typed, partial(_approve, action=action))


async def reject(services: Services, event: HookEvent, rest: str) -> str:
    return await _decide_each(await Scene.of(services, event), rest, _reject)


async def _decide_each(scene: Scene, typed: str, decide: Callable[[Scene, str], Awaitable[str]]) -> str:
    """For `all`, or several ids. All are found first, so that a slip does not leave the job half done."""
    names = typed.replace(",", " ").split()
    if typed.casefold() in _ALL and not scene.library.get(typed):
        ids = [it.id for it, each in scene.seen[::-1] if it.is_waiting and each.occasion == Occasion.ASKED]
        if not ids:
            shown_now = await pending(scene.services, scene.event, "")
            return joined("\n", [*[_NOT_SHOWN] * bool(scene.waiting), shown_now])
    elif len(names) > 1 and not scene.library.named(typed):
        ids = list(dict.fromkeys(scene.library.find(name).id for name in names if name != "and"))
    else:
        return await decide(scene, typed)
    answers = []
    for lesson_id in ids:
        try:
            answers.append(await decide(replace(scene, deciding=ids), lesson_id))
        except TimonelError as error:  # the others do not depend on it
            answers.append(f"{lesson_id}: " + describe(error))
    return joined("\n", answers)


async def _approve(scene: Scene, typed: str, action: str) -> str:
    services = scene.services
    if lesson := scene.named(typed):
        version = next((each.version for it, each in scene.seen if it is lesson and it.is_waiting), "")
        is_for_team = lesson.waiting_rules and not lesson.private and services.is_in_team
        if not version and (is_for_team or lesson.is_amended):  # the yes would send a rule, or loosen one
            return await scene.ask(_NOT_SHOWN, lesson.id)
    elif asked := [(it, each) for it, each in scene.unanswered if it.is_waiting]:
        lesson, version = asked[0][0], asked[0][1].version
    elif scene.waiting:
        return await scene.ask(_NOT_SHOWN, scene.waiting[0].id)
    else:
        raise TimonelError(_NOTHING_TO_REVIEW)
    try:
        approved = await services.review.approve(lesson.id, scene.person, action=action, version=version)
    except LessonChanged:
        return await scene.ask(_HAS_CHANGED, lesson.id)
    if not _is_live(approved):
        retired = told(approved, scene.prefix, RETIRED, TO_UNDO_LAST)
        return joined("\n", [retired, *await scene.closing(approved, Occasion.REJECTED)])
    lines = await _what_holds(scene, approved)
    if lesson.is_amended:
        lines.append(
            told(approved, scene.prefix, gettext("That replaces its earlier version."), TO_UNDO_LAST)
        )
    elif approved.projects:
        lines.append(
            told(approved, scene.prefix, gettext("To apply it to every project: {prefix} widen {id}"))
        )
    return joined("\n", [*lines, *await scene.closing(approved, Occasion.APPROVED)])


async def _reject(scene: Scene, rest: str) -> str:
    services = scene.services
    if ended := await services.review.retire_stand_in(rest.strip(), scene.person):
        return told(ended, scene.prefix, RETIRED)
    # What was saved a moment ago is as open to "reject" as what is pending, and so is the last approval.
    undoable = [
        (it, each) for it, each in scene.seen[:1] if each.occasion != Occasion.REJECTED and _is_live(it)
    ]
    unanswered = [(it, each) for it, each in scene.unanswered if it.is_waiting or _was_just_saved(it, each)]
    if not (lesson := scene.named(rest) or next((it for it, _ in unanswered or undoable), None)):
        if scene.waiting and not scene.seen:
            return await scene.ask(_NOT_SHOWN, scene.waiting[0].id)
        raise TimonelError(gettext("There is nothing more to reject.") if scene.seen else _NOTHING_TO_REVIEW)
    version = next((each.version for it, each in unanswered if it is lesson and it.is_waiting), "")
    # To someone who has not seen that a rule waits in it, the id means the lesson itself.
    is_offer = any(it is lesson and each.occasion == Occasion.ASKED for it, each in scene.seen_anywhere)
    listing = await services.auditor.listing()
    if _is_live(lesson) and not listing.is_own(lesson) and not (is_offer and lesson.is_waiting):
        return await retire_for_self(scene, listing, lesson)
    try:
        decide = services.review.reject if is_offer else services.review.retire
        rejected = await decide(lesson.id, scene.person, version=version)
    except LessonChanged:
        return await scene.ask(_HAS_CHANGED, lesson.id)
    if not _is_live(rejected):
        said = [RETIRED, gettext("Undo that with: {prefix} approve {id}")]
    elif lesson.is_amended:
        said = [gettext('The change is rejected. The lesson stays as it was: "{lesson}"')]
    else:
        said = [
            gettext('The proposed rule is rejected. The lesson stays: "{lesson}"'),
            gettext("To retire it too: {prefix} reject {id}"),
        ]
    return joined(
        "\n", [told(rejected, scene.prefix, *said), *await scene.closing(rejected, Occasion.REJECTED)]
    )


async def retire_for_self(scene: Scene, listing: Listing, lesson: Lesson) -> str:
    await scene.services.review.retire_for_self(listing.exception_key(lesson), scene.person)
    await scene.note_shown([lesson], Occasion.REJECTED)
    return told(lesson, scene.prefix, RETIRED, FOR_YOU_ALONE, TO_UNDO_LAST)


async def share(services: Services, event: HookEvent, rest: str) -> str:
    scene = await Scene.of(services, event)
    lesson = scene.latest(rest, "share")
    if not services.is_in_team:
        raise TimonelError(gettext("You are in no team. Join one in a terminal: timonel team join GIT_URL"))
    if lesson.status is not NoteStatus.ACTIVE:
        return told(
            lesson, scene.prefix, gettext("Only an active lesson is shared. First: {prefix} approve {id}")
        )
    if not lesson.private:
        return told(lesson, "", gettext('Your team already gets this: "{lesson}"'))
    if (lesson, Shown(lesson.id, lesson.version, Occasion.FOR_TEAM)) not in scene.seen:
        await scene.note_shown([lesson], Occasion.FOR_TEAM)
        return joined("\n", [what_a_team_gets(lesson), told(lesson, scene.prefix, _TO_SHARE)])
    shared = await services.review.share(lesson.id, scene.person, version=lesson.version)
    await scene.note_shown([shared], Occasion.ASKED if shared.is_waiting else Occasion.APPROVED)
    return told(shared, "", gettext('Your team gets this with the next sync: "{lesson}"'))


async def widen(services: Services, event: HookEvent, rest: str) -> str:
    scene = await Scene.of(services, event)
    before = scene.latest(rest, "widen")
    lesson = await scene.follow(before, await services.review.widen(before.id, scene.person))
    return told(lesson, "", gettext('It now applies to every project: "{lesson}"'))


async def pin(services: Services, event: HookEvent, rest: str) -> str:
    typed, off = _last_word(rest, ("off",))
    scene = await Scene.of(services, event)
    before = scene.latest(typed, "pin")
    lesson = await scene.follow(before, await services.review.pin(before.id, scene.person, always=not off))
    if off:
        return told(
            lesson, "", gettext('The agent is now sent this only when a message is about it: "{lesson}"')
        )
    pinned = gettext('The agent is now sent this in every context of {scope}: "{lesson}"')
    return told(lesson, scene.prefix, pinned, gettext("Undo that with: {prefix} pin {id} off"))


async def correct(services: Services, event: HookEvent, text: str) -> str:
    scene, session_id = await Scene.of(services, event), event.session_id
    draft = draft_from_words(text, await recent_calls(services.core, session_id, scene.project.folder))
    taken = await services.review.add(
        new_lesson(text, scope_of(scene.project.name)),
        scene.person,
        origin=Origin.STATED,
        offer=draft.offer if draft else None,
        name=short_name(text),
    )
    lesson = taken.lesson

    def ask_for_rule(tx: Transaction) -> None:
        quotes.keep(tx, session_id, scene.project.name, text)
        quotes.note_counted(tx, session_id, lesson.id, quotes.as_kept(text))
        if not lesson.is_amended:
            state.RULE_WANTED.set(tx, session_id, _ASK_FOR_RULE.format(words=to_json(text)))

    if session_id:
        await services.core.store.write(ask_for_rule)
    await scene.note_shown([lesson])
    news = await news_for(services, lesson, scene.prefix, is_repeat=taken.is_repeat)
    saved = [] if taken.before else [gettext("Saved as a reminder for {scope}."), *[TO_UNDO] * (not news)]
    return joined("\n", filter(None, [told(lesson, scene.prefix, *saved), news]))


async def never(services: Services, event: HookEvent, text: str) -> str:
    scene = await Scene.of(services, event)
    draft, call = draft_on_request(
        text, await recent_calls(services.core, event.session_id, scene.project.folder)
    )
    if not draft and finishes_never(text):
        return await correct(services, event, f"Never {text}")
    if not draft:
        refusal = (
            gettext(
                "No rule can be made from the agent's last call, `{call}`. "
                "To save a reminder: {prefix} correct TEXT"
            )
            if call
            else gettext(
                "The agent has made no call in this conversation. To save a reminder: {prefix} correct TEXT"
            )
        )
        raise TimonelError(refusal.format(call=call, prefix=scene.prefix))
    rule, body, words = draft.rule, draft.rule.fix, ""
    if text and not draft.is_choice:
        # With no `fix`, the agent is told the lesson's text, from which sharing takes the person's words out.
        words = f"never {text}" if finishes_never(text) else text
        rule = WrittenRule({key: value for key, value in rule.keys.items() if key != "fix"})
        body += f' The user said: "{words}"'
    new = new_lesson(body, scope_of(scene.project.name), draft.title, rules=(rule,), quote=words)
    lesson = (await services.review.add(new, scene.person, name=short_name(draft.title))).lesson
    lines = await _what_holds(scene, lesson)
    lines += [gettext("It was made from the agent's call `{call}`.", call=call)] if call else []
    lines.append(await stopped_before(lesson, rule, scene.library, services.core))
    sharing = await scene.closing(lesson, Occasion.APPROVED)
    return joined("\n", [*filter(None, lines), *sharing, told(lesson, scene.prefix, TO_UNDO)])


async def _what_holds(scene: Scene, lesson: Lesson) -> list[str]:
    """What an active lesson now does, which the settings may keep from being enforced."""
    if not lesson.rules:
        said = [gettext('Kept as a reminder for {scope}: "{lesson}"')]
        if lesson.type is not NoteType.SUCCESS and not (lesson.always or lesson.is_waiting):
            said += [gettext("A reminder stops no call."), OFFER_NEVER]
        return [told(lesson, scene.prefix, *said)]
    listing, rule = await scene.services.auditor.listing(), rules_in_words(lesson.rules)
    status = listing.status(
        lesson, scene.project.name if lesson.proposed.applies_to(scene.project.name) else ""
    )
    if status.is_enforced:
        conflicts = conflict_lines(lesson, listing, scene.prefix)
        return [told(lesson, "", _ENFORCED, rule=rule), *filter(None, [status.reason]), *conflicts]
    return [
        told(lesson, "", gettext("Saved for {scope}, and not enforced: {rule}"), rule=rule),
        status.reason,
    ]


def _is_live(lesson: Lesson) -> bool:
    return lesson.status is not NoteStatus.RETIRED


def _was_just_saved(lesson: Lesson, seen: Shown) -> bool:
    return seen.version == lesson.version and not lesson.repeats


def _written_at(lesson: Lesson) -> float:
    with suppress(OSError):
        return lesson.path.stat().st_mtime
    return 0


def _last_word(text: str, among: tuple[str, ...]) -> tuple[str, str]:
    before, _, last = text.rpartition(" ")
    return (before.strip(), last.lower()) if last.lower() in among else (text, "")
