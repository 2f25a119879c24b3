"""What `ask`, `remind` and `block` do to a call, and whose rules govern it."""

import asyncio
import json
import re

import pytest

from tests.support.audits import NO_PIP, NO_PRINT, Agent, commit_all
from tests.support.gates import command, hook, turn
from tests.support.homes import write
from timonel.hosts.events import Decision, Moment

ASK_TO_MAIL = {"tool": "mail.send_*", "action": "ask"}
SEND = "mcp__mail__send_email"


@pytest.fixture
def agent(app, home):
    return Agent(app, home.shop)


@pytest.mark.parametrize(
    ("moment", "failed", "answer"),
    [
        (Moment.ASK_ANSWERED, True, "BLOCK"),
        (Moment.ASK_ANSWERED, False, "PASS"),
        (Moment.AFTER_TOOL, True, "PASS"),
    ],
)
async def test_a_question_goes_to_the_host_and_its_answer_on_record(app, home, moment, failed, answer):
    home.note("ask-to-mail", title="Never mail a client without asking", rule=ASK_TO_MAIL)
    agent = Agent(app, home.shop, can_ask=True, call_id="c1", sender="irc:ana")
    decision = await agent.call(SEND, to="a@client.example")
    assert not decision.block
    assert decision.ask.startswith(
        'Timonel asks: Never mail a client without asking. Call: mail.send_email {"to"'
    )
    for each in (moment, Moment.AFTER_TOOL):
        await app.hooks.handle(agent.event(each, tool=SEND, failed=failed))
    said = [(each["subject"], each["to"], each["actor"]) for each in home.log("ask_answered")]
    assert said == [("ask-to-mail", answer, "person:irc:ana")]
    assert (await agent.call(SEND, to="a@client.example")).ask


async def test_with_nobody_to_ask_a_pass_covers_one_call(agent, home):
    home.note("ask-to-mail", rule=ASK_TO_MAIL)
    refused = await agent.call(SEND, to="a")
    assert "needs the user's yes" in refused.block and not refused.ask
    assert "Allowed once" in await agent.waive(refused.block)
    assert (await agent.call(SEND, to="b")).block
    assert await agent.call(SEND, to="a") == Decision()
    assert (await agent.call(SEND, to="a")).block


async def test_nobody_is_asked_about_a_call_that_another_rule_blocks(app, home):
    home.note("ask-to-push", rule={"command": "^git push", "action": "ask"})
    home.note("no-pip", rule=NO_PIP)
    decision = await Agent(app, home.shop, can_ask=True).shell("git push && pip install a")
    assert decision.block.startswith("Timonel blocked") and not decision.ask


async def test_a_write_that_the_person_allowed_is_not_held_again_at_the_stop(app, home):
    home.note("ask-first", rule={"paths": "*.sql", "action": "ask"})
    commit_all(home)
    agent = Agent(app, home.shop, can_ask=True)
    await agent.did("Write", file_path="a.sql", content="a", effect=lambda: write(home.shop / "a.sql", "a"))
    assert await agent.stop() == Decision()
    await agent.run("echo b > b.sql")
    assert "b.sql" in (await agent.stop()).block


@pytest.mark.parametrize("action", ["remind", "judge"])
async def test_a_reminder_refuses_once_in_a_context(agent, app, home, action):
    home.note("no-pip", "The lock file is the truth.", rule={"command": "^pip", "action": action})
    block = (await agent.shell("pip install a")).block
    assert "The lock file is the truth." in block and "timonel pass" not in block
    assert await agent.shell("pip install b") == Decision()
    assert (await Agent(app, home.shop, session_id="s2").shell("pip install a")).block
    await hook(app, Moment.COMPACTED)
    assert (await agent.shell("pip install a")).block


@pytest.mark.parametrize(("held", "is_refused"), [(True, True), (False, False)])
async def test_a_pending_rule_that_is_held_reminds(agent, home, held, is_refused):
    home.note("no-pip", status="pending", held=held, rule=NO_PIP)
    assert ("to remind you" in (await agent.shell("pip install a")).block) == is_refused
    assert await agent.shell("pip install a") == Decision()


async def test_a_reminder_that_cannot_be_remembered_only_warns(agent, home):
    home.note("no-pip", rule={"command": "^pip", "action": "remind"})
    (home.path / "timonel.db").write_text("not a database" * 100)
    decision = await agent.shell("pip install a")
    assert not decision.block and "WARN" in decision.context


@pytest.mark.parametrize("action", ["ask", "remind"])
def test_a_persons_own_audit_only_warns(home, action):
    home.note("no-print", rule=NO_PRINT | {"action": action})
    done = home.run("audit", "--json", write(home.shop / "a.py", "print(1)\n"))
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, finding["verdict"], finding["action"]) == (0, "WARN", action)


async def test_a_call_has_one_pass_id_however_many_rules_it_breaks(agent, home):
    home.note("no-pip", rule=NO_PIP)
    home.note("no-print", rule=NO_PRINT)
    line = "pip install a; " + "".join(f"echo 'print({n})' >> a.py; " for n in range(30))
    block = (await agent.shell(line)).block
    assert len(re.findall(r"timonel pass \w+", block)) == 1
    assert "Follow the fix, and go on" in block and "work around" not in block
    await agent.waive(block)
    assert await agent.shell(line) == Decision()
    assert {each["subject"] for each in home.log("finding_waived")} == {"no-pip", "no-print"}
    assert (await agent.shell("pip install b")).block


async def test_a_projects_rules_hold_in_its_conversation_wherever_that_began(app, home):
    home.note("no-pip", project="shop", rule=NO_PIP)
    home.note("no-mail", project="tienda", rule={"tool": "mail.*"})
    home.note("no-apologies", project="shop", rule={"answer": "Sorry"})
    blog = home.user_home / "blog"
    commit_all(home, write(blog / "a", "").parent)
    agent = Agent(app, home.user_home)
    assert (
        await agent.shell("pip install a")
        == await agent.call(SEND)
        == await agent.stop("Sorry")
        == Decision()
    )
    await turn(app, "let us work on the shop", folder=home.user_home)
    assert (await agent.shell("pip install a")).block
    assert (await agent.call(SEND)).block and (await agent.stop("Sorry")).block
    assert await agent.shell("cd blog && pip install a") == Decision()
    assert (await Agent(app, blog).call(SEND)).block
    await command(app, "project general")
    assert await agent.shell("pip install a") == Decision()


async def test_a_project_can_skip_a_rule(agent, app, home):
    home.settings(shop='skip_rules = ["No-Pip", "print-lesson"]')
    home.note("no-pip", rule=NO_PIP)
    home.note("rule-print", lesson="print-lesson", rule=NO_PRINT)
    assert await agent.shell("pip install a; echo 'print(1)' > a.py") == Decision()
    assert (await Agent(app, home.user_home, session_id="s2").shell("pip install a")).block


async def test_a_broken_rule_is_named_and_the_others_of_its_kind_work(agent, home):
    home.note("broken", rule={"tool": "mail.*", "args": {"to": "("}})
    home.note("no-mail", rule={"tool": "mail.*"})
    decision = await agent.call(SEND)
    assert "[no-mail]" in decision.block
    assert "The rule of broken is not enforced. The rule's `args.to` does not compile" in decision.notice


async def test_a_search_counts_as_a_read_of_the_files_that_it_would_show(agent, home):
    home.note("no-env", rule={"reads": ".env"})
    write(home.shop / ".env", "API_KEY=1\n")
    assert "Path: .env" in (await agent.shell("grep -r API_KEY .")).block
    assert await agent.shell("grep -r TODO .") == Decision()


async def test_a_read_that_no_rule_concerns_stays_out_of_the_log(agent, home):
    home.note("no-env", rule={"reads": ".env"})
    await agent.did("Bash", command="ls")
    assert await agent.did("Read", file_path="a.py") == await agent.did("WebSearch", query="a") == Decision()
    assert [each["subject"] for each in home.log("change_audited")] == ["Bash"]


async def test_no_rule_keeps_the_model_from_timonels_own_tools(agent, home):
    home.note("no-tools", rule={"tool": "*"})
    assert await agent.call("mcp__timonel__remember") == Decision()
    assert (await agent.call("mcp__not_timonel__remember")).block


async def test_a_tool_that_is_not_known_is_named_once(agent):
    assert "not audited" in (await agent.call("mcp__box__exec", command="ls")).notice
    assert await agent.call("mcp__box__exec", command="pwd") == Decision()


async def test_a_slip_in_match_tools_is_named(agent, home):
    home.settings('[audit]\nmatch_tools = ["Shel", "bash"]')
    assert "'Shel', which is no tool" in (await agent.write("a.py", "")).notice
    doctor = home.run("doctor")
    assert doctor.returncode == 1 and "'Shel'" in doctor.stdout and "'bash'" not in doctor.stdout


@pytest.mark.parametrize(("on_failure", "is_refused"), [("allow", False), ("block", True)])
async def test_failing_closed_refuses_what_was_not_audited_in_full(agent, home, on_failure, is_refused):
    home.settings(f'[hooks]\non_failure = "{on_failure}"')
    decision = await agent.shell("echo a >> out\n" * 1001)
    assert "not audited in full" in (decision.block if is_refused else decision.notice)
    assert bool(decision.block) == is_refused


async def test_a_pass_with_no_id_is_for_the_block_and_not_for_a_warning(agent, app, home):
    home.note("no-pip", rule=NO_PIP)
    home.note("mind-installs", rule={"command": "install", "action": "warn"})
    assert (await agent.shell("pip install a")).block
    assert (await agent.shell("make install")).context
    assert "no-pip" in await command(app, "pass")
    assert not (await agent.shell("pip install a")).block


async def test_a_trial_does_not_use_up_the_persons_yes(agent, app, home):
    home.note("ask-first", rule={"paths": "*.sql", "action": "ask"})
    await agent.waive((await agent.write("a.sql", "a")).block)
    await app.auditor.audit_change(str(home.shop / "a.sql"), "a", "s1")
    assert await agent.write("a.sql", "a") == Decision()
    assert (await agent.write("a.sql", "a")).block


async def test_a_reminder_beside_a_question_leads_on_to_the_hosts_prompt(app, home):
    home.note("ask-to-push", rule={"command": "^git push", "action": "ask"})
    home.note("mind-tags", rule={"command": "^git push", "action": "remind"})
    agent = Agent(app, home.shop, can_ask=True)
    block = (await agent.shell("git push")).block
    assert "to remind you" in block and "timonel pass" not in block
    assert (await agent.shell("git push")).ask


@pytest.mark.parametrize(
    ("secret", "line"), [("regex", "echo key acme_111 > a.py"), ("commit", "git commit -m acme_111")]
)
async def test_a_command_that_carries_a_secret_is_not_quoted_by_another_rule(agent, home, secret, line):
    home.note("no-keys", tags=["secrets"], rule={secret: r"acme_\d+"})
    home.note("mind-this", rule={"command": "^(echo|git)"})
    block = (await agent.shell(line)).block
    kept = [block, home.log(), home.rows("SELECT * FROM tickets"), home.rows("SELECT * FROM calls")]
    assert "[mind-this]" in block and "acme_111" not in str(kept)


async def test_a_header_among_a_tools_arguments_stays_out_of_the_history(agent, home):
    await agent.did("mcp__web__get", headers={"Authorization": "Basic aHVudGVyNg==", "Cookie": "id=aHVudA"})
    kept = str(home.rows("SELECT action FROM calls"))
    assert "Authorization" in kept and "aHVud" not in kept


async def test_one_yes_covers_one_of_several_calls_made_at_once(agent, home):
    home.note("ask-to-mail", rule=ASK_TO_MAIL)
    await agent.waive((await agent.call(SEND, to="a")).block)
    decisions = await asyncio.gather(*(agent.call(SEND, to="a") for _ in range(3)))
    assert sorted("timonel pass" in each.block for each in decisions) == [False, True, True]
    assert sorted(each["to"] for each in home.log("change_audited")[1:]) == ["BLOCK", "BLOCK", "PASS"]


@pytest.mark.parametrize(
    ("tool", "args", "is_refused"),
    [
        ("mcp__files__read_text_file", {"path": "~/shop/.env"}, True),
        ("mcp__files__read_multiple_files", {"paths": ["a.py", None, ".env"]}, True),
        ("mcp__files__read_file", {"path": "a.py"}, False),
        ("mcp__files__get_file_info", {"path": ".env"}, False),
    ],
)
async def test_a_file_servers_tool_reads_its_paths(agent, home, tool, args, is_refused):
    home.note("no-env", rule={"reads": ".env"})
    assert ("Path: .env" in (await agent.call(tool, **args)).block) == is_refused


@pytest.mark.parametrize(
    ("server", "is_refused"),
    [("plugin_my-office_mail", True), ("claude_ai_Mail", True), ("bulk_mail", False)],
)
async def test_a_server_keeps_its_name_whoever_provides_it(agent, home, server, is_refused):
    home.note("ask-to-mail", rule=ASK_TO_MAIL)
    assert bool((await agent.call(f"mcp__{server}__send_email")).block) == is_refused
