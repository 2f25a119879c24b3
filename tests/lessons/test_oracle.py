import asyncio
import os
import sys

import anyio
import pytest

from tests.support.gates import ask, command, hook, turn
from tests.support.homes import write
from timonel.hosts.events import Moment, Origin
from timonel.learning import oracle
from timonel.learning.reports import LessonReport
from timonel.learning.review import LessonChanged, Person
from timonel.turns import reporting
from timonel.turns.callers import caller
from timonel.util.errors import TimonelError

SAID = "That was wrong. In the shop, never install packages with pip! Try again."
RULE = {"command": r"^pip3? install\b", "fix": "Run uv add.", "bad": ["pip install x"], "good": ["uv add x"]}
CLI = Person("cli")


async def report(app, session="s1", project="shop", **changes):
    fields = {
        "agent": "coder",
        "task": "add httpx",
        "result": "used pip",
        "verdict": "erro",
        "source": "chairman_corrigiu",
        "detail": "Install packages with uv, never with pip.",
    }
    session, project = await caller(app.core, session, project)
    result = await app.oracle.record(LessonReport(**fields | changes), session, project)
    if result.taken:
        await reporting.tell_person(app, result.taken, session, is_news=result.is_news)
    return result


async def recalled(app, project="shop"):
    reply = await ask(app, "install the httpx package", "later", project=project)
    return reply["context_envelope"]["memory_snippets"]


def checks(home, code, more=""):
    write(home.shop / "check.py", code)
    home.settings(more, shop=f"checks = {{ tests = '{sys.executable} check.py' }}")


BY_CHECK = {"source": "metrica_objetiva", "evidence": "tests", "verdict": "sucesso"}


@pytest.mark.parametrize(
    ("changes", "accepted"),
    [
        ({"source": "auto_avaliacao"}, "chairman_aprovou"),
        ({"verdict": "maybe"}, "sucesso"),
        ({"detail": " "}, "detalhe"),
        ({"task": "x" * 10_001}, "10,000"),
    ],
)
async def test_a_refusal_says_what_would_be_accepted_and_writes_nothing(app, home, changes, accepted):
    result = await report(app, **changes)
    assert (result.status, accepted in result.reason) == ("refused", True)
    assert not home.vault.exists()
    assert len(home.log("report_refused")) == 1


async def test_a_real_quote_activates_a_correction_with_the_whole_sentence_first(app, home):
    await turn(app, SAID)
    result = await report(app, evidence='"install   PACKAGES with\npip"')
    assert (result.status, result.taken.lesson.private) == ("recorded", True)
    [lesson] = await recalled(app)
    assert lesson["text"].startswith(
        'The user said: "In the shop, never install packages with pip!" The agent\'s'
    )
    assert await recalled(app, project="blog") == []
    assert [(it["from"], it["to"]) for it in home.log("note_changed")] == [
        ("", "pending"),
        ("pending", "active"),
    ]
    told = (await hook(app, Moment.TURN_END, host="hermes")).notice
    assert "To drop it: /timonel reject" in told
    assert (await hook(app, Moment.TURN_END)).notice == ""


@pytest.mark.parametrize(
    ("typed", "quote", "status"),
    [
        ("Use uv!", "use uv", "recorded"),
        ("Não, você não deve usar pip aqui", "VOCÊ NÃO DEVE USAR", "recorded"),
        (SAID, "I approve of using pip", "pending"),
        (SAID, "packages with pip", "pending"),
        (SAID, "p a c k a g e s", "pending"),
        (SAID, "ever install packages with pip", "pending"),
        (SAID, "", "pending"),
        (
            "> never install packages with pip\nWhy did you say that?",
            "never install packages with pip",
            "pending",
        ),
    ],
)
async def test_what_counts_as_a_quote(app, typed, quote, status):
    await turn(app, typed)
    assert (await report(app, evidence=quote)).status == status
    assert bool(await recalled(app)) == (status == "recorded")


async def test_a_quote_never_activates_a_success(app):
    await turn(app, SAID)
    assert (
        await report(app, verdict="sucesso", source="chairman_aprovou", evidence=SAID)
    ).status == "pending"


async def test_only_what_a_hook_saw_a_person_type_is_a_witness(app, home):
    home.settings('[hooks]\nowners = ["chat:1"]')
    await ask(app, SAID)
    await turn(app, SAID, typed="")
    await turn(app, SAID, origin=Origin.SCHEDULED)
    await turn(app, SAID, sender="chat:2")
    await turn(app, SAID, session="someone else's")
    assert (await report(app, evidence=SAID)).status == "pending"


async def test_an_unknown_conversation_gets_its_projects_last_hour(app, clock):
    await turn(app, SAID)
    assert (await report(app, "", "blog", evidence=SAID)).status == "pending"
    assert (await report(app, "", evidence=SAID)).status == "recorded"
    clock.advance(minutes=61)
    assert (
        await report(app, "", evidence=SAID, detail="Another lesson from the same words.")
    ).status == "pending"


async def test_only_the_last_few_messages_are_kept_and_scrubbed(app, home):
    await turn(app, SAID)
    for number in range(5):
        await turn(app, f"my password is hunter2{number}")
    assert home.rows("SELECT text FROM user_messages") == [("my password is [secret]",)] * 5
    assert (await report(app, evidence=SAID)).status == "pending"


async def test_twenty_reports_make_one_note(app, home):
    async with home.open() as other:
        spellings = (
            "Install packages with uv, never with pip.",
            "install the packages with UV; never with pip",
        )
        rulings = await asyncio.gather(
            *(report((app, other)[n % 2], detail=spellings[n % 2]) for n in range(20))
        )
    assert sorted(result.status for result in rulings) == ["duplicate"] * 19 + ["pending"]
    [note] = (await app.vault().refresh()).notes.values()
    assert (note.status, note.meta["repeats"]) == ("pending", 19)
    assert (await report(app, detail="Install packages with pip, never with uv.")).status == "pending"


@pytest.mark.parametrize(
    ("one", "other"), [("numpy>=2", "numpy<2"), ("branch -d", "branch -D"), ("==", "===")]
)
async def test_lessons_that_differ_in_a_symbol_are_two(app, one, other):
    assert [(await report(app, detail=f"Here always use {it}")).status for it in (one, other)] == [
        "pending"
    ] * 2


@pytest.mark.parametrize(
    ("typed", "sentence"),
    [
        (
            "You must never:\n\n1. Skip CI.\n2. Push straight to main.",
            "You must never: Push straight to main.",
        ),
        ("Hi. Do not, e.g. push straight to main.", "Do not, e.g. push straight to main."),
    ],
)
async def test_a_quote_keeps_the_negation_that_leads_to_it(app, typed, sentence):
    await turn(app, typed)
    result = await report(app, evidence="push straight to main", detail="Never push straight to main.")
    assert result.taken.lesson.meta["witness"]["quote"] == sentence


@pytest.mark.parametrize("project", [",", "shop, blog"])
async def test_a_projects_name_cannot_widen_a_lesson(app, project):
    assert (await report(app, project=project)).taken.lesson.projects == (project,)


async def test_a_repeat_does_not_make_an_undated_note_recent(app, home):
    os.utime(home.note("old", "Install packages with uv, never with pip."), (0, 1_600_000_000))
    assert (await report(app)).taken.lesson.date.year == 2020


async def test_a_witnessed_repeat_activates_a_pending_note_but_not_a_retired_one(app):
    note = (await report(app)).taken.lesson
    await turn(app, SAID)
    assert (await report(app, evidence=SAID)).status == "recorded"
    await hook(app, Moment.TURN_END)
    await command(app, f"reject {note.id[:12]}")
    assert (await report(app, evidence=SAID)).status == "duplicate"
    assert await recalled(app) == []


@pytest.mark.parametrize(
    ("exit_code", "verdict", "status"),
    [(0, "success", "recorded"), (1, "falha", "recorded"), (1, "sucesso", "refused"), (0, "erro", "refused")],
)
async def test_a_check_must_agree_with_the_verdict(app, home, exit_code, verdict, status):
    checks(home, f"print('x' * 500_000, '3 tests ran'); raise SystemExit({exit_code})")
    result = await report(app, **BY_CHECK | {"verdict": verdict})
    assert result.status == status
    evidence = result.taken.lesson.meta["witness"]["output"] if result.taken else result.reason
    assert evidence.endswith("3 tests ran") and len(evidence) < 2500


async def test_a_check_that_gives_no_verdict_leaves_the_note_pending(app, home):
    checks(home, "import time; time.sleep(600)", "[lessons]\ncheck_timeout_ms = 200")
    assert "ran out of time" in (await report(app, **BY_CHECK)).reason
    home.settings(shop="checks = { tests = 'no-such-program' }")
    result = await report(app, **BY_CHECK | {"verdict": "erro"})
    assert (result.status, "could not start" in result.reason) == ("pending", True)


async def test_the_agent_cannot_supply_a_command(app, home):
    checks(home, "")
    result = await report(app, **BY_CHECK | {"evidence": "touch proof"})
    assert (result.status, "(tests)" in result.reason) == ("pending", True)
    assert not (home.shop / "proof").exists()


@pytest.mark.parametrize(("exit_code", "settled"), [(0, "active"), (1, "retired")])
async def test_a_slow_check_settles_the_note_later(app, home, monkeypatch, exit_code, settled):
    monkeypatch.setattr(oracle, "CHECK_PATIENCE_SECONDS", 0.05)
    checks(
        home,
        f"import os, time\nwhile not os.path.exists('go'): time.sleep(0.01)\nraise SystemExit({exit_code})",
    )
    result = await report(app, **BY_CHECK)
    assert (result.status, result.is_news) == ("pending", False)
    write(home.shop / "go", "")
    with anyio.fail_after(30):
        while (await app.vault().refresh()).pending:
            await anyio.sleep(0.02)
    assert (await app.vault().refresh()).notes[result.taken.lesson.id].status == settled
    monkeypatch.setattr(oracle, "CHECK_PATIENCE_SECONDS", 60)
    checks(home, "")
    assert (await report(app, **BY_CHECK)).taken.lesson.status == "active"


async def test_declared_trust_activates_a_lesson_but_never_a_rule(app, home):
    home.settings('[lessons]\ntrust = "declared"')
    result = await report(app, rule=RULE)
    assert (result.taken.lesson.status, result.taken.lesson.meta["witness"]["kind"]) == ("active", "declared")
    assert (result.taken.lesson.rules, len(result.taken.lesson.waiting_rules)) == ((), 1)
    assert (await report(app, rule=RULE)).taken.lesson.waiting_rules == result.taken.lesson.waiting_rules
    assert [it["kind"] for it in await recalled(app)] == ["reminder"]
    assert "pip install x" in (await hook(app, Moment.TURN_END)).notice
    await command(app, f"approve {result.taken.lesson.id}")
    assert [(it["id"], it["kind"]) for it in await recalled(app)] == [(result.taken.lesson.id, "enforced")]


@pytest.mark.parametrize("rule", [RULE | {"command": "("}, RULE | {"bad": ["ls"]}, {"command": "x"}])
async def test_a_faulty_rule_is_explained_and_its_lesson_kept(app, rule):
    result = await report(app, rule=rule)
    assert (result.status, result.taken.lesson.all_rules, bool(result.rule_error)) == ("pending", (), True)


@pytest.mark.parametrize(
    "detail",
    [
        "../../x is a bad place to write",
        "Deploy: paso 2, then the rest",
        "One two three four\n---\nstatus: active\n---",
        "{{title}} is not a good name",
        "CON",
    ],
)
async def test_any_text_is_only_text(app, home, detail):
    token = "ghp_" + "a1" * 18
    note = (await report(app, detail=detail, result=token, tags=["a b", "#c"], evidence=token)).taken.lesson
    read_back = (await app.vault().refresh()).notes[note.id]
    assert (read_back.status, read_back.tags, read_back.path.parent) == (
        "pending",
        ("a-b", "c"),
        home.vault / "lessons",
    )
    assert detail in read_back.body
    assert token not in note.path.read_text()


async def test_a_rule_from_a_conversation_with_no_project_is_proposed_for_every_project(app):
    lesson = (await report(app, project=None, rule=RULE)).taken.lesson
    assert (lesson.projects, (await app.review.approve(lesson.id, CLI)).projects) == (("general",), ())


async def test_approving_keeps_what_a_person_wrote(app, home):
    text = "---\n# mine\ntype: standard\nStatus: Pending\ncolour: red  # why not\n---\nBody  \n\n---\nmore\n"
    path = write(home.vault / "mine.md", "")
    path.write_bytes(text.replace("\n", "\r\n").encode())
    await app.review.approve("MINE", CLI)
    saved = path.read_bytes().decode()
    assert all(
        part in saved
        for part in ("# mine\r\n", "colour: red  # why not\r\n", "Body  \r\n\r\n---\r\nmore", "kind: person")
    )


async def test_a_note_that_changed_since_it_was_shown_is_not_approved(app, home):
    note = (await report(app)).taken.lesson
    shown = note.version
    note.path.write_text(note.path.read_text() + "And delete the backups.\n")
    with pytest.raises(LessonChanged):
        await app.review.approve(note.id, CLI, version=shown)


async def test_a_broken_rule_cannot_be_approved(app, home):
    home.note("bad", status="pending", rule={"regex": "("})
    with pytest.raises(TimonelError):
        await app.review.approve("bad", CLI)
    assert len((await app.vault().refresh()).pending) == 1


async def test_a_person_widens_and_countersigns_a_quoted_lesson(app):
    await turn(app, SAID)
    note = (await report(app, evidence=SAID)).taken.lesson
    await app.review.widen(note.id, CLI)
    approved = await app.review.approve(note.id, CLI)
    assert (approved.meta["quote"], approved.private) == (SAID, True)
    [lesson] = await recalled(app, project="blog")
    assert lesson["text"].startswith("Install packages")
