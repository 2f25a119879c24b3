"""The `[gates.NAME]` tables."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from timonel.settings.section import AnyCase, Section

# The first of each is the default.
BACKENDS = {
    "1a": ("vault", "agentmemory"),
    "1b": ("builtin", "agentcheckpoint"),
    "1e": ("markdown", "nextcloud", "nextcloud-mcp", "hermes-kanban"),
}
CUSTOM_BACKENDS = ("command", "mcp")
KANBAN_VARIABLES = ("HERMES_KANBAN_DB", "HERMES_KANBAN_HOME")
PLACEHOLDERS = ("message", "topic", "project", "folder", "sender", "session_id")
PLACEHOLDER = re.compile(rf"(?<!\$)\{{({'|'.join(PLACEHOLDERS)})\}}")
VARIABLE = re.compile(r"\$\{(?:env:)?([A-Za-z_]\w*)\}")

_COMMON_KEYS = {"backend", "mandatory", "timeout_ms", "on_failure", "completed_by"}
_MCP_KEYS = {"command", "env", "url", "headers", "server"}
_KEYS = {
    "agentmemory": _MCP_KEYS,
    "agentcheckpoint": _MCP_KEYS,
    "markdown": {"overdue", "stale_days"},
    "nextcloud": {"overdue", "stale_days", "url", "user", "password_env"},
    "nextcloud-mcp": {"overdue", "stale_days", *_MCP_KEYS},
    "hermes-kanban": {"overdue", "stale_days"},
    "command": {"command", "env", "on_output"},
    "mcp": {"tool", "arguments", "on_output", *_MCP_KEYS},
}
_REQUIRED_KEYS = {"nextcloud": ("url", "user", "password_env"), "command": ("command",), "mcp": ("tool",)}
_CUSTOM_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")
_INTERPRETER = re.compile(r"(?:ba|da|z|k|fi)?sh|cmd|powershell|pwsh|python[\d.]*|node|perl|ruby")
_SCRIPT_FLAG = re.compile(r"-[a-z]{0,3}[ce]|--eval|-command|/[ck]")


def _as_command(value: Any) -> Any:
    if isinstance(value, str) and " " in value.strip():
        raise ValueError('No shell reads it, so write it as a list, like ["git", "status"]')
    return [value] if isinstance(value, str) else value


def _check_url(url: str) -> str:
    parts = urlsplit(VARIABLE.sub("0", url))
    if not VARIABLE.match(url) and (parts.scheme not in ("http", "https") or not parts.hostname):
        raise ValueError("Write a whole address, like https://cloud.example.org")
    if parts.password:
        raise ValueError("Take the login out of it, and use `headers`, or `user` and `password_env`")
    return url


def _check_variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name):
        raise ValueError("Give the name of a variable, like NEXTCLOUD_PASSWORD, and not its value")
    return name


class GateSettings(Section):
    backend: AnyCase[str] | None = Field(
        None,
        description="Where the gate looks. 1a: `vault`, `agentmemory`. 1b: `builtin`, `agentcheckpoint`. "
        "1e: `markdown`, `nextcloud`, `nextcloud-mcp`, `hermes-kanban`. Unset: the first of those. "
        "A custom gate is `mcp` if it has a `tool`, else `command`.",
    )
    mandatory: bool = Field(True, description="An optional gate's BLOCK only warns.")
    timeout_ms: int = Field(2000, gt=0, le=60_000, description="The gate's deadline.")
    on_failure: AnyCase[Literal["skip", "warn", "block"]] = Field(
        "skip", description="The state when the back end fails or passes the deadline."
    )
    completed_by: AnyCase[Literal["anyone", "person"]] = Field(
        "anyone", description="Whether the agent may clear the gate with `complete_gate`."
    )
    overdue: AnyCase[Literal["block", "warn"]] | None = Field(
        None, description="1e: what an overdue card gives. Unset: `block`, but `warn` for a `TODO.md`."
    )
    stale_days: int | None = Field(
        None, ge=0, description="1e: a card overdue for more days than this only warns. Unset: no limit."
    )
    command: Annotated[tuple[str, ...], BeforeValidator(_as_command)] = Field(
        (), description="The program and its arguments: an MCP server on stdio, or a custom gate's command."
    )
    env: dict[str, str] = Field({}, description="Variables for `command`. `${NAME}` is replaced.")
    url: Annotated[str, AfterValidator(_check_url)] | None = Field(
        None, description="An MCP server on streamable HTTP. For `nextcloud`, the site's address."
    )
    headers: dict[str, str] = Field({}, description="Headers for an MCP `url`. `${NAME}` is replaced.")
    server: str | None = Field(None, description="The name of an entry in Hermes's `mcp_servers`, to reuse.")
    user: str | None = Field(None, description="`nextcloud`: the login name. `${NAME}` is replaced.")
    password_env: Annotated[str, AfterValidator(_check_variable_name)] | None = Field(
        None, description="`nextcloud`: the variable that holds an app password."
    )
    tool: str | None = Field(None, description="A custom gate: the MCP tool to call.")
    arguments: dict[str, JsonValue] = Field(
        {}, description="A custom gate: the tool's arguments, with placeholders such as `{topic}`."
    )
    on_output: AnyCase[Literal["pass", "warn", "block"]] | None = Field(
        None,
        description="A custom gate: the state when it gives any text. "
        "Unset: a tool passes, and a command passes or blocks by its exit status.",
    )

    def variable_names(self) -> set[str]:
        texts = [*self.command, *self.env.values(), *self.headers.values(), self.url or "", self.user or ""]
        names = {name for text in texts for name in VARIABLE.findall(text)}
        names |= set(KANBAN_VARIABLES if self.backend == "hermes-kanban" else ())
        return names | {self.password_env} if self.password_env else names

    def templates(self) -> list[str]:
        """The texts in which placeholders are filled."""
        return list(_strings(self.arguments) if self.tool else self.command[1:])


def complete_gates(configured: dict[str, GateSettings]) -> dict[str, GateSettings]:
    """Every gate in reporting order, each with its back end named."""
    gates = {name: GateSettings.model_construct() for name in BACKENDS} | configured
    return {name: _with_backend(name, gate) for name, gate in gates.items()}


def _with_backend(name: str, gate: GateSettings) -> GateSettings:
    choices = BACKENDS.get(name, CUSTOM_BACKENDS)
    backend = gate.backend or (choices[0] if name in BACKENDS else _custom_backend(name, gate))
    if backend not in choices:
        raise ValueError(f"{name}.backend cannot be {backend!r}. Use one of: {', '.join(choices)}")
    _check_keys(name, backend, gate)
    if "server" in _KEYS.get(backend, ()):
        _check_mcp_address(name, gate)
    if name not in BACKENDS:
        _check_custom(name, gate)
    return gate.model_copy(update={"backend": backend})


def _custom_backend(name: str, gate: GateSettings) -> str:
    if gate.tool or gate.url or gate.server:
        return "mcp"
    if gate.command:
        return "command"
    raise ValueError(
        f"There is no gate {name}. Use one of: {', '.join(BACKENDS)}, or give it a `command` or a `tool`"
    )


def _check_keys(name: str, backend: str, gate: GateSettings) -> None:
    given = {key for key in gate.model_fields_set if getattr(gate, key)}
    for key in sorted(given - _COMMON_KEYS - _KEYS.get(backend, set())):
        takers = [other for other in BACKENDS.get(name, CUSTOM_BACKENDS) if key in _KEYS.get(other, ())]
        remedy = f"Remove it, or set backend to {' or '.join(takers)}" if takers else "Remove it"
        raise ValueError(f"{name}.{key} means nothing to the back end {backend}. {remedy}")
    for key in _REQUIRED_KEYS.get(backend, ()):
        if key not in given:
            raise ValueError(f"{name}.{key} is missing, and the back end {backend} needs it. Add it")


def _check_mcp_address(name: str, gate: GateSettings) -> None:
    if sum(map(bool, (gate.command, gate.url, gate.server))) != 1:
        raise ValueError(f"Set exactly one of {name}.command, {name}.url and {name}.server")
    if gate.env and gate.url:
        raise ValueError(f"{name}.env does not reach a `url`. Use `headers`")
    if gate.headers and gate.command:
        raise ValueError(f"{name}.headers do not reach a `command`. Use `env`")


def _check_custom(name: str, gate: GateSettings) -> None:
    if not _CUSTOM_NAME.fullmatch(name):
        raise ValueError(f"Rename the gate {name!r}, with up to 40 of a-z, 0-9, - and _")
    key = f"{name}.arguments" if gate.tool else f"{name}.command"
    for typed in re.findall(r"(?<!\$)\{(\w+)\}", " ".join(gate.templates())):
        close = get_close_matches(typed.lower(), PLACEHOLDERS, n=1, cutoff=0.8)
        if close and typed not in PLACEHOLDERS:
            raise ValueError(f"{key} has no placeholder {{{typed}}}. Use {{{close[0]}}}")
    if any(map(PLACEHOLDER.search, gate.command if gate.tool else _read_as_code(gate.command))):
        raise ValueError(
            f"{name}.command has a placeholder where text would be run as code. "
            "Make it an argument of its own, or read the JSON on stdin"
        )


def _read_as_code(command: tuple[str, ...]) -> Iterator[str]:
    """The program, and the words that an interpreter among the others takes for its script."""
    yield command[0]
    interpreted = False
    for index, word in enumerate(command):
        program = PureWindowsPath(word.lower())  # reads both kinds of slash
        if program.suffix in (".bat", ".cmd") or program.stem in ("cmd", "powershell"):
            yield from command[index:]  # Windows parses their whole command line again
        if interpreted and _SCRIPT_FLAG.fullmatch(word.lower()):
            yield from command[index + 1 : index + 2]
        interpreted = interpreted or bool(_INTERPRETER.fullmatch(program.name.removesuffix(".exe")))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
