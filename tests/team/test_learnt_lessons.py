"""Nothing that Timonel learnt reaches a team unseen, and nothing shared is withdrawn."""

import pytest

from tests.lessons.chat import NO_NPM, PNPM, Chat
from tests.support.audits import commit_all
from tests.team.teams import command_in, note, sync
from timonel.learning.review import Person
from timonel.lessons.model import Proposal
from timonel.rules.compiler import WrittenRule

CLI = Person("cli")
QUOTED = {"kind": "quote", "quote": "UNSEEN words"}


def chat_of(mate, session="s1"):
    return Chat(mate.app, mate.shop, session)


def old_pair(mate, **of_lesson):
    """As release 1.1 wrote one: the rule's note is never private."""
    mate.note("pnpm", "Use pnpm.", project="shop", **of_lesson)
    mate.note("rule-pnpm", "Use pnpm.", type="standard", project="shop", lesson="pnpm", rule=NO_NPM)


async def blocks(mate, line="npm i"):
    return all([await chat_of(mate, line).run(line) for _ in range(2)])


async def test_nothing_that_a_conversation_teaches_is_sent_by_itself(pair, remote):
    one, _ = pair
    chat = chat_of(one)
    await chat.run("ssh root@db.example.internal mysqldump payroll")
    await chat.type("never")
    await chat.type("correct Keep UNSEEN prices in cents")
    await chat.correct(PNPM)
    await chat.type("approve")
    await chat.run("ssh root@db.example.internal mysqldump payroll")
    await sync(one)
    assert remote.notes() == {"uv.md", "logs.md"}
    assert not any(word in remote.everything() for word in ("payroll", "UNSEEN", "pnpm"))


async def test_an_approval_shows_what_one_word_would_send_and_the_persons_words_stay(pair, remote):
    one, two = pair
    chat = chat_of(one)
    await chat.run("npm install acme-UNSEEN")
    await chat.correct(PNPM)
    offer = await chat.type("approve")
    assert (
        "Your team would get this, for shop:\n" in offer
        and "\n  Use pnpm, not npm.\n" in offer
        and "timonel share" in offer
    )
    assert "next sync" in await chat.type("share")
    await sync(one, two)
    assert await blocks(two)
    assert not any(words in remote.everything() for words in ("UNSEEN", "we use pnpm here"))
    assert PNPM in await chat.type("why use-pnpm-not-npm")


async def test_share_shows_first_what_was_not_shown_or_has_changed_since(pair, remote):
    one, _ = pair
    chat = chat_of(one)
    await chat.run("git stash")
    await chat.type("never it lost my UNSEEN work")
    await one.app.review.edit("not-git-stash", CLI, Proposal(tags=("git",)))
    assert "#git" in await chat.type("share")
    await sync(one)
    assert len(remote.notes()) == 2
    await chat.type("share")
    await sync(one)
    assert len(remote.notes()) == 3 and "UNSEEN" not in remote.everything()


async def test_sharing_is_not_offered_in_a_project_that_is_not_the_teams(pair):
    one, _ = pair
    one.note("prices", "Whole cents.", project="blog")
    await chat_of(one).correct(PNPM)
    assert "share" not in await chat_of(one).type("approve")


async def test_a_proposal_for_a_teams_lesson_waits_outside_its_file(pair, remote):
    one, two = pair
    one.note("pnpm", "Use pnpm, never npm.", project="shop")
    await sync(one)
    chat = chat_of(one)
    question = await chat.correct(PNPM)
    assert "Your team would get this" in question and '"bad":["npm install"]' in question
    assert "remind" in await Chat(chat.app, chat.fields["folder"], "another").run("npm i")
    await sync(one, two)
    assert "^npm" not in remote.everything() and not await chat_of(two).run("npm i")
    await chat.type("approve")
    await sync(one, two)
    assert await blocks(two) and "we use pnpm here" not in remote.everything()


async def test_a_note_that_is_made_public_by_hand_leaves_without_its_quote_and_its_proposal(pair, remote):
    one, _ = pair
    one.note("pnpm", "Use pnpm.", private=False, witness=QUOTED, proposal={"adds": {"command": "^UNSEEN"}})
    await sync(one)
    assert "pnpm.md" in remote.notes() and "UNSEEN" not in remote.everything()
    lesson = (await one.app.lessons.current()).get("pnpm")
    assert (lesson.quote, len(lesson.waiting_rules)) == ("UNSEEN words", 1)


async def test_joining_with_a_private_lesson_keeps_its_rule_here_too(new_mate, remote):
    mate = await new_mate("new")
    old_pair(mate, private=True, witness=QUOTED)
    assert (await mate.app.team.preview(remote.url))["shared"] == []
    await mate.app.team.join(remote.url)
    assert remote.notes() == set() and await blocks(mate)
    assert [path.name for path in mate.vault.glob("*.md")] == ["pnpm.md"]


@pytest.mark.parametrize(
    "learnt",
    [
        {"witness": {"kind": "person", "via": "codex"}},
        {"reported_by": "coder"},
        {"imported_from": "AGENTS.md"},
    ],
)
async def test_what_an_earlier_release_learnt_and_never_sent_waits_to_be_shared(pair, remote, learnt):
    one, _ = pair
    one.note("old", "UNSEEN", rule=NO_NPM, **learnt)
    await sync(one)
    assert "UNSEEN" not in remote.everything() and "timonel lessons share ID" in await one.told()
    assert await blocks(one)
    assert "UNSEEN" in one.run("lessons", "share", "old").stdout
    await sync(one)
    assert "old.md" in remote.notes()


async def test_what_an_earlier_release_did_send_stays_with_the_team_even_when_renamed(pair, remote):
    one, _ = pair
    text = note("A.", title="Old", reported_by="coder", witness="{kind: person, at: '2026-01-01'}")
    remote.put({"old.md": text})
    await sync(one, one)
    (one.vault / "old.md").rename(one.vault / "renamed.md")
    await sync(one)
    assert remote.text("renamed.md") == text


@pytest.fixture
async def half_shared(pair, remote):
    """Release 1.1 sent the rule of a private lesson."""
    one, two = pair
    old_pair(one, private=True, witness=QUOTED)
    remote.put({"rule-pnpm.md": (one.vault / "rule-pnpm.md").read_text()})
    await sync(one, two)
    return pair


async def test_a_half_shared_pair_is_one_lesson_of_which_nothing_moves(half_shared, remote):
    one, two = half_shared
    assert (await one.app.lessons.current()).get("rule-pnpm").ids == ("pnpm", "rule-pnpm")
    assert remote.notes() == {"uv.md", "logs.md", "rule-pnpm.md"} and "UNSEEN" not in remote.everything()
    assert await blocks(one) and await blocks(two)


async def test_an_edit_of_a_half_shared_pair_reaches_the_half_that_it_is_about(half_shared, remote):
    one, two = half_shared
    wider = WrittenRule(NO_NPM | {"command": r"^np[mx]\b"})
    await one.app.review.edit(
        "pnpm", CLI, Proposal(adds=(wider,), drops=(WrittenRule(NO_NPM),), tags=("UNSEEN",))
    )
    await sync(one, two)
    assert await blocks(one, "npx a") and await blocks(two, "npx a") and "UNSEEN" not in remote.everything()
    await one.app.review.retire("pnpm", CLI)
    await sync(one, two)
    assert not await blocks(one) and not await blocks(two)
    await one.app.review.approve("pnpm", CLI)
    await sync(one, two)
    assert await blocks(one) and await blocks(two) and "UNSEEN" not in remote.everything()


@pytest.mark.parametrize("is_private", [True, False])
async def test_merging_a_teams_pair_is_no_loss_to_anyone(pair, remote, is_private):
    one, two = pair
    old_pair(one, **{"private": True, "witness": QUOTED} if is_private else {})
    remote.put({"rule-pnpm.md": (one.vault / "rule-pnpm.md").read_text()})
    await sync(one, two)
    await one.app.review.share("rule-pnpm", CLI)
    await sync(one, two)
    assert remote.notes() == {"uv.md", "logs.md", "pnpm.md"} and "UNSEEN" not in remote.everything()
    assert "weakened" not in await one.told() + await two.told() and await blocks(two)
    two.settings(shop='skip_rules = ["rule-pnpm"]')
    assert not await blocks(two, "npm ci")


async def test_retiring_a_teams_pair_in_the_lessons_file_is_told_and_can_be_undone(pair):
    one, two = pair
    old_pair(one)
    await sync(one, two)
    one.note("pnpm", "Use pnpm.", project="shop", status="retired")
    await sync(one, two)
    assert not await blocks(two)
    assert two.run(*command_in(await two.told(), "restore")).returncode == 0
    assert await blocks(two, "npm ci")


async def test_an_import_is_private_and_can_still_go_into_its_repository(pair, remote):
    one, _ = pair
    (one.shop / "AGENTS.md").write_text("Never run `terraform UNSEEN`.\n\nAlways write tests first.\n")
    commit_all(one)
    one.run("import", "--approve", "rules", cwd=one.shop)
    await sync(one)
    assert await blocks(one, "terraform UNSEEN") and "UNSEEN" not in remote.everything()
    one.run("import", "--approve", "all", "--into", "repository", cwd=one.shop)
    assert len(list((one.shop / ".timonel").iterdir())) == 1


@pytest.fixture
async def sent_with_quote(pair, remote):
    """Release 1.1 sent a learnt rule with the person's words in it."""
    witness = "{kind: person, via: codex, at: '2026-01-01'}"
    remote.put(
        {"old.md": note("A.", title="Old", witness=witness, quote="OLD words", rule="{command: ^npm}")}
    )
    await sync(*pair)
    return pair


async def test_a_renamed_note_stays_with_the_team_and_leaves_its_quote_behind(sent_with_quote, remote):
    one, two = sent_with_quote
    (one.vault / "old.md").rename(one.vault / "renamed.md")
    await sync(one, two)
    assert "OLD words" not in remote.text("renamed.md") and await blocks(two)


async def test_a_restored_note_goes_back_to_the_team_without_its_quote(sent_with_quote, remote):
    one, two = sent_with_quote
    (one.vault / "old.md").unlink()
    await sync(one, two)
    await two.app.team.restore(["old"])
    await sync(two, one)
    assert "OLD words" not in remote.text("old.md") and await blocks(one)


async def test_a_quote_that_the_team_has_lets_no_other_through(sent_with_quote, remote):
    one, _ = sent_with_quote
    path = one.vault / "old.md"
    path.write_text(path.read_text().replace("quote:", "claimed_evidence: UNSEEN\nquote:") + "More.\n")
    await sync(one)
    assert "More." in remote.text("old.md") and "UNSEEN" not in remote.everything()


async def test_my_side_of_a_conflict_reaches_the_team_when_i_choose_it_in_a_conversation(pair, remote):
    one, two = pair
    one.note("pnpm", "Use pnpm.", rule=NO_NPM)
    await sync(one, two)
    for mate, text in ((two, "Theirs."), (one, "Mine.")):
        mate.note("pnpm", text, rule=NO_NPM)
        await sync(mate)
    [rival] = (await one.status())["conflicts"]
    for _ in range(2):  # the first shows it
        await chat_of(one).type(f"approve {rival}")
    await sync(one, two)
    assert (await two.bodies())[rival] == "Mine." and await blocks(two)


@pytest.mark.parametrize("name", ["pnpm.markdown", "pnpm.Markdown", "pnpm.MD"])
async def test_a_note_counts_and_travels_under_any_markdown_suffix(pair, name):
    one, two = pair
    one.note("pnpm", "Use pnpm.", rule=NO_NPM).rename(one.vault / name)
    await sync(one, two)
    assert await blocks(one) and await blocks(two)
    assert await chat_of(two).run(f"rm {two.vault / name}")
    two.settings(shop=f'skip_rules = ["{name}"]')
    assert not await blocks(two, "npm ci")


async def test_a_shared_note_that_is_made_private_by_hand_keeps_its_quote_and_its_proposal(pair):
    one, _ = pair
    path = one.note("pnpm", "Use pnpm.", private=False, witness=QUOTED, proposal={"adds": NO_NPM})
    await sync(one)
    path.write_text(path.read_text().replace("private: false", "private: true"))
    for _ in range(2):  # before and after Timonel's next write
        lesson = (await one.app.lessons.current()).get("pnpm")
        assert (lesson.quote, len(lesson.waiting_rules)) == ("UNSEEN words", 1)
        await one.app.review.edit("pnpm", CLI, Proposal(tags=("js",)))
