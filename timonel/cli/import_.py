"""`timonel import`: the rules in instruction files, as standards to review in one batch."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from timonel.app import App
from timonel.cli.batch_review import DESTINATIONS, ImportBatch
from timonel.cli.common import EXIT_ERROR, confirm, json_option, print_json, progress_bar, say, with_app
from timonel.cli.learn import calls_in_words
from timonel.learning.importing.batch import place_of
from timonel.learning.importing.model_drafts import Drafter, Drafting
from timonel.learning.importing.service import Importer, ImportResult
from timonel.lessons.library import Library
from timonel.lessons.model import Lesson
from timonel.models.service import Unavailable
from timonel.settings.projects import Project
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
    failed, can_ask = bool(result.problems), sys.stdin.isatty() and not (approve or as_json)
    if not as_json:
        show_result(result, dry_run=dry_run)
    if not dry_run:
        drafts = await RuleDrafts.of(app, result.project)
        if drafts.plan:
            click.echo(drafts.cost, err=True)
            if not can_ask or confirm("Start?"):
                failed |= not await drafts.run()
    if as_json:
        print_json(_as_json(result, None if dry_run else await app.lessons.current()))
    elif not dry_run:
        batch = await ImportBatch.of(app, result.project, into or (approve and DESTINATIONS[0]))
        await batch.show()
        if approve:
            await batch.decide(f"approve {approve}")
        elif can_ask:
            await batch.ask()
        if steps := await batch.next_steps():
            say("\n".join(["", *steps]))
        failed = failed or batch.has_failed
    return EXIT_ERROR if failed else 0


@dataclass
class RuleDrafts:
    """The rules that the lent model could draft for a project's standards. With no model there are none."""

    drafter: Drafter
    plan: Sequence[Drafting]
    provider: str

    @classmethod
    async def of(cls, app: App, project: Project) -> "RuleDrafts":
        drafter = Drafter(app.core, app.models, app.lessons, await app.auditor.policy_of(project))
        return cls(drafter, await drafter.plan(), app.core.settings.model.provider)

    @property
    def cost(self) -> str:
        calls = calls_in_words([each.host for each in self.plan], self.provider)
        return f"Drafting rules for {self._standards} takes {calls}."

    @property
    def _standards(self) -> str:
        return count(sum(len(each.standards) for each in self.plan), "imported standard")

    async def run(self) -> bool:
        """Returns False if the model failed."""
        try:
            with progress_bar("Drafting", self.plan) as bar:
                drafted = sum([await self.drafter.draft(each) for each in bar])
        except Unavailable as error:
            failure = f"The model did not draft them all: {error}. `timonel import` goes on."
            click.echo(one_line(failure, 600), err=True)
            return False
        if self.plan:
            click.echo(f"Your model drafted rules for {drafted} of {self._standards}.", err=True)
        return True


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


def _as_json(result: ImportResult, library: Library | None) -> dict[str, Any]:
    """A dry run has no library, since it wrote nothing."""

    def standard(lesson: Lesson) -> dict[str, Any]:
        lesson = (library and library.get(lesson.id)) or lesson  # with what the model has drafted
        source, line = place_of(lesson)
        facts = {"title": lesson.title, "text": lesson.body, "source": source, "line": line}
        return {
            "id": lesson.id if library else None,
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
