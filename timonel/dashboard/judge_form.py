"""A judge as the settings page's fields, and back. No field ever holds a saved key."""

import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from timonel.dashboard.edits import Form
from timonel.models.dialects import url_of
from timonel.settings.layer import Layer, merge_layers
from timonel.settings.schema import JudgeSettings
from timonel.util.errors import SettingsError, TimonelError
from timonel.util.scrub import MASK, holds_secret, scrub
from timonel.util.secret_values import is_opaque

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
_MASKED = {"base_url": "Base URL", "model": "Model"}
_LABELS = {"base_url": "Base URL", "timeout_ms": "Deadline", "daily_limit": "Calls a day"}
_MAX_FIELD = 500
_MAX_KEY = 4000
# These find a key that was pasted into a field that is saved in clear, and perhaps sent to the team.
_VARIABLE = re.compile(r"(?=.{1,100}$)(?!\d)(?:[A-Za-z0-9]{0,19}_)*[A-Za-z0-9]{1,19}")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{20,}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_LOGIN = re.compile(r"(?<=://)[^/?#]*(?=@)")
_KEY_PARAMETER = re.compile(r"(?i)([?&#;][^=&]*(?:key|token|secret|pass|auth|sig|code)[^=&]*=)[^&]+")
_HOST = re.compile(r"(?:\w+://[^/?#]*)?")


def form_of(judge: Layer | None) -> Form:
    values = {"provider": "custom", **judge} if judge else {}
    shown = {name: str(values.get(name, "")) for name in _SHOWN}
    return without_keys(shown | {"api_key_env": "", "no_key": ""})


def typed_form(fields: Mapping[str, str]) -> Form:
    return {name: fields.get(name, "").strip() for name in form_of(None)}


def without_keys(form: Form) -> Form:
    """A key that is in the wrong field must not come back on the page."""
    return form | {
        "base_url": _masked_address(form["base_url"]),
        "model": _masked_name(form["model"]),
        "api_key_env": form["api_key_env"] if is_variable(form["api_key_env"]) else "",
    }


def typed_key(fields: Mapping[str, str]) -> str:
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
    unchanged = [name for name in _MASKED if saved and form[name] and form[name] == form_of(saved)[name]]
    judge |= {name: (saved or {})[name] for name in unchanged}  # the page may have had a part masked
    _refuse_stray_keys(form | dict.fromkeys(unchanged, ""))
    _check_address(judge.get("base_url", ""))
    checked(judge)
    return judge | _key_source(form, key, judge, saved or {}, is_trusted)


def checked(judge: Layer) -> JudgeSettings:
    try:
        settings = merge_layers([{"audit": {"judge": judge}}], Path("The form")).audit.judge
    except SettingsError as error:
        cause = str(error).removeprefix("The form: ")
        named = re.sub(
            rf"(?:audit\.judge\.)?({'|'.join(_LABELS)})", lambda name: f"“{_LABELS[name[1]]}”", cause
        )
        raise TimonelError(named.removeprefix("audit.judge: ")) from None
    assert settings
    return settings


def is_variable(name: str) -> bool:
    """A variable's name is made of short words. Nothing at all is no key either."""
    return not name or (bool(_VARIABLE.fullmatch(name)) and not is_opaque(name) and not holds_secret(name))


def _masked_name(name: str) -> str:
    return _LONG_RUN.sub(lambda run: MASK if is_opaque(run[0]) else run[0], scrub(name))


def _masked_address(address: str) -> str:
    """A host's name may well look random."""
    address = _KEY_PARAMETER.sub(rf"\1{MASK}", _LOGIN.sub(MASK, address))
    host = _HOST.match(address)
    end = host.end() if host else 0
    return scrub(address[:end]) + _masked_name(address[end:])


def _refuse_stray_keys(form: Form) -> None:
    if not is_variable(form["api_key_env"]):
        raise TimonelError(
            "Give the variable's name, such as JUDGE_API_KEY, and not the key. That goes in “API key”."
        )
    for name, label in _MASKED.items():
        if without_keys(form)[name] != form[name] or MASK in form[name]:
            raise TimonelError(
                f"“{label}” seems to hold a key, which would be saved in clear. Put it in “API key”. "
                "If it is no key, write it into the settings file with an editor."
            )


def _check_address(address: str) -> None:
    try:
        is_usable = not address or bool((parts := urlsplit(address)).hostname and parts.port != 0)
    except ValueError:
        is_usable = False
    if not is_usable or len(address.split()) > 1:
        raise TimonelError(
            "“Base URL” is no usable address. It needs a host, no spaces, and any port from 1 to 65535."
        )


def _key_source(form: Form, key: str, judge: Layer, saved: Layer, is_trusted: bool) -> Layer:
    if sum(map(bool, (key, form["api_key_env"], form["no_key"]))) > 1:
        raise TimonelError("Give only one of these: a key, a variable that holds it, or “Use no key”.")
    if form["api_key_env"]:
        return {"api_key_env": form["api_key_env"]}
    kept = {} if key or form["no_key"] else {name: saved[name] for name in KEY_SOURCES if saved.get(name)}
    if kept and not (is_trusted and url_of(checked(judge)) == url_of(checked(saved))):
        raise TimonelError(
            "The saved key is not sent to a new endpoint. Type the key or its variable again, "
            "or tick “Use no key”."
        )
    return kept
