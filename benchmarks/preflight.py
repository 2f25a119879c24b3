"""A warm assert_gates over stdio, and the server's start and memory, against a bare server."""

import random
import subprocess
import sys
from itertools import count, cycle
from pathlib import Path

from benchmarks.harness import TIMONEL, Row, at_most, compare, scratch_env
from testkit.stdio_server import StdioServer

BARE_SERVER = """
from mcp.server import MCPServer

server = MCPServer("bare", log_level="WARNING")

@server.tool(structured_output=False)
async def nothing() -> str:
    return "{}"

server.run()
"""
BARE = [sys.executable, "-c", BARE_SERVER]
SUBJECTS = """login checkout invoice cart coupon refund shipping inventory catalogue payment session cookie
    webhook migration backup cache queue thumbnail sitemap newsletter currency tax address review""".split()  # noqa: SIM905
FAULTS = "timeout retry encoding rounding locking paging ordering quota logging index".split()  # noqa: SIM905
MESSAGES = [
    "fix the shop's login timeout",
    "ok, go on",
    "why is the invoice rounding wrong for some customers? It started after Tuesday's release.",
    "add paging to the catalogue and run the migration",
    "thanks! now look at the webhook retry",
]


def stock(home: Path, notes: int, cards: int = 50) -> None:
    """A vault in which most of MESSAGES recall several lessons, and a board with nothing overdue."""
    chance = random.Random(notes)
    filler = ["".join(chance.choices("abcdefghilmnoprstuv", k=chance.randint(3, 9))) for _ in range(5000)]
    (home / "config.toml").write_text('[lessons]\nembedding_model = ""\n[projects.shop]\n')
    for number in range(notes):
        subject, fault = chance.choice(SUBJECTS), chance.choice(FAULTS)
        path = home / "vault" / subject / f"note-{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        kind = "lesson-success" if number % 4 == 0 else "lesson-error"
        front = f"type: {kind}\ntitle: Mind the {subject} {fault} {filler[number % 5000]}\ntags: [{subject}]"
        path.write_text(f"---\n{front}\ndate: 2026-01-01\n---\n{' '.join(chance.choices(filler, k=50))}\n")
    (home / "vault" / "boards").mkdir(parents=True)
    lines = [
        f"- [ ] Mend the {chance.choice(SUBJECTS)} {n} #web due:2099-01-{n % 28 + 1:02}" for n in range(cards)
    ]
    (home / "vault" / "boards" / "shop.md").write_text("\n".join(["## Doing", *lines]))


def turns(server: StdioServer):
    """A call that runs the next turn. Every conversation has 20, and no message is ever repeated."""
    messages, numbers = cycle(MESSAGES), count()

    def turn():
        number = next(numbers)
        reply = server.call(
            "assert_gates", message=f"{next(messages)} #{number}", session_id=f"s{number // 20}"
        )
        assert number < 5 or (reply["degraded"] == [] and reply["context_envelope"]["deck_cards"]), reply
        return reply

    return turn


def start(command: list[str], env: dict[str, str]) -> None:
    server = StdioServer(command, env)
    server.request("tools/list", {})
    server.process.kill()
    server.process.communicate()


def measure() -> list[Row]:
    with scratch_env() as small, scratch_env() as large:
        for env, notes in ((small, 1000), (large, 10_000)):
            stock(Path(env["TIMONEL_HOME"]), notes)
            subprocess.run(
                [TIMONEL, "preflight", "index the vault"], env=env, check=True, capture_output=True
            )
        serve = [TIMONEL, "serve"]
        with (
            StdioServer(BARE, small) as bare,
            StdioServer(serve, small) as one,
            StdioServer(serve, large) as ten,
        ):
            one.call("set_checkpoint", project="shop", state={"goal": "card payments", "next": ["refunds"]})
            assert turns(one)()["context_envelope"]["memory_snippets"]
            floor, thousand, ten_thousand = compare(
                lambda: bare.call("nothing"), turns(one), turns(ten), rounds=50, warm_up=20
            )
            megabytes = one.megabytes()
        bare_start, our_start = compare(
            lambda: start(BARE, small), lambda: start(serve, small), rounds=9, each=1, warm_up=1
        )
    ratio = thousand.median / floor.median
    return [
        Row("No-op tool call on the same SDK", str(floor)),
        at_most("Pre-flight, 1,000 notes and 50 cards, to the no-op", ratio, 12, detail=str(thousand)),
        at_most(
            "The same, against the stretch target",
            ratio,
            8,
            detail=f"p95 to p95: {thousand.p95 / floor.p95:.1f}×",
        ),
        at_most(
            "Pre-flight, 10,000 notes to 1,000",
            ten_thousand.median / thousand.median,
            10,
            detail=str(ten_thousand),
        ),
        at_most(
            "Server start, to a bare server's",
            our_start.median / bare_start.median,
            1.5,
            detail=f"{our_start} to {bare_start}",
        ),
        at_most("Server memory, 1,000 notes", megabytes, 110, " MB"),
    ]
