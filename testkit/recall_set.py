"""Model-labelled lessons and off-topic messages, and how well a vault's recall does on them."""

import asyncio
import tomllib
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from timonel.rules import packs
from timonel.vault.note_text import render_note
from timonel.vault.service import Vault

Case = tuple[str, int]
"""A message, and the place of the note that it should recall."""

RECALL_TARGET = 0.75
SILENCE_TARGET = 90
NOISE_TARGET = 5
ABOUT_TARGET = 90
COUNTED_SOURCE = "entireio/cli"  # its prompts gave the counts of words, and tuned the cut-off


def load(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "data" / f"{name}.toml").read_text("utf-8"))


def lesson_cases(part: str) -> list[Case]:
    """`part` is `tuning` or `held_out`."""
    return [(lesson[part], place) for place, lesson in enumerate(load("lessons")["lessons"])]


def cases_about(lessons: Sequence[dict[str, Any]]) -> list[Case]:
    """For the lessons of other-fields.toml."""
    return [(message, place) for place, lesson in enumerate(lessons) for message in lesson["about"]]


def write_notes(folder: Path, notes: Iterable[dict[str, Any]], *, with_packs: bool) -> None:
    folder.mkdir(exist_ok=True)
    for pack in packs.available() if with_packs else ():
        packs.add(pack.name, folder)
    for place, note in enumerate(notes):
        meta = {"type": "lesson-error", "title": note["title"], "tags": note.get("tags")}
        (folder / f"{place}.md").write_text(render_note(meta, note["body"]), "utf-8")


@asynccontextmanager
async def vault_of(
    notes: Iterable[dict[str, Any]], model: str | None, *, with_packs: bool = False
) -> AsyncIterator[Vault]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_notes(folder, notes, with_packs=with_packs)
        async with aclosing(Vault(folder, folder / ".cache", embedding_model=model)) as vault:
            await vault.refresh()
            while vault.semantic_state in ("loading", "indexing"):
                await asyncio.sleep(0.1)
            assert vault.semantic_state in ("off", "ready"), vault.semantic_state
            yield vault


async def recall_at(places: int, vault: Vault, cases: Sequence[Case], **options: Any) -> float:
    found = [(await vault.recall(text, limit=places, **options), str(place)) for text, place in cases]
    return sum(any(note.id == wanted for note in recall.notes) for recall, wanted in found) / len(cases)


async def silence(vault: Vault, messages: Sequence[str], **options: Any) -> float:
    return (
        100
        * sum([not (await vault.recall(message, **options)).total for message in messages])
        / len(messages)
    )
