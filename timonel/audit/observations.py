"""What audits learn: a blocked line with the one that replaced it, and lines that drew a warning."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from difflib import SequenceMatcher

from timonel.actions.model import Change
from timonel.policy.findings import MAX_EXCERPT, About, AuditResult, Finding, Verdict, excerpt_of
from timonel.store import observations
from timonel.store.database import Database, Transaction
from timonel.store.events import Event
from timonel.store.observations import BlockedWrite, Observation
from timonel.util.text import digest
from timonel.working_tree.files import hash_line

PAIRING_TIME = timedelta(hours=1)
_ABOUT_CODE = (About.LINE, About.PATH, About.COMMAND)  # a mail's text or an answer is not for the team
_CANDIDATES = 20
_MAX_HASHES = 5000


def recent(db: Database, standard: str, limit: int) -> list[Observation]:
    """Returns the team's observations, scrubbed and clipped. Those that show a remedy come first."""
    found = observations.of_standard(db, standard, limit)
    return [replace(each, bad=excerpt_of(each.bad), good=excerpt_of(each.good)) for each in found]


def last_mended(db: Database, lesson_ids: Sequence[str]) -> tuple[str, str] | None:
    found = (each for name in lesson_ids for each in recent(db, name, 1))
    return next(((each.bad, each.good) for each in found if each.good), None)


def learn(tx: Transaction, session_id: str, result: AuditResult, findings: Sequence[Finding]) -> None:
    """`findings` are those of the result that go on record."""
    # A reminder shows no mistake, and its rule may be one that nobody has approved for the team to see.
    findings = [each for each in findings if not each.is_reminder]
    for finding in findings:
        if finding.verdict is Verdict.WARN and finding.about in _ABOUT_CODE:
            warned = Observation(finding.standard, "warn", finding.project, finding.path, finding.excerpt)
            observations.add(tx, warned)
    if result.verdict is not Verdict.BLOCK:
        _complete_pairs(tx, session_id, result)
    for finding in reversed(findings):  # so that a standard's first line is the one kept
        is_blocked_line = finding.verdict is Verdict.BLOCK and finding.about is About.LINE
        if is_blocked_line and finding.change and not _is_removal(finding, finding.change):
            _begin_pair(tx, session_id, finding, finding.change)


def _is_removal(finding: Finding, change: Change) -> bool:
    """Whether a rule matched a line that the change takes out, which is no example of bad code."""
    return bool(finding.action) and all(text != finding.text for _, text in change.added)


def _begin_pair(tx: Transaction, session_id: str, finding: Finding, change: Change) -> None:
    hashes = [hash_line(text) for _, text in _nearest(change.added, finding.line, _MAX_HASHES)]
    where = (session_id, _file_key(change), finding.standard, finding.project, finding.path, finding.line)
    observations.add_blocked(tx, BlockedWrite(*where, finding.excerpt, hashes))


def _complete_pairs(tx: Transaction, session_id: str, result: AuditResult) -> None:
    written = {_file_key(change): change for change in result.changes if change.after}
    unmended = (*result.findings, *result.waived)
    for blocked in observations.blocked_since(tx.db, session_id, tx.now - PAIRING_TIME) if written else ():
        if not (change := written.get(blocked.file)):
            continue
        observations.forget_blocked(tx, blocked)
        # An audit with a gap in it does not show that the write mends anything.
        if result.skipped or any(
            each.standard == blocked.standard and each.change is change for each in unmended
        ):
            continue
        good = _replacement(blocked, change, {each.text for each in unmended})
        pair = Observation(blocked.standard, "pair", blocked.project, blocked.path, blocked.bad, good)
        if observations.add(tx, pair):
            saved = Event(
                "observation_saved",
                pair.standard,
                session_id=session_id,
                project=pair.project,
                data={"path": pair.path, "bad": pair.bad, "good": pair.good},
            )
            tx.emit(saved)


def _replacement(blocked: BlockedWrite, change: Change, flagged: set[str]) -> str:
    """Returns the new line that is most like the blocked one, or "" if that line was only removed."""
    tried = set(blocked.line_hashes)
    fresh = [
        (number, text)
        for number, text in _nearest(change.added, blocked.line, _MAX_HASHES)
        if text.strip() and text not in flagged and hash_line(text) not in tried
    ]
    texts = [text for _, text in fresh[:_CANDIDATES]]
    return excerpt_of(
        max(
            texts,
            key=lambda text: SequenceMatcher(None, blocked.bad, text[:MAX_EXCERPT]).ratio(),
            default="",
        )
    )


def _nearest(lines: Iterable[tuple[int, str]], line: int | None, limit: int) -> list[tuple[int, str]]:
    return sorted(lines, key=lambda each: abs(each[0] - (line or 1)))[:limit]


def _file_key(change: Change) -> str:
    return digest(str(change.path))
