"""Findings in words, for the model and for the person."""

from collections.abc import Sequence

from timonel.audit.findings import About, Finding, Verdict, excerpt_of
from timonel.util.text import count

MAX_SHOWN = 5
_MAX_REMARK = 500


def describe(finding: Finding) -> str:
    """The standard, the line and the fix."""
    heading = f"{finding.title} [{finding.standard}]" if finding.breaks_a_note else finding.title
    lines = [_place(finding), finding.reason, finding.fix and f"Fix: {finding.fix}"]
    if finding.mended:
        lines.append("Mended before: `{}` became `{}`".format(*finding.mended))
    return "\n  ".join([heading, *(line for text in lines for line in text.splitlines())])


def refusal(findings: Sequence[Finding], prefix: str) -> str:
    return _with_way_out("Timonel blocked this call, and nothing was changed or run.", findings, prefix)


def send_back(findings: Sequence[Finding], prefix: str) -> str:
    return _with_way_out("Timonel: this turn's work is not finished. Mend this, then stop.", findings, prefix)


def warning(findings: Sequence[Finding]) -> str:
    return listing("Timonel let this call go ahead, with a warning. Mend it if you can.", findings)


def listing(opening: str, findings: Sequence[Finding]) -> str:
    if not findings:
        return ""
    items = [f"- {finding.verdict} {describe(finding)}" for finding in findings[:MAX_SHOWN]]
    if len(findings) > MAX_SHOWN:
        items.append(f"- and {count(len(findings) - MAX_SHOWN, 'more finding')}")
    return "\n".join([opening, *items])


def remarks(texts: Sequence[str]) -> str:
    lines = [f"Timonel: {excerpt_of(text, _MAX_REMARK)}" for text in texts[:MAX_SHOWN]]
    if len(texts) > MAX_SHOWN:
        lines.append(f"Timonel: and {len(texts) - MAX_SHOWN} more like these.")
    return "\n".join(lines)


def skip(cause: str) -> str:
    return f"SKIP: {cause.removesuffix('.')}."


def _with_way_out(opening: str, findings: Sequence[Finding], prefix: str) -> str:
    ids = [each.pass_id for each in findings[:MAX_SHOWN] if each.verdict is Verdict.BLOCK and each.pass_id]
    commands = ", ".join(f"`{prefix} pass {each}`" for each in dict.fromkeys(ids))
    # With the database down there are no ids, and a pause needs none.
    way_out = commands or f"`{prefix} pause`"
    return (
        f"{listing(opening, findings)}\nDo not work around it. Only the user can let it through: {way_out}."
    )


def _place(finding: Finding) -> str:
    if finding.about is About.COMMAND:
        return f"Command: {finding.excerpt}"
    path = excerpt_of(finding.path)
    if finding.about is About.LINE:
        return f"{path}:{finding.line}: {finding.excerpt}" if finding.line else f"{path}: {finding.excerpt}"
    return f"Path: {path}" if path else ""
