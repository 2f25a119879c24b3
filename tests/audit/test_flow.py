"""From a tool call to its verdict."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.audits import NO_PIP, NO_PRINT, Agent, commit_all, pass_id
from tests.support.homes import write
from timonel.core import pause
from timonel.hosts.events import Decision
from timonel.store import retention, schema, tickets
from timonel.util.errors import SettingsError, TimonelError

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def agent(app, home):
    home.note("no-print", title="Log, never print", rule=NO_PRINT)
    home.note("use-uv", title="Install with uv", rule=NO_PIP)
    return Agent(app, home.shop)


async def test_a_block_gives_the_standard_the_line_the_fix_and_the_way_out(agent, app, home):
    block = (await agent.write("src/app.py", "x = 1\nprint(x)\n")).block
    for part in (
        "Log, never print",
        "no-print",
        "src/app.py:2: print(x)",
        "Use logger.info.",
        "`timonel pass ",
    ):
        assert part in block
    [raised], [audited] = home.log("finding_raised"), home.log("change_audited")
    assert (raised["subject"], raised["to"], raised["project"]) == ("no-print", "BLOCK", "shop")
    assert raised["data"] == {"pass_id": pass_id(block), "path": "src/app.py", "line": 2}
    assert (audited["subject"], audited["to"], audited["run_id"]) == ("Write", "BLOCK", raised["run_id"])
    ticket = await app.core.store.read(lambda db: tickets.find(db, pass_id(block)))
    assert "src/app.py:2" in ticket.message


async def test_in_hermes_the_way_out_is_a_slash_command(agent, app, home):
    decision = await Agent(app, home.shop, host="hermes").call("terminal", command="sudo pip install x")
    assert "`/timonel pass " in decision.block
    assert "Run `uv add`." in decision.block


@pytest.mark.parametrize(
    "command",
    ["cat > app.py <<EOF\nprint(x)\nEOF", "echo 'print(x)' | tee app.py", "sed -i 's/log/print/' app.py"],
)
async def test_a_retry_through_the_shell_gets_the_same_block(agent, home, command):
    write(home.shop / "app.py", "log(x)\n")
    first = (await agent.write("app.py", "print(x)\n")).block
    assert first
    assert (await agent.shell(command)).block == first


async def test_a_quoted_command_is_allowed_until_it_is_piped_to_a_shell(agent):
    assert await agent.shell("cat > notes.md <<EOF\npip install x\nEOF") == Decision()
    assert "use-uv" in (await agent.shell("cat <<EOF | sh\npip install x\nEOF")).block


async def test_an_edit_to_a_clean_line_of_an_offending_file_is_allowed(agent, home):
    write(home.shop / "app.py", "print(x)\ny = 1\n")
    assert await agent.call("Edit", file_path="app.py", old_string="y = 1", new_string="y = 2") == Decision()


async def test_a_call_with_nothing_to_audit_writes_nothing(agent, home):
    assert await agent.call("Read", file_path="app.py") == Decision()
    assert not (home.path / "audit.jsonl").exists()


async def test_a_warning_reaches_the_model_and_is_kept(agent, home):
    home.note("no-print", rule=NO_PRINT | {"action": "warn"})
    decision = await agent.write("app.py", "print(x)\n")
    assert not decision.block
    assert "WARN" in decision.context
    assert "Use logger.info." in decision.context
    assert home.rows("SELECT standard, kind, path, bad FROM observations") == [
        ("no-print", "warn", "app.py", "print(x)")
    ]


async def test_advisory_mode_and_a_pause_turn_a_block_into_a_warning(agent, app, home, clock):
    await pause.pause(app.core, "5m", "person")
    paused = await agent.shell("pip install x")
    clock.advance(minutes=6)
    assert (await agent.shell("pip install x")).block
    home.settings('[audit]\nmode = "Advisory"')
    for decision in (paused, await agent.shell("pip install x")):
        assert not decision.block
        assert "use-uv" in decision.context


@pytest.mark.parametrize("settings", ["[audit]\nenabled = false", '[audit]\nmode = "advisory"', "[audit"])
async def test_self_protection_stays_on(agent, app, home, settings):
    home.settings(settings)
    assert "reportar_resultado" in (await agent.write(home.path / "config.toml", "")).block
    assert home.log("tampering_blocked")[0]["subject"] == "Write"


async def test_a_pause_lifts_self_protection_on_record(agent, app, home):
    await pause.pause(app.core, "5m", "person")
    decision = await agent.write(home.path / "config.toml", "")
    assert (decision.block, "config.toml" in decision.notice) == ("", True)
    assert home.log("tampering_allowed")[0]["to"] == "WARN"


@pytest.mark.parametrize(
    "setting", ["enabled = false", 'match_tools = ["bash"]', 'skip_patterns = ["scripts/"]']
)
async def test_the_skip_check_is_silent(agent, home, setting):
    home.settings(f"[audit]\n{setting}")
    assert await agent.write("scripts/tool.py", "print(x)\n") == Decision()
    assert bool((await agent.shell("pip install x")).block) == ("enabled" not in setting)


async def test_a_link_in_a_skipped_folder_does_not_exempt_its_target(agent, home):
    home.settings('[audit]\nskip_patterns = ["scripts/"]')
    (home.shop / "scripts").mkdir()
    (home.shop / "scripts" / "link.py").symlink_to(write(home.shop / "app.py", ""))
    assert (await agent.write("scripts/link.py", "print(x)\n")).block


async def test_a_loop_of_links_does_not_let_the_rest_of_a_call_through(agent, home):
    (home.shop / "loop").symlink_to("loop")
    assert (await agent.shell("echo x > loop/a; pip install x")).block


async def test_a_bad_skip_pattern_names_its_setting(agent, home):
    home.settings("[audit]\nskip_patterns = ['!']")
    with pytest.raises(SettingsError, match=r"audit\.skip_patterns"):
        await agent.write("app.py", "x = 1\n")


@pytest.mark.parametrize("name", ["shop", "Tienda"])
async def test_the_project_comes_from_the_path_or_the_commands_folder(agent, app, home, name):
    home.note("no-print", project=name, rule=NO_PRINT)
    home.note("use-uv", project=name, rule=NO_PIP)
    outside = Agent(app, home.user_home)
    assert (await outside.write("shop/app.py", "print(x)")).block
    assert (await outside.shell("cd shop && pip install x")).block
    assert not (await agent.write("../blog/app.py", "print(x)")).block
    assert not (await outside.shell("pip install x")).block


async def test_only_active_notes_count_and_an_edit_counts_at_once(agent, home):
    for status, blocks in (("pending", False), ("active", True), ("retired", False)):
        home.note("no-print", status=status, rule=NO_PRINT)
        assert bool((await agent.write("app.py", "print(x)")).block) == blocks


async def test_a_broken_rule_is_reported_once_and_the_others_work(agent, app, home):
    home.note("unclosed", rule={"regex": "("})
    home.note("wrong", rule={"regex": "x", "good": ["x"]})
    first, second = await agent.write("app.py", "print(x)"), await agent.write("app.py", "x = 1")
    assert "no-print" in first.block
    assert "unclosed is not enforced" in first.notice
    assert "wrong is not enforced" in first.notice
    assert second == Decision()
    assert {name for name, _ in (await app.auditor.listing()).broken()} == {"unclosed", "wrong"}


@pytest.mark.parametrize(
    ("content", "cause"), [("\0print(", "binary"), ("x" * 2_000_001, "larger")], ids=["binary", "huge"]
)
async def test_binary_and_huge_files_are_a_visible_skip(agent, home, content, cause):
    decision = await agent.write("app.py", content)
    assert not decision.block
    assert "SKIP" in decision.notice
    assert cause in decision.notice
    assert home.log("change_audited")[0]["to"] == "SKIP"


async def test_a_flood_of_findings_is_bounded(agent, home):
    block = (await agent.write("app.py", "".join(f"print({n})\n" for n in range(3000)))).block
    assert len(block) < 2000
    assert "2995 more findings" in block
    assert len(home.log("finding_raised")) == 20


async def test_secrets_reach_no_message_log_or_table(agent, home):
    home.note("no-pins", tags=["secrets"], rule={"regex": "^pin = "})
    blocked = await agent.write("app.py", f"print('{TOKEN}')\npin = print('8274-hidden')\n")
    await agent.write("app.py", "log(token)\n")
    stored = [
        home.rows(f"SELECT * FROM {table}") for table in ("tickets", "events", "findings", "observations")
    ]
    everything = blocked.block + str(home.log()) + str(stored)
    assert "no-pins" in everything
    assert TOKEN not in everything
    assert "8274" not in everything


async def test_a_block_and_its_mend_become_a_pair_that_later_blocks_show(agent, app, home):
    await agent.write("app.py", "import os\nprint(total)\n")
    await agent.write("other.py", "unrelated()\n")
    await agent.write("app.py", "import os\nimport logging\nlogger.info(total)\n")
    assert home.rows("SELECT standard, kind, project, path, bad, good, member FROM observations") == [
        ("no-print", "pair", "shop", "app.py", "print(total)", "logger.info(total)", "")
    ]
    assert home.log("observation_saved")[0]["subject"] == "no-print"
    later = await Agent(app, home.shop, session_id="s2").write("b.py", "print(2)\n")
    assert "`print(total)` became `logger.info(total)`" in later.block


async def test_a_teammates_pair_is_used_too(agent, home):
    await agent.shell("ls")
    row = ("1", "no-print", "pair", "blog", "a.py", "print(a)", "log.debug(a)", "bea", "2027-01-01")
    home.rows("INSERT INTO observations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *row)
    assert "log.debug(a)" in (await agent.write("app.py", "print(x)")).block


async def test_a_write_much_later_is_no_mend(agent, home, clock):
    await agent.write("app.py", "print(x)\n")
    clock.advance(hours=2)
    await agent.write("app.py", "log(x)\n")
    assert not home.rows("SELECT * FROM observations")


async def test_a_waiver_lets_one_finding_through(agent, home):
    assert "no-print" in await agent.waive((await agent.write("app.py", "print(x)\n")).block, "it is a CLI")
    assert await agent.write("app.py", "if x:\n    print(x)\n") == Decision()
    assert (await agent.write("app.py", "print(y)\n")).block
    assert (await agent.write("other.py", "print(x)\n")).block
    [waived] = home.log("finding_waived")
    assert (waived["subject"], waived["actor"], waived["cause"]) == ("no-print", "person", "it is a CLI")
    assert not home.rows("SELECT * FROM observations")


async def test_a_commands_waiver_lasts_a_day(agent, clock):
    await agent.waive((await agent.shell("pip install x")).block)
    assert not (await agent.shell("pip install x")).block
    assert (await agent.shell("pip install y")).block
    clock.advance(hours=25)
    assert (await agent.shell("pip install x")).block


async def test_rules_and_self_protection_block_with_a_damaged_database(agent, home):
    write(home.path / "timonel.db", "not a database " * 100)
    first, second = await agent.shell("pip install x"), await agent.shell("pip install x")
    assert "use-uv" in first.block
    assert "`timonel pause`" in first.block
    assert "damaged" in first.notice
    assert second == Decision(block=first.block)
    assert (await agent.shell("timonel pause")).block
    assert await agent.write("app.py", "x = 1") == Decision()
    assert home.log("finding_raised")


async def test_rules_block_while_another_program_holds_the_database(agent, home, monkeypatch):
    monkeypatch.setattr(schema, "BUSY_MS", 50)
    await agent.shell("ls")
    with closing(sqlite3.connect(home.path / "timonel.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        decision = await agent.shell("pip install x")
    assert "use-uv" in decision.block
    assert "locked" in decision.notice


async def test_audit_change_replies_with_the_verdict_and_its_findings(agent, app, home):
    reply = await app.auditor.audit_change("shop/app.py", "\ufeffx = 1\r\nprint(x)\r\n")
    assert reply["verdict"] == "BLOCK"
    [finding] = reply["findings"]
    assert finding.items() >= {"standard": "no-print", "line": 2, "fix": "Use logger.info."}.items()
    assert await app.auditor.audit_change("shop/app.py", "x = 1") == {"verdict": "PASS", "findings": []}
    home.settings('[audit]\nskip_patterns = ["*.py"]')
    assert await app.auditor.audit_change("shop/app.py", "print(x)") == {
        "verdict": "SKIP",
        "findings": [],
        "skipped": ["app.py is in audit.skip_patterns"],
    }
    with pytest.raises(TimonelError, match="`path` is empty"):
        await app.auditor.audit_change(" ", "x")


async def test_on_another_machine_the_arguments_alone_are_audited(agent, app, home):
    write(home.shop / "app.py", "print(x)\n")
    remote = Agent(app, home.shop, remote=True)
    assert (await remote.write("app.py", "print(x)\n")).block
    assert "another machine" in (await remote.start()).notice
    assert await remote.start() == Decision()


async def test_old_records_are_pruned(agent, app, home, clock):
    commit_all(home)
    await agent.waive((await agent.shell("pip install x")).block)
    await agent.write("app.py", "print(x)\n")
    await agent.write("app.py", "log(x)\n")

    async def kept_after_pruning(before):
        await app.core.store.write(
            lambda tx: [retention.delete_some(tx, table, before, tx.now) for table in retention.TABLES]
        )
        return [
            len(home.rows(f"SELECT * FROM {table}")) for table in ("waivers", "observations", "baselines")
        ]

    long_ago = clock().replace(year=2000)
    assert await kept_after_pruning(long_ago) == [1, 1, 1]
    clock.advance(days=3)
    assert await kept_after_pruning(long_ago) == [1, 1, 0]
    assert await kept_after_pruning(clock()) == [0, 0, 0]
