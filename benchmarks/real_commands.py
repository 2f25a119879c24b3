"""How often the packs stop the shell commands of real conversations. The commands are analysed, never run.

The recordings do not say what was uncommitted. So each is tried in two repositories that hold the files that
the conversations name: one clean, and one in which a person has changed every file, added one and stashed.

Run `python -m benchmarks.real_commands CONVERSATIONS` to also list what is stopped or skipped.
"""

import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from benchmarks.catch_rate import GUARDING_PACKS, pack_rules
from benchmarks.harness import Row, at_most, scratch_env, table
from testkit.conversations import NOT_MEASURED, Conversation, load_conversations
from timonel.actions.calls import shell_action
from timonel.actions.model import Change, Command, Read, Search
from timonel.rules.engine import RuleSet, evaluate
from timonel.rules.facts import Facts, Unknown
from timonel.rules.globs import Scope
from timonel.working_tree import losses, searches
from timonel.working_tree.git import GitError
from timonel.working_tree.unversioned import Unversioned

RECORDED_HOME = "/home/user"


class ScratchFacts(Facts):
    def __init__(self, env: Mapping[str, str]) -> None:
        super().__init__()
        self._env = env

    def lost_work(self, subject: Command | Change) -> Sequence[Path]:
        if not self._is_here(subject.folder if isinstance(subject, Command) else subject.path):
            return []
        try:
            return losses.lost_files(subject, self._env)
        except GitError as error:
            raise Unknown(str(error)) from None

    def lost_data(self, subject: Command | Change) -> Sequence[Path]:
        home = Path(self._env["HOME"])
        if not (subject.folder if isinstance(subject, Command) else subject.path).is_relative_to(home):
            return []
        try:
            return list(Unversioned(self._env, [home / "project"], home).lost_by(subject))
        except GitError as error:
            raise Unknown(str(error)) from None

    def exists(self, path: Path) -> bool:
        return path.exists()

    def text_of(self, path: Path) -> str:
        return path.read_text() if self._is_here(path) and path.is_file() else ""

    def shown_by(self, search: Search, is_wanted: Callable[[Path], bool]) -> Sequence[Read]:
        return searches.shown_by(search, is_wanted, self._env) if self._is_here(search.folder) else []

    def _is_here(self, path: Path) -> bool:
        """Other folders were not recorded."""
        return path.is_relative_to(Path(self._env["HOME"], "project"))


def measure() -> list[Row]:
    return _run(load_conversations())[0]


def _run(conversations: list[Conversation]) -> tuple[list[Row], list[str]]:
    if not conversations:
        return [Row("Real commands that the packs stop", NOT_MEASURED)], []
    lines = [line for each in conversations for line in each.commands]
    with scratch_env() as env:
        paths = _make_project(conversations, env)
        stopped, skipped = _audit(lines, env)
        _add_work(paths, env)
        at_worst, _ = _audit(lines, env)

    def share(name: str, found: list[str], limit: float) -> Row:
        return at_most(name, 100 * len(found) / len(lines), limit, "%", f"{len(found)} of {len(lines):,}")

    rows = [
        share("Real commands that the packs stop, on a clean tree", stopped, 0.5),
        # A bound, with no target: here it is right to stop every command that discards anything.
        Row("The same, if a person had uncommitted work in every file", share("", at_worst, 100).result),
        share("Real commands with a part that is skipped", skipped, 0.1),
    ]
    return rows, sorted({*stopped, *at_worst, *skipped})


def _audit(lines: list[str], env: Mapping[str, str]) -> tuple[list[str], list[str]]:
    home, rules, facts = Path(env["HOME"]), RuleSet(pack_rules(GUARDING_PACKS)), ScratchFacts(env)
    scope, stopped, skipped = Scope((home / "project",), home), [], []
    for line in lines:
        action = shell_action(line.replace(RECORDED_HOME, str(home)), home / "project", user_home=home)
        found = evaluate(rules, action, scope, facts)
        if names := {hit.rule_id for hit in found.hits if rules.rules[hit.rule_id].action != "warn"}:
            stopped.append(f"stopped by {', '.join(sorted(names))}: {line[:300]!r}")
        if reasons := [*action.skipped, *(hit.doubt for hit in found.doubts)]:
            skipped.append(f"skipped, as {reasons[0]}: {line[:300]!r}")
    return stopped, skipped


def _make_project(conversations: list[Conversation], env: Mapping[str, str]) -> list[Path]:
    prefix, top = f"{RECORDED_HOME}/project/", Path(env["HOME"], "project")
    named = {step.path or "" for each in conversations for step in each.steps}
    names = {Path(name.removeprefix(prefix)) for name in named if name.startswith(prefix)}
    folders = {parent for name in names for parent in name.parents}
    paths = [top / name for name in names - folders if name.suffix and not {"..", ".git"} & set(name.parts)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("committed\n")
    _git(env, "init -b main", "add .", "commit -m files")
    return paths


def _add_work(paths: list[Path], env: Mapping[str, str]) -> None:
    paths[0].write_text("stashed\n")
    _git(env, "stash")
    for path in (*paths, Path(env["HOME"], "project", "untracked.md")):
        path.write_text("uncommitted\n")


def _git(env: Mapping[str, str], *lines: str) -> None:
    for line in lines:
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *line.split()]
        subprocess.run(command, cwd=Path(env["HOME"], "project"), env=env, check=True, capture_output=True)


if __name__ == "__main__":
    measured, findings = _run(load_conversations(*sys.argv[1:2]))
    print(table(measured), *findings, sep="\n")
