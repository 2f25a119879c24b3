"""The life of a note. Every note that Timonel writes begins as pending, and only a witness activates it."""

from timonel.util.state_table import StateTable
from timonel.vault.note import NoteStatus

NOTE = StateTable(
    "note",
    NoteStatus.PENDING,
    {
        "activate": ([NoteStatus.PENDING, NoteStatus.RETIRED], NoteStatus.ACTIVE),
        "retire": ([NoteStatus.PENDING, NoteStatus.ACTIVE], NoteStatus.RETIRED),
    },
)
