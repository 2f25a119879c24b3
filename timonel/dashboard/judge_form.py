"""A judge as the settings page's fields, and back. No field ever holds a saved key."""

import re
from collections.abc import Mapping
from pathlib import Path

from timonel.judge.client import endpoint
from timonel.settings.audit import JudgeSettings
from timonel.settings.layer import Layer, merge_layers
from timonel.util.errors import SettingsError, TimonelError
from timonel.util.scrub import scrub

Form = dict[str, str]

PROVIDERS = {
    "openai": "OpenAI",
    "anthropic": "Anthropic",
    "mistral": "Mistral",
    "xai": "xAI",
    "ollama": "Ollama",
    "custom": "Another OpenAI-compatible endpoint",
}
KEY_SOURCES = ("api_key_env", "api_key_file")
_SHOWN = ("provider", "base_url", "model", "timeout_ms", "daily_limit")
_MAX_FIELD = 500
_MAX_KEY = 4000


def form_of(judge: Layer | None) -> Form:
    values = {"provider": "custom", **judge} if judge else {}
    shown = {name: str(values.get(name, "")) for name in _SHOWN}
    return shown | {"base_url": scrub(shown["base_url"]), "api_key_env": "", "no_key": ""}


def typed_form(fields: Mapping[str, str]) -> Form:
    form = {name: fields.get(name, "").strip() for name in form_of(None)}
    # A key pasted into the wrong field must not come back on the page.
    return form if _is_variable(form["api_key_env"]) else form | {"api_key_env": ""}


def typed_key(fields: Mapping[str, str]) -> str:
    if not _is_variable(fields.get("api_key_env", "").strip()):
        raise TimonelError("Give the variable's name, such as JUDGE_API_KEY, and not the key itself.")
    key = fields.get("key", "").strip()
    if len(key) > _MAX_KEY or not (key.isascii() and key.isprintable()):
        raise TimonelError("That key is too long, or holds a line break or an accent. Copy it again.")
    return key


def judge_of(form: Form, key: str, saved: Layer | None, is_trusted: bool) -> Layer | None:
    """The table to save. A typed key is left to the caller, who knows where it goes."""
    if not form["provider"]:
        return None
    if any(len(value) > _MAX_FIELD for value in form.values()):
        raise TimonelError(f"A field has {_MAX_FIELD} characters at most.")
    if not form["model"]:
        raise TimonelError("Name the judge's model.")
    judge: Layer = {name: form[name] for name in _SHOWN if form[name]}
    judge |= {name: int(judge[name]) for name in ("timeout_ms", "daily_limit") if form[name].isdecimal()}
    if saved and form["base_url"] and form["base_url"] == form_of(saved)["base_url"]:
        judge["base_url"] = saved["base_url"]  # the page had any password in it masked
    checked(judge)
    return judge | _key_source(form, key, judge, saved or {}, is_trusted)


def checked(judge: Layer) -> JudgeSettings:
    try:
        settings = merge_layers([{"audit": {"judge": judge}}], Path("The form")).audit.judge
    except SettingsError as error:
        raise TimonelError(str(error).removeprefix("The form: ")) from None
    assert settings
    return settings


def _key_source(form: Form, key: str, judge: Layer, saved: Layer, is_trusted: bool) -> Layer:
    if sum(map(bool, (key, form["api_key_env"], form["no_key"]))) > 1:
        raise TimonelError("Give only one of these: a key, a variable that holds it, or “Use no key”.")
    if form["api_key_env"]:
        return {"api_key_env": form["api_key_env"]}
    kept = {} if key or form["no_key"] else {name: saved[name] for name in KEY_SOURCES if saved.get(name)}
    if kept and not (is_trusted and endpoint(checked(judge)) == endpoint(checked(saved))):
        raise TimonelError(
            "The saved key is not sent to a new endpoint. Type the key or its variable again, "
            "or tick “Use no key”."
        )
    return kept


def _is_variable(name: str) -> bool:
    return not name or (bool(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,99}", name)) and scrub(name) == name)
