"""YAML in a form's field. It is read as it would be in a note, and within the same limits."""

from typing import Any

import yaml

from timonel.util.errors import TimonelError
from timonel.vault.front_matter import FrontMatterError, Page, read_front_matter


def read_mapping(text: str, label: str) -> dict[str, Any]:
    try:
        return read_front_matter(Page("", f"{text}\n", "", ""))
    except FrontMatterError as error:
        raise TimonelError(f"“{label}”: {str(error).replace('its front matter', 'it')}") from None


def as_text(mapping: dict[str, Any], *, one_line: bool = False) -> str:
    if not mapping:
        return ""
    return yaml.safe_dump(
        mapping, default_flow_style=one_line, sort_keys=False, allow_unicode=True, width=2**30
    ).strip()
