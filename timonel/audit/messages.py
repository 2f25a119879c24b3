"""Findings in words, for the model and for the person."""

from collections import Counter
from collections.abc import Sequence

from timonel.policy.findings import About, Finding, Verdict, excerpt_of, unique
from timonel.rules.rule import RuleAction
from timonel.util.catalogue import split_at_joins
from timonel.util.text import one_line
from timonel.util.translatable import gettext, joined, ngettext

MAX_SHOWN = 5
MAX_LISTED = 20  # with the reminders, each of which would cost a refusal of its own
_MAX_REMARK = 500
_MAX_CAUSE = 100
_MAX_COVERED = 2000  # findings of one call

# Each is an opening, and the closing that follows the findings.
_REFUSALS = {
    RuleAction.BLOCK: (
        "Timonel blocked this call: {lesson}. Nothing was changed or run.",
        "Follow the fix, and go on with the task. If the task cannot be done that way, tell the user "
        "instead of disguising the call. Only the user can let it through: {way_out}{for_good}.",
    ),
    RuleAction.ASK: (
        "Timonel held this call, which needs the user's yes: {lesson}. Nothing was changed or run.",
        "Go on with whatever does not depend on it, then tell the user what the call would do. If they "
        "agree, they type {way_out}, and you make exactly the same call again.",
    ),
    RuleAction.REMIND: (
        "Timonel refused this call once, to remind you of what the user taught: {lesson}. "
        "Nothing was changed or run.",
        "Follow this for the rest of the task, and mend any earlier work of yours that breaks it. If this "
        "call does not break it, or the user has asked for exactly this, make the same call again.",
    ),
}
_PLACES = {
    About.COMMAND: gettext("Command: {text}"),
    About.TOOL: gettext("Call: {text}"),
    About.PLAN: gettext("Plan: {text}"),
    About.STOP: gettext("Answer: {text}"),
}
_SEND_BACK = (
    "Timonel: this turn's work is not finished. Mend this, then stop.",
    "If it cannot be mended, say so plainly. Only the user can let it through: {way_out}.",
)
_REMINDER_AT_STOP = (
    "Timonel reminds you of a lesson before you stop.",
    "Follow it if it applies here, then give your answer again.",
)


def describe(finding: Finding) -> str:
    """Returns the finding's title, its place and its fix."""
    heading = finding.title + f" [{finding.standard}]" if finding.breaks_a_note else finding.title
    lines = [_place(finding), finding.reason, finding.fix and gettext("Fix: {fix}", fix=finding.fix)]
    if finding.mended:
        lines.append(
            gettext("Mended before: `{old}` became `{new}`", old=finding.mended[0], new=finding.mended[1])
        )
    return joined("\n  ", [heading, *(line for text in lines for line in _lines_of(text))])


def _lines_of(text: str) -> list[str]:
    """Splits a text into lines, and keeps each one-line sentence translatable."""
    return [
        line
        for part in split_at_joins(text)
        for line in ([part] if part.splitlines() == [part] else part.splitlines())
    ]


def listed(findings: Sequence[Finding]) -> list[Finding]:
    """Returns the findings that the model is shown in full."""
    further = findings[MAX_SHOWN:MAX_LISTED]
    return [*findings[:MAX_SHOWN], *(it for it in further if it.is_reminder and it.verdict is Verdict.BLOCK)]


def covered(findings: Sequence[Finding]) -> list[Finding]:
    """Returns what one pass waives: the findings that a refusal lists, and more like them."""
    shown = [each for each in listed(findings) if each.verdict is Verdict.BLOCK]
    return shown + _like_those_listed(findings[:_MAX_COVERED])


def _like_those_listed(findings: Sequence[Finding]) -> list[Finding]:
    """Returns the further lines and files of the listed lessons. Each secret and command must be seen."""
    shown = {each.standard for each in findings[:MAX_SHOWN]}
    return [
        each
        for each in findings[MAX_SHOWN:]
        if each.standard in shown and each.verdict is Verdict.BLOCK and not each.is_reminder
        if (each.about is About.LINE or each.names_a_file) and not each.is_secret
    ]


def _more(findings: Sequence[Finding]) -> list[str]:
    """Returns the lines that stand for the findings that are not listed."""
    alike = Counter(each.standard for each in _like_those_listed(findings))
    lines = [
        ngettext("and {number} more finding", "and {number} more findings", number) + f" [{standard}]"
        for standard, number in alike.items()
    ]
    if (others := len(findings) - len(listed(findings)) - alike.total()) > 0:
        lines.append(ngettext("and {number} more finding", "and {number} more findings", others))
    return lines


def describe_all(findings: Sequence[Finding]) -> str:
    return joined("\n", [*map(describe, listed(findings)), *_more(findings)])


def refusal(findings: Sequence[Finding], prefix: str, can_ask: bool = False) -> str:
    """Tells the model why a call is refused. The strictest action chooses the advice."""
    blocking = (each for each in findings if each.verdict is Verdict.BLOCK)
    gravest = min(blocking, key=lambda each: (can_ask and each.action is RuleAction.ASK, each.mildness))
    opening, closing = _REFUSALS[gravest.action or RuleAction.BLOCK]
    # A host may show the person only the first line.
    opening = opening.format(lesson=one_line(gravest.title.removesuffix("."), _MAX_CAUSE))
    can_narrow = gravest.rule_version and gravest.pass_id and not gravest.is_secret
    for_good = f", or `{prefix} allow` for all calls of its kind" if can_narrow else ""
    closing = closing.format(way_out=_way_out(findings, prefix), for_good=for_good)
    return f"{listing(opening, findings)}\n{closing}"


def refusal_line(findings: Sequence[Finding], prefix: str) -> str:
    """Tells the person of a refusal, and names every lesson that a pass would waive."""
    blocking = covered(findings)
    needing_pass = [each for each in blocking if not each.is_reminder]
    titles = unique(each.title.removesuffix(".") for each in needing_pass or blocking)
    if not needing_pass:
        return gettext("Timonel held a call once, as a reminder: {cause}.", cause=_listed(titles))
    pass_id = needing_pass[0].pass_id  # one for all of them
    return blocked_line(titles, f"{prefix} pass {pass_id}" if pass_id else f"{prefix} pause")


def blocked_line(causes: Sequence[str], way_out: str) -> str:
    return gettext(
        "Timonel blocked a call: {cause}. To allow it: {way_out}", cause=_listed(causes), way_out=way_out
    )


def _listed(causes: Sequence[str]) -> str:
    return joined("; ", [one_line(each, _MAX_CAUSE // min(len(causes), 2)) for each in causes])


def question(findings: Sequence[Finding], prefix: str) -> str:
    """Returns the question for the host's own prompt, which may show only its start."""
    asking = [each for each in findings if each.verdict is Verdict.BLOCK]
    lines = [
        joined(" ", filter(None, (f"{each.title}.", _place(each), each.reason)))
        for each in asking[:MAX_SHOWN]
    ]
    way_out = _way_out(findings, prefix)
    return joined(
        "\n",
        [
            gettext("Timonel asks: {question}", question=lines[0]),
            *lines[1:],
            *_more(asking),
            gettext("Where nobody can answer here, {way_out} allows it once.", way_out=way_out),
        ],
    )


def send_back(findings: Sequence[Finding], prefix: str) -> str:
    is_reminder = all(each.is_reminder for each in findings if each.verdict is Verdict.BLOCK)
    opening, closing = _REMINDER_AT_STOP if is_reminder else _SEND_BACK
    return f"{listing(opening, findings)}\n{closing.format(way_out=_way_out(findings, prefix))}"


def warning(findings: Sequence[Finding]) -> str:
    return listing("Timonel let this call go ahead, with a warning. Mend it if you can.", findings)


def listing(opening: str, findings: Sequence[Finding]) -> str:
    if not findings:
        return ""
    items = [f"- {_label(finding)} " + describe(finding) for finding in listed(findings)]
    return joined("\n", [opening, *items, *("- " + line for line in _more(findings))])


def lessons(opening: str, findings: Sequence[Finding]) -> str:
    """Lists the findings' lessons, which nothing has broken yet."""
    items = [f"- {each.title} [{each.standard}]" + f"\n  {each.fix}" * bool(each.fix) for each in findings]
    return "\n".join([opening, *items]) if items else ""


def remarks(texts: Sequence[str]) -> str:
    lines = ["Timonel: " + excerpt_of(text, _MAX_REMARK) for text in texts[:MAX_SHOWN]]
    if len(texts) > MAX_SHOWN:
        lines.append(gettext("Timonel: and {number} more like these.", number=len(texts) - MAX_SHOWN))
    return joined("\n", lines)


def skip(cause: str) -> str:
    return "SKIP: " + cause.removesuffix(".") + "."


def _label(finding: Finding) -> str:
    return finding.rule_action.upper() if finding.verdict is Verdict.BLOCK else finding.verdict


def _way_out(findings: Sequence[Finding], prefix: str) -> str:
    ids = [each.pass_id for each in findings[:MAX_SHOWN] if each.verdict is Verdict.BLOCK and each.pass_id]
    # With the database down there are no ids, and a pause needs none.
    return ", ".join(f"`{prefix} pass {each}`" for each in dict.fromkeys(ids)) or f"`{prefix} pause`"


def _place(finding: Finding) -> str:
    if place := _PLACES.get(finding.about):
        return finding.excerpt and place.format(text=finding.excerpt)
    path = excerpt_of(finding.path)
    if finding.about is About.LINE:
        return f"{path}:{finding.line}: {finding.excerpt}" if finding.line else f"{path}: {finding.excerpt}"
    return gettext("Path: {path}", path=path) if path else ""
