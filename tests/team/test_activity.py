import json
from datetime import date

import pytest

from tests.support.audits import Agent
from tests.team.teams import sync
from timonel.audit import observations
from timonel.team.activity import without_values
from timonel.team.repository import ACTIVITY_BRANCH
from timonel.team.service import TeamCount
from timonel.util.literals import words_in

TODAY = date(2027, 1, 15)


async def observe(mate, standard, bad):
    def write(tx):
        row = (f"{standard} {bad}", standard, bad, tx.stamp)
        tx.db.execute(
            "INSERT INTO observations VALUES (?, ?, 'pair', 'shop', 'a.py', ?, 'mended', '', ?)", row
        )
        tx.db.execute(
            "REPLACE INTO finding_counts VALUES (?, ?, ?, 'block', 'waived', 0, 1, ?)",
            (str(tx.now.date()), standard, bad, tx.stamp),
        )

    await mate.app.core.store.write(write)


async def learnt(mate, standard):
    return [
        each.bad for each in await mate.app.core.store.read(lambda db: observations.recent(db, standard, 9))
    ]


async def test_observations_and_counts_travel_apart_from_the_notes(pair, remote):
    one, two = pair
    notes_tip, member = remote.git("rev-parse", "main"), (await one.status())["member"]
    await observe(one, "uv", "install_a()")
    await observe(two, "uv", "install_b()")
    await sync(one, two, one)
    assert (
        sorted(await learnt(one, "uv")) == sorted(await learnt(two, "uv")) == ["install_a()", "install_b()"]
    )
    assert await two.app.team.counts(TODAY) == [
        TeamCount(member, TODAY, "uv", "BLOCK", 1),
        TeamCount(member, TODAY, "uv", "waived", 1),
    ]
    assert await two.app.team.counts(date(2027, 1, 16)) == []
    assert remote.git("rev-parse", "main") == notes_tip
    assert "install_b()" not in remote.text(f"{member}.json", ACTIVITY_BRANCH)
    before = remote.tips()
    await sync(one, two)
    assert remote.tips() == before


async def test_nothing_leaves_of_standards_that_are_not_shared(pair, remote, clock):
    one, two = pair
    two.note("deploy", private=True)
    two.note("UNSEEN-pending", status="pending")
    token = "ghp_" + "a1B2" * 9
    for standard in ("deploy", "UNSEEN-pending", "UNSEEN-deleted"):
        await observe(two, standard, "UNSEEN")
    await observe(two, "uv", f"pip install {token}")
    one.note("deploy", "The team's note takes that id.")
    await sync(one, two)
    clock.advance(minutes=1)
    await sync(two, one)
    assert "UNSEEN" not in remote.everything() and token not in remote.everything()
    assert {each.standard for each in await one.app.team.counts(TODAY)} == {"uv"}


async def test_the_setting_turns_both_directions_off(pair, remote):
    one, two = pair
    await observe(one, "uv", "install_a()")
    await observe(two, "uv", "install_b()")
    await sync(one, two, one)
    two.settings("[team]\nshare_observations = false")
    await observe(two, "logs", "UNSEEN")
    await sync(two, one)
    assert (await learnt(one, "uv"), await learnt(two, "uv")) == (["install_a()"], ["install_b()"])
    assert await one.app.team.counts(TODAY) == await two.app.team.counts(TODAY) == []
    assert "UNSEEN" not in remote.everything()


async def test_a_removed_members_activity_goes(pair, remote):
    one, two = pair
    await observe(two, "uv", "install_b()")
    await sync(two, one)
    await one.app.team.remove("two")
    assert await learnt(one, "uv") == [] and remote.files(ACTIVITY_BRANCH) == set()


@pytest.mark.parametrize(
    "content",
    [
        "[" * 5000,
        '{"counts": [{"day": "2027-01-15", "standard": "uv", "outcome": "BLOCK", "total": 1e30}]}',
        json.dumps({"counts": [{"day": "soon", "standard": "uv", "outcome": "BLOCK", "total": 1}]}),
    ],
)
async def test_a_teammates_broken_file_stops_no_sync(pair, remote, content):
    one, two = pair
    remote.put({f"{(await two.status())['member']}.json": content}, branch=ACTIVITY_BRANCH)
    await sync(one)
    assert await one.app.team.counts(TODAY) == []


@pytest.mark.parametrize(
    ("path", "line", "sent"),
    [
        ("a.py", 'client = Acme("swordfish", retries=3)', 'client = Acme("…", retries=3)'),
        ("a.py", "pin = 4821", "pin = …"),
        ("a.py", r'f("a \" swordfish", b' + "'swordfish')", "f(\"…\", b'…')"),
        ("a.py", 'cut = "open sesame and so', 'cut = "…'),
        ("a.py", 'swordfish"""', '…"""'),
        (
            "a.py",
            "open(f, encoding='utf-8')  # noqa: it's swordfish",
            "open(…, encoding='utf-8')  # noqa: …'…",
        ),
        ("a.ts", "login(`swordfish`); // or open sesame", "login(`…`); // …"),
        ("a.go", "x := qZ8vLp2mWx7R", "x := …"),
        ("a.py", "Refund Maria Lopez for the clinic visit", "… for …"),
        ("a.py", "Lopez, Maria: 12 Elm St. (555) 123", "…, …: … (…) …"),
        ("a.py", "Call Maria Lopez(patient) at maria.lopez@clinic.example", "…(…) …@…"),
        ("a.py", 'the end" + login("swordfish")', '…"…"…")'),
        ("a.py", "मारिया को 退款(门诊)", "…(…)"),
        ("a.ts", "Dear ${title} Lopez, acme=swordfish", "… ${…} …, acme=…"),
        ("a.tsx", "<p>Dear Maria Lopez</p>", "<…>…</…>"),
        ("a.tsx", "<td>Maria</td>", "<…>…</…>"),
        ("a.ts", "const rows = await db.query(sql, ids[0]);", "const rows = await db.query(…, ids[0]);"),
        (".env", "ACME=open sesame", "ACME=…"),
        ("a.yml", "acme: swordfish", "acme: …"),
        ("a.json", '"acme": "swordfish",', '"acme": "…",'),
        ("a.xml", "<acme>swordfish</acme>", "<…>…<…>"),
        ("acme.txt", "swordfish", "…"),
        ("", "acme install --force -k swordfish | tee", "acme install --force -k … | …"),
        ("", "ACME=swordfish make", "ACME=…"),
        ("a.py", "[secret]", "[secret]"),
    ],
)
def test_values_are_hidden_whatever_they_look_like(path, line, sent):
    assert without_values(line, path, words_in("Use UTF-8, no `# noqa`, and never install.")) == sent


async def test_a_key_that_a_rule_blocked_is_not_pushed(pair, remote):
    one, _ = pair
    one.note("no-acme", rule={"regex": r"Acme\(.\w+.\)"})
    agent = Agent(one.app, one.shop)
    assert (await agent.write("a.py", "client = Acme('swordfish')\n")).block
    await agent.write("a.py", "client = Acme(settings.acme)\n")
    await sync(one)
    assert "client = Acme('…')" in remote.everything() and "swordfish" not in remote.everything()
