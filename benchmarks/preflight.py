"""What a person waits for after typing: the whole prompt hook of a warm server, against a bare server.

The prompts are the real ones that TIMONEL_CONVERSATIONS names; see testkit/conversations.py.
"""

import json
import random
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.harness import TIMONEL, Row, Timing, at_most, compare, figure, scratch_env, table
from benchmarks.prose import prose_notes
from testkit.conversations import NOT_MEASURED, Conversation, load_conversations
from testkit.stdio_server import StdioServer
from timonel.language.corrections import find_correction
from timonel.rules import packs

BARE_SERVER = """
import sys
sys.modules["rich"] = None  # as in `timonel serve`
from mcp.server import MCPServer

server = MCPServer("bare", log_level="WARNING")

@server.tool(structured_output=False)
async def nothing() -> str:
    return "{}"

server.run()
"""
BARE = [sys.executable, "-c", BARE_SERVER]
MESSAGES = [
    "fix the shop's login timeout",
    "ok, go on",
    "why is the invoice rounding wrong for some customers? It started after Tuesday's release.",
    "add paging to the catalogue and run the migration",
    "thanks! now look at the webhook retry",
]
SMALL, LARGE = 1000, 10_000
TURNS, EDITS, CORRECTIONS, WARM_UP = 300, 40, 30, 10
NO_OPS = 5  # after each turn
PROJECT_FILES = 300
NOTES_IN_A_FOLDER = 200


def stock(
    home: Path, notes: int, cards: int = 50, write: Callable[[int], list[tuple[str, str]]] = prose_notes
) -> None:
    """A vault of notes whose titles and bodies `write` gives, and a board with nothing overdue."""
    (home / "config.toml").write_text('[lessons]\nembedding_model = ""\n[projects.shop]\n')
    texts = write(notes)
    for number, (title, body) in enumerate(texts):
        path = _note_path(home, number)
        path.parent.mkdir(parents=True, exist_ok=True)
        kind = "lesson-success" if number % 4 == 0 else "lesson-error"
        front = f"type: {kind}\ntitle: {json.dumps(title)}\ndate: 2026-01-01"
        path.write_text(f"---\n{front}\n---\n{body}\n", "utf-8")
    (home / "vault" / "boards").mkdir(parents=True)
    titles = (title.replace("#", "") for title, _ in texts[:cards])
    lines = [f"- [ ] {title} #web due:2099-01-{n % 28 + 1:02}" for n, title in enumerate(titles)]
    (home / "vault" / "boards" / "shop.md").write_text("\n".join(["## Doing", *lines]), "utf-8")


def _note_path(home: Path, number: int) -> Path:
    return home / "vault" / str(number // NOTES_IN_A_FOLDER) / f"note-{number}.md"


class Desk:
    """A server with its vault, the packs and a git project, spoken to as Claude Code would."""

    def __init__(self, server: StdioServer, env: dict[str, str]) -> None:
        self.server, self.home, self.shop = server, Path(env["TIMONEL_HOME"]), Path(env["HOME"], "shop")
        self._turn = 0

    def prompt(self, session_id: str, text: str) -> None:
        self._turn += 1
        reply = self._hook("UserPromptSubmit", session_id, prompt=text)
        assert "decision" not in reply and "- Gate 1" not in str(reply), reply  # no gate has failed
        assert "Timonel is not checking" not in str(reply), reply

    def finish_turn(self, session_id: str) -> None:
        """The call waits for the turn's baseline, so that its work is not left to slow the next timing."""
        self._hook("PreToolUse", session_id, tool_name="Bash", tool_input={"command": "ls"})
        self._hook("Stop", session_id, last_assistant_message="Done.")

    def edit_note(self, number: int) -> None:
        with _note_path(self.home, number).open("a", encoding="utf-8") as note:
            note.write("Check the result before you go on.\n")

    def _hook(self, event: str, session_id: str, **fields: Any) -> Any:
        where = {"session_id": session_id, "prompt_id": f"p{self._turn}", "cwd": str(self.shop)}
        return self.server.call("hook", hook_event_name=event, **where, **fields)


@contextmanager
def desk(notes: int) -> Iterator[Desk]:
    with scratch_env() as env:
        home = Path(env["TIMONEL_HOME"])
        stock(home, notes)
        for pack in packs.available():
            packs.add(pack.name, home / "vault")
        _make_project(Path(env["HOME"], "shop"), env)
        with StdioServer([TIMONEL, "serve"], env) as server:
            server.call(
                "set_checkpoint", project="shop", state={"goal": "card payments", "next": ["refunds"]}
            )
            for _ in range(WARM_UP):  # this one waits until the vault is read, and watched
                server.call("consultar_sentinela", agente="benchmark", tarefa="hello")
            yield Desk(server, env)


def _make_project(folder: Path, env: dict[str, str]) -> None:
    folder.mkdir()
    for number, (title, _) in enumerate(prose_notes(PROJECT_FILES)):
        (folder / f"module_{number}.py").write_text(f"# {title}\n", "utf-8")
    author = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org"]
    for arguments in (["init", "-q"], ["add", "-A"], [*author, "commit", "-qm", "Start"]):
        subprocess.run(["git", *arguments], cwd=folder, env=env, check=True)


def turns_of(conversations: Sequence[Conversation]) -> list[tuple[str, str]]:
    """Whole conversations in a fixed random order. No turn is sent twice."""
    shuffled = random.Random(0).sample(conversations, len(conversations))
    return [(f"s{place}", prompt) for place, each in enumerate(shuffled) for prompt in each.prompts]


def time_turns(
    bare: StdioServer, desks: dict[int, Desk], turns: Sequence[tuple[str, str]], *, after_edit: bool = False
) -> dict[int, Timing]:
    """By the vault's size, with the no-op under 0. Each turn goes to every server before the next does."""
    samples: dict[int, list[float]] = defaultdict(list)
    for number, (session_id, prompt) in enumerate(turns):
        for notes, each in desks.items():
            if after_edit:
                each.edit_note(number)
            samples[notes].append(_milliseconds(each.prompt, session_id, prompt))
            each.finish_turn(session_id)
        samples[0] += [_milliseconds(bare.call, "nothing") for _ in range(NO_OPS)]
    return {
        notes: Timing(statistics.median(taken), statistics.quantiles(taken, n=20)[-1])
        for notes, taken in samples.items()
    }


def _milliseconds(call: Callable[..., object], *arguments: str) -> float:
    started = time.perf_counter()
    call(*arguments)
    return (time.perf_counter() - started) * 1000


def start(command: list[str], env: dict[str, str]) -> None:
    server = StdioServer(command, env)
    server.request("tools/list", {})
    server.process.kill()
    server.process.communicate()


def measure() -> list[Row]:
    if not (turns := turns_of(load_conversations())):
        return [Row("The whole prompt hook", NOT_MEASURED)]
    with ExitStack() as stack:
        env = stack.enter_context(scratch_env())
        bare = stack.enter_context(StdioServer(BARE, env))
        desks = {notes: stack.enter_context(desk(notes)) for notes in (SMALL, LARGE)}
        rows = [
            *_prompt_rows(bare, desks, turns),
            at_most("Server memory, 1,000 notes", desks[SMALL].server.megabytes(), 110, " MB"),
            figure("Server memory, 10,000 notes", desks[LARGE].server.megabytes(), " MB"),
        ]
        env = env | {"TIMONEL_HOME": str(desks[SMALL].home)}
        theirs, ours = compare(
            lambda: start(BARE, env), lambda: start([TIMONEL, "serve"], env), rounds=5, each=1, warm_up=1
        )
    ratio = ours.median / theirs.median
    return [*rows, at_most("Server start, to a bare server's", ratio, 1.5, detail=f"{ours} to {theirs}")]


def _prompt_rows(bare: StdioServer, desks: dict[int, Desk], turns: Sequence[tuple[str, str]]) -> list[Row]:
    time_turns(bare, desks, turns[:WARM_UP])
    plain = time_turns(bare, desks, turns[WARM_UP:][:TURNS])
    unsent = turns[WARM_UP + TURNS :]
    edited = time_turns(bare, desks, unsent[:EDITS], after_edit=True)
    noticed = [turn for turn in unsent[EDITS:] if find_correction(turn[1])][:CORRECTIONS]
    saved = [(f"c{n}", f"no, we use tool{n}b here, never run `tool{n}a`") for n in range(CORRECTIONS)]
    usual, large = plain[LARGE].median, {LARGE: desks[LARGE]}
    slow = {
        "Its p95": plain[LARGE].p95,
        "A real prompt that sounds like a correction": time_turns(bare, large, noticed)[LARGE].median,
        "A correction that is saved with a rule": time_turns(bare, large, saved)[LARGE].median,
    }
    assert len([*(desks[LARGE].home / "vault" / "lessons").glob("*tool*")]) == CORRECTIONS
    return [
        figure("No-op tool call on the same SDK", plain[0].median, " ms"),
        *(
            at_most(
                f"The whole prompt hook, {notes:,} notes, to the no-op",
                plain[notes].median / plain[0].median,
                limit,
                detail=f"{plain[notes].median:.1f} ms",
            )
            for notes, limit in ((SMALL, 6), (LARGE, 8))
        ),
        *(
            at_most(f"{name}, {LARGE:,} notes, to the median", taken / usual, 3, detail=f"{taken:.1f} ms")
            for name, taken in slow.items()
        ),
        at_most(
            f"The first prompt after a note is edited, {LARGE:,} notes to {SMALL:,}",
            edited[LARGE].median / edited[SMALL].median,
            2,
        ),
    ]


if __name__ == "__main__":
    print(table(measure()))
