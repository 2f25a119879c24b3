"""What the person reads of a refused call, in the hosts that show the refusal only to the model."""

import json
import os
import re

import pytest

from tests.hosts.dialects import DIALECTS
from timonel.hooks.command import HookRun
from timonel.hooks.dispatch import answer
from timonel.hosts.events import Decision, HookEvent, Moment
from timonel.hosts.launch import HOST_FIELD
from timonel.hosts.registry import HOSTS

HIDING = ("gemini", "copilot", "opencode")


@pytest.fixture(params=HIDING)
def name(request):
    return request.param


@pytest.fixture
def send(name, app, home):
    async def send(payload):
        return HOSTS[name].output(await answer(app, {**payload, "cwd": str(home.shop), HOST_FIELD: name}))

    return send


def shown(output):
    reply = json.loads(output.stdout.splitlines()[0])
    return reply.get("systemMessage") or reply.get("message") or reply.get("notice", "")


def add_rule(home, title, action="block"):
    rule = {"action": action, "command": "^npm "}
    home.note(title.lower().replace(" ", "-"), "Mind it.", type="standard", title=title, rule=rule)


async def test_it_names_the_rule_and_a_pass_that_works(name, send, home):
    add_rule(home, "Use pnpm")
    call = DIALECTS[name].shell("npm install '`timonel pass xxx`'")
    line = shown(await send(call))
    way_out = re.fullmatch(r"Timonel blocked a call: Use pnpm\. To allow it: (timonel pass \w+)", line)[1]
    await send(DIALECTS[name].prompt(way_out))
    allowed = await send(call)
    assert (DIALECTS[name].block(allowed), shown(allowed)) == ("", "")


@pytest.mark.parametrize("name", ["opencode"])
async def test_it_names_each_rule_that_needs_a_pass(name, send, home):
    for title, action in {"Use pnpm": "block", "Ask first": "ask", "Be careful": "warn"}.items():
        add_rule(home, title, action)
    line = shown(await send(DIALECTS[name].shell("npm install")))
    assert [title in line for title in ("Use pnpm", "Ask first", "Be careful")] == [True, True, False]
    await send(DIALECTS[name].prompt(line.partition("To allow it: ")[2]))
    assert not DIALECTS[name].block(await send(DIALECTS[name].shell("npm install")))


async def test_a_reminder_needs_no_pass(name, send, home):
    add_rule(home, "Use pnpm", "remind")
    line = shown(await send(DIALECTS[name].shell("npm install")))
    assert line == "Timonel held a call once, as a reminder: Use pnpm."


async def test_self_protection_gives_its_cause_and_its_pass(name, send):
    output = await send(DIALECTS[name].shell(DIALECTS[name].disabling_command))
    cause, way_out = re.fullmatch(r"Timonel blocked a call: (.+)\. To allow it: (.+)", shown(output)).groups()
    assert DIALECTS[name].block(output).startswith(f"Timonel blocked this call: {cause}.")
    assert f"allow it with `{way_out}`" in DIALECTS[name].block(output)


def test_a_refusal_by_a_broken_timonel_is_shown(name, home):
    home.settings("[hooks]\non_failure = 'block'")
    output = HookRun(HOSTS[name], DIALECTS[name].shell("ls"), os.environ).failure("it is down")
    assert "timonel pause" in shown(output)


@pytest.mark.parametrize("name", [name for name in HOSTS if name not in HIDING])
async def test_a_host_that_shows_the_refusal_gets_no_second_line(name, send, home):
    add_rule(home, "Use pnpm")
    output = await send(DIALECTS[name].shell("npm install"))
    assert "Use pnpm" in DIALECTS[name].block(output)
    assert "To allow it" not in output.stdout


def test_in_gemini_a_notice_does_not_hide_why_a_turn_was_halted():
    reply = HOSTS["gemini"].reply(
        DIALECTS["gemini"].prompt("hi"),
        HookEvent(Moment.TURN_START, "gemini"),
        Decision("Halted.", notice="News."),
    )
    assert reply == {"decision": "deny", "reason": "Halted.\n\nNews."}
