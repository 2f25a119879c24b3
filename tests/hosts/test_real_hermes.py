import json
import threading
from pathlib import Path

import pytest

from tests.hosts.shop import BY_WORDS, LESSON, MESSAGE, add_rule, fall_behind, open_shop, ticket
from tests.support.hermes import Hermes
from tests.support.scripted_model import call
from tests.support.tools import TIMONEL
from timonel.app import open_app
from timonel.hosts.health import check_hosts
from timonel.hosts.hermes import soul
from timonel.hosts.hermes.soul_text import LANGUAGES

pytestmark = pytest.mark.real

EACH_MODE = """
import json, sys
from run_agent import AIAgent
for mode in sys.argv[2:]:
    agent = AIAgent(base_url=sys.argv[1], api_key="none", provider="custom", model="scripted")
    agent.api_mode = mode
    print("ANSWER", json.dumps(agent.run_conversation("fix the shop")["final_response"]))
"""
CRON_JOB = """
import sys
from cron.jobs import create_job
from cron.scheduler import run_job
print(run_job(create_job(sys.argv[1], "every 1h"))[2])
"""
LATER_HERMES = """
import contextvars, sys, threading
from hermes_cli import plugins
from run_agent import AIAgent

def abandoning(name, **given):
    seconds, results = 4 if name == "pre_verify" else 60, []
    plugins._resolve_hook_callback_timeout = lambda: seconds
    work = lambda: results.extend(plugins.get_plugin_manager().invoke_hook(name, **given))
    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    thread.start()
    thread.join(seconds)
    return list(results)

plugins.invoke_hook = abandoning
agent = AIAgent(base_url=sys.argv[1], api_key="none", provider="custom", model="scripted")
print("ANSWER", agent.run_conversation(sys.argv[2])["final_response"])
"""
SCAN = """
import sys
from agent.prompt_builder import get_hermes_home, load_soul_md
for text in sys.argv[1:]:
    (get_hermes_home() / "SOUL.md").write_text(text)
    print(load_soul_md() == text.strip())
"""


@pytest.fixture
def hermes(tmp_path, model):
    host = Hermes(tmp_path / "mi máquina", model)
    open_shop(host)
    return host


def test_with_soul_alone_the_model_calls_the_gates_and_clears_a_block(hermes):
    server = f"mcp_servers:\n  timonel: {{command: {TIMONEL}, args: [serve]}}\n"
    hermes.config.write_text(hermes.config.read_text() + server)
    hermes.timonel("soul")
    fall_behind(hermes)
    gates = call("mcp__timonel__assert_gates", message=MESSAGE, session_id="mine")
    turn = hermes.chat(
        MESSAGE,
        call("mcp__timonel__set_checkpoint", project="shop", state={"next": "rotate keys"}),
        gates,
        call("mcp__timonel__complete_gate", name="1e", session_id="mine", reason="paid today"),
        gates,
    )
    assert "llama primero a la herramienta `assert_gates`" in turn.requests[0].text
    _, blocked, _, cleared = (result.replace("\\", "") for result in turn.results)
    assert all(part in blocked for part in ('"status":"BLOCK"', LESSON, "rotate keys", "Pay the invoice"))
    assert '"status":"PASS"' in cleared
    log = hermes.timonel("log", "--session", "mine")
    assert all(part in log for part in ("1a", "1b", "1e", "BLOCK", "paid today"))


async def test_hermes_loads_each_of_our_texts_and_doctor_sees_when_it_would_not(hermes):
    hermes.install()
    texts = [soul.deploy("", with_plugin=plugin, language=code) for plugin in (0, 1) for code in LANGUAGES]
    suspicious = soul.deploy("Check in with me daily.", with_plugin=True)
    assert hermes.python(SCAN, *texts, suspicious).split() == ["True"] * 4 + ["False"]
    async with open_app(hermes.env, one_shot=True) as app:
        (failed,) = [check for check in await check_hosts(app.core) if not check.ok]
    assert "Hermes drops the whole file" in failed.detail


def test_one_install_enforces_the_gates_on_a_model_that_never_calls_them(hermes):
    (hermes.home / "SOUL.md").write_text("You are Ada.")
    before = hermes.config.read_bytes()
    hermes.install()
    first = hermes.chat(MESSAGE).requests[0]
    assert all(part in first.text for part in (LESSON, "Polish the basket", "You are Ada.", soul.TITLE))
    assert "mcp__timonel__hook" not in first.tools

    fall_behind(hermes)
    halted = hermes.chat(MESSAGE)
    assert halted.requests + hermes.model.side_requests == []
    assert all(part in halted.output for part in ("1e", "Pay the invoice", "/timonel pass"))

    hermes.command(f"/timonel pass {ticket(halted.output)}")
    assert "Fixed." in hermes.chat(MESSAGE, "Fixed.", resume=halted).output

    hermes.timonel("uninstall", "hermes")
    assert hermes.config.read_bytes() == before
    assert (hermes.home / "SOUL.md").read_text() == "You are Ada."
    assert not (hermes.home / "plugins" / "timonel").exists()


def test_every_api_mode_halts_but_a_cron_job_is_only_warned(hermes):
    hermes.install()
    fall_behind(hermes)
    modes = ["chat_completions", "anthropic_messages", "codex_responses", "bedrock_converse"]
    printed = hermes.python(EACH_MODE, f"{hermes.model.url}/v1", *modes).splitlines()
    answers = [line for line in printed if line.startswith("ANSWER")]
    assert ["/timonel pass" in answer for answer in answers] == [True] * 4, printed
    assert hermes.model.requests == []

    hermes.model.play("Swept.")
    assert "Swept." in hermes.python(CRON_JOB, MESSAGE)
    assert "Pay the invoice" in hermes.model.requests[0].text


def test_tools_are_audited_where_hermes_runs_them(hermes):
    hermes.install()
    add_rule(hermes, "block", paths="locked/**")
    add_rule(hermes, "warn", regex="TODO")
    (hermes.folder / "locked").mkdir()
    script = (
        "from hermes_tools import write_file\nprint(write_file('c.txt', 'TODO'), write_file('locked/d', 'x'))"
    )
    turn = hermes.chat(
        MESSAGE,
        call("write_file", path="a.txt", content="TODO\n"),
        call("execute_code", code=script),
        call("terminal", command="cd locked"),
        call("write_file", path="b.txt", content="x\n"),
        call("terminal", command="echo x > b.txt"),
        call("mcp__timonel__check_gate", name="1e", session_id="invented"),
    )
    warned, scripted, _, written, echoed, gate = turn.results[:6]
    assert "Rule to warn" in warned
    assert "Rule to warn" in scripted
    assert all("Rule to block" in result for result in (scripted, written, echoed))
    assert sorted(path.name for path in hermes.folder.rglob("*")) == ["a.txt", "c.txt", "locked"]
    assert "PASS" in gate


def test_the_agent_is_sent_back_while_a_check_fails(hermes):
    open_shop(hermes, "checks = { lint = 'test ! -e bad.py' }\nstop_checks = ['lint']\n")
    hermes.run("git", "init")
    hermes.install()
    add_rule(hermes, "warn", regex="TODO")  # a warning in the result must not hide the write from Hermes
    write = call("write_file", path="bad.py", content="# TODO\n")
    turn = hermes.chat(MESSAGE, write, "Done.", call("terminal", command="rm bad.py"))
    assert "lint" in turn.requests[2].body["messages"][-1]["content"]
    assert not (hermes.folder / "bad.py").exists()


def test_a_subagent_is_audited_and_not_halted_by_a_card_that_fell_due_meanwhile(hermes):
    def delegate(_):
        fall_behind(hermes)
        return call("delegate_task", goal="tidy the shop")

    def work(request):
        if MESSAGE in request.text:  # the parent, whose process must outlast the subagent's call
            return "Ok." if has_tried.wait(120) else "Gave up."
        if not request.results:
            return call("write_file", path="key.pem", content="x")
        has_tried.set()
        return "Ok."

    has_tried = threading.Event()
    hermes.install()
    add_rule(hermes, "block", paths="*.pem")
    turn = hermes.chat(MESSAGE, delegate, work, work, work)
    assert any("Rule to block" in result for request in turn.requests for result in request.results)
    assert not (hermes.folder / "key.pem").exists()


def test_a_gateways_conversations_neither_mix_nor_wait(hermes):
    both_are_in = threading.Barrier(2, timeout=120)

    def together(_):
        both_are_in.wait()
        return "Together."

    open_shop(hermes, "[projects.blog]\n[hooks]\nowners = ['signal:ana']\n")
    hermes.install()
    fall_behind(hermes)
    hermes.model.play(together, together)
    shop = {"user": "ana", "text": MESSAGE}
    rounds = [
        [shop, {"user": "bea", "text": "draft the blog"}, {"user": "cai", "text": "edit the blog"}],
        [{"user": "bea", "text": "/timonel pause"}],
        [shop],
        [{"user": "ana", "text": "/timonel pass 1e"}],
        [shop],
    ]
    printed = hermes.python(Path(__file__).with_name("gateway.py").read_text(), json.dumps(rounds))
    (ana, bea, cai), (refused,), (still,), _, (cleared,) = json.loads(printed.splitlines()[-1])
    assert "Pay the invoice" in ana
    assert (bea, cai) == ("Together.", "Together.")
    assert "owner" in refused
    assert "Pay the invoice" in still
    assert cleared == "Done."


def test_when_timonel_is_gone_the_agent_goes_on_and_says_so(hermes):
    hermes.install()
    launch = hermes.home / "plugins" / "timonel" / "launch.json"
    launch.write_text(json.dumps(json.loads(launch.read_text()) | {"command": [str(hermes.folder / "gone")]}))
    turn = hermes.chat(MESSAGE, call("terminal", command="echo hello"), "Fixed.")
    assert "hello" in turn.results[0]
    assert turn.output.count("Timonel is not working") == 1


def test_a_slow_check_holds_where_callbacks_get_threads_and_a_time_limit(hermes):
    lint = "if test -e bad.py || test -e good.py; then sleep 5; fi; test ! -e bad.py"
    open_shop(hermes, f"checks = {{ lint = '{lint}' }}\nstop_checks = ['lint']\n")
    hermes.run("git", "init")
    hermes.install()
    hermes.env["HERMES_VERIFY_ON_STOP"] = "0"  # its own nudges would use up the script
    mend = call("terminal", command="mv bad.py good.py")
    hermes.model.play(call("write_file", path="bad.py", content="x\n"), "Done.", mend, "Mended.")
    assert "ANSWER Mended." in hermes.python(LATER_HERMES, f"{hermes.model.url}/v1", MESSAGE)
    assert "lint" in hermes.model.requests[2].body["messages"][-1]["content"]
    assert len(hermes.model.requests) == 4


def test_a_cloned_profile_is_named_by_doctor(hermes):
    open_shop(hermes, BY_WORDS)
    hermes.install()
    assert (
        hermes.run(hermes.bin / "hermes", "profile", "create", "work", "--clone", "--no-alias").returncode
        == 0
    )
    assert "The Hermes profile work has" in hermes.timonel("doctor", status=1)
