"""What providers really do: rate limits, replies that are cut off, and Ollama's loading and context."""

import asyncio
import json
import threading

import pytest

from tests.support.audits import Agent, LoopbackJudge, completion
from timonel.models.dialects import seconds_for
from timonel.settings.schema import JudgeSettings

BREACH = json.dumps({"breaches": [{"lesson": "money", "reason": "A float."}]})
OLLAMA = "provider = 'ollama'\n"


@pytest.fixture
def judge(home):
    home.note("money", "Keep money in Decimal.", type="standard")
    with LoopbackJudge() as judge:
        home.settings(judge.settings())
        yield judge


@pytest.fixture
def agent(app, home, judge):
    return Agent(app, home.shop)


def running(context):
    return json.dumps({"models": [{"name": "a-model:latest", "context_length": context}]})


@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (429, {"Retry-After": "60"}),
        (429, {"Retry-After": "Fri, 15 Jan 2027 15:01:00 GMT"}),
        (429, {"retry-after-ms": "60000", "Retry-After": "1"}),
        (429, {}),
        (503, {"Retry-After": "59.5"}),
    ],
)
async def test_no_process_asks_before_retry_after(agent, judge, home, clock, status, headers):
    judge.reply = status, "", headers
    assert f"HTTP {status}" in (await agent.write("a.py", "a = 1.5")).notice
    judge.reply = 200, completion(BREACH)
    clock.advance(seconds=59)
    assert not (await agent.write("b.py", "b = 1.5")).notice
    async with home.open(clock=clock) as other:
        assert f"HTTP {status}" in (await other.auditor.audit_change("c.py", "c = 1.5"))["skipped"][0]
    assert len(judge.requests) == 1
    clock.advance(seconds=2)
    assert (await agent.write("d.py", "d = 1.5")).block


async def test_a_wait_that_a_wrong_clock_placed_does_not_last(agent, judge, clock):
    judge.reply = 429, "", {"Retry-After": "60"}
    clock.advance(days=400)
    await agent.write("a.py", "a = 1.5")
    clock.advance(days=-400)
    judge.reply = 200, completion(BREACH)
    assert (await agent.write("a.py", "a = 1.5")).block


@pytest.mark.parametrize(("status", "is_spent"), [(429, False), (503, False), (401, False), (200, True)])
async def test_only_a_call_that_a_model_worked_on_is_counted(agent, judge, home, clock, status, is_spent):
    home.settings(judge.settings("daily_limit = 1"))
    judge.reply = status, completion("Not a verdict.")
    await agent.write("a.py", "a = 1.5")
    judge.reply = 200, completion(BREACH)
    clock.advance(minutes=2)
    assert ("limit of 1 call" in (await agent.write("b.py", "b = 1.5")).notice) == is_spent


@pytest.mark.parametrize(
    ("content", "ending", "cause"),
    [
        (None, "length", "cut off at the length limit of 2000 tokens"),
        (BREACH[:20], "length", "cut off"),
        ("<think>So", "length", "cut off"),
        (None, "content_filter", "declined"),
    ],
)
async def test_the_reason_that_a_reply_ended_is_named(agent, judge, content, ending, cause):
    judge.reply = 200, completion(content, ending)
    assert cause in (await agent.write("a.py", "a = 1.5")).notice


async def test_a_whole_verdict_counts_though_blanks_ran_to_the_limit(agent, judge):
    judge.reply = 200, completion(BREACH + "\n" * 2000, "length")
    assert (await agent.write("a.py", "a = 1.5")).block


def test_ollama_gets_longer_unless_a_deadline_is_set():
    tables = ({"provider": "xai"}, {"provider": "ollama"}, {"provider": "ollama", "timeout_ms": 8000})
    assert [seconds_for(JudgeSettings(model="m", **table)) for table in tables] == [8, 25, 8]


async def test_ollama_goes_on_loading_after_the_deadline(agent, app, judge, home):
    loaded = threading.Event()
    judge.running = lambda: running(4096) if loaded.is_set() else '{"models": []}'
    judge.reply = lambda request: (200, completion(BREACH) if loaded.wait(30) else "")
    home.settings(judge.settings(OLLAMA + "timeout_ms = 1000\ndaily_limit = 2"))
    first, second = await asyncio.gather(*(app.auditor.audit_change(name, "a = 1.5") for name in "ab"))
    assert "still loading" in first["skipped"][0] and "still loading" in second["skipped"][0]
    home.settings(judge.settings(OLLAMA + "daily_limit = 2"))
    trial = asyncio.ensure_future(app.auditor.test_judge())
    await asyncio.sleep(0.1)
    assert judge.paths == ["/api/generate"] and not trial.done()
    loaded.set()
    await trial
    assert (await agent.write("a.py", "a = 1.5")).block


@pytest.mark.parametrize(("context", "is_whole"), [(4096, False), (32_768, True)])
async def test_ollama_gets_no_more_than_its_context_holds(agent, judge, home, context, is_whole):
    judge.running = running(context)
    home.settings(judge.settings(OLLAMA))
    for number in range(11):
        home.note(f"s{number}", "Write short sentences. " * 60, type="standard")
    decision = await agent.write("a.py", "total = price * quantity + shipping(order, region)\n" * 200)
    [request] = judge.requests
    assert len(judge.told("system") + judge.told("user")) / 3 + request["max_tokens"] < context
    assert (len(json.loads(judge.told("user"))["files"][0]["lines"]) == 200) == is_whole
    assert ("OLLAMA_CONTEXT_LENGTH" in decision.notice) != is_whole


@pytest.mark.parametrize(("context", "cause"), [(512, "too small"), (4096, "cut the question")])
async def test_a_verdict_on_a_cut_question_does_not_count(agent, judge, home, context, cause):
    judge.running, judge.reply = running(context), (200, completion(BREACH, usage={"prompt_tokens": 4096}))
    home.settings(judge.settings(OLLAMA))
    decision = await agent.write("a.py", "a = 1.5")
    assert cause in decision.notice and not decision.block
