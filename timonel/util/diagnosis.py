"""One line of `timonel doctor`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnosis:
    name: str
    ok: bool
    detail: str
    remedy: str = ""
