"""One line of `timonel doctor`."""

from timonel.util.immutable import immutable


@immutable
class Diagnosis:
    name: str
    ok: bool
    detail: str
    remedy: str = ""
