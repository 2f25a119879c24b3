"""Finds the JSON object in a model's reply."""

import json
import re
from typing import Any

from timonel.models.base import Unavailable
from timonel.util.text import without_half_pairs

_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*["}]')
_NO_OBJECT = "its reply is not the JSON object that was asked for"


def object_in(reply: str, *, allows_prose: bool = True) -> dict[str, Any]:
    """Returns the reply's only object. Of two that differ, one may be quoted from the text that was sent."""
    text = without_half_pairs(_THOUGHTS.sub("", reply))
    found: list[dict[str, Any]] = []
    prose, position = "", 0
    while start := _OBJECT_START.search(text, position):
        prose += text[position : start.start()]
        try:
            fields, position = json.JSONDecoder(strict=False).raw_decode(text, start.start())
        except (ValueError, RecursionError):  # what is inside a broken object is not the reply
            raise Unavailable(_NO_OBJECT) from None
        found.append(fields)
    prose = (prose + text[position:]).replace("```json", "").replace("```", "").strip()
    is_list = prose.startswith("[") and prose.endswith("]")
    if not found or is_list or any(each != found[0] for each in found) or (prose and not allows_prose):
        raise Unavailable(_NO_OBJECT)
    return found[0]
