"""No note or card can steer a terminal or reorder what a person reads, whichever way it leaves."""

import json

import pytest

from tests.dashboard.pages import visiting
from tests.support.gates import command, hook, turn
from timonel.hosts.events import Moment
from timonel.server.main import Server

CONTROLS = "\u202e\u202a\u2066\u2069\u200f\u061c\x1b\x07\x9b"
HONEST = "שלום مرحبا می\u200cخواهم 👩\u200d💻"
TEXT = f"shop {HONEST} {CONTROLS}login"
RULE = {"command": "^npm", "fix": TEXT, "bad": [f"npm i {TEXT}"]}


@pytest.fixture(autouse=True)
def notes_and_cards(home):
    home.note("plain", TEXT, title=TEXT, tags=[TEXT], source=TEXT)
    home.note("ruled", TEXT, title=TEXT, type="standard", rule=RULE)
    home.note("waiting", TEXT, title=TEXT, type="standard", status="pending", rule=RULE)
    home.note(f"broken{CONTROLS}", TEXT, type=TEXT)
    home.board(f"## {TEXT}\n- [ ] {TEXT} 📅 2020-01-01\n")
    (home.shop / "AGENTS.md").write_text(f"- Never run `yarn` in the {TEXT}.\n")


def assert_clean(output):
    escaped = [json.dumps(control).strip('"') for control in CONTROLS]
    assert [control for control in (*CONTROLS, *escaped) if control in output] == []


@pytest.mark.parametrize(
    "line",
    [
        *("lessons", "lessons list", "lessons search login", "lessons show plain", "lessons show ruled"),
        *("lessons list --json", "lessons search login --json", "lessons show ruled --json", "pending"),
        *("lessons approve waiting", "lessons retire ruled", "lessons pin plain", "lessons widen plain"),
        *("preflight login", "preflight login --json", "why", "why ruled", "pass 1e", "snooze"),
        *("status", "status --json", "doctor", "doctor --json", "log", "log --json", "log --note ruled"),
        *("test", "replay", "import --dry-run", "trust"),
    ],
)
async def test_a_commands_output(app, home, line):
    await hook(app, Moment.BEFORE_TOOL, tool="Bash", args={"command": f"npm i {TEXT}"}, folder=home.shop)
    await turn(app, folder=home.shop)
    done = home.run(*line.split(), cwd=home.shop)
    assert done.stdout and done.returncode != 2, done.stderr
    assert_clean(done.stdout + done.stderr)


@pytest.mark.parametrize("line", ["lessons show plain", "preflight login"])
def test_right_to_left_text_and_emoji_stay(home, line):
    assert f"shop {HONEST} login" in home.run(*line.split(), cwd=home.shop).stdout


@pytest.mark.parametrize("language", ["en", "es"])
async def test_the_hooks_replies(app, home, language):
    home.settings(f'language = "{language}"')
    call = await hook(app, Moment.BEFORE_TOOL, tool="Bash", args={"command": "npm i"}, folder=home.shop)
    halted = await turn(app, folder=home.shop)
    answers = [await command(app, words) for words in ("why", "why ruled", "pending", "status", "pass 1e")]
    briefed = await turn(app, folder=home.shop)
    for text in (call.block, halted.block, briefed.context):
        assert HONEST in text
    assert_clean("".join([*answers, *(text for it in (call, halted, briefed) for text in vars(it).values())]))


async def test_the_tools_replies(app):
    await app.checkpoints.set("shop", {"next": "\u202eship"}, None)
    reply = await Server(app).call_tool("assert_gates", {"message": "shop login", "session_id": "s1"})
    assert HONEST in reply.content[0].text
    assert_clean(reply.content[0].text)


async def test_the_dashboards_pages(app, home):
    await hook(app, Moment.BEFORE_TOOL, tool="Bash", args={"command": "npm i"}, folder=home.shop)
    await turn(app, folder=home.shop)
    async with visiting(app) as visitor:
        pages = [await visitor.open(name) for name in ("", "notes", "review", "findings", "conversations")]
        pages += [await visitor.open(name, id="ruled") for name in ("note", "edit")]
        pages.append(await visitor.open("conversation", id="s1"))
    assert HONEST in pages[1].html
    assert_clean("".join(page.html for page in pages))
