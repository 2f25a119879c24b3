import json
import re

import pytest
from mcp_types import ElicitResult

from tests.lessons.chat import NO_NPM, PNPM, Chat
from tests.support.mcp_client import lesson_report, served
from timonel.learning.rule_language import RULE_LANGUAGE
from timonel.rules.compiler import compile_rule


def accepting(shown):
    async def callback(context, params):
        shown.append(params.message)
        return ElicitResult(action="accept", content={})

    return callback


async def described(home):
    async with served(home) as call:
        return {tool.name: tool for tool in (await call.client.list_tools()).tools}, call.client.instructions


async def test_remember_is_always_loaded_and_named_in_the_instructions(home):
    tools, instructions = await described(home)
    assert [name for name, tool in tools.items() if tool.meta] == ["remember"]
    assert tools["remember"].meta == {"anthropic/alwaysLoad": True}
    assert tools["remember"].input_schema["required"] == ["lesson", "quote"]
    assert "`remember`" in instructions and "assert_gates" in instructions


async def test_with_hooks_nothing_tells_the_model_to_call_the_gates(home):
    home.env["TIMONEL_HOST"] = "claude-code"
    tools, instructions = await described(home)
    assert "assert_gates" not in instructions
    assert not [name for name, tool in tools.items() if re.match("Call first|Before ", tool.description)]


async def test_while_a_model_reads_nothing_urges_the_agent_to_call_remember(home):
    home.env["TIMONEL_HOST"] = "claude-code"
    home.settings('[model]\nprovider = "command"\ncommand = ["true"]\n')
    tools, instructions = await described(home)
    assert "only when you are asked" in instructions and "only when Timonel" in tools["remember"].description


def test_the_rules_that_the_description_teaches_are_sound():
    examples = [json.loads(line) for line in RULE_LANGUAGE.splitlines() if line.startswith("{")]
    assert len([compile_rule(example) for example in examples]) == 3


async def test_a_witnessed_rule_is_held_and_its_question_waits_for_the_turns_end(app, home):
    chat, shown = Chat(app, home.shop), []
    await chat.say(PNPM)
    async with served(home, elicitation_callback=accepting(shown)) as call:
        rule = json.dumps(NO_NPM | {"command": r"^np[mx]\b"})
        reply = await call("remember", lesson="Use pnpm, never npm.", quote=PNPM, rule=rule, session_id="s1")
    assert (reply["status"], shown) == ("recorded", [])
    assert await chat.run("npx x")


async def test_a_reply_names_the_tools_own_arguments(home):
    async with served(home) as call:
        reply = await call("remember", lesson="Use pnpm.", quote="made up", rule={"command": "("})
        empty = await call("remember", lesson=" ", quote="")
    assert reply["reason"].startswith("quote is not") and "Mend rule" in reply["next"]
    assert (empty["status"], "Give the lesson" in empty["reason"]) == ("refused", True)


async def test_the_question_has_the_rule_first(home):
    shown = []
    async with served(home, elicitation_callback=accepting(shown)) as call:
        await call("remember", lesson="Use pnpm. " * 40, quote="", rule=NO_NPM)
    assert [message.splitlines()[0] for message in shown] == ["Block running `npm`."]


@pytest.mark.parametrize("hooks_see_it", [True, False])
async def test_nobody_in_a_chat_is_asked_through_elicitation(app, home, hooks_see_it):
    home.settings("" if hooks_see_it else '[hooks]\nowners = ["irc:ana"]')
    chat, shown = Chat(app, home.shop, host="hermes", sender="irc:ana"), []
    if hooks_see_it:
        await chat.say("hola")
    async with served(home, elicitation_callback=accepting(shown)) as call:
        reply = await call("reportar_resultado", **lesson_report(regra=NO_NPM), session_id="s1")
    assert (reply["status"], shown) == ("pending", [])
    assert "/timonel approve" in await chat.end()


@pytest.mark.parametrize(
    ("said", "questions"), [("¡Perfecto, muchas gracias!", 0), ("Good, small commits", 1)]
)
async def test_thanks_alone_raise_no_question(app, home, said, questions):
    chat, shown = Chat(app, home.shop), []
    await chat.say(said)
    report = lesson_report(veredito="sucesso", fonte_veredito="chairman_aprovou", evidencia=said)
    async with served(home, elicitation_callback=accepting(shown)) as call:
        await call("reportar_resultado", **report, session_id="s1")
    assert (len(shown), await chat.end()) == (questions, "")


async def test_outside_any_project_the_brief_has_every_projects_lessons(home):
    for name in ("shop", "blog"):
        home.note(name, project=name)
    async with served(home) as call:
        outside, inside = await call("session_brief"), await call("session_brief", project="shop")
    assert sorted(lesson["project"] for lesson in outside["corrections"]) == ["blog", "shop"]
    assert [lesson["id"] for lesson in inside["corrections"]] == ["shop"]
