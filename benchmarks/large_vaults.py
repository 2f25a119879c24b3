"""The two hard cases of a large vault: notes that all share words, and a system with no inotify."""

import random
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from itertools import accumulate, count, product
from pathlib import Path

from benchmarks.harness import TIMONEL, Row, at_most, compare, scratch_env, table
from benchmarks.preflight import BARE, LARGE, SMALL, stock
from benchmarks.tool_calls import RULES, calling, prepare, shell_calls
from testkit.conversations import NOT_MEASURED
from testkit.stdio_server import StdioServer

VOCABULARY, TITLE_WORDS, BODY_WORDS, MESSAGE_WORDS = 5000, 6, 40, 20
# It takes every file system for a network's, which is watched no more than one of macOS or Windows is.
UNWATCHED = """
from timonel.__main__ import main
from timonel.vault import watch

watch._LOCAL.clear()
main()
"""
_SETTLING_SECONDS = 2.5  # a vault that was written a moment ago is read again at every call


class Words:
    """Made-up words that no word list knows, so that each one tells. They follow Zipf's law."""

    def __init__(self) -> None:
        syllables = ["".join(pair) for pair in product("bdfgklmnprtvz", "aiou")]
        self._chance = random.Random(0)
        self._words = self._chance.sample(
            ["".join(it) + "k" for it in product(syllables, repeat=3)], VOCABULARY
        )
        self._weights = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))

    def text(self, words: int) -> str:
        return " ".join(self._chance.choices(self._words, cum_weights=self._weights, k=words))

    def notes(self, number: int) -> list[tuple[str, str]]:
        return [(self.text(TITLE_WORDS), self.text(BODY_WORDS)) for _ in range(number)]


def measure() -> list[Row]:
    return [*_with_common_words(), _without_inotify()]


def _with_common_words() -> list[Row]:
    with ExitStack() as stack:
        bare = stack.enter_context(StdioServer(BARE, stack.enter_context(scratch_env())))
        asking = [_asking(stack, notes) for notes in (SMALL, LARGE)]
        floor, small, large = compare(lambda: bare.call("nothing"), *asking, rounds=30, each=10, warm_up=10)
    name = f"`assert_gates`, {SMALL:,} notes that share common words, to the no-op"
    return [
        at_most(name, small.median / floor.median, 8, detail=f"{small.median:.1f} ms"),
        at_most("The same with ten times the notes, to that", large.median / small.median, 3),
    ]


def _asking(stack: ExitStack, notes: int) -> Callable[[], None]:
    env, words, numbers = stack.enter_context(scratch_env()), Words(), count()
    stock(Path(env["TIMONEL_HOME"]), notes, write=words.notes)
    server = stack.enter_context(StdioServer([TIMONEL, "serve"], env))
    server.call("consultar_sentinela", agente="benchmark", tarefa="hello")  # waits until the vault is read

    def ask() -> None:
        session_id = f"s{next(numbers) // 20}"
        reply = server.call(
            "assert_gates", message=words.text(MESSAGE_WORDS), session_id=session_id, project="shop"
        )
        assert reply["context_envelope"]["memory_snippets"] and reply["context_envelope"]["deck_cards"], reply

    return ask


def _without_inotify() -> Row:
    name = f"A command's hook with no inotify, {LARGE:,} notes and {RULES} rules, to the same with it"
    if not (shell := shell_calls()):
        return Row(name, NOT_MEASURED)
    with ExitStack() as stack:
        calls = []
        for command in ([TIMONEL, "serve"], [sys.executable, "-c", UNWATCHED, "serve"]):
            env = stack.enter_context(scratch_env())
            shop = prepare(env)
            stock(Path(env["TIMONEL_HOME"]), LARGE)
            calls.append(calling(stack.enter_context(StdioServer(command, env)), shop, shell, "PreToolUse"))
            calls[-1]()
        time.sleep(_SETTLING_SECONDS)
        watched, unwatched = compare(*calls, rounds=40, each=20, warm_up=6)
    return at_most(name, unwatched.median / watched.median, 2, detail=str(unwatched))


if __name__ == "__main__":
    print(table(measure()))
