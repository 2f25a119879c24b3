"""What the user typed lately, and whether a quote is really in it."""

import re
import unicodedata
from datetime import datetime, timedelta

from timonel.language.corrections import find_correction
from timonel.language.sentences import sentence_ends, sentences_of
from timonel.store import state, user_messages
from timonel.store.conversations import Conversation
from timonel.store.database import Database, Transaction
from timonel.util.immutable import immutable
from timonel.util.scrub import scrub
from timonel.util.text import digest, printable

KEPT_MESSAGES = 5
KEPT_FOR = timedelta(days=1)
PROJECT_WINDOW = timedelta(hours=1)
MIN_WORDS = 4
_MAX_MESSAGE = 20_000
_MAX_CONTEXT = 300
_MAX_PARTS = 5
_COUNTS_KEPT = 20
_AROUND_A_SENTENCE = " \t\n.!…-*"
_QUOTED_LINES = re.compile(r"(?m)^[ \t]*>.*$")  # someone else's words, cited by the user
_UNSPACED = r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]"  # as Chinese or Thai is
_LEAD_IN = re.compile(r"(?m)^.*:[ \t]*$")
_QUOTATION_MARKS = " \t\n\"'“”‘’«»"


@immutable
class Quoted:
    sentence: str  # the user's whole sentence, so that "never use X" cannot become "use X"
    message: str


def keep(tx: Transaction, session_id: str, project: str, typed: str) -> None:
    forget_old(tx)
    if text := as_kept(typed):
        user_messages.add(tx, session_id, project, text, KEPT_MESSAGES)


def as_kept(typed: str) -> str:
    """Masks a message and drops its quoted lines. Of a long one, only the two ends are kept."""
    half = _MAX_MESSAGE // 2
    ends = typed if len(typed) <= _MAX_MESSAGE else f"{typed[:half]}\n\n{typed[-half:].partition(' ')[2]}"
    return _QUOTED_LINES.sub("\n", printable(scrub(ends))).strip()


def forget_old(tx: Transaction) -> None:
    user_messages.forget(tx, tx.now - KEPT_FOR)


def recent(db: Database, conversation: Conversation, project: str, now: datetime) -> list[str]:
    """This conversation's messages or, if no hook knows the conversation, the project's of the last hour."""
    if conversation.host:
        return user_messages.of_conversation(db, conversation.id, now - KEPT_FOR)
    return user_messages.of_project(db, project, now - PROJECT_WINDOW)


def note_counted(tx: Transaction, session_id: str, lesson_id: str, message: str) -> None:
    """Timonel and the model may both report one message, and the model may report it twice."""
    earlier = state.COUNTED_CORRECTIONS.get(tx.db, session_id)
    state.COUNTED_CORRECTIONS.set(tx, session_id, [*earlier, [digest(message), lesson_id]][-_COUNTS_KEPT:])


def counted_for(db: Database, session_id: str, message: str) -> list[str]:
    """The ids of the lessons that this message has been counted for."""
    counted = state.COUNTED_CORRECTIONS.get(db, session_id)
    return [lesson_id for key, lesson_id in counted if key == digest(message)]


def find_quote(quote: str, messages: list[str], min_words: int = MIN_WORDS) -> Quoted | None:
    """A quote may also be several sentences of one message, without those between them."""
    quote = quote.strip(_QUOTATION_MARKS)
    parts = [part for each in sentences_of(quote) if (part := each.strip())]
    for message in messages if parts else ():
        if sentence := _find_sentence(quote, message, min_words):
            return Quoted(sentence, message)
        if 1 < len(parts) <= _MAX_PARTS and all(
            found := [_find_sentence(part, message, min_words) for part in parts]
        ):
            return Quoted(" ".join(dict.fromkeys(found)), message)
    return None


def _find_sentence(quote: str, typed: str, min_words: int) -> str:
    message = unicodedata.normalize("NFC", typed)
    squeezed, places = _squeeze(message)
    for found in re.finditer(re.escape(_squeeze(quote)[0]), squeezed):
        start, end = places[found.start()], places[found.end() - 1] + 1
        if _counts(message, start, end, min_words):
            return _sentence(message, start, end)
    return ""


def _squeeze(text: str) -> tuple[str, list[int]]:
    """Returns the text without case or spacing, and where each of its characters came from."""
    text = unicodedata.normalize("NFC", text).replace("’", "'")
    kept = [(folded, at) for at, char in enumerate(text) if not char.isspace() for folded in char.casefold()]
    return "".join(char for char, _ in kept), [at for _, at in kept]


def _counts(message: str, start: int, end: int, min_words: int) -> bool:
    before, after = message[:start], message[end:]
    if unspaced := re.findall(_UNSPACED, message[start:end]):
        return len(unspaced) >= 2 * min_words or not any(map(str.isalnum, before + after))
    if before[-1:].isalnum() or after[:1].isalnum():
        return False
    words = [word for word in message[start:end].split() if any(map(str.isalnum, word))]
    if len(words) >= min_words or not any(map(str.isalnum, before + after)):
        return True
    return _is_whole_correction(message[start:end], message)


def _is_whole_correction(quote: str, message: str) -> bool:
    """Whether the quote is a whole sentence that corrects, such as "Never use npm." in a longer message."""
    sentences = (each.strip(_AROUND_A_SENTENCE) for each in sentences_of(message))
    return quote.strip(_AROUND_A_SENTENCE) in sentences and bool(find_correction(quote, at_refusal=True))


def _sentence(message: str, start: int, end: int) -> str:
    # People wrap their lines, so only a blank one ends a sentence.
    breaks = [
        it.end() for it in sentence_ends(message) if it[0] != "\n" or message.startswith("\n", it.end())
    ]
    first = max((at for at in breaks if at <= start), default=0)
    last = min((at for at in breaks if at >= end), default=len(message))
    sentence = message[max(first, start - _MAX_CONTEXT) : min(last, end + _MAX_CONTEXT)]
    # An item of a list means little without what introduced it, such as "You must never:".
    lead_in = "".join(_LEAD_IN.findall(message[:first])[-1:])[-_MAX_CONTEXT:]
    return " ".join(f"{lead_in} {sentence}".split())
