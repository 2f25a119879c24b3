"""Which of a form's fields a person has changed, and how they differ from what is saved."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher

from timonel.util.immutable import immutable
from timonel.util.text import digest

Form = dict[str, str]
Marked = list[tuple[str, bool]]  # pieces of a text, and whether each differs

_MAX_WORDS = 2000  # comparing takes quadratic time


@immutable
class Difference:
    label: str
    saved: Marked
    typed: Marked
    is_mine: bool  # otherwise it was changed elsewhere, and stays


def base_of(form: Mapping[str, str]) -> str:
    """Returns digests of the form's fields, by which `edited` later tells which have changed."""
    return " ".join(map(_mark, form.keys(), form.values()))


def edited(typed: Mapping[str, str], base: str) -> Form:
    marks = base.split()
    return {name: value for name, value in typed.items() if _mark(name, value) not in marks}


def differences(saved: Form, typed: Form, mine: Form, labels: Mapping[str, str]) -> list[Difference]:
    return [
        Difference(label, *marked(saved[name], typed[name]), name in mine)
        for name, label in labels.items()
        if saved[name] != typed[name]
    ]


def _mark(name: str, value: str) -> str:
    return digest(name, value)[:12]


def marked(one: str, other: str) -> tuple[Marked, Marked]:
    left, right = (re.findall(r"\s+|\S+", text) for text in (one, other))
    if max(len(left), len(right)) > _MAX_WORDS:
        return [(one, True)], [(other, True)]
    steps = SequenceMatcher(None, left, right).get_opcodes()
    return (
        [("".join(left[start:end]), step != "equal") for step, start, end, _, _ in steps if end > start],
        [("".join(right[start:end]), step != "equal") for step, _, _, start, end in steps if end > start],
    )
