"""`timonel audit` and `timonel test`."""

from dataclasses import asdict
from pathlib import Path

import click

from timonel.actions.model import Action
from timonel.app import App
from timonel.audit import messages
from timonel.audit.request import AuditRequest
from timonel.cli.common import EXIT_BLOCK, EXIT_ERROR, json_option, print_json, say, with_app
from timonel.lessons.model import Lesson
from timonel.policy.findings import AuditResult, Verdict, unique
from timonel.policy.listing import conflict_in_words
from timonel.policy.policies import PolicyAt
from timonel.rules.compiler import first_problem
from timonel.store.events import PERSON
from timonel.util.text import count
from timonel.vault.note import NoteStatus
from timonel.working_tree import revisions


@click.command()
@click.argument("paths", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--staged", is_flag=True, help="Audit what the next commit adds.")
@click.option("--diff", "revision", metavar="REV", help="Audit what the working tree adds to REV.")
@json_option
@with_app
async def audit(app: App, paths: tuple[Path, ...], staged: bool, revision: str | None, as_json: bool) -> int:
    """Audit files against the standards.

    Each FILE or folder is audited whole; with --staged or --diff it narrows what is looked at.
    With no arguments, audits what is not yet committed.
    """
    action = _action(app, paths, staged, revision)
    policy_at = await app.auditor.policies_now(app.core.folder)
    result = await app.auditor.audit(action, policy_at, AuditRequest("timonel audit", actor=PERSON))
    # In CI, a note that cannot be read or a repository that is not trusted must not pass unseen.
    result.problems += [
        *policy_at(app.core.folder).problems,
        *map(str, (await app.vault().refresh()).problems),
    ]
    if policy_at(app.core.folder).audit.enabled:
        result.skipped += _without_rules(action, policy_at, app.core.folder)
    if as_json:
        print_json(result.as_json())
    else:
        _print_result(result)
    return EXIT_BLOCK if result.verdict is Verdict.BLOCK else 0


@click.command()
@json_option
@with_app
async def test(app: App, as_json: bool) -> int:
    """Run every rule's examples, look for rules that conflict, and try the judge on one sample."""
    lessons = [
        *(await app.lessons.current()).all(),
        *app.auditor.policies.repository_lessons(app.core.folder),
    ]
    live = (lesson for lesson in lessons if lesson.all_rules and lesson.status is not NoteStatus.RETIRED)
    rules = [_tried(lesson) for lesson in sorted(live, key=lambda lesson: lesson.id)]
    policy = (await app.auditor.policies_now(app.core.folder))(app.core.folder)
    problems = [*map(str, (await app.vault().refresh()).problems), *policy.problems]
    judge = await app.auditor.test_judge()
    conflicts = [*map(conflict_in_words, (await app.auditor.listing()).conflicts())]
    is_fine = judge.ok and not conflicts and all(rule["ok"] for rule in rules)
    if as_json:
        print_json(
            {
                "ok": is_fine,
                "rules": rules,
                "conflicts": conflicts,
                "judge": asdict(judge),
                "problems": problems,
            }
        )
        return 0 if is_fine else EXIT_ERROR
    for rule in rules:
        say(f"{rule['id']}: {rule['detail']}", state="PASS" if rule["ok"] else "FAIL")
    for conflict in conflicts:
        say(conflict, state="FAIL")
    for problem in problems:
        say(problem, state="WARN")
    judge_state = "SKIP" if not policy.audit.judge else "PASS" if judge.ok else "FAIL"
    say(f"judge: {judge.detail} {judge.remedy}".strip(), state=judge_state)
    say(f"{count(len(rules), 'rule')} tried, {sum(not rule['ok'] for rule in rules)} broken.")
    return 0 if is_fine else EXIT_ERROR


def _action(app: App, paths: tuple[Path, ...], staged: bool, revision: str | None) -> Action:
    folder, env = app.core.folder, app.core.env
    if staged and revision is not None:
        raise click.UsageError("Use --staged or --diff, not both.")
    if staged:
        return revisions.staged(folder, paths, env)
    if revision is not None or not paths:
        return revisions.since(revision, folder, paths, env)
    if missing := [path for path in paths if not path.exists()]:
        raise click.ClickException(f"{click.format_filename(missing[0])} does not exist.")
    return revisions.whole_files(paths, env)


def _without_rules(action: Action, policy_at: PolicyAt, folder: Path) -> list[str]:
    """Returns a remark if no rule could be applied, as in CI, so that it is not taken for a pass."""
    policies = {*map(policy_at, {folder, *(change.path.parent for change in action.changes)})}
    if any(it.standards.has_file_rules or (it.audit.judge and it.standards.for_judge) for it in policies):
        return []
    if any(it.standards.lessons for it in policies):
        return [
            "No rule was applied: those in force here are about an agent's calls, and none is about files."
        ]
    return [
        "No rule was applied, because none is in force here. To give CI a lesson, run "
        "`timonel lessons move ID repository` and commit it. A new clone then needs `timonel trust .`"
    ]


def _print_result(result: AuditResult) -> None:
    for finding in result.findings:
        say(messages.describe(finding), state=finding.verdict)
        if finding.verdict is Verdict.BLOCK and finding.pass_id:
            say(f"  To waive it: timonel pass {finding.pass_id}")
    for cause in unique([*result.skipped, *result.exempt]):
        say(cause, state=Verdict.SKIP)
    for problem in unique(result.problems):
        say(problem, state=Verdict.WARN)
    waived = f", {len(result.waived)} waived" if result.waived else ""
    totals = (
        f"{count(len(result.changes), 'file')} audited, {count(len(result.findings), 'finding')}{waived}."
    )
    say(totals, state=result.verdict)


def _tried(lesson: Lesson) -> dict[str, object]:
    problem = first_problem(lesson.all_rules)
    examples = count(sum(len(rule.parsed.examples) for rule in lesson.all_rules if rule.parsed), "example")
    return {"id": lesson.id, "status": lesson.status, "ok": not problem, "detail": problem or examples}
