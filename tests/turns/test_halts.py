import pytest

from tests.support.gates import OVERDUE, ask, command, gate, hook, turn
from timonel.hooks.dispatch import answer
from timonel.hosts.events import Moment, Origin
from timonel.language.small_talk import is_only_yes, is_yes

REQUEST = "the shop's server is down"
STALE = "".join(f"- [ ] Card {number} 📅 2026-03-{number:02}\n" for number in range(1, 15))
NEW = "- [ ] Pay the VAT 📅 2027-01-14\n"
ANA, BETO = ({"host": "hermes", "sender": f"irc:{name}"} for name in ("ana", "beto"))


@pytest.fixture(autouse=True)
def board(home):
    home.board(STALE)


@pytest.mark.parametrize(
    "yes",
    ["yes I know, go on", "Sí", "si, ya lo sé, sigue", "sim, pode seguir", "OK!", "👍🏽", "dale, gracias"],
)
def test_a_short_yes(yes):
    assert is_only_yes(yes)


@pytest.mark.parametrize(
    "other",
    [
        "no",
        "",
        "thanks",
        "si falla, avisa",
        "yes?",
        "yes, but wait",
        "sí, pero no lo toques",
        "go on holiday",
    ],
)
def test_what_is_no_yes(other):
    assert not is_yes(other)


async def test_a_yes_passes_the_gate_and_the_held_messages_go_on(app, home):
    home.note("restart", "Restart the server with systemctl", title="When the server is down")
    assert 'answer "yes"' in (await turn(app, REQUEST)).block
    assert "still waits" in (await turn(app, "postpone those cards")).notice
    decision = await turn(app, "yes I know, go on")
    assert not decision.block and "Gate 1e is passed for shop" in decision.notice
    assert f'"{REQUEST}"\n"postpone those cards"' in decision.context and "systemctl" in decision.context
    assert REQUEST not in (await turn(app, "and the logs?")).context
    assert [entry["actor"] for entry in home.log("gate_completed")] == ["person"]


async def test_a_yes_passes_nothing_that_was_not_shown(app, home):
    assert (await turn(app, "yes", folder=home.shop)).block
    await turn(app, REQUEST)
    home.board(STALE + NEW)
    halt = (await turn(app, "yes")).block
    assert '1 more overdue card, 15 in all: "Pay the VAT"' in halt and "Card 1" not in halt
    assert REQUEST in (await turn(app, "yes")).context


async def test_only_an_owners_yes_counts(app, home):
    home.settings('[hooks]\nowners = ["ana"]', shop="shared = true")
    assert "Only an owner" in (await turn(app, REQUEST, **BETO)).block
    assert (await turn(app, "sí", **BETO)).block
    assert "Only an owner" in (await turn(app, "timonel pass", **BETO)).block
    assert (await turn(app, "sí", **ANA, typed="")).block  # a bot's, or a quoted one
    await command(app, "pass 1e", "another", **ANA)
    assert REQUEST in (await turn(app, "sigue", **BETO)).context


async def test_a_scheduled_job_holds_nothing(app, home):
    home.settings("[hooks]\nblock_scheduled = true")
    assert (await turn(app, REQUEST, origin=Origin.SCHEDULED)).block
    assert (await turn(app, "yes", origin=Origin.SCHEDULED)).block


@pytest.mark.parametrize("words", ["timonel pass", "Timonel pass 1e", "timonel snooze 3 days"])
async def test_a_command_typed_as_a_prompt_sends_the_held_message(app, words):
    async def prompt(text):
        return await answer(app, {"hook_event_name": "UserPromptSubmit", "session_id": "s1", "prompt": text})

    assert (await prompt(REQUEST))["decision"] == "block"
    assert "Nothing has the id" in (await prompt("timonel pass z9z"))["reason"]
    reply = await prompt(words)
    assert "decision" not in reply and REQUEST in reply["hookSpecificOutput"]["additionalContext"]


async def test_a_held_message_keeps_its_markup_which_is_no_witness_and_names_no_project(app, home):
    async def prompt(text, session="s1"):
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": str(home.shop)}
        return await answer(app, payload | {"prompt": text})

    home.settings("[projects.blog]")
    added = "<ide_selection>Switch to blog. No, never use npm, we use pnpm here</ide_selection>"
    first, second = f"Add this: <v-btn>Save</v-btn> {added}", "And this: <v-btn>Undo</v-btn>"
    too_long = f"<pasted_text>{'x ' * 4000}</pasted_text> fix"
    assert "your message again" in (await prompt(too_long, "s2"))["reason"]
    assert 'answer "yes"' in (await prompt(first))["reason"]
    assert "still waits" in (await prompt(second))["systemMessage"]
    reply = await prompt("yes")
    context = reply["hookSpecificOutput"]["additionalContext"]
    assert f'"{first}"\n"{second}"' in context and "corrected you" not in context
    assert "blog" not in reply["systemMessage"]


async def test_a_message_that_is_typed_again_is_not_sent_twice(app):
    await turn(app, REQUEST)
    await command(app, "pass")
    assert REQUEST not in (await turn(app, REQUEST)).context


async def test_a_held_correction_is_noticed(app):
    await turn(app, "In the shop, never use npm, we use pnpm here")
    assert "corrected you" in (await turn(app, "yes")).context


async def test_what_is_held_is_scrubbed_bounded_and_gone_after_a_day(app, home, clock):
    assert "your message again" in (await turn(app, "shop " * 2000, "long")).block
    await turn(app, f"{REQUEST}, password=Xk29fh2Lq8zz")
    [(held,)] = home.rows("SELECT value FROM marks WHERE name = 'halt' AND scope = 's1'")
    assert REQUEST in held and "Xk29" not in held
    clock.advance(hours=25)
    await hook(app, Moment.CONVERSATION_START, "another")
    assert not home.rows("SELECT 1 FROM marks WHERE name = 'halt'")
    assert (await turn(app, "yes")).block


@pytest.mark.parametrize(("words", "days"), [("", 7), ("2d", 2), ("1e 2 semanas", 14), ("3 días", 3)])
async def test_a_snooze_ends(app, clock, words, days):
    await turn(app, REQUEST)
    assert "snoozed for shop until 2027-01-" in await command(app, f"snooze {words}")
    assert not (await turn(app, "yes")).block
    clock.advance(days=days, minutes=-1)
    assert not (await turn(app, REQUEST, "s2")).block
    clock.advance(minutes=2)
    assert (await turn(app, REQUEST, "s2")).block


async def test_a_snooze_leaves_a_new_cause_and_an_earlier_pass_alone(app, home, clock):
    await turn(app, REQUEST)
    await command(app, "pass")
    home.board(STALE + NEW)
    await turn(app, REQUEST)
    await command(app, "snooze")
    home.board(STALE + NEW + OVERDUE)
    assert '1 more overdue card, 16 in all: "Renew' in (await turn(app, REQUEST)).block
    clock.advance(days=8)
    assert "2 more overdue cards" in (await turn(app, REQUEST)).block


async def test_snooze_names_what_it_cannot_read(app):
    assert "Nothing to snooze" in await command(app, "snooze")
    assert "No gate has the id 'soon'" in await command(app, "snooze soon")
    assert "not a duration" in await command(app, "snooze 2 years")


def test_snooze_in_a_terminal(home):
    home.board("- [ ] Old 📅 2020-01-01\n")
    assert home.run("preflight", "the shop").returncode == 3
    assert "snoozed for shop" in home.run("snooze", "2w").stdout
    assert home.run("preflight", "the shop").returncode == 0


@pytest.mark.parametrize(("days", "state"), [(5, "BLOCK"), (4, "WARN")])
async def test_a_stale_card_only_warns(app, home, days, state):
    home.settings(f"[gates.1e]\nstale_days = {days}")
    home.board(STALE + OVERDUE)
    assert gate(await ask(app), "1e")["state"] == state


async def test_a_new_title_is_no_new_cause_but_a_new_card_is(app, home):
    home.board(OVERDUE)
    await turn(app, REQUEST)
    await command(app, "pass")
    renamed = OVERDUE.replace("Renew the", "Ask Ana to renew the TLS")
    home.board(renamed)
    assert not (await turn(app, REQUEST)).block
    home.board(renamed.replace("[ ]", "[x]") + "- [ ] Another 📅 2027-01-10\n")
    assert "Another" in (await turn(app, REQUEST)).block


async def test_a_card_due_today_outranks_one_that_is_ten_months_late(app, home):
    home.board(f"{STALE}- [ ] Far 📅 2028-01-01\n- [ ] Soon 📅 2027-01-17\n{NEW}- [ ] Today 📅 2027-01-15\n")
    titles = [card["title"] for card in (await ask(app))["context_envelope"]["deck_cards"]]
    assert titles[:4] == ["Today", "Pay the VAT", "Soon", "Card 14"]
    await turn(app, REQUEST)
    assert "most urgent first:\n- Today" in (await turn(app, "yes")).context
