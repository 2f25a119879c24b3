import json
import threading
from datetime import datetime

import anyio
import pytest

from tests.support.gates import OVERDUE, ask, gate, states
from tests.support.homes import write
from timonel.backends import markdown_board
from timonel.core import pause
from timonel.gates import passing
from timonel.gates.context import Request
from timonel.gates.model import GateAnswer
from timonel.gates.service import Preflight
from timonel.gates.states import GATE, GateState
from timonel.turns.passes import let_pass
from timonel.util.errors import TimonelError
from timonel.vault import ranking


async def test_an_empty_home_passes(app, home):
    home.path.joinpath("config.toml").unlink()
    reply = await ask(app, "hello")
    assert reply["status"] == "PASS"
    assert list(states(reply).items()) == [("1a", "PASS"), ("1b", "SKIP"), ("1e", "SKIP")]
    assert reply["context_envelope"] == {"memory_snippets": [], "checkpoint_state": None, "deck_cards": []}
    assert reply["degraded"] == []
    assert datetime.fromisoformat(reply["timestamp"]).utcoffset().total_seconds() == 0


async def test_a_count_of_only_the_shortlist_says_so(app, home, monkeypatch):
    for number in range(30):
        home.note(f"login-{number}", "Rotate the session id.", title=f"Login must rotate sessions {number}")
    message = "make the login rotate sessions"
    assert gate(await ask(app, message), "1a")["message"] == "30 relevant lessons."
    for name, value in (("SEARCHED_WHOLE", 20), ("SHORTLIST", 15), ("_POSTINGS_READ", 10)):
        monkeypatch.setattr(ranking, name, value)
    assert gate(await ask(app, message), "1a")["message"] == "At least 15 relevant lessons."


async def test_a_board_that_hangs_holds_up_no_other_gate(app, home, monkeypatch):
    home.settings("[gates.1e]\ntimeout_ms = 200")
    home.board(OVERDUE)
    for _ in range(5):  # until the vault is watched
        await ask(app, project="shop")
    released = threading.Event()
    monkeypatch.setattr(markdown_board, "read_text", lambda *_: released.wait(20) and "")
    reply = await ask(app, project="shop")
    released.set()
    assert states(reply) == {"1a": "PASS", "1b": "PASS", "1e": "SKIP"}


async def test_the_envelope_holds_a_lesson_a_checkpoint_and_a_card(app, home):
    home.note("login", "Rotate the session id.", title="Login must rotate sessions")
    home.board("## Doing\n- [ ] Ship it #web due:2027-02-01\n")
    await app.checkpoints.set("tienda", {"step": 2}, None)
    envelope = (await ask(app))["context_envelope"]
    assert [lesson["id"] for lesson in envelope["memory_snippets"]] == ["login"]
    assert envelope["checkpoint_state"] == {"step": 2}
    [card] = envelope["deck_cards"]
    assert (card["title"], card["stack"], card["duedate"], card["labels"]) == (
        "Ship it",
        "Doing",
        "2027-02-01",
        ["web"],
    )


async def test_a_broken_note_is_named_and_the_rest_work(app, home):
    home.note("login", title="Login must rotate sessions")
    broken = write(home.vault / "oops.md", "---\ntype: standard\ntags: [a\n---\n")
    reply = await ask(app)
    assert (reply["status"], states(reply)["1a"]) == ("WARN", "WARN")
    assert "oops.md" in gate(reply, "1a")["message"]
    assert len(reply["context_envelope"]["memory_snippets"]) == 1
    assert broken.read_text() == "---\ntype: standard\ntags: [a\n---\n"


@pytest.mark.parametrize("limit", [500, 4000])
async def test_the_envelope_stays_under_its_cap_and_counts_the_rest(app, home, limit):
    home.settings(f"[preflight]\nenvelope_chars = {limit}")
    for number in range(300):
        home.note(f"n{number}", '"quoted" ' * 200, title=f"Login lockout case {number}")
    home.board("".join(f"- [ ] Card {number}\n" for number in range(80)) + OVERDUE)
    await app.checkpoints.set("shop", {"notes": '"x"' * 5000}, None)
    envelope = (await ask(app, "fix the shop login lockout"))["context_envelope"]
    assert len(json.dumps(envelope, ensure_ascii=False, separators=(",", ":"))) <= limit
    assert len(envelope["memory_snippets"]) + envelope["left_out"]["memory_snippets"] == 300
    assert len(envelope["deck_cards"]) + envelope["left_out"]["deck_cards"] == 81
    assert envelope["left_out"]["checkpoint_chars"] > 0
    if limit == 4000:
        assert envelope["deck_cards"][0]["title"] == "Renew the certificate"
        assert envelope["memory_snippets"]


async def test_a_file_name_that_is_not_text_harms_no_run(app, home):
    home.note("login\udcff", title="Login must rotate sessions")
    write(home.vault / "oops\udcff.md", "---\ntype: standard\ntags: [a\n---\n")
    reply = await ask(app)
    assert (reply["status"], reply["degraded"]) == ("WARN", [])
    assert reply["context_envelope"]["memory_snippets"][0]["id"] == "login\ufffd"


@pytest.mark.parametrize(
    "meta",
    [
        {"type": "standart", "rule": {"fix": "x", "command": "x"}},
        {"rules": {"command": "x"}},
        {"command": "x"},
    ],
)
async def test_a_rule_that_a_slip_leaves_unenforced_is_named(app, home, meta):
    home.note("slip", **meta)
    write(home.vault / "chess.md", "---\ntype: game\nrule: touch it, move it\n---\n")
    message = gate(await ask(app), "1a")["message"]
    assert "slip.md" in message and "chess" not in message


async def test_an_optional_gate_that_blocks_only_warns(app, home):
    home.settings("[gates.1E]\nMandatory = false")
    home.board(OVERDUE)
    reply = await ask(app)
    assert (reply["status"], states(reply)["1e"]) == ("WARN", "BLOCK")


async def test_a_message_over_a_megabyte_is_refused(app):
    with pytest.raises(TimonelError, match="over 1 MB"):
        await ask(app, "é" * 500_001)


class Scripted:
    def __init__(self, consult):
        self.consult = consult


async def run_with(app, **consults):
    async def source_of(name, settings):
        return Scripted(consults[f"gate_{name}"])

    return await Preflight(app.core, source_of, app.settling.settle).assert_gates(Request("hello", "s1"))


async def test_gates_run_at_once_and_report_in_order(app):
    arrived, everyone = [], anyio.Event()

    async def meet(query):
        arrived.append(query)
        if len(arrived) == 3:
            everyone.set()
        await everyone.wait()
        return GateAnswer(GateState.PASS, "met")

    reply = await run_with(app, gate_1a=meet, gate_1b=meet, gate_1e=meet)
    assert list(states(reply).items()) == [("1a", "PASS"), ("1b", "PASS"), ("1e", "PASS")]


@pytest.mark.parametrize(
    ("on_failure", "state", "status"),
    [("skip", "SKIP", "PASS"), ("warn", "WARN", "WARN"), ("block", "BLOCK", "BLOCK")],
)
async def test_a_crash_or_a_hang_touches_no_other_gate(app, home, on_failure, state, status):
    home.settings(f'[gates.1a]\non_failure = "{on_failure}"\n[gates.1b]\ntimeout_ms = 20')

    async def crash(query):
        raise RuntimeError("no luck with password=hunter22")

    async def hang(query):
        await anyio.sleep_forever()

    async def answer(query):
        await anyio.sleep(0.05)
        return GateAnswer(GateState.PASS, "fine")

    reply = await run_with(app, gate_1a=crash, gate_1b=hang, gate_1e=answer)
    assert states(reply) == {"1a": state, "1b": "SKIP", "1e": "PASS"}
    assert (reply["status"], reply["degraded"]) == (status, ["1a", "1b"])
    assert "no luck" in gate(reply, "1a")["message"]
    assert "20 ms" in gate(reply, "1b")["message"]
    assert "hunter22" not in json.dumps([reply, home.log()])


async def test_completing_a_gate_that_never_ran_leaves_it_pending(app, home):
    assert (await passing.complete_gate(app.core, "1e", "s1", ""))["state"] == "PENDING"
    assert (await passing.check_gate(app.core, "1e", "s1"))["state"] == "PENDING"
    assert home.rows("SELECT * FROM gate_logs") == []


async def test_a_completion_holds_until_a_new_card_is_overdue(app, home, clock):
    home.board(OVERDUE + "- [ ] Pay the rent 📅 2027-01-11\n- [ ] File the tax 📅 2027-01-15\n")
    assert (await ask(app))["status"] == "BLOCK"
    assert (await passing.complete_gate(app.core, "1e", "s1", "agreed"))["state"] == "PASS"
    assert "agreed" in gate(await ask(app, "ok, go on"), "1e")["message"]
    home.board("## Moved\n- [ ] File the tax 📅 2027-01-15\n" + OVERDUE)
    assert (await ask(app, "ok, go on"))["status"] == "PASS"
    clock.advance(days=1)
    assert (await ask(app, "ok, go on"))["status"] == "BLOCK"


async def test_a_cause_that_went_away_blocks_when_it_returns(app, home):
    home.board(OVERDUE)
    await ask(app)
    await passing.complete_gate(app.core, "1e", "s1", "")
    home.board("- [ ] Something else\n")
    await ask(app)
    home.board(OVERDUE)
    assert (await ask(app))["status"] == "BLOCK"


async def test_the_agents_completion_is_for_its_conversation_and_a_persons_for_the_project(app, home):
    home.board(OVERDUE)
    await ask(app)
    await passing.complete_gate(app.core, "1e", "s1", "")
    blocked = gate(await ask(app, session="s2"), "1e")
    assert f"timonel pass {blocked['pass_id']}" in blocked["message"]
    await let_pass(app, blocked["pass_id"].upper(), "known", "person")
    assert (await passing.check_gate(app.core, "1e", "s2"))["state"] == "PASS"
    assert (await ask(app, session="s3"))["status"] == "PASS"


async def test_a_pass_excuses_only_what_the_person_was_shown(app, home):
    home.board(OVERDUE)
    shown = gate(await ask(app), "1e")["pass_id"]
    assert gate(await ask(app), "1e")["pass_id"] == shown
    home.board(OVERDUE + "- [ ] Pay the rent 📅 2027-01-11\n")
    await ask(app)
    assert "newer cause" in await let_pass(app, shown, "", "person")
    assert (await ask(app))["status"] == "BLOCK"


async def test_a_gate_can_be_kept_for_people(app, home):
    home.settings('[gates.1e]\ncompleted_by = "Person"')
    home.board(OVERDUE)
    await ask(app)
    reply = await passing.complete_gate(app.core, "1e", "s1", "trust me")
    assert (reply["state"], "timonel pass" in reply["message"]) == ("BLOCK", True)
    await let_pass(app, "1e", "", "person")
    assert (await ask(app))["status"] == "PASS"


async def test_a_pause_turns_blocks_into_warnings_until_it_ends(app, home, clock):
    home.board(OVERDUE)
    await pause.pause(app.core, "1h 30m", "person")
    clock.advance(minutes=89)
    assert (await ask(app))["status"] == "WARN"
    clock.advance(minutes=2)
    assert (await ask(app))["status"] == "BLOCK"
    assert home.log("paused")[0]["actor"] == "person"


@pytest.mark.parametrize("typed", ["soon", "0", "-5m", "31d", "5 months", "1e9"])
def test_a_bad_duration_is_refused(typed):
    with pytest.raises(TimonelError, match="30m"):
        pause.parse_duration(typed)


def test_only_warn_and_block_can_be_completed():
    assert {state for state in GateState if GATE.allows(state, "complete")} == {"WARN", "BLOCK"}
    with pytest.raises(TimonelError, match="Cannot complete a gate that is SKIP"):
        GATE.step(GateState.SKIP, "complete")


async def test_every_table_and_the_log_are_written(app, home):
    home.board(OVERDUE)
    await ask(app)
    await passing.complete_gate(app.core, "1e", "s1", "renewed")
    assert home.rows("SELECT id, sender, topic, project FROM sessions") == [
        ("s1", "user", "fix the shop login", "shop")
    ]
    assert home.rows("SELECT gate_name, from_state, to_state FROM gate_logs") == [
        ("1a", "PENDING", "PASS"),
        ("1b", "PENDING", "PASS"),
        ("1e", "PENDING", "BLOCK"),
        ("1e", "BLOCK", "PASS"),
    ]
    assert home.rows("SELECT DISTINCT state FROM gate_state") == [("PASS",)]
    assert home.rows("SELECT status, gates_passed, gates_total FROM missions") == [("active", 3, 3)]
    [(seen,)] = home.rows("SELECT raw_result FROM checkpoints WHERE gate_name = '1e'")
    assert json.loads(seen)["deck_cards"][0]["title"] == "Renew the certificate"
    blocked = home.log("gate_decided")[-1]
    assert [blocked[key] for key in ("session_id", "project", "gate", "from", "to", "actor")] == [
        "s1",
        "shop",
        "1e",
        "PENDING",
        "BLOCK",
        "timonel",
    ]
    assert blocked["run_id"] and "Renew" in blocked["cause"] and blocked["duration_ms"] >= 0
    assert [(it["actor"], it["cause"]) for it in home.log("gate_completed")] == [("agent", "renewed")]


async def test_secrets_reach_neither_the_database_nor_the_log(app, home):
    token = "ghp_" + "a1" * 18
    home.board(f"- [ ] Rotate {token} 📅 2027-01-01\n")
    await app.checkpoints.set("shop", {"api_key": "plain-word"}, None)
    await ask(app, f"use {token} for the shop")
    await passing.complete_gate(app.core, "1e", "s1", f"with {token}")
    tables = ("sessions", "gate_state", "gate_logs", "checkpoints", "events", "tickets", "completions")
    stored = str([home.rows(f"SELECT * FROM {table}") for table in tables] + home.log())
    assert token not in stored
    assert "plain-word" not in stored
