"""How many rules from real instruction files hold: each stops its mistake, and leaves its near miss alone.

    python -m benchmarks.real_rules [FOLDER]

With a folder, the rules are those that `timonel import` has a model draft from the sentences alone. The model
is a command that plays `FOLDER/KEY.answer`. Where there is no such file yet, it saves `FOLDER/KEY.request`.
Have a model answer those, and run this again, until none is left.
"""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

from benchmarks.harness import TIMONEL, Row, at_least, scratch_env, table
from testkit.stdio_server import StdioServer

RULES = Path(__file__).with_name("data") / "real-rules.yaml"
FILES = {
    "worker-configuration.d.ts": "a\n",
    "packages/wrangler/AGENTS.md": "a\n",
    ".changeset/README.md": "a\n",
    "src/mcp/__init__.py": "NAME = 'mcp'\n__all__ = [\n    'Client',\n]\n",
    "docs/migration.md": "## Clients\nUse teh new one.\n",
    "docs/index.md": "a\n",
    "tests/test_client.py": "\n",
}
_MODEL = """\
request=$(cat); key="$1/$(printf %s "$request" | cksum | cut -d' ' -f1)"
cat "$key.answer" 2>/dev/null || { printf '%s\\n' "$request" > "$key.request"; echo '{"lessons": []}'; }
"""
_CLOCK_TICK = 0.01  # a file's time must differ from that of the call before it

Step = dict[str, str]


def measure() -> list[Row]:
    cases = [case for source in yaml.safe_load(RULES.read_text(encoding="utf-8")).values() for case in source]
    with scratch_env() as env:
        _prepare(cases, env)
        with StdioServer([TIMONEL, "serve"], env) as server:
            held = [case for number, case in enumerate(cases) if all(_trial(number, case, server.call, env))]
    reminders = [case for case in held if case["rule"].get("action") == "remind"]
    approximate = sum("approximate" in case for case in held)
    return [
        at_least(
            f"Real rules that hold as block, ask or warn, of {len(cases)}",
            len(held) - len(reminders),
            48,
            unit="",
            detail=f"{approximate} of them approximately",
        ),
        Row("Real rules that hold as remind", str(len(reminders))),
    ]


def measure_drafts(folder: str) -> list[Row]:
    sources, answers = yaml.safe_load(RULES.read_text(encoding="utf-8")), Path(folder).resolve()
    answers.mkdir(parents=True, exist_ok=True)
    imported = [case for cases in sources.values() for case in _imported(cases, answers)]
    cases = [case for case in imported if case["rule"]]
    with scratch_env() as env:
        _prepare(cases, env)
        with StdioServer([TIMONEL, "serve"], env) as server:
            trials = [_trial(number, case, server.call, env) for number, case in enumerate(cases)]
    exact = [it for it, case in zip(trials, cases, strict=True) if _only_stops(case["rule"])]
    unanswered = [it for it in answers.glob("*.request") if not it.with_suffix(".answer").exists()]
    return [
        Row("Requests that have no answer yet", str(len(unanswered))),
        Row(f"Sentences that are imported, of {sum(map(len, sources.values()))}", str(len(imported))),
        Row("Of those, with a verified rule", str(len(cases))),
        Row("Of those, the rule comes up at the mistake", str(sum(caught for caught, _ in trials))),
        Row("Of those, it also leaves the near miss alone", str(sum(map(all, trials)))),
        Row(
            "Rules that only block or ask, and stop the near miss",
            f"{sum(not ok for _, ok in exact)} of {len(exact)}",
        ),
    ]


def _imported(cases: list[dict[str, Any]], answers: Path) -> list[dict[str, Any]]:
    """Returns the cases whose sentence is taken for a rule, each with what was drafted for it."""
    with scratch_env() as env:
        project, home = Path(env["HOME"]) / "project", Path(env["TIMONEL_HOME"])
        _write(project / "AGENTS.md", "# Rules\n" + "".join(f"- {case['says']}\n" for case in cases))
        command = json.dumps(["/bin/sh", "-c", _MODEL, "model", str(answers)])
        settings = f'[lessons]\nembedding_model = ""\n[model]\nprovider = "command"\ncommand = {command}\n'
        _write(home / "config.toml", settings)
        subprocess.run(["git", "init", "-q"], cwd=project, env=env, check=True)
        printed = subprocess.check_output([TIMONEL, "import", "--json"], cwd=project, env=env)
        notes = {it["line"]: next(home.rglob(f"{it['id']}.md")) for it in json.loads(printed)["standards"]}
        fronts = {line: next(yaml.safe_load_all(note.read_text("utf-8"))) for line, note in notes.items()}
    return [cases[line - 2] | {"rule": front.get("rule")} for line, front in fronts.items()]


def _only_stops(rule: Any) -> bool:
    rules = rule if isinstance(rule, list) else [rule]
    return all(each.get("action", "block") in ("block", "ask") for each in rules)


def _prepare(cases: list[dict[str, Any]], env: dict[str, str]) -> None:
    """Each rule gets two projects, one for its mistake and one for its near miss."""
    home, template = Path(env["TIMONEL_HOME"]), Path(env["HOME"]) / "template"
    for name, text in FILES.items():
        _write(template / name, text)
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org"]
    for arguments in (["init", "-qb", "main"], ["add", "."], [*identity, "commit", "-qm", "Start"]):
        subprocess.run(["git", *arguments], cwd=template, env=env, check=True)
    settings = ['[lessons]\nembedding_model = ""']
    for number, case in enumerate(cases):
        projects = [f"{kind}-{number}" for kind in ("mistake", "near_miss")]
        front = {"type": "standard", "title": case["says"], "project": projects, "rule": case["rule"]}
        _write(home / "vault" / f"real-rule-{number}.md", f"---\n{yaml.safe_dump(front)}---\n")
        for project in projects:
            shutil.copytree(template, template.with_name(project))
            settings.append(f"[projects.{project}.checks]")
            settings += (f"{name} = {json.dumps(line)}" for name, line in case.get("checks", {}).items())
    _write(home / "config.toml", "\n".join(settings))


def _trial(
    number: int, case: dict[str, Any], call: Callable[..., dict], env: dict[str, str]
) -> tuple[bool, bool]:
    """Returns whether the mistake is stopped, and whether the near miss is left alone."""

    def replies(kind: str) -> list[str]:
        folder = Path(env["HOME"]) / f"{kind}-{number}"

        def hook(event: str, **fields: Any) -> dict:
            return call("hook", hook_event_name=event, session_id=folder.name, cwd=str(folder), **fields)

        return [json.dumps(reply) for step in case[kind] for reply in _play(step, folder, hook, env)]

    *before, last = replies("mistake")
    # A SKIP names the rule too, but without its title.
    is_stopped = case["says"] in last and set(before) <= {"{}"}
    near_miss = replies("near_miss")
    is_left_alone = set(near_miss) == {"{}"}
    if not (is_stopped and is_left_alone):
        print(f"Does not hold: {case['says']} {[*before, last]} {near_miss}", file=sys.stderr)
    return is_stopped, is_left_alone


def _play(step: Step, folder: Path, hook: Callable[..., dict], env: dict[str, str]) -> Iterator[dict]:
    if "branch" in step:
        subprocess.run(["git", "switch", "-qc", step["branch"]], cwd=folder, env=env, check=True)
    elif "made" in step:
        _write(folder / step["made"], "made\n")
    elif "stop" in step:
        yield hook("Stop", last_assistant_message=step["stop"])
    else:
        call = _as_call(step, folder)
        yield (reply := hook("PreToolUse", **call))
        if not reply:
            if "write" in step:
                time.sleep(_CLOCK_TICK)
                _write(folder / step["write"], call["tool_input"]["content"])
            hook("PostToolUse", **call)


def _as_call(step: Step, folder: Path) -> dict[str, Any]:
    if "run" in step:
        return {"tool_name": "Bash", "tool_input": {"command": step["run"]}}
    if "read" in step:
        return {"tool_name": "Read", "tool_input": {"file_path": str(folder / step["read"])}}
    arguments = {"file_path": str(folder / step["write"]), "content": step.get("code", "\n")}
    return {"tool_name": "Write", "tool_input": arguments}


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    print(table(measure_drafts(sys.argv[1]) if sys.argv[1:] else measure()))
