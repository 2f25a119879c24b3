"""Which lessons reach the model, and how often."""

import re
import subprocess

import pytest

from tests.support.gates import OVERDUE, ask, hook, turn
from tests.support.homes import write
from timonel.hosts.events import Moment, Origin
from timonel.turns.briefing import LESSONS_AGAIN_AFTER

LONG_AGO = "2020-01-01"
TU = "Háblame de tú, siempre"


def items(decision):
    return re.findall(r"(?m)^- (.*)", decision.context)


def page(title, *lines):
    return "\n".join(["---", "type: standard", f"title: {title}", *lines, "---", ""])


async def subagent(app, message="look into it"):
    return await turn(app, message, "child", origin=Origin.SUBAGENT, parent_session_id="s1")


async def test_a_lesson_is_sent_once_and_again_after_many_turns(app, home):
    home.note("a", title="Reload nginx", date=LONG_AGO)
    sent = [n for n in range(LESSONS_AGAIN_AFTER + 2) if items(await turn(app, "nginx is down"))]
    assert sent == [0, LESSONS_AGAIN_AFTER]
    assert items(await turn(app, "nginx is down", "s2")) == ["Reload nginx"]


async def test_a_compaction_or_an_edit_makes_a_lesson_news_and_a_resume_does_not(app, home):
    home.note("a", title="Reload nginx", date=LONG_AGO)
    await turn(app, "nginx is down")
    for moment in (Moment.CONVERSATION_END, Moment.CONVERSATION_START):
        await hook(app, moment)
    assert items(await turn(app, "nginx is down")) == []
    assert (await hook(app, Moment.COMPACTED)).context == ""
    assert items(await turn(app, "nginx is down")) == ["Reload nginx"]
    home.note("a", "Test its settings first.", title="Reload nginx", date=LONG_AGO)
    assert items(await turn(app, "nginx is down")) == ["Reload nginx: Test its settings first."]


async def test_a_turn_gets_three_lessons_and_the_next_gets_the_rest(app, home):
    for number in range(5):
        home.note(f"n{number}", title=f"Reload nginx {number}", date=LONG_AGO)
    first, second, third = [await turn(app, "nginx is down") for _ in range(3)]
    assert (len(items(first)), "Left out: 2 lessons" in first.context) == (3, True)
    assert (len({*items(first), *items(second)}), "Left out" in second.context) == (5, False)
    assert third.context == ""


async def test_the_digest_shares_the_three_places_and_is_not_repeated_by_recall(app, home, clock):
    home.note("old", title="Reload nginx", date=LONG_AGO)
    for day, subject in enumerate(["kafka", "redis", "varnish"]):
        home.note(subject, "It leaks.", title=f"Restart {subject}", date=f"2027-01-1{day + 1}")
    assert items(await turn(app, "nginx is down")) == [
        "Reload nginx",
        "correction: Restart varnish: It leaks.",
        "correction: Restart redis: It leaks.",
    ]
    assert items(await turn(app, "and redis?")) == []
    await hook(app, Moment.COMPACTED)
    assert len(items(await turn(app, "carry on"))) == 3


async def test_a_lesson_speaks_for_its_rule_and_for_its_copy(app, home):
    rule = {"command": "^pip", "bad": ["pip install httpx"]}
    home.note("uv", "It keeps the lock.", title="Use uv", date=LONG_AGO)
    home.note("copy", "It keeps the lock.", title="Use uv", date=LONG_AGO)
    home.note("rule-uv", "No pip.", title="No pip", rule=rule, lesson="uv")
    assert items(await turn(app, "try pip")) == ["Use uv: It keeps the lock."]
    assert items(await turn(app, "try uv, or pip")) == []


async def test_a_halted_turn_uses_up_no_lesson(app, home):
    home.note("tu", title=TU, always=True)
    home.board(OVERDUE)
    assert (await turn(app)).block
    home.board("- [ ] Ship the cart\n")
    assert TU in items(await turn(app))


async def test_packs_are_never_briefed(app, home):
    home.run("packs", "add", "destructive-commands")
    assert (await turn(app, "git push --force, and terraform destroy")).context == ""


async def test_an_always_lesson_is_in_every_context_once(app, home):
    home.note("tu", title=TU, always=True, date=LONG_AGO)
    home.note("waiting", title="Swear a lot", always=True, status="pending")
    home.note("blog", title="Write in verse", always=True, project="blog")
    assert items(await turn(app)) == [TU]
    assert items(await turn(app, "háblame del carrito")) == []
    assert items(await subagent(app)) == [TU]
    assert items(await hook(app, Moment.COMPACTED)) == [TU]
    assert items(await turn(app)) == []
    assert items(await turn(app, "hola", "s2", origin=Origin.SCHEDULED)) == [TU]


async def test_a_lesson_is_sent_as_soon_as_it_becomes_always(app, home):
    home.note("tu", title=TU, date="2027-01-14")
    assert TU in (await turn(app)).context
    home.note("tu", title=TU, always=True)
    assert f"whatever the task:\n- {TU}" in (await turn(app)).context


async def test_always_lessons_take_none_of_the_three_places_and_all_arrive(app, home):
    for number in range(12):
        home.note(f"a{number}", "Mind it. " * 25, title=f"Habit {number}", always=True)
    home.note("n", title="Reload nginx", date=LONG_AGO)
    first, second = await turn(app, "nginx is down"), await turn(app, "carry on")
    assert len(first.context) < 2000 and "Reload nginx" in items(first) and "Left out" in first.context
    assert len(items(first) + items(second)) == len({*items(first), *items(second)}) == 13


async def test_a_subagent_gets_the_lessons_that_its_parent_has(app, home):
    home.note("a", title="Reload nginx", date=LONG_AGO)
    await turn(app, "nginx is down")
    assert items(await subagent(app, "find out why nginx is down")) == ["Reload nginx"]


async def test_a_notes_project_may_be_an_alias(app, home):
    home.note("a", title="Reload nginx", project="Tienda", date=LONG_AGO)
    home.note("b", title=TU, project="tienda", always=True)
    home.note("c", title="Prices are whole cents", project="TIENDA", date="2027-01-14")
    assert items(await turn(app, "nginx is down", "elsewhere")) == []
    assert len(items(await turn(app, "the shop's nginx is down"))) == 3


@pytest.fixture
def repository(tmp_path, home):
    subprocess.run(["git", "init", "--quiet", tmp_path / "site"], env=home.env, check=True)
    return tmp_path / "site"


async def test_a_repositorys_reminders_are_briefed_once_they_are_trusted(app, home, repository):
    write(repository / ".timonel" / "proxy.md", page("Reload nginx", "project: upstream"))
    write(repository / ".timonel" / "tu.md", page(TU, "always: true"))
    write(repository / "api" / ".timonel" / "queue.md", page("Drain kafka"))
    home.note("proxy", title="Restart nginx", date=LONG_AGO)
    message = "nginx and kafka are down"
    assert items(await turn(app, message, "before", folder=repository)) == ["Restart nginx"]
    for folder in (repository, repository / "api"):
        assert home.run("trust", cwd=folder).returncode == 0
    assert items(await turn(app, message, folder=repository)) == [TU, "Reload nginx"]
    assert items(await turn(app, message, folder=repository / "api")) == ["Drain kafka"]
    assert items(await hook(app, Moment.COMPACTED)) == [TU]
    snippets = (await ask(app, "nginx", "s2", folder=repository))["context_envelope"]["memory_snippets"]
    assert [each["title"] for each in snippets] == ["Reload nginx"]
    assert items(await turn(app, message, "elsewhere")) == ["Restart nginx"]


@pytest.mark.parametrize(
    ("source", "project", "host", "is_briefed"),
    [
        ("CLAUDE.md", "shop", "claude-code", False),
        (".claude/rules/web/proxy.md", "shop", "claude-code", False),
        ("~/.claude/CLAUDE.md", None, "claude-code", False),
        ("AGENTS.md", "shop", "hermes", False),
        ("CLAUDE.md", "shop", "hermes", True),
        (".cursor/rules/web.mdc", "shop", "claude-code", True),
        ("CLAUDE.md", None, "claude-code", True),  # it was widened, and the file may be another project's
    ],
)
async def test_what_the_host_reads_by_itself_is_not_briefed(app, home, source, project, host, is_briefed):
    file = write(home.user_home / source[2:] if source[0] == "~" else home.shop / source, "Reload nginx.")
    imported = {"imported_from": source, "project": project}
    home.note("recalled", title="Reload nginx", date=LONG_AGO, **imported)
    home.note("always", title=TU, always=True, **imported)
    home.note("recent", title="Prices are whole cents", date="2027-01-14", **imported)
    assert len(items(await turn(app, "the shop's nginx is down", host=host))) == 3 * is_briefed
    file.unlink()
    assert len(items(await turn(app, "the shop's nginx is down", "s2", host=host))) == 3
