"""How often ordinary text is taken for a secret, and what looking costs."""

import random
import re
import sysconfig
import time
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.harness import Row, at_most, table
from testkit.conversations import NOT_MEASURED, load_conversations
from timonel.util import secret_formats, secret_names
from timonel.util.literals import hide_opaque
from timonel.util.scrub import find_secrets, scrub

FILES = 500
AWKWARD = (
    "key:",
    "token ",
    'password="',
    "curl ",
    "--a-token",
    "the password for ",
    "A_PASSWORD",
    "://a:",
    "eyJaaaaaaaaaa.",
    "-----BEGIN PRIVATE KEY-----\n",
)


def source_files() -> list[str]:
    paths = sorted(Path(sysconfig.get_path("purelib")).rglob("*.py"))
    return [path.read_text(errors="replace") for path in random.Random(0).sample(paths, FILES)]


def try_every_pattern(text: str) -> None:
    list(secret_names.named_secrets(text))
    for pattern in (secret_formats.TOKEN, *(form.pattern for form in secret_formats.FORMS)):
        re.search(pattern, text)


def processor_seconds(work: Callable[[str], object], texts: Sequence[str]) -> float:
    """The best of three. Unlike the time on a clock, it does not grow on a busy machine."""
    return min(timeit.repeat(lambda: list(map(work, texts)), timer=time.process_time, repeat=3, number=1))


def growth(unit: str) -> float:
    return processor_seconds(scrub, [unit * 8000]) / processor_seconds(scrub, [unit * 2000])


def conversation_rows() -> list[Row]:
    texts = [text for each in load_conversations() for text in (*each.prompts, *each.commands)]
    if not texts:
        return [Row("Real prompts and commands with something masked", NOT_MEASURED)]
    masked = sum(scrub(text) != text for text in texts)
    cued, plain = (processor_seconds(work, texts) for work in (scrub, try_every_pattern))
    each = f"{cued / len(texts) * 1e6:.0f} µs each"
    return [
        Row("Real prompts and commands with something masked", f"{masked} of {len(texts):,}"),
        at_most("Masking them, to trying every pattern", cued / plain, 0.5, detail=each),
    ]


def measure() -> list[Row]:
    files = source_files()
    lines = [line for text in files for line in text.splitlines()]
    masked = sum(len({secret.line for secret in find_secrets(text)}) for text in files)
    hidden = sum(hide_opaque(line[:2400]) != line[:2400] for line in lines)
    return [
        *conversation_rows(),
        Row("Lines of installed source with something masked", f"{masked} of {len(lines):,}"),
        Row("Those lines with a value hidden from the judge", f"{hidden:,} of {len(lines):,}"),
        at_most("Masking awkward text, at 4 times the length", max(map(growth, AWKWARD)), 8),
    ]


if __name__ == "__main__":
    print(table(measure()))
