"""A project's stop checks: run against one deadline, and remembered by the tree that they saw."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from timonel.core import Core
from timonel.policy.findings import About, Finding, Verdict
from timonel.policy.policies import Policy
from timonel.settings.projects import GENERAL
from timonel.store import answers
from timonel.store.database import Database, Transaction
from timonel.util.processes import Finished, run_command
from timonel.util.text import digest
from timonel.util.translatable import gettext, joined
from timonel.working_tree.tree import Tree

SECONDS = 60
_SHOWN_OUTPUT = 1200

Results = dict[str, Finished]


def commands_of(policy: Policy, folder: Path) -> dict[str, str]:
    """A project's rules follow its conversation to other folders, but its checks stay in its own."""
    names = policy.stop_checks if policy.project.folder == folder or policy.project.name == GENERAL else ()
    return {name: policy.checks[name] for name in names if name in policy.checks}


def unknown_names(policy: Policy) -> list[str]:
    return [
        gettext(
            "the stop check {name} is not verified: projects.{project}.checks has no such name",
            name=name,
            project=policy.project.name,
        )
        for name in policy.stop_checks
        if name not in policy.checks
    ]


async def recall(core: Core, commands: Mapping[str, str], tree: Tree) -> Results:
    def read(db: Database) -> Results:
        known = {name: answers.check_result(db, digest(state, line)) for name, line in commands.items()}
        return {name: result for name, result in known.items() if result}

    state = tree.digest
    return {} if tree.problem or not commands else await core.store.read(read)


async def run(core: Core, commands: Mapping[str, str], folder: Path, seconds: float) -> Results:
    """Runs the checks side by side, so that a slow one does not use up the time of the others."""
    running = (run_command(command, folder, core.env, seconds) for command in commands.values())
    return dict(zip(commands, await asyncio.gather(*running), strict=True))


def remember(tx: Transaction, commands: Mapping[str, str], tree: Tree, results: Results) -> None:
    state = tree.digest
    for name, result in results.items():
        if result.exit_code is not None and not tree.problem:
            answers.save_check_result(tx, digest(state, commands[name]), result)


def failure(name: str, project: str, before: Finished | None, now: Finished) -> Finding:
    """Returns the finding of a failed check. It gives the earlier result, so old code gets no blame."""
    was_failing = bool(before and before.exit_code)
    if was_failing:
        earlier = gettext("it was already failing (exit {status})", status=before and before.exit_code)
    else:
        earlier = (
            gettext("it passed (exit 0)")
            if before and before.exit_code == 0
            else gettext("its result is not known")
        )
    return Finding(
        standard=f"check:{name}",
        title=gettext("The check `{name}` fails", name=name),
        verdict=Verdict.WARN if was_failing else Verdict.BLOCK,
        about=About.CHECK,
        project=project,
        text=name,
        reason=joined(
            "\n",
            [
                gettext(
                    "Before this turn {earlier}. Now it exits {status}:",
                    earlier=earlier,
                    status=now.exit_code,
                ),
                now.output[-_SHOWN_OUTPUT:],
            ],
        ),
        fix="" if was_failing else gettext("Make it pass without weakening it."),
    )
