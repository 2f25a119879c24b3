"""The last records of a host's own log, for facts that its hooks leave out."""

import json
import mmap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

_LOOKED_AT = 4 * 2**20


def newest_first(path: Path, holding: str) -> Iterator[dict[str, Any]]:
    """The JSON lines near the file's end that hold this text. An unreadable file has none."""
    if not holding:
        return
    with (
        suppress(OSError, ValueError),
        open(path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        floor, end = max(len(content) - _LOOKED_AT, 0), len(content)
        while (found := content.rfind(holding.encode(), floor, end)) >= 0:
            line_end, end = content.find(b"\n", found), content.rfind(b"\n", 0, found) + 1
            with suppress(ValueError, RecursionError):  # the last line may be half written
                record = json.loads(content[end : line_end if line_end >= 0 else None])
                yield record if isinstance(record, dict) else {}
