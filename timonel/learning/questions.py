"""The few lines in which a person is told of a lesson, or asked about its rule."""

from collections.abc import Iterable

from timonel.core import Core
from timonel.learning.previews import changing_sides, flagged_today, project_of, stopped_before
from timonel.learning.review import SHARING
from timonel.lessons import changes
from timonel.lessons.library import Library
from timonel.lessons.model import READER, Lesson, Proposal, ProposalKind, Witness, WitnessKind
from timonel.rules.compiler import WrittenRule
from timonel.rules.wording import in_words
from timonel.store.events import TIMONEL
from timonel.util.text import one_line, to_json
from timonel.util.translatable import gettext, joined
from timonel.vault.note import NoteStatus

# Sentences for `told`. `prefix` is how the person starts a command to Timonel.
TO_UNDO = gettext("Undo that with: {prefix} reject {id}")
TO_UNDO_LAST = gettext("Undo that with: {prefix} undo")
OFFER_NEVER = gettext("Right after the agent next does it, make it a rule with: {prefix} never")
_TO_DROP = gettext("To drop it: {prefix} reject")
_PROPOSES_PIN = gettext("Timonel proposes to send this lesson in every conversation:")
_TO_CHANGE = gettext(
    "Until you decide, it stays as it is. To agree: {prefix} approve. If not: {prefix} reject"
)
_TEAM_LOSES = gettext("Your team would lose it too. To retire it for yourself alone: {prefix} retire {id}")
# A model's words are shown whole, since a yes lets them reach the agent.
_DRAWN = gettext('From your words "{words}", your model drew this lesson for {scope}: "{lesson_in_full}"')

_SHOWN, _FIX_SHOWN = 160, 500


def told(lesson: Lesson, prefix: str, *sentences: str, **more: object) -> str:
    """The sentences, a line each, with the lesson's own parameters filled in."""
    facts = {
        "prefix": prefix,
        "id": lesson.short_id,
        "scope": ", ".join(lesson.proposed.projects) or gettext("every project"),
        "lesson": _shown(lesson.advice),
        "lesson_in_full": one_line(lesson.advice, _FIX_SHOWN),
        "words": _shown(lesson.quote),
        "file": one_line(lesson.imported.files[0], _SHOWN) if lesson.imported else "",
    }
    return joined("\n", (sentence.format_map(facts | more) for sentence in sentences))


def rule_in_words(rule: WrittenRule) -> str:
    if parsed := rule.parsed:
        return in_words(parsed)
    return gettext("It cannot be enforced. {problem}", problem=rule.problem)


def rules_in_words(rules: Iterable[WrittenRule]) -> str:
    return joined(" ", map(rule_in_words, rules))


async def news_of(
    lesson: Lesson, library: Library, core: Core, prefix: str, *, is_repeat: bool, is_in_team: bool
) -> str:
    """What the person should hear about a lesson that has just come, or come again. One question at most."""
    if lesson.is_amended:
        lines = await about_amendment(lesson, library, core)
        if is_in_team and not lesson.private:
            is_retired = lesson.proposal and lesson.proposal.kind is ProposalKind.RETIRE
            lines.append(
                told(lesson, prefix, _TEAM_LOSES) if is_retired else what_a_team_gets(lesson.proposed)
            )
        return joined("\n", [*lines, told(lesson, prefix, _TO_CHANGE)])
    if lesson.waiting_rules:
        lines = [
            gettext("Timonel proposes a rule: {rule}", rule=rule_in_words(it)) for it in lesson.waiting_rules
        ]
        lines.append(_origin_of(lesson))
        lines += [gettext("You have had to say this again, so a reminder was not enough.")] * is_repeat
        lines += [await _reach_of(lesson, rule, library, core) for rule in lesson.waiting_rules]
        if is_in_team and not lesson.private:
            lines.append(what_a_team_gets(lesson.proposed))
        to_enforce = (
            gettext("Until you decide, it only reminds the agent. To enforce it: {prefix} approve")
            if lesson.proposal and lesson.proposal.reminds
            else gettext("To enforce it: {prefix} approve")
        )
        return joined("\n", [*filter(None, lines), told(lesson, prefix, to_enforce, _TO_DROP)])
    return told(lesson, prefix, *_about_text(lesson, is_repeat))


def what_a_team_gets(lesson: Lesson) -> str:
    """All of the lesson that sharing it would send, uncut."""
    shared = changes.edit(lesson, SHARING, Witness(WitnessKind.PERSON))
    title = "" if shared.body.startswith(shared.title.rstrip("…")) else shared.title
    parts = [shared.path.name, title, shared.body, " ".join(f"#{tag}" for tag in shared.tags)]
    parts += shared.imported.files if shared.imported else ()
    parts += [to_json(rule.keys) for rule in shared.rules]
    lines = (f"  {' '.join(part.split())}" for part in parts if part)
    return joined("\n", [told(shared, "", gettext("Your team would get this, for {scope}:")), *lines])


def _about_text(lesson: Lesson, is_repeat: bool) -> list[str]:
    if lesson.status is NoteStatus.RETIRED:
        return [
            gettext(
                'Timonel: you retired this lesson before: "{lesson}". To bring it back: {prefix} approve {id}'
            )
        ]
    if lesson.is_waiting and _is_drawn(lesson):
        always = gettext("It has no rule, so the agent would be sent it in every context.")
        return [
            gettext("Timonel proposes a lesson."),
            _DRAWN,
            *[always] * lesson.always,
            gettext("To keep it: {prefix} approve"),
            _TO_DROP,
        ]
    if lesson.is_waiting:
        opening = (
            gettext('Timonel: the agent added this to {file}, and it can be a lesson for {scope}: "{lesson}"')
            if lesson.author == TIMONEL and lesson.imported
            else gettext('Timonel noticed a correction for {scope}: "{words}"')
            if lesson.author == TIMONEL
            else gettext('Timonel: the agent proposes a lesson for {scope}: "{lesson}"')
            if lesson.author
            else gettext('Timonel: this waits for your yes, for {scope}: "{lesson}"')
        )
        return [opening, gettext("To keep it: {prefix} approve"), _TO_DROP]
    if is_repeat and lesson.rules:
        return [
            gettext('Timonel: you have had to say this again, so its rule may miss a case: "{lesson}"'),
            OFFER_NEVER,
        ]
    if is_repeat:
        return [
            gettext('Timonel: you have had to say this again, so a reminder was not enough: "{lesson}"'),
            OFFER_NEVER,
            *[gettext("To have the agent told in every context: {prefix} pin {id}")] * (not lesson.always),
        ]
    if lesson.rests_on_quote:
        return [
            gettext(
                'Timonel saved a correction for {scope} from your words "{words}". '
                'The agent put it as "{lesson}".'
            ),
            *[gettext("The agent is sent it in every context, whatever the message says.")] * lesson.always,
            TO_UNDO,
        ]
    return []


def _origin_of(lesson: Lesson) -> str:
    if lesson.author == TIMONEL and lesson.imported:
        origin = gettext('It is for {scope}, and comes from what the agent added to {file}: "{lesson}"')
    elif _is_drawn(lesson):
        origin = _DRAWN
    elif lesson.author == TIMONEL and lesson.quote:
        origin = gettext('It is for {scope}, and comes from your words "{words}".')
    else:
        origin = gettext('It is for {scope}, and comes from the lesson "{lesson}".')
    return joined("\n", [told(lesson, "", origin), *_fixes_of(lesson)])


def _is_drawn(lesson: Lesson) -> bool:
    """Whether its text may be the reader's."""
    return lesson.status is NoteStatus.PENDING and READER in (lesson.author, lesson.drafted_by)


def _fixes_of(lesson: Lesson) -> list[str]:
    """What a model's waiting rules would tell the agent, since a yes lets those words through."""
    is_timonels = lesson.proposal and lesson.proposal.author == TIMONEL
    fixes = dict.fromkeys(one_line(rule.fix, _FIX_SHOWN) for rule in lesson.waiting_rules if not is_timonels)
    said = ("", lesson.proposed.advice) if _is_drawn(lesson) else ("",)
    return [gettext("The agent would be told: {fix}", fix=fix) for fix in fixes if fix not in said]


async def _reach_of(lesson: Lesson, rule: WrittenRule, library: Library, core: Core) -> str:
    past = await stopped_before(lesson, rule, library, core)
    today = await flagged_today(rule, project_of(lesson, core).folder)
    return joined(" ", filter(None, [past, today]))


async def about_amendment(lesson: Lesson, library: Library, core: Core) -> list[str]:
    """Returns the lines that show the change that waits in an active lesson."""
    assert lesson.proposal
    reach = [gettext("It is a lesson for every project.")] * (not lesson.projects)
    return [*_before_and_after(lesson, lesson.proposal), *reach, *await changing_sides(lesson, library, core)]


def _before_and_after(lesson: Lesson, proposal: Proposal) -> list[str]:
    def in_full(version: Lesson) -> str:
        return joined(" ", [f'"{one_line(version.advice, _FIX_SHOWN)}"', *map(rule_in_words, version.rules)])

    if proposal.fields == {"always": True}:
        return [_PROPOSES_PIN, in_full(lesson)]
    if proposal.kind is ProposalKind.RETIRE:
        opening = gettext('Timonel proposes to retire a lesson, from your words "{words}":')
        return [opening.format(words=_shown(proposal.quote)), joined("", ["  ", in_full(lesson)])]
    return [
        gettext(
            'Timonel proposes to change a lesson, from your words "{words}":', words=_shown(proposal.quote)
        ),
        gettext("Before: {lesson}", lesson=in_full(lesson)),
        gettext("After: {lesson}", lesson=in_full(lesson.proposed)),
        *_fixes_of(lesson),
    ]


def _shown(text: str) -> str:
    return one_line(text, _SHOWN).removesuffix(".")
