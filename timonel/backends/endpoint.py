"""Where a back end is and how to log in to it, from the settings, the environment and Hermes's files."""

import hashlib
import re
from base64 import b64encode
from dataclasses import field
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import anyio.to_thread
import yaml
from dotenv import dotenv_values
from pydantic import BaseModel, ConfigDict

from timonel.backends.failures import Mistake, as_failure
from timonel.backends.registry import Setup
from timonel.settings.gates import VARIABLE
from timonel.settings.places import expand, variable
from timonel.util.errors import TimonelError
from timonel.util.files import read_text, signature
from timonel.util.immutable import immutable
from timonel.util.scrub import scrub
from timonel.util.text import to_json

# All that a child gets unasked, so that one back end never sees another's secrets.
_INHERITED = re.compile(
    r"(?i)PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|LANG|LC_\w+|XDG_\w+|TMPDIR|TE?MP|PATHEXT|COMSPEC|WINDIR"
    r"|SYSTEM(?:ROOT|DRIVE)|(?:LOCAL)?APPDATA|USER(?:NAME|PROFILE)|HOME(?:DRIVE|PATH)|PROGRAM(?:DATA|FILES.*)"
)
_SECRET_NAME = re.compile(r"(?i)(?:pass(?:word|wd)?|pw|secret|token|key|authorization|credentials?|cookie)$")
_IN_GATE = "TIMONEL_IN_GATE"
_MIN_SECRET = 4  # masking a shorter one would shred every message
_MAX_CONFIG_BYTES = 2_000_000
_HASH_ROUNDS = 20_000


@immutable(repr=False)
class Endpoint:
    command: tuple[str, ...]
    env: dict[str, str]
    url: str
    headers: dict[str, str]
    secrets: tuple[str, ...]
    identity: str = field(compare=False)  # changes with the address or the login, and is safe to store

    def mask(self, text: str) -> str:
        return scrub(text, self.secrets)


class Endpoints:
    """A gate's endpoint, read again when one of Hermes's files changes."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._known: tuple[object, Endpoint] | None = None

    async def current(self) -> Endpoint:
        home = self._setup.core.places.hermes_home
        seen = signature(home / "config.yaml"), signature(home / ".env")
        if not self._known or self._known[0] != seen:
            try:
                self._known = seen, await anyio.to_thread.run_sync(_Resolver(self._setup).resolve)
            except (OSError, UnicodeError, TimonelError) as error:
                raise as_failure(error) from None
        return self._known[1]


def basic_login(user: str, password: str) -> dict[str, str]:
    return {"Authorization": "Basic " + b64encode(f"{user}:{password}".encode()).decode()}


class _HermesServer(BaseModel):
    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)

    command: str | None = None
    args: list[str] | None = None
    env: dict[str, str | bool | None] | None = None
    url: str | None = None
    headers: dict[str, str] | None = None
    transport: str | None = None


class _Resolver:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._places = setup, setup.core.places
        self._secrets: set[str] = set()

    def resolve(self) -> Endpoint:
        if _IN_GATE in self._setup.core.env:
            raise Mistake(
                "a gate has started Timonel, which would go on for ever", "Give it another command."
            )
        settings = self._setup.settings
        entry = self._hermes_server(settings.server) if settings.server else _HermesServer()
        words = settings.command or ([entry.command, *(entry.args or ())] if entry.command else ())
        command = tuple(self._with_home(self._fill(word)) for word in words)
        url = self._fill(settings.url or entry.url or "")
        env = {name: self._with_home(self._fill(text)) for name, text in self._env(entry).items()}
        headers = self._headers((entry.headers or {}) | settings.headers)
        self._note_secrets(env | headers | dict(parse_qsl(urlsplit(url).query)))
        inherited = {name: text for name, text in self._setup.core.env.items() if _INHERITED.fullmatch(name)}
        login = to_json([env, headers]).encode()
        identity = hashlib.pbkdf2_hmac("sha256", login, to_json([command, url]).encode(), _HASH_ROUNDS, 8)
        secrets = sorted(
            (it for it in self._secrets if len(it) >= _MIN_SECRET), key=lambda it: (-len(it), it)
        )
        return Endpoint(
            command, inherited | env | {_IN_GATE: "1"}, url, headers, tuple(secrets), identity.hex()
        )

    def _env(self, entry: _HermesServer) -> dict[str, str]:
        """Hermes starts a server whose variables are unset, so those of its entry are optional."""
        given = {name: str(value) for name, value in (entry.env or {}).items() if value is not None}
        usable = {name: text for name, text in given.items() if all(map(self._value, VARIABLE.findall(text)))}
        return usable | self._setup.settings.env

    def _headers(self, typed: dict[str, str]) -> dict[str, str]:
        settings = self._setup.settings
        headers = {name: self._fill(text, secret=True).strip() for name, text in typed.items()}
        for name, text in headers.items():
            if not (text.isascii() and text.isprintable()):
                raise Mistake(f"the header {name} holds a line break or an accent", "Mend its value.")
        if settings.password_env:
            password = self._fill(f"${{{settings.password_env}}}", secret=True)
            headers |= basic_login(self._fill(settings.user or ""), password)
        return headers

    def _fill(self, text: str, *, secret: bool = False) -> str:
        def value_of(match: re.Match[str]) -> str:
            if not (value := self._value(match[1])):
                raise Mistake(
                    f"the variable {match[1]} is not set", f"Put it in {self._places.hermes_home / '.env'}."
                )
            if secret or _SECRET_NAME.search(match[1]):
                self._secrets.add(value.strip())
            return value

        return VARIABLE.sub(value_of, text)

    def _value(self, name: str) -> str:
        """Hermes's `.env` comes first, as in Hermes, so that a renewed password needs no restart."""
        in_file = dotenv_values(self._places.hermes_home / ".env", interpolate=False, encoding="utf-8-sig")
        return in_file.get(name) or variable(self._setup.core.env, name)

    def _with_home(self, text: str) -> str:
        return str(expand(text, self._places.user_home)) if text.startswith("~/") else text

    def _note_secrets(self, named: dict[str, str]) -> None:
        for name, text in named.items():
            if _SECRET_NAME.search(name):
                self._secrets |= {text, text.rpartition(" ")[2]}  # with and without `Bearer`

    def _hermes_server(self, name: str) -> _HermesServer:
        path, key = self._places.hermes_home / "config.yaml", f"gates.{self._setup.name}.server"
        servers = _hermes_servers(path)
        if name not in servers:
            known = ", ".join(map(str, servers)) or "none"
            raise Mistake(f"{path} has no MCP server named {name} (it has: {known})", f"Mend {key}.")
        try:
            entry = _HermesServer.model_validate(servers[name])
        except ValueError:
            entry = _HermesServer()
        if not (entry.command or entry.url) or entry.transport == "sse":
            raise Mistake(
                f"{name} in {path} is not a server on stdio or streamable HTTP", f"Mend that entry, or {key}."
            )
        return entry


def _hermes_servers(path: Path) -> dict[object, object]:
    try:
        config = yaml.safe_load(read_text(path, _MAX_CONFIG_BYTES))
    except FileNotFoundError:
        return {}
    except yaml.YAMLError:  # its message quotes the file, which may hold secrets
        raise Mistake(f"{path} is not valid YAML", "Mend it.") from None
    servers = config.get("mcp_servers") if isinstance(config, dict) else None
    return servers if isinstance(servers, dict) else {}
