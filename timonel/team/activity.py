"""Observations and daily counts. Each member writes one file, on a branch apart from the notes."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import date, datetime, timedelta
from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, Field, ValidationError

from timonel.rules.languages import language_of_file
from timonel.store import findings, observations, state
from timonel.store.database import Database, Transaction
from timonel.store.findings import TeamCount
from timonel.team.state import StateFile
from timonel.util import literals
from timonel.util.scrub import MASK, scrub
from timonel.util.text import printable

DAYS = 90
PER_STANDARD = 20
MAX_OBSERVATIONS = 1000
MAX_COUNTS = 20_000
MAX_FILE_BYTES = 20_000_000
_MAX_TEXT = 1000
_BARE_VALUES = ("", "bash", "css", "html", "json", "markdown", "yaml")  # languages with no need of quotes

Text = Annotated[str, AfterValidator(lambda text: printable(text[:_MAX_TEXT]))]


class SharedObservation(StateFile):
    standard: Text
    kind: Literal["pair", "warn"]
    project: Text
    path: Text
    bad: Text
    good: Text
    at: AwareDatetime


class SharedCount(StateFile):
    day: date
    standard: Text
    outcome: Literal["BLOCK", "WARN", "waived"]
    total: int = Field(gt=0, lt=2**31)


class Activity(StateFile):
    observations: list[SharedObservation] = Field(default=[], max_length=MAX_OBSERVATIONS)
    counts: list[SharedCount] = Field(default=[], max_length=MAX_COUNTS)


def path_of(member_id: str) -> str:
    return f"{member_id}.json"


def my_file(
    db: Database, today: date, shared: Mapping[str, str], private_until: Mapping[str, datetime]
) -> bytes | None:
    """Returns this member's file, or None if it is empty. It covers the `shared` notes, given by id."""
    activity = Activity(
        observations=_observations(db, shared, private_until),
        counts=_counts(db, today, shared, private_until),
    )
    return f"{activity.model_dump_json(indent=1)}\n".encode() if activity != Activity() else None


def parse(content: bytes) -> Activity:
    """A teammate's broken file is an empty one."""
    try:
        return Activity.model_validate_json(content)
    except ValidationError:
        return Activity()


def replace_teammates(tx: Transaction, teammates: Mapping[str, Activity], version: str | None) -> None:
    counts = (
        TeamCount(member, each.day, each.standard, each.outcome, each.total)
        for member, activity in teammates.items()
        for each in activity.counts
    )
    findings.replace_team_counts(tx, counts)
    observations.forget_teammates(tx)
    for member, activity in teammates.items():
        for each in activity.observations:
            # A wrong clock must not rank first.
            at = min(max(each.at, tx.now - timedelta(days=36_500)), tx.now)
            observations.add(tx, observations.Observation(**each.model_dump(exclude={"at"})), member, at)
    state.TEAM_ACTIVITY.set(tx, version)


def _observations(
    db: Database, shared: Mapping[str, str], private_until: Mapping[str, datetime]
) -> list[SharedObservation]:
    taken: Counter[str] = Counter()
    found: list[SharedObservation] = []
    for seen, at in observations.own(db):
        standard = seen.standard
        is_shared = standard in shared and (standard not in private_until or at > private_until[standard])
        if is_shared and taken[standard] < PER_STANDARD and len(found) < MAX_OBSERVATIONS:
            taken[standard] += 1
            public = literals.words_in(shared[standard])
            texts = {name: scrub(getattr(seen, name)) for name in ("project", "path")}
            texts |= {
                name: without_values(getattr(seen, name), seen.path, public) for name in ("bad", "good")
            }
            found.append(SharedObservation.model_validate({**vars(seen), **texts, "at": at}))
    return found


def without_values(line: str, path: str, public: Collection[str]) -> str:
    """Hides a line's values, since any may be a secret. The `public` words of its rule's note stay."""
    if not path:
        hide = literals.hide_in_command
    elif language_of_file(PurePosixPath(path)) in _BARE_VALUES:
        hide = literals.hide_in_data
    else:
        hide = literals.hide_in_code
    return line if line == MASK else hide(scrub(line).replace(MASK, literals.HIDDEN), public)


def _counts(
    db: Database, today: date, shared: Collection[str], private_until: Mapping[str, datetime]
) -> list[SharedCount]:
    totals: Counter[tuple[date, str, str]] = Counter()
    for row in findings.by_day(db, findings.Filter(today - timedelta(days=DAYS))):
        was_private = row.lesson in private_until and row.day <= private_until[row.lesson].date()
        if row.lesson in shared and not was_private:
            totals[row.day, row.lesson, "WARN" if row.action == "warn" else "BLOCK"] += row.total
            if row.outcome in findings.OVERRIDING and not row.is_repeat:
                totals[row.day, row.lesson, "waived"] += row.total
    return [
        SharedCount.model_validate({"day": day, "standard": standard, "outcome": outcome, "total": total})
        for (day, standard, outcome), total in sorted(totals.items())[-MAX_COUNTS:]
    ]
