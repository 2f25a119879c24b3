"""What a tool call that breaks no rule waits for, among 200 rules of every kind."""

import inspect
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import count, cycle, islice
from pathlib import Path

from benchmarks.harness import TIMONEL, Row, at_most, compare, figure, scratch_env, table
from benchmarks.preflight import BARE
from testkit.conversations import NOT_MEASURED, load_conversations
from testkit.stdio_server import StdioServer

RULES = 200
_SAMPLED_EVERY = 7
# A command's output is read for the results of tests, and a task's for those of every runner.
_TASK = ("Bash", {"command": "npm run build | tail -500"})
_LONG_OUTPUT = inspect.getsource(subprocess)[:20_000]
RELEASE_1_1 = "e556f78"

Call = tuple[str, dict[str, str]]


def measure() -> list[Row]:
    steps = [step for conversation in load_conversations() for step in conversation.steps]
    if not steps:
        return [Row("A tool call that breaks no rule", NOT_MEASURED)]
    with scratch_env() as env:
        shop = prepare(env)
        shell = shell_calls()
        reads = [
            ("Read", {"file_path": str(shop / step.path)})
            for step in steps
            if step.tool == "Read" and step.path
        ]
        others = [("mcp__docs__search", {"query": step.prompt[:200]}) for step in steps if step.prompt]
        with StdioServer([TIMONEL, "serve"], env) as server, StdioServer(BARE, env) as bare:
            _hook(server, shop, "UserPromptSubmit", prompt="Hello")
            floor, command, read, other, ending, printing = compare(
                lambda: bare.call("nothing"),
                *(calling(server, shop, calls, "PreToolUse") for calls in (shell, reads, others)),
                _whole_calls(server, shop, reads),
                calling(server, shop, [_TASK], "PreToolUse", "PostToolUse", stdout=_LONG_OUTPUT),
                rounds=40,
                each=25,
            )
    about = f"among {RULES} rules, to the no-op"
    return [
        at_most(
            f"A real shell command, {about}",
            command.median / floor.median,
            4,
            detail=f"{command}, against {floor}",
        ),
        at_most(f"A read, {about}", read.median / floor.median, 3, detail=str(read)),
        at_most(f"Another MCP server's tool, {about}", other.median / floor.median, 3, detail=str(other)),
        figure(
            "Both hooks of a read, before it and after it", ending.median / floor.median, detail=str(ending)
        ),
        figure(
            f"Both hooks of a task that prints {len(_LONG_OUTPUT):,} characters",
            printing.median / floor.median,
            detail=str(printing),
        ),
        *_against_last_release(shell),
    ]


def shell_calls() -> list[Call]:
    lines = [line for conversation in load_conversations() for line in conversation.commands]
    return [("Bash", {"command": line}) for line in lines[::_SAMPLED_EVERY]]


def _against_last_release(shell: list[Call]) -> list[Row]:
    """Both hooks of a call, in two servers with the same rules. Today's also has a model lent."""
    with scratch_env() as env, scratch_env() as old_env:
        shops = prepare(env), prepare(old_env)
        with (Path(env["TIMONEL_HOME"]) / "config.toml").open("a") as settings:
            settings.write('[model]\nprovider = "command"\ncommand = ["false"]\n')
        source = subprocess.check_output(
            ["git", "archive", RELEASE_1_1, "timonel"], cwd=Path(__file__).parents[1]
        )
        subprocess.run(["tar", "-x", "-C", old_env["HOME"]], input=source, check=True)
        old_env["PYTHONPATH"] = old_env["HOME"]
        kinds = {
            "A real shell command": shell,
            "A read": [("Read", {"file_path": f"src/{n}.py"}) for n in range(50)],
            "A write": [
                ("Write", {"file_path": f"src/{n}.py", "content": "x = 1\n" * 40}) for n in range(50)
            ],
        }
        serve = [sys.executable, "-P", "-m", "timonel", "serve"]
        with StdioServer(serve, env) as new, StdioServer(serve, old_env) as old:
            sides = list(zip((new, old), shops, strict=True))
            for server, shop in sides:
                _hook(server, shop, "UserPromptSubmit", prompt="Hello")
            timings = {
                name: compare(*(_whole_calls(*side, calls) for side in sides), rounds=800, each=1)
                for name, calls in kinds.items()
            }
    return [
        at_most(
            f"{name} among {RULES} rules, to 1.1",
            now.median / then.median,
            1,
            detail=f"{now}, against {then}",
        )
        for name, (now, then) in timings.items()
    ]


def prepare(env: dict[str, str]) -> Path:
    vault, shop = Path(env["TIMONEL_HOME"]) / "vault", Path(env["HOME"]) / "shop"
    subprocess.run(["git", "init", "-q", shop], env=env, check=True)
    vault.mkdir()
    (vault.parent / "config.toml").write_text('[lessons]\nembedding_model = ""\n')
    for number, rule in enumerate(islice(_rules(), RULES)):
        (vault / f"rule-{number}.md").write_text(
            f"---\ntype: standard\nrule: {json.dumps(rule)}\n---\nDo not.\n"
        )
    tried = json.loads(subprocess.check_output([TIMONEL, "test", "--json"], env=env))
    assert tried["ok"] and len(tried["rules"]) == RULES
    return shop


def _rules() -> Iterator[dict]:
    for n in count():
        yield {"command": rf"^deploy-{n}\b.*--force"}
        yield {"command": rf"^git push origin release-{n}\b", "when": {"branch": "main", "dirty": True}}
        yield {"command": rf"^publish-{n}\b", "needs": {"ran": "^pytest", "check": "lint"}}
        yield {"regex": rf"\blegacy_{n}\("}
        yield {"pattern": f"open($A, unsafe_{n}=True)", "language": "python"}
        yield {"paths": f"generated/{n}/", "by_hand": True, "action": "remind" if n % 2 else "block"}
        yield {"tool": f"mail{n}.send_*", "args": {"to": "@client"}, "action": "ask"}
        yield {"reads": f"*.secret{n}"}
        yield {"commit": f"DRAFT-{n}"}
        yield {"answer": f"(?i)release {n} is out", "needs": {"ran": "^publish"}}


def _hook(server: StdioServer, shop: Path, event: str, **fields: object) -> dict:
    return server.call("hook", hook_event_name=event, session_id="s", cwd=str(shop), **fields)


def calling(
    server: StdioServer, shop: Path, calls: list[Call], *events: str, stdout: str = "Done.\n"
) -> Callable[[], None]:
    upcoming, response = enumerate(cycle(calls)), {"stdout": stdout, "stderr": ""}

    def call() -> None:
        number, (tool, arguments) = next(upcoming)
        for event in events:
            fields = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"{events}{number}"}
            printed = {"tool_response": response} if (event, tool) == ("PostToolUse", "Bash") else {}
            reply = _hook(server, shop, event, **fields, **printed)
            assert "rule-" not in str(reply.get("hookSpecificOutput")), reply

    return call


def _whole_calls(server: StdioServer, shop: Path, calls: list[Call]) -> Callable[[], None]:
    return calling(server, shop, calls, "PreToolUse", "PostToolUse")


if __name__ == "__main__":
    print(table(measure()))
