"""Recall and silence, through the vault's own search with its cut-off on, and repeats in the brief.

    python -m benchmarks.recall [TLDR_FILE] [--conversations FILE] [--model NAME]

TLDR_FILE, or the variable TIMONEL_TLDR_RECALL, names a retrieval set made from the tldr pages (CC BY 4.0, by
the tldr-pages contributors). It is JSON: for each language, `notes` (texts) and `queries` (`text`, and
`note`, an index). The cut-off was tuned on the queries at even places, and the others are held out.
testkit/conversations.py describes the other file.
"""

import argparse
import asyncio
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.harness import Row, at_least, at_most, table
from benchmarks.prose import docstrings
from benchmarks.repeats import repeats_row
from testkit.conversations import NOT_MEASURED, Conversation, load_conversations
from testkit.recall_set import (
    ABOUT_TARGET,
    COUNTED_SOURCE,
    NOISE_TARGET,
    RECALL_TARGET,
    SILENCE_TARGET,
    Case,
    cases_about,
    lesson_cases,
    load,
    recall_at,
    silence,
    vault_of,
)
from timonel.vault.service import Vault

LARGE_VAULT = 10_000
WITH_RULES = {"has_rule": lambda _: True}
BRIEFED = 3  # a lesson that is recalled further down does not reach the model in that turn


def measure(tldr: str | None = None, conversations: str | None = None, model: str | None = None) -> list[Row]:
    async def rows() -> list[Row]:
        real = load_conversations(conversations)
        return [
            *await measure_other_fields(real, model),
            *([] if model else [await repeats_row(real)]),
            *await measure_translated(model),
            *await measure_tldr(tldr or os.environ.get("TIMONEL_TLDR_RECALL"), model),
            await measure_own_field(model),
            *([] if model else await measure_large_vault(real)),
        ]

    return asyncio.run(rows())


async def measure_other_fields(conversations: Sequence[Conversation], model: str | None) -> list[Row]:
    rows = []
    for half in ("held_out", "tuning"):
        lessons = load("other-fields")[half]
        name = f"the packs and {len(lessons)} lessons from other fields, {half.replace('_', '-')} set"
        async with vault_of(lessons, model, with_packs=True) as vault:
            rows += [await _noise_row(name, vault, conversations), await _about_row(name, vault, lessons)]
            if half == "held_out":
                name += ", each with a rule"
                about = await _about_row(name, vault, lessons, **WITH_RULES)
                rows += [
                    await _noise_row(name, vault, conversations, **WITH_RULES),
                    Row(about.name, about.result),
                ]
    return rows


async def measure_translated(model: str | None) -> list[Row]:
    rows = []
    for language in ("es", "pt"):
        part = load("other-fields")[language]
        name = f"{len(part['lessons'])} lessons from other fields in {language}"
        async with vault_of(part["lessons"], model, with_packs=True) as vault:
            noise, detail = 100 - await silence(vault, part["talk"]), f"of {len(part['talk'])}"
            rows.append(
                at_most(
                    f"Model-written prompts that recall a lesson, {name}", noise, NOISE_TARGET, "%", detail
                )
            )
            rows.append(await _about_row(name, vault, part["lessons"]))
    return rows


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
            if language == "en":
                across = await recall_at(5, vault, _cases(languages["es"]))
                rows.append(Row("Recall@5, Spanish messages on English pages", f"{across:.2f}"))
    return rows


async def measure_own_field(model: str | None) -> Row:
    """These lessons are about software, so some have no word that is rare in developers' talk."""
    lessons = load("lessons")["lessons"]
    async with vault_of(lessons, model) as vault:
        name = f"{len(lessons)} model-labelled lessons about software"
        return await _recall_row(name, vault, lesson_cases("tuning"), lesson_cases("held_out"))


async def measure_large_vault(conversations: Sequence[Conversation]) -> list[Row]:
    notes = [{"title": title, "body": body} for title, body in docstrings(LARGE_VAULT)]
    name = f"{len(notes):,} docstrings"
    async with vault_of(notes, None) as vault:
        quiet = await silence(vault, load("off-topic")["held_out"])
        noise = [
            await _noise_row(name, vault, conversations),
            await _noise_row(f"{name}, each with a rule", vault, conversations, **WITH_RULES),
        ]
    off_topic = at_least(
        f"Messages not about software that recall nothing, {name}", quiet, SILENCE_TARGET, "%"
    )
    return [off_topic, *(Row(each.name, each.result) for each in noise)]


def _cases(part: dict[str, Any]) -> list[Case]:
    return [(query["text"], query["note"]) for query in part["queries"]]


async def _recall_row(name: str, vault: Vault, tuning: list[Case], held_out: list[Case]) -> Row:
    whole, unseen = await recall_at(5, vault, tuning + held_out), await recall_at(5, vault, held_out)
    return at_least(f"Recall@5, {name}", whole, RECALL_TARGET, "", f"held-out half {unseen:.2f}")


async def _about_row(name: str, vault: Vault, lessons: Sequence[dict[str, Any]], **options: Any) -> Row:
    cases = cases_about(lessons)
    share = 100 * await recall_at(BRIEFED, vault, cases, **options)
    return at_least(
        f"Messages about a lesson that recall it, {name}", share, ABOUT_TARGET, "%", f"of {len(cases)}"
    )


async def _noise_row(name: str, vault: Vault, conversations: Sequence[Conversation], **options: Any) -> Row:
    """The figure is for the sources whose words were not counted."""
    name = f"Real prompts that recall a lesson, {name}"
    counted = [it for each in conversations if each.source == COUNTED_SOURCE for it in each.prompts]
    others = [it for each in conversations if each.source != COUNTED_SOURCE for it in each.prompts]
    if not others:
        return Row(name, NOT_MEASURED)
    detail = f"of {len(others)}"
    if counted:
        noise = 100 - await silence(vault, counted, **options)
        detail += f"; {noise:.1f}% of the counted source's {len(counted):,}"
    return at_most(name, 100 - await silence(vault, others, **options), NOISE_TARGET, "%", detail)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tldr", nargs="?")
    parser.add_argument("--conversations")
    parser.add_argument("--model", help="measure with the `semantic` extra and this embedding model")
    print(table(measure(**vars(parser.parse_args()))))
