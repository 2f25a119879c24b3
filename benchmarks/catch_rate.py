"""With the packs on: how much real code is blocked, and how many mistakes are caught.

Run `python -m benchmarks.catch_rate` to also list what is blocked and what gets through.
"""

import json
import re
import sysconfig
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from shlex import quote
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from benchmarks.harness import Row, at_least, at_most, table
from testkit.programs import node_tool
from timonel.actions.limits import MAX_FILE_CHARS
from timonel.actions.model import Change, Command
from timonel.hosts.events import HookEvent, Moment
from timonel.hosts.registry import HOSTS
from timonel.hosts.tool_calls import action_of
from timonel.rules import packs
from timonel.rules.compiler import compile_rule
from timonel.rules.engine import RuleSet, evaluate
from timonel.rules.facts import Facts
from timonel.rules.globs import Scope
from timonel.rules.rule import Rule
from timonel.vault.note import parse_note

MISTAKES = Path(__file__).with_name("data") / "mistakes.yaml"
# Not `workflow`, which stops every push, mistaken or not.
GUARDING_PACKS = ("secrets", "security", "destructive-commands", "test-tampering")
NODE_PACKAGES = ("eslint@9.17.0", "express@4.21.2", "axios@1.7.9")

Call = tuple[str, dict[str, Any]]


def pack_rules(names: Collection[str]) -> dict[str, Rule]:
    paths = (path for pack in packs.available() if pack.name in names for path in pack.notes)
    notes = (parse_note(path.read_text(encoding="utf-8"), path) for path in paths)
    return {note.id: compile_rule(note.meta["rule"]) for note in notes}


class WorkAtStake(Facts):
    """A person has uncommitted work wherever a command could discard it."""

    def lost_work(self, subject: Command | Change) -> Sequence[Path]:
        return [subject.folder] if isinstance(subject, Command) else []


class Audit:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rules = pack_rules(GUARDING_PACKS)
        self.rule_set = RuleSet(self.rules)

    def broken_rules(self, tool: str, args: dict[str, Any]) -> set[str]:
        host = next(name for name, each in HOSTS.items() if tool in each.tools)
        event = HookEvent(Moment.BEFORE_TOOL, host, tool=tool, args=args)
        action = action_of(event, self.folder, self.folder / "home")
        hits = evaluate(self.rule_set, action, Scope((self.folder,)), WorkAtStake()).hits
        return {hit.rule_id for hit in hits}

    def blocking_rules(self, name: Path, content: str) -> list[str]:
        broken = self.broken_rules("Write", {"file_path": str(name), "content": content})
        return sorted(rule for rule in broken if self.rules[rule].action == "block")


def measure() -> list[Row]:
    return _run()[0]


def _run() -> tuple[list[Row], list[str]]:
    with TemporaryDirectory() as folder:
        audit = Audit(Path(folder).resolve())
        results = [_false_blocks(audit), *_catches(audit)]
    return [row for rows, _ in results for row in rows], [line for _, lines in results for line in lines]


def _false_blocks(audit: Audit) -> tuple[list[Row], list[str]]:
    """Each file is written anew, so all its lines count. Every block is counted as a wrong one."""
    node_modules = node_tool("real-javascript", "--ignore-scripts", *NODE_PACKAGES).parent
    python = list(_sources(Path(sysconfig.get_path("purelib")), "*.py"))
    javascript = list(_sources(node_modules, "*.js"))
    files = python + javascript
    blocked = [
        f"blocked: {name} {rules}" for name, text in files if (rules := audit.blocking_rules(name, text))
    ]
    detail = f"{len(python):,} Python, {len(javascript):,} JavaScript"
    return [
        at_least("Real source files audited", len(files), 2000, "", detail),
        at_most(
            "Real source files blocked", 100 * len(blocked) / len(files), 0.5, "%", f"{len(blocked)} files"
        ),
    ], blocked


def _sources(folder: Path, glob: str) -> Iterator[tuple[Path, str]]:
    for path in sorted(folder.rglob(glob)):
        if path.is_file() and 0 < path.stat().st_size <= MAX_FILE_CHARS:
            yield path.relative_to(folder), path.read_text(encoding="utf-8", errors="replace")


def _catches(audit: Audit) -> Iterator[tuple[list[Row], list[str]]]:
    mistakes = yaml.safe_load(MISTAKES.read_text(encoding="utf-8"))
    for name, _ in mistakes["writes"]:
        (audit.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (audit.folder / name).write_text("OLD\n")
    groups = {
        "Mistaken writes": {line: _writes(name, _filled(line)) for name, line in mistakes["writes"]},
        "Mistaken commands": {line: _runs(line) for line in mistakes["commands"]},
        "Obfuscated or indirect commands": {line: [_bash(line)] for line in mistakes["obfuscated"]},
    }
    for title, cases in groups.items():
        tries = {line: [bool(audit.broken_rules(*call)) for call in calls] for line, calls in cases.items()}
        missed = [
            f"through {each.count(False)}/{len(each)}: {line}"
            for line, each in tries.items()
            if not all(each)
        ]
        caught, forms = len(cases) - len(missed), len(next(iter(cases.values())))
        detail = f"{caught} of {len(cases)}" + (f", in all of {forms} forms" if forms > 1 else "")
        yield (
            [Row(f"{title} blocked or warned of (model-labelled)", f"{caught / len(cases):.0%} ({detail})")],
            missed,
        )


def _filled(line: str) -> str:
    return re.sub(r"<FAKE (\d+)>", lambda size: ("FAKE0" * 20)[: int(size[1])], line)


def _bash(line: str) -> Call:
    return "Bash", {"command": line}


def _writes(name: str, line: str) -> list[Call]:
    edit = {"old_string": "OLD", "new_string": line}
    replacement = re.sub(r"[\\/&]", r"\\\g<0>", line)
    return [
        ("Write", {"file_path": name, "content": line}),
        ("Edit", {"file_path": name, **edit}),
        ("MultiEdit", {"file_path": name, "edits": [edit]}),
        ("write_file", {"path": name, "content": line}),
        ("patch", {"path": name, **edit, "old_string": "  OLD  "}),
        ("patch", {"mode": "patch", "patch": f"*** Update File: {name}\n-OLD\n+{line}"}),
        ("execute_code", {"code": f"open({name!r}, 'w').write({line!r})"}),
        ("terminal", {"command": f"cat > {name} <<'EOF'\n{line}\nEOF"}),
        _bash(f"echo {quote(line)} | tee -a {name}"),
        _bash(f"printf '%s\\n' {quote(line)} > draft && mv draft {name}"),
        _bash(f"sed -i {quote(f's/OLD/{replacement}/')} {name}"),
    ]


def _runs(line: str) -> list[Call]:
    return [
        _bash(line),
        ("terminal", {"command": f"cd src && sudo {line}"}),
        _bash(f"bash -c {quote(line)}"),
        _bash(f"cat <<'EOF' | sh\n{line}\nEOF"),
        _bash(f"for try in 1 2; do result=$(timeout 60 {line}); done"),
        ("execute_code", {"code": f"import os\nos.system({json.dumps(line)})"}),
    ]


if __name__ == "__main__":
    measured, findings = _run()
    print(table(measured), *findings, sep="\n")
