"""How often ordinary text is taken for a secret, and what looking costs."""

import random
import re
import sysconfig
from pathlib import Path

from benchmarks.harness import Row, at_most, compare, table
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


def growth(unit: str) -> float:
    long, short = compare(lambda: scrub(unit * 4000), lambda: scrub(unit * 1000), rounds=3, each=1, warm_up=0)
    return long.median / short.median


def conversation_rows() -> list[Row]:
    texts = [text for each in load_conversations() for text in (*each.prompts, *each.commands)]
    if not texts:
        return [Row("Real prompts and commands with something masked", NOT_MEASURED)]
    masked = sum(scrub(text) != text for text in texts)
    cued, plain = compare(
        lambda: list(map(scrub, texts)),
        lambda: list(map(try_every_pattern, texts)),
        rounds=3,
        each=1,
        warm_up=0,
    )
    each = f"{cued.median / len(texts) * 1000:.0f} µs each"
    return [
        Row("Real prompts and commands with something masked", f"{masked} of {len(texts):,}"),
        at_most("Masking them, to trying every pattern", cued.median / plain.median, 0.5, detail=each),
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
