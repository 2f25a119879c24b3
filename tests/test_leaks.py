"""A secret that reaches Timonel by any way in is in none of its files, and in nothing that it sends on."""

import json
import sys

import pytest

from tests.support.gates import OVERDUE, ask, command, hook, turn
from timonel.hosts.events import Moment
from timonel.server.main import Server

TOKEN = "ghp_" + "Zx9" * 12
LINE = f"mysql --password swordfish -e {TOKEN}"
SAID = f"No, never run {LINE} in the shop"
RULE = {"command": "^mysql", "fix": LINE, "bad": [LINE]}
REPORT = dict.fromkeys(("agente", "tarefa", "resultado", "detalhe", "braco"), LINE)
TOOL_CALLS = [
    ("assert_gates", {"message": SAID, "sender": TOKEN, "session_id": "s2"}),
    ("complete_gate", {"name": "1e", "reason": LINE}),
    ("set_checkpoint", {"project": "shop", "state": {"next": [LINE], TOKEN: 1, "password": "swordfish"}}),
    ("set_checkpoint", {"project": "shop", "state": LINE.split()}),
    ("remember", {"lesson": SAID, "quote": SAID, "rule": RULE}),
    (
        "reportar_resultado",
        REPORT | {"veredito": "erro", "fonte_veredito": "usuario", "evidencia": SAID, "tags": [TOKEN]},
    ),
    ("draft_rules", {"rules": {"plain": RULE}}),
    ("consultar_sentinela", {"agente": TOKEN, "tarefa": LINE}),
    ("audit_change", {"path": "run.sh", "content": LINE}),
]


@pytest.fixture(autouse=True)
def standards(home):
    home.note("plain", "Use the shop's client.", type="standard")
    home.note("no-mysql", type="standard", rule={"command": "mysql --password"})
    home.note("no-script", type="standard", rule={"regex": "mysql"})


async def assert_no_leak(app, home, *sent, board=None):
    later = await turn(app, session="later", folder=home.shop)
    files = [path for path in home.path.rglob("*") if path.is_file() and path != board]
    texts = {path.name: path.read_bytes().decode(errors="replace") for path in files}
    texts |= {"the next brief": repr(later), "what was sent": repr(sent)}
    assert [
        name for name, text in texts.items() if "swordfish" in text or TOKEN[4:16].lower() in text.lower()
    ] == []


@pytest.mark.parametrize(("tool", "arguments"), TOOL_CALLS, ids=[name for name, _ in TOOL_CALLS])
async def test_a_tools_arguments(app, home, tool, arguments):
    home.board("")
    await turn(app, SAID, folder=home.shop)
    reply = await Server(app).call_tool(tool, {"session_id": "s1"} | arguments)
    assert "error" not in json.loads(reply.content[0].text)
    await assert_no_leak(app, home)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Bash", {"command": LINE}),
        ("Bash", {"command": f"git commit -m '{LINE}'"}),
        ("Bash", {"command": "DB_PASSWORD='big swordfish' mysql --password 'big swordfish' shop"}),
        ("Write", {"file_path": "run.sh", "content": LINE}),
        ("mcp__db__run", {"argv": LINE.split(), "login": {"password": "swordfish"}}),
    ],
)
async def test_a_turn_with_a_call(app, home, tool, arguments):
    await turn(app, SAID, folder=home.shop)
    for moment in (Moment.BEFORE_TOOL, Moment.AFTER_TOOL):
        await hook(app, moment, tool=tool, args=arguments, folder=home.shop)
    for words in (f"pass no-mysql {LINE}", "never", f"correct {SAID}", f"never {LINE}"):
        await command(app, words, folder=home.shop)
    await hook(app, Moment.STOP, message=f"I ran {LINE}", folder=home.shop)
    await assert_no_leak(app, home)


async def test_a_board_and_the_message_that_it_halts(app, home):
    board = home.board(f"## {LINE}\n- [ ] {LINE} #{TOKEN} 📅 2020-01-01\n{OVERDUE}")
    halted = await turn(app, SAID, folder=home.shop)
    assert halted.block
    await assert_no_leak(app, home, halted, await command(app, f"pass 1e {LINE}"), board=board)


async def test_what_a_custom_gate_is_given_and_what_it_prints(app, home):
    script = home.user_home / "gate.py"
    script.write_text(f"import sys\nopen('given', 'w').write(str(sys.argv) + input())\nprint({LINE!r})")
    words = json.dumps([sys.executable, str(script), "{message}", "{topic}"])
    home.settings(f'[gates.own]\ncommand = {words}\non_output = "warn"\ntimeout_ms = 30000')
    reply = await ask(app, SAID)
    given = (home.shop / "given").read_text()
    assert "never run mysql --password [secret]" in given
    await assert_no_leak(app, home, given, reply)
