"""Reading a host's payload, in which any field may be missing, null or of the wrong type."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

Payload = Mapping[str, Any]


def text(payload: Payload, name: str) -> str:
    value = payload.get(name)
    return value if isinstance(value, str) else ""


def mapping(payload: Payload, name: str) -> dict[str, Any]:
    """Claude Code's `mcp_tool` hooks send an object as JSON text."""
    value = payload.get(name)
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except ValueError:
            return {}
    return value if isinstance(value, dict) else {}


def folder(payload: Payload) -> Path | None:
    cwd = text(payload, "cwd")
    return Path(cwd) if cwd else None


def without_quoted_lines(message: str) -> str:
    """A line that starts with `>` holds someone else's words."""
    return re.sub(r"(?m)^[ \t]*>.*\n?", "", message)


def without_empty(fields: Payload) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def mcp_aliases(tool: str) -> tuple[str, ...]:
    """`mcp__SERVER__TOOL` as `SERVER.TOOL`. Either name may hold `__` itself."""
    prefix, *parts = tool.split("__")
    cuts = range(1, len(parts)) if prefix == "mcp" else ()
    return tuple(f"{'__'.join(parts[:cut])}.{'__'.join(parts[cut:])}" for cut in cuts)
