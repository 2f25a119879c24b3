"""The overview's figures on corrections. The list of notes filters by the same tests, so the two agree."""

from collections.abc import Callable

from timonel.dashboard.standing import Standings
from timonel.lessons.pairs import Pair
from timonel.lessons.view import repeats_of
from timonel.vault.note import NoteStatus, NoteType


def repeats_in(pair: Pair) -> int:
    return sum(map(repeats_of, pair.notes))


def is_correction(pair: Pair) -> bool:
    """One that you repeated may have joined a standard. One that you rejected no longer counts."""
    is_one = pair.lesson.type is NoteType.ERROR or (
        pair.lesson.type is NoteType.STANDARD and repeats_in(pair) > 0
    )
    return is_one and pair.status is not NoteStatus.RETIRED and not pair.lesson.unverified


def tests(standings: Standings) -> dict[str, Callable[[Pair], bool]]:
    return {
        "corrections": is_correction,
        "enforced": lambda pair: is_correction(pair) and standings.of_pair(pair).is_enforced,
        "repeated": lambda pair: is_correction(pair) and repeats_in(pair) > 0,
    }
