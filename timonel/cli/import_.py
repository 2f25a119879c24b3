"""`timonel import`: the rules in instruction files, as standards to review in one batch."""

import sys
from pathlib import Path
from typing import Any

import click

from timonel.app import App
from timonel.cli.batch_review import DESTINATIONS, Batch
from timonel.cli.common import EXIT_ERROR, json_option, print_json, say, with_app
from timonel.learning.importing.batch import place_of
from timonel.learning.importing.service import Importer, ImportResult
from timonel.lessons.model import Lesson
from timonel.util.text import count, one_line


@click.command("import")
@click.argument("files", metavar="[FILE...]", nargs=-1, type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Show what would be imported, and write nothing.")
@click.option(
    "--approve",
    type=click.Choice(["all", "rules"], case_sensitive=False),
    help="Approve all that wait, or only those that have a rule, without asking.",
)
@click.option(
    "--into",
    type=click.Choice(DESTINATIONS, case_sensitive=False),
    help="Keep approved standards in your vault (the default), or in the repository's .timonel/.",
)
@json_option
@with_app
async def import_(
    app: App, files: tuple[Path, ...], dry_run: bool, approve: str | None, into: str | None, as_json: bool
) -> int:
    """Turn the rules in instruction files into pending standards.

    They belong to the project. With no FILE it finds AGENTS.md and its like. It changes none of them, and
    adds nothing twice, so run it again to review what waits.
    """
    if approve and (dry_run or as_json):
        raise click.UsageError("--approve goes with neither --dry-run nor --json.")
    result = await Importer(app.core, app.lessons).run(files, dry_run=dry_run)
    if as_json:
        print_json(_as_json(result, dry_run))
    else:
        show_result(result, dry_run=dry_run)
    failed = bool(result.problems)
    if not (dry_run or as_json):
        batch = await Batch.of(app, result.project, into)
        await batch.show()
        if approve:
            await batch.decide(f"approve {approve}", default_place=DESTINATIONS[0])
        elif sys.stdin.isatty():
            await batch.ask()
        if steps := await batch.next_steps():
            say("\n".join(["", *steps]))
        failed = failed or batch.has_failed
    return EXIT_ERROR if failed else 0


def show_result(result: ImportResult, *, dry_run: bool = False) -> None:
    for file in (file for file in result.files if file.found):
        say(f"{file.name}: {count(file.found, 'rule')}, {len(file.new) or 'none'} new")
        for lesson in file.new if dry_run else ():
            say(f"  {place_of(lesson)[1]:>4}  {one_line(lesson.title, 100)}")
    for file in result.files:
        for rule in file.left_out:
            say(one_line(f"Left out of {file.name}: {rule}", 400))
    for problem in result.problems:
        click.echo(one_line(f"Not read: {problem}", 600), err=True)
    if not result.files and not result.problems:
        say("There is no instruction file here, such as AGENTS.md. To name one: timonel import FILE")
    elif result.files and not any(file.found or file.left_out for file in result.files):
        say(f"Found no rules in {count(len(result.files), 'file')}. Timonel takes orders, not descriptions.")
    elif dry_run:
        say("This was a dry run: nothing was written.")
    elif any(lesson.projects for lesson in result.new) and not result.project.folder:
        say(
            "This folder is in no git repository, so they apply only outside one. "
            "`timonel lessons widen` lifts that."
        )


def _as_json(result: ImportResult, dry_run: bool) -> dict[str, Any]:
    def standard(lesson: Lesson) -> dict[str, Any]:
        source, line = place_of(lesson)
        facts = {"title": lesson.title, "text": lesson.body, "source": source, "line": line}
        return {
            "id": None if dry_run else lesson.id,
            **facts,
            "paths": lesson.paths,
            "rule": next((rule.keys for rule in lesson.rules), None),
        }

    return {
        "project": result.project.name,
        "files": [{"path": file.name, "rules": file.found, "new": len(file.new)} for file in result.files],
        "standards": [*map(standard, result.new)],
        "left_out": [f"{file.name}: {rule}" for file in result.files for rule in file.left_out],
        "problems": result.problems,
    }
