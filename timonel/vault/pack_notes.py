"""Tells the vault's copies of the packs from the notes that people wrote."""

import os
from functools import cache
from pathlib import Path

from timonel.vault.note import Note

SHIPPED = Path(__file__).parents[1] / "packs"


def is_from_pack(note: Note) -> bool:
    """Whether the note is in a pack's folder. A reminder that someone adds there is their own."""
    place = note.path.parts[-3:]
    if len(place) < 3 or place[0] != SHIPPED.name or place[1] not in _shipped():
        return False
    return note.has_rule or place[2] in _shipped()[place[1]]


@cache
def _shipped() -> dict[str, list[str]]:
    return {pack.name: os.listdir(pack) for pack in SHIPPED.iterdir() if pack.is_dir()}
