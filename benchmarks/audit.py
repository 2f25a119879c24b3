"""A warm audit of a 200-line file over stdio, against one call of the cc-safety-net hook."""

import inspect
import json
import shutil
import subprocess
from collections.abc import Callable, Iterator
from itertools import count, cycle, islice
from pathlib import Path

from benchmarks.harness import TIMONEL, Row, at_least, compare, scratch_env, table
from benchmarks.preflight import stock
from testkit.programs import node_tool
from testkit.stdio_server import StdioServer

NOTES, RULES, LINES = 1000, 200, 200
# Real code, in which the structural rules' words occur, so that it has to be parsed.
SOURCE = "".join(inspect.getsourcelines(shutil)[0][200 : 200 + LINES - 1])
CALLS = ("os.stat", "os.path.join", "open", "isinstance", "hasattr")


def measure() -> list[Row]:
    peer = node_tool("cc-safety-net", "--ignore-scripts", "cc-safety-net@2.4.5") / "cc-safety-net"
    with scratch_env() as env:
        shop = prepare(env)
        with StdioServer([TIMONEL, "serve"], env) as server:
            hook = lambda payload: server.call("hook", **payload)  # noqa: E731
            theirs, clean, blocked = compare(
                _peer_call(peer, shop, env),
                writes(hook, shop, "total = {}", is_blocked=False),
                writes(hook, shop, "legacy_0({})", is_blocked=True),
                rounds=10,
                each=10,
            )
    about = f"{LINES} lines, {RULES} rules among {NOTES:,} notes"
    return [
        at_least(
            f"Warm audit ({about}), faster than cc-safety-net by",
            theirs.median / clean.median,
            8,
            detail=f"{clean}, against {theirs}",
        ),
        Row("The same audit when it blocks", f"{theirs.median / blocked.median:.3g}× ({blocked})"),
    ]


def prepare(env: dict[str, str]) -> Path:
    """Every starter pack, and made-up rules of all four kinds for the rest. Returns the project's folder."""
    home, shop = Path(env["TIMONEL_HOME"]), Path(env["HOME"]) / "shop"
    subprocess.run(["git", "init", "-q", shop], env=env, check=True)
    stock(home, NOTES - RULES)
    listing = subprocess.check_output([TIMONEL, "packs", "list", "--json"], env=env)
    for pack in json.loads(listing):
        subprocess.check_output([TIMONEL, "packs", "add", pack["name"]], env=env)
    packed = len(json.loads(subprocess.check_output([TIMONEL, "test", "--json"], env=env))["rules"])
    for number, rule in enumerate(islice(_rules(), RULES - packed)):
        note = f"---\ntype: standard\nrule: {json.dumps(rule)}\n---\nUse what replaced it.\n"
        (home / "vault" / f"rule-{number}.md").write_text(note)
    tried = json.loads(subprocess.check_output([TIMONEL, "test", "--json"], env=env))
    assert tried["ok"] and len(tried["rules"]) == RULES
    return shop


def writes(
    hook: Callable[[dict], dict], shop: Path, last_line: str, *, is_blocked: bool
) -> Callable[[], None]:
    """A call that audits the next new file. No content is ever repeated."""
    numbers = count()

    def write() -> None:
        number = next(numbers)
        args = {
            "file_path": str(shop / "src" / f"m{number}.py"),
            "content": SOURCE + last_line.format(number),
        }
        reply = hook(_event(shop, "Write", args))
        assert "deny" in json.dumps(reply) if is_blocked else reply == {}, reply

    return write


def _rules() -> Iterator[dict]:
    for number, call in zip(count(), cycle(CALLS)):
        yield {"regex": rf"\blegacy_{number}\(", "bad": [f"legacy_{number}(1)"]}
        yield {"regex": rf"(?i)from old_{number}(\.\w+)* import", "paths": ["src/**/*.py"]}
        yield {"command": rf"^deploy-{number}\b.*--force"}
        yield {"pattern": f"{call}($A, unsafe_{number}=True)", "language": "python"}
        yield {"paths": [f"generated/{number}/**"]}
        if number < len(CALLS):
            yield {"pattern": f"{call}($A, None, None)", "language": "python"}


def _peer_call(program: Path, shop: Path, env: dict[str, str]) -> Callable[[], None]:
    def run(command: str) -> str:
        event = json.dumps(_event(shop, "Bash", {"command": command}))
        return subprocess.check_output([program, "hook", "--coding-cli"], input=event, env=env, text=True)

    assert "deny" in run("git reset --hard")
    return lambda: run("ls -l")


def _event(shop: Path, tool: str, args: dict) -> dict:
    return {
        "hook_event_name": "PreToolUse",
        "session_id": "s",
        "cwd": str(shop),
        "tool_name": tool,
        "tool_input": args,
    }


if __name__ == "__main__":
    print(table(measure()))
