"""Reading a host's payload, in which any field may be missing, null or of the wrong type."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from timonel.util.text import without_half_pairs

Payload = Mapping[str, Any]


def text(payload: Payload, name: str) -> str:
    value = payload.get(name)
    return value if isinstance(value, str) else ""


def mapping(payload: Payload, name: str) -> dict[str, Any]:
    value = _parsed(payload.get(name))
    return value if isinstance(value, dict) else {}


def records(payload: Payload, name: str) -> list[dict[str, Any]]:
    """The mappings in a list."""
    value = _parsed(payload.get(name))
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _parsed(value: Any) -> Any:
    """Some hooks send an object as JSON text."""
    try:
        return json.loads(without_half_pairs(value)) if value and isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None


def folder(payload: Payload) -> Path | None:
    cwd = text(payload, "cwd")
    return _as_path(cwd) if cwd else None


_as_path = lru_cache(maxsize=64)(Path)  # each line of a transcript names its folder again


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
