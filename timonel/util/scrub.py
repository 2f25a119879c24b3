"""Finds secrets in text, and masks them before the text is logged, shown or sent.

Every prompt and command passes through here. So a pattern is compiled and tried only when a cheap search
has found its cue, and each runs in linear time.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from timonel.util import secret_formats, secret_names
from timonel.util.secret_values import is_description

# A rule against secrets needs examples of them.
_PLAINLY_FAKE = re.compile(r"(?i)fake|example|dummy|placeholder|not-a-real")
_MAX_EXAMPLE = 120  # a long key could hold one of those words by chance
MASK = "[secret]"

_SHORT = 2000  # characters
_MAX_WORDS = 100
_CURSOR = r"(?i)(?:page|pagination|next|continuation|cursor|sync|resume)[_ -]?token$"  # a place in a list
_SCORE = r"\d{1,5}(?: ?/ ?| of | de )\d{1,5}|\d{1,3}(?:\.\d\d?)? ?%"
_CUES = {*secret_names.CUES, *(cue for form in secret_formats.FORMS for cue in form.cues)}


class Secret(NamedTuple):
    """Where a text seems to hold one. It does not carry the secret, so it is safe to show."""

    start: int
    end: int
    line: int  # of its start, from 1


def find_secrets(text: str) -> list[Secret]:
    """Returns them in order, with no overlap. Use it on a person's own text, which is never rewritten."""
    found: list[Secret] = []
    for start, end in _short_texts_spans(text) if len(text) <= _SHORT else sorted(_spans(text)):
        last = found[-1] if found else Secret(0, -1, 1)
        if start <= last.end:
            found[-1] = last._replace(end=max(end, last.end))
        else:
            found.append(Secret(start, end, last.line + text.count("\n", last.start, start)))
    return found


def holds_secret(text: str) -> bool:
    return any(_spans(text))


def scrub(text: str, known: Iterable[str] = ()) -> str:
    """Mask what looks like a secret, and each of the `known` secrets wherever it stands."""
    for secret in known:
        if secret and secret in text:
            text = text.replace(secret, MASK)
    kept, position = [], 0
    for start, end, _ in find_secrets(text):
        kept.append(text[position:start])
        position = end
    return MASK.join([*kept, text[position:]]) if kept else text  # which may be translatable


def scrub_value(value: Any) -> Any:
    """Scrub every string inside a JSON value, and every value under a key that names a secret."""
    if isinstance(value, str):
        return scrub(value)
    if isinstance(value, dict):
        return {
            scrub_value(key): MASK if _is_named_secret(key, item) else scrub_value(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        is_command = all(isinstance(item, str) for item in value) and any(it.startswith("-") for it in value)
        return [scrub_value(item) for item in (_scrub_words(value) if is_command else value)]
    return value


def join_words(words: Sequence[str]) -> str:
    """Joins a command's words, and masks any secret of several words, whose end `scrub` could not find."""
    start = [word[:_SHORT] for word in words[:_MAX_WORDS]]
    if any(" " in word for word in start):
        masked = zip(words, start, _scrub_words(start), strict=False)
        words = [
            *(word if " " not in word or safe == cut else safe for word, cut, safe in masked),
            *words[_MAX_WORDS:],
        ]
    return " ".join(words)


def _scrub_words(words: Sequence[str]) -> list[str]:
    """Scrubs a command's words, where one may show that the next is a secret. Such a word is masked whole."""
    secrets, scrubbed, start = find_secrets(" ".join(words)), [], 0
    for word in words:
        end = start + len(word)
        opens_with_secret = any(secret.start <= start < secret.end for secret in secrets)
        inside = [secret.start - start for secret in secrets if start < secret.start < end]
        if opens_with_secret:
            word = MASK
        elif inside and not holds_secret(word):  # as in `-pWORD`, which only the program's name explains
            word = word[: inside[0]] + MASK
        scrubbed.append(scrub(word))
        start = end + 1
    return scrubbed


@lru_cache(maxsize=32)  # a turn scrubs its message, and each gate's, several times
def _short_texts_spans(text: str) -> list[tuple[int, int]]:
    return sorted(_spans(text))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    if re.search(secret_formats.TOKEN_CUE, text):
        yield from (found.span() for found in re.finditer(secret_formats.TOKEN, text))
    if not (cues := set(filter(text.lower().__contains__, _CUES))):
        return
    if not cues.isdisjoint(secret_names.CUES):
        yield from secret_names.named_secrets(text)
    for form in secret_formats.FORMS:
        if not cues.isdisjoint(form.cues):
            matches = re.finditer(form.pattern, text)
            yield from (found.span("secret") for found in matches if not form.is_harmless(found["secret"]))


def _is_named_secret(key: object, value: object) -> bool:
    """`{"password": "swordfish"}` holds one, and `{"reset_password": "done"}` does not."""
    if not isinstance(value, str | int) or len(text := str(value)) < 4 or not _names_secret(key):
        return False
    is_score = str(key).lower().endswith("pass") and re.fullmatch(_SCORE, text)
    return not (is_score or is_description(text[:200]))


def _names_secret(key: object) -> bool:
    if re.search(_CURSOR, str(key)):
        return False
    is_header = str(key).lower().endswith(("authorization", "cookie"))
    return is_header or re.search(secret_names.SECRET_KEY, str(key)) is not None


def line_with_secret(text: str, published: str = "") -> int | None:
    """Returns the number of the first line with a secret that is neither plainly fake nor `published`."""
    secrets = find_secrets(text)
    new = _new_lines(text, published) if secrets else set()
    for start, end, line in secrets:
        secret = text[start:end]
        if not (_is_plainly_fake(secret) or new.isdisjoint(range(line, line + secret.count("\n") + 1))):
            return line
    return None


def _new_lines(text: str, published: str) -> set[int]:
    known, new = Counter(published.split("\n")), set()
    for number, line in enumerate(text.split("\n"), 1):
        known[line] -= 1
        if known[line] < 0:
            new.add(number)
    return new


def _is_plainly_fake(secret: str) -> bool:
    return len(secret) <= _MAX_EXAMPLE and "\n" not in secret and bool(_PLAINLY_FAKE.search(secret))
