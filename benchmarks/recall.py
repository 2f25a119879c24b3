"""Recall and silence, through the vault's own search with its cut-off on.

    python -m benchmarks.recall [TLDR_FILE] [--model NAME]

TLDR_FILE, or the variable TIMONEL_TLDR_RECALL, names a retrieval set made from the tldr pages (CC BY 4.0, by
the tldr-pages contributors). It is JSON: for each language, `notes` (texts) and `queries` (`text`, and
`note`, an index). The cut-off was tuned on the queries at even places, and the others are held out.
"""

import argparse
import asyncio
import json
import os
import re
import sysconfig
from pathlib import Path
from typing import Any

from benchmarks.harness import Row, at_least, table
from testkit.recall_set import (
    RECALL_TARGET,
    SILENCE_TARGET,
    Case,
    lesson_cases,
    load,
    recall_at_5,
    silence,
    vault_of,
)
from timonel.vault.service import Vault

LARGE_VAULT = 10_000
_DOCSTRING = re.compile(r':\n\s+"""([A-Z][^\n"]{15,80})\n\n([^"]{40,500})')


def measure(tldr: str | None = None, model: str | None = None) -> list[Row]:
    async def rows() -> list[Row]:
        tldr_rows = await measure_tldr(tldr or os.environ.get("TIMONEL_TLDR_RECALL"), model)
        return tldr_rows + await measure_lessons(model) + ([] if model else [await measure_large_vault()])

    return asyncio.run(rows())


async def measure_tldr(path: str | None, model: str | None) -> list[Row]:
    if not path:
        return [Row("Recall@5, tldr pages", "not measured: set TIMONEL_TLDR_RECALL")]
    rows = []
    languages = json.loads(Path(path).read_text("utf-8"))
    for language, part in languages.items():
        pages = (text.partition(". ") for text in part["notes"])
        async with vault_of(({"title": name, "body": text} for name, _, text in pages), model) as vault:
            cases = _cases(part)
            rows.append(await _recall_row(f"tldr pages in {language}", vault, cases[::2], cases[1::2]))
            rows.append(await _silence_row(f"tldr pages in {language}", vault))
            if language == "en":
                across = await recall_at_5(vault, _cases(languages["es"]))
                rows.append(Row("Recall@5, Spanish messages on English pages", f"{across:.2f}"))
    return rows


async def measure_lessons(model: str | None = None) -> list[Row]:
    lessons = load("lessons")["lessons"]
    tuning, held_out = lesson_cases("tuning"), lesson_cases("held_out")
    name = f"{len(lessons)} model-labelled lessons"
    async with vault_of(lessons, model) as vault:
        return [await _recall_row(name, vault, tuning, held_out), await _silence_row(name, vault)]


async def measure_large_vault() -> Row:
    """The installed packages' docstrings stand in for a large vault: real prose, with a wide vocabulary."""
    found: dict[str, str] = {}
    for folder in ("stdlib", "purelib"):
        for path in sorted(Path(sysconfig.get_path(folder)).rglob("*.py")):
            if len(found) < LARGE_VAULT:
                found.update(_DOCSTRING.findall(path.read_text("utf-8", errors="ignore")))
    notes = [{"title": title, "body": body} for title, body in found.items()][:LARGE_VAULT]
    async with vault_of(notes, None) as vault:
        return await _silence_row(f"{len(notes):,} docstrings", vault)


def _cases(part: dict[str, Any]) -> list[Case]:
    return [(query["text"], query["note"]) for query in part["queries"]]


async def _recall_row(name: str, vault: Vault, tuning: list[Case], held_out: list[Case]) -> Row:
    whole, unseen = await recall_at_5(vault, tuning + held_out), await recall_at_5(vault, held_out)
    return at_least(f"Recall@5, {name}", whole, RECALL_TARGET, "", f"held-out half {unseen:.2f}")


async def _silence_row(name: str, vault: Vault) -> Row:
    messages = load("off-topic")
    unseen, tuned = [await silence(vault, messages[part]) for part in ("held_out", "tuning")]
    detail = f"held out; tuning set {tuned:.0f}%"
    return at_least(f"Off-topic messages that recall nothing, {name}", unseen, SILENCE_TARGET, "%", detail)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tldr", nargs="?")
    parser.add_argument("--model", help="measure with the `semantic` extra and this embedding model")
    print(table(measure(**vars(parser.parse_args()))))
