"""The judge's endpoint as the lent model, and what each vendor really answers."""

import json

import pytest

from tests.support.audits import LoopbackJudge, completion
from tests.support.homes import write
from timonel.models.dialects import url_of
from timonel.models.service import Purpose, Request, Unavailable
from timonel.settings.schema import JudgeSettings
from timonel.util.errors import SettingsError

KEY = "xai-plainwordsforakey9876"
LESSON = {
    "type": "object",
    "properties": {"lesson": {"type": "string"}, "rule": {"type": ["object", "array"]}},
}
CLOSED = {"type": "object", "required": ["lessons"], "additionalProperties": False}
READER = CLOSED | {"properties": {"lessons": {"type": "array", "items": LESSON}}}
STRICT = CLOSED | {"properties": {"lessons": {"type": "array", "items": {"type": "string"}}}}
REPLY = {"lessons": [{"lesson": "Use pnpm.", "rule": [{"command": "^npm"}]}]}


def response(text, status="completed", **more):
    message = {"type": "message", "content": [{"type": "output_text", "text": text}]}
    return json.dumps({"status": status, "output": [{"type": "reasoning", "summary": []}, message], **more})


@pytest.fixture
def endpoint(home):
    write(home.path / "key", KEY)
    with LoopbackJudge() as endpoint:
        endpoint.reply = 200, completion(json.dumps(REPLY))
        yield endpoint


@pytest.fixture
def ask(app, home, endpoint):
    def ask(provider, schema=READER, model=""):
        judge = endpoint.settings(f"provider = '{provider}'\napi_key_file = 'key'")
        home.settings(f"{judge}[model]\nprovider = 'judge'\n{model}")
        return app.models.ask(Request("Find the lessons.", f"use {KEY}", schema, Purpose.READ, "gemini"))

    return ask


async def test_a_free_form_rule_is_asked_for_as_plain_json(ask, endpoint):
    assert await ask("openai", model="name = 'small'") == REPLY
    [request] = endpoint.requests
    assert (request["model"], request["response_format"]) == ("small", {"type": "json_object"})
    assert '"rule":{"type":["object","array"]}' in endpoint.told("system")
    assert KEY not in json.dumps(request)


async def test_a_schema_that_fits_strict_mode_is_enforced_though_plain_json_was_refused(ask, endpoint):
    answered = endpoint.reply
    endpoint.reply = lambda request: (
        (400, "bad response_format") if "json_object" in str(request) else answered
    )
    assert await ask("custom") == REPLY
    await ask("custom", STRICT)
    assert "response_format" not in endpoint.requests[1]
    assert endpoint.requests[2]["response_format"]["json_schema"] == {
        "name": "reply",
        "strict": True,
        "schema": STRICT,
    }


async def test_xai_is_asked_on_its_responses_route_and_keeps_nothing(ask, endpoint):
    refusal = 400, "Model a-model does not support parameter reasoningEffort."
    endpoint.reply = lambda request: refusal if "reasoning" in request else (200, response(json.dumps(REPLY)))
    assert await ask("xai") == REPLY
    assert set(endpoint.paths) == {"/v1/responses"}
    assert endpoint.requests[-1].keys() == {"model", "input", "max_output_tokens", "store", "text"}
    assert endpoint.requests[-1]["store"] is False


def test_an_address_that_names_its_route_keeps_it():
    chosen = "https://proxy.example/v1/chat/completions?version=2"
    assert url_of(JudgeSettings(provider="xai", model="m", base_url=chosen)) == chosen
    assert url_of(JudgeSettings(provider="xai", model="m")) == "https://api.x.ai/v1/responses"


async def test_mistral_gets_the_top_p_that_its_zero_temperature_needs(ask, endpoint):
    await ask("mistral")
    assert (endpoint.requests[0]["temperature"], endpoint.requests[0]["top_p"]) == (0, 1)


@pytest.mark.parametrize(
    ("provider", "status", "body", "cause"),
    [
        ("xai", 400, '{"error": "Incorrect API key provided: xa***76."}', r"refused the key \(HTTP 400\)$"),
        ("custom", 400, "Unknown credential xai-****9876 here", r"400: Unknown credential \[secret\] here"),
        ("xai", 403, "Your team has no credits", "credit, its tier, its region"),
        ("mistral", 402, "", "no credit"),
        ("mistral", 200, completion('{"less', "error"), "failed while it was answering"),
        ("xai", 200, response("", "failed"), "failed while it was answering"),
        ("xai", 200, response("{", "incomplete"), "cut off at the length limit of 8000"),
        ("xai", 200, response("", "incomplete", incomplete_details={"reason": "content_filter"}), "declined"),
    ],
)
async def test_a_failure_is_named_and_quotes_no_part_of_the_key(ask, endpoint, provider, status, body, cause):
    endpoint.reply = status, body
    with pytest.raises(Unavailable, match=cause):
        await ask(provider)


@pytest.mark.parametrize("text", ["provider = 'host'", "provider = 'command'\ncommand = ['llm']"])
async def test_a_team_cannot_lend_a_model(app, home, text):
    write(home.vault / ".team" / "settings.toml", f"[model]\n{text}")
    assert not app.models.is_lent("claude-code")
    assert "model is personal" in app.core.settings_source.load().team_problem


async def test_a_teams_endpoint_is_never_the_lent_one(app, home, endpoint):
    team = write(home.vault / ".team" / "settings.toml", endpoint.settings())
    app.core.settings_source.trust.accept(team, app.core.settings_source.load().team.sensitive)
    assert app.core.settings.audit.judge
    home.settings("[model]\nprovider = 'judge'")
    assert not app.models.is_lent("claude-code")
    assert "this file has no [audit.judge]" in app.core.settings_source.load().user_problem


async def test_a_repository_cannot_lend_a_model(app, home):
    write(home.shop / ".timonel.toml", "[model]\nprovider = 'host'")
    [offer] = app.auditor.policies.repositories.offers_over(home.shop)
    with pytest.raises(SettingsError, match="model is personal"):
        offer.settings()
