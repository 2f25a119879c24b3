import json

import anyio
import pytest

from tests.support.command_model import CommandModel, Failure, Slow
from timonel.models.service import Purpose, Request, Unavailable

SCHEMA = {"type": "object", "properties": {"lessons": {"type": "array"}}}
NONE = {"lessons": []}
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def request(text="why is that mocked?", purpose=Purpose.READ, **more):
    return Request("Find the lessons.", text, SCHEMA, purpose, "claude-code", **more)


@pytest.fixture
def model(home, tmp_path):
    model = CommandModel(tmp_path)
    home.settings(model.settings())
    model.replies(NONE)
    return model


async def test_it_is_off_until_it_is_lent(app):
    assert not app.models.is_lent("claude-code")
    assert await app.models.calls_left("claude-code", Purpose.JUDGE) == 0
    with pytest.raises(Unavailable, match="timonel model on"):
        await app.models.ask(request())


async def test_a_command_gets_the_instructions_the_format_and_then_the_text(app, home, model):
    assert await app.models.ask(request(session_id="s1")) == NONE
    [sent] = model.requests
    assert sent.index("Find the lessons.") < sent.index('"lessons":{"type"') < sent.index("why is that")
    assert [(each["to"], each["session_id"]) for each in home.log("model_asked")] == [("PASS", "s1")]


async def test_an_answer_is_kept_and_the_request_is_not(app, home, model):
    model.replies({}, NONE)
    assert [await app.models.ask(request()) for _ in range(2)] == [{}, {}]
    assert await app.models.ask(request("another")) == NONE
    assert len(model.requests) == 2
    assert not any(b"mocked" in path.read_bytes() for path in home.path.rglob("*") if path.is_file())


@pytest.mark.parametrize("encode", [str, lambda text: json.dumps({"added": [text]})])
async def test_secrets_are_masked(app, model, encode):
    await app.models.ask(request(encode(f'use {TOKEN}\npassword = "correct horse 9"\nsave(order)')))
    [sent] = model.requests
    assert "save(order)" in sent
    assert TOKEN not in sent
    assert "horse" not in sent


@pytest.mark.parametrize(
    "reply",
    [
        '```json\n{"lessons": []}\n```',
        'Sure {ok}:\n{"lessons": []}\nDone.',
        '<think>{"a": 1}</think>{"lessons":[]}',
    ],
)
async def test_the_object_is_found_in_a_fenced_or_chatty_reply(app, model, reply):
    model.replies(reply)
    assert await app.models.ask(request()) == NONE


@pytest.mark.parametrize(
    "reply",
    ["", "None.", '[{"quote": "a"}]', '{"lessons": [{"quote": "a"}', 'It says {"a": 1}, so {"lessons": []}'],
)
async def test_any_other_reply_is_refused_and_not_kept(app, model, reply):
    model.replies(reply, NONE)
    with pytest.raises(Unavailable, match="not the JSON object"):
        await app.models.ask(request())
    assert await app.models.ask(request()) == NONE


async def test_reading_leaves_a_third_of_the_limit_for_judging(app, home, model, clock):
    home.settings(model.settings("daily_limit = 3"))
    for text in "ab":
        await app.models.ask(request(text))
    assert [await app.models.calls_left("codex", each) for each in Purpose] == [0, 1]
    with pytest.raises(Unavailable, match="2 calls for reading"):
        await app.models.ask(request("c"))
    await app.models.ask(request("c", Purpose.JUDGE))
    with pytest.raises(Unavailable, match="3 calls is used up"):
        await app.models.ask(request("d", Purpose.JUDGE))
    clock.advance(days=1)
    assert [await app.models.calls_left("codex", each) for each in Purpose] == [2, 3]


async def test_a_failure_is_not_counted_and_no_process_asks_again_at_once(app, home, model, clock):
    model.replies(Failure(f"bad key sk-ab***yz {TOKEN}"), NONE)
    with pytest.raises(Unavailable, match=r"status 1: bad key \[secret\] \[secret\]$"):
        await app.models.ask(request())
    async with home.open(clock=clock) as other:
        assert await other.models.calls_left("codex", Purpose.JUDGE) == 0
        with pytest.raises(Unavailable, match="bad key"):
            await other.models.ask(request())
    assert len(model.requests) == 1
    clock.advance(seconds=61)
    assert await app.models.calls_left("codex", Purpose.JUDGE) == 300


async def test_a_late_reply_is_not_waited_for(app, model):
    model.replies(Slow(60, NONE))
    with anyio.fail_after(30), pytest.raises(Unavailable, match=r"no answer within 0\.2 s"):
        await app.models.ask(request(seconds=0.2))


async def test_a_missing_program_is_named(app, home):
    home.settings('[model]\nprovider = "command"\ncommand = ["no-such-llm"]')
    with pytest.raises(Unavailable, match="`no-such-llm` is not a program"):
        await app.models.ask(request())
