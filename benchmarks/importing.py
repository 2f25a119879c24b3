"""How well `timonel import` tells rules from descriptions, in real instruction files.

    python -m benchmarks.importing [FOLDER]

In the folder's `.md` files, `<!-- rule -->` ends the first line of each paragraph or item that holds a rule.
The files are no part of the project, so an argument or the variable TIMONEL_INSTRUCTION_FILES names it.
"""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.harness import Row, table
from timonel.learning.importing.blocks import Block, read_blocks
from timonel.learning.importing.passages import rule_passages

VARIABLE = "TIMONEL_INSTRUCTION_FILES"
_LABEL = "<!-- rule -->"


def measure(folder: str | None = None) -> list[Row]:
    if not (folder := folder or os.environ.get(VARIABLE)):
        return [Row("Import", f"not measured: set {VARIABLE}")]
    taken, labelled, found = (set[tuple[Path, int]]() for _ in range(3))
    for file in sorted(Path(folder).glob("*.md")):
        text = file.read_text(encoding="utf-8")
        lines = {passage.line for passage in rule_passages(text)}
        labelled |= {(file, at) for at, line in enumerate(text.split("\n"), start=1) if _LABEL in line}
        taken |= {(file, line) for line in lines}
        found |= {(file, line) for line in _covered(read_blocks(text), lines)}
    return [
        Row("Imported passages that are rules (model-labelled)", _share(len(taken & labelled), len(taken))),
        Row("Rules that are imported (model-labelled)", _share(len(found & labelled), len(labelled))),
    ]


def _covered(blocks: Sequence[Block], lines: set[int], is_detail: bool = False) -> Iterator[int]:
    """The items under a rule are imported with it, as its details."""
    for block in blocks:
        if is_taken := is_detail or block.line in lines:
            yield block.line
        yield from _covered(block.children, lines, is_taken)


def _share(part: int, whole: int) -> str:
    return f"{part / max(whole, 1):.0%} ({part} of {whole})"


if __name__ == "__main__":
    print(table(measure(*sys.argv[1:])))
