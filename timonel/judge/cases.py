"""The files that wait for a lent model's verdict.

A case keeps what a file was like before the agent's edit. It is judged as it is on disk by then, so an edit
that failed or was mended costs no call, and no added text is stored.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from timonel.actions.model import FORGOTTEN, Action, Change, lines_of, plain
from timonel.judge import material
from timonel.policy.findings import About, Finding
from timonel.policy.policies import Policy
from timonel.rules.rule import RuleAction
from timonel.store.state import JudgeCase, JudgeVerdict
from timonel.util.immutable import immutable
from timonel.util.text import digest
from timonel.working_tree import files

_NAMES = {About.PLAN: "(plan)", About.STOP: "(answer)"}
_MAX_REMOVED = 200  # lines of one edit


@immutable
class Subject:
    """One file or call to judge, with the matches of its `judge` rules."""

    policy: Policy
    matches: Sequence[Finding]
    change: Change | None = None
    text: str = ""  # of a call, a plan or an answer

    @cached_property
    def name(self) -> str:
        first = self.matches[0]
        return material.safe(first.path) if self.change else _NAMES.get(first.about, "(call)")

    @property
    def lesson_ids(self) -> list[str]:
        return sorted({each.standard for each in self.matches})

    def lines(self) -> list[str]:
        limit = self.policy.audit.max_diff_lines
        if not (change := self.change):
            return material.lines_to_show(Change(Path(), False, None, self.text), limit)
        secrets = secret_lines(self.policy, change.path, f"{change.before or ''}\n{change.text}")
        return material.lines_to_show(change, limit, secrets, first={each.text for each in self.matches})

    def version(self, *, is_breach: bool) -> str:
        """A pass lasts while the same lines match. A breach may be mended by any line of the file."""
        is_of_whole = is_breach or any(each.about is About.PATH for each in self.matches)
        text = self.change.text if self.change and is_of_whole else ""
        return digest(text, *(each.fingerprint + each.rule_version for each in self.matches))

    def verdict_in(self, case: JudgeCase) -> JudgeVerdict | None:
        verdict = case["verdict"]
        is_current = verdict and verdict["version"] == self.version(is_breach=bool(verdict["breaches"]))
        return verdict if is_current else None


def text_before(change: Change) -> str:
    """The analysis of a call does not read a file that is replaced or deleted whole."""
    known = change.before if change.carried is None else change.carried
    if known is None and not change.is_new and (content := files.read(change.path)):
        return content.text or ""
    return plain(known or "")


def opened(change: Change, matches: Sequence[Finding], policy: Policy, call_key: str) -> JudgeCase:
    before = text_before(change)
    lines, matched = lines_of(before), {each.text for each in matches}
    left = set(lines_of(change.text)) if change.after is not None else set(lines) - matched
    gone = [at for at, line in enumerate(lines, 1) if line not in left and not line.startswith(FORGOTTEN)]
    gone = sorted(gone, key=lambda at: lines[at - 1] not in matched)[:_MAX_REMOVED]
    masked = material.masker(lines, secret_lines(policy, change.path, before)) if gone else str
    return {
        "lessons": sorted({each.standard for each in matches}),
        "before": "".join(it[1:] if it.startswith(FORGOTTEN) else files.hash_line(it) for it in lines),
        "removed": {files.hash_line(lines[at - 1]): masked(at) for at in gone},
        "is_new": bool(change.is_new),
        "call": call_key,
        "is_late": False,
        "verdict": None,
    }


def merged(old: JudgeCase | None, new: JudgeCase) -> JudgeCase:
    if not old:
        return new
    return old | {
        "lessons": sorted({*old["lessons"], *new["lessons"]}),
        "removed": new["removed"] | old["removed"],
        "call": new["call"],
        "is_late": False,
    }


def subject_of(path: Path, case: JudgeCase, policy: Policy) -> Subject | None:
    """Returns None if the file is gone, or nothing in it matches any longer."""
    if not (content := files.read(path)):
        return None
    known = case["removed"] | files.lines_by_hash([content.text or ""])
    before = None if case["is_new"] else files.restore_lines(case["before"], known)
    if before is not None and content.text is not None and lines_of(before) == lines_of(content.text):
        return None
    moved = files.restore_lines(case["before"], known) if case["is_new"] else None
    change = Change(path, False, before, content.text, carried=moved, is_new=case["is_new"], by_hand=True)
    found = policy.standards.matches(Action((change,)), policy.scope)
    matches = [it for it in found if it.action is RuleAction.JUDGE and it.standard in case["lessons"]]
    return Subject(policy, matches, change) if matches else None


def secret_lines(policy: Policy, path: Path, text: str) -> set[str]:
    """Returns the lines that a lesson tagged `secrets` catches."""
    if not any(lesson.is_about_secrets for lesson in policy.standards.lessons.values()):
        return set()
    whole = Action((Change(path, False, None, text, is_new=True, by_hand=True),))
    return {each.text for each in policy.standards.matches(whole, policy.scope) if each.is_secret}
