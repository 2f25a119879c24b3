"""Writes timonel/language/talk_counts.txt: in how many real conversations the person typed each word.

    python -m scripts.count_talk [CONVERSATIONS_FILE]

Only one source is counted, so that the others can show how well its counts carry over.
"""

import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing
from itertools import groupby
from pathlib import Path

from testkit.conversations import VARIABLE, Conversation, load_conversations
from testkit.recall_set import COUNTED_SOURCE
from timonel.language.search_terms import COUNTS_FILE, TRANSLATED, message_terms
from timonel.util.literals import words_in
from timonel.util.text import fold
from timonel.vault.text_index import TextIndex

HEADER = """\
# In how many of {conversations} conversations with an agent the person typed a word, by its Porter stem.
# Counted from the prompts that the authors of entireio/cli published in that repository (MIT, Entire Inc.).
# A word that starts with ~ is Spanish or Portuguese, and has the count of its English equivalent.
# scripts/count_talk.py writes this file.
"""
# What that project is about, down to its installer and Go's packages. Other developers say these far less,
# so each gets the square root of its count.
OWN_WORDS = """
    attribution auto checkpoint condensation condense ent entire gemini hook install linear manual metadata
    mise package posthog rewind session shadow strategy telemetry trailer transcript troy wingman worktree
"""
LONGEST_STEM = 12  # a longer one is a name from the project's code
TRANSLATIONS = Path(__file__).parent / "data" / "talk_translations.txt"


def count(conversations: Iterable[Conversation]) -> dict[str, int]:
    with closing(TextIndex()) as index:
        counts: Counter[str] = Counter()
        for conversation in conversations:
            words = words_in(fold("\n".join(conversation.prompts)))
            stems = index.stems([word for word in words if message_terms(word)]).values()
            counts.update({stem for stem in stems if stem.isascii() and stem.isalpha()})
        for stem in set(index.stems(OWN_WORDS.split()).values()) & counts.keys():
            counts[stem] = round(counts[stem] ** 0.5)
        english = {stem: times for stem, times in counts.items() if len(stem) <= LONGEST_STEM}
        return english | translated(english, index)


def translated(english: Mapping[str, int], index: TextIndex) -> dict[str, int]:
    counts: dict[str, int] = {}
    lines = TRANSLATIONS.read_text("utf-8").splitlines()
    for word, *others in (line.split() for line in lines if line[:1].isalpha()):
        if times := english.get(index.stems([word])[word]):
            counts |= {key: max(times, counts.get(key, 0)) for key in (TRANSLATED + it for it in others)}
    return counts


def render(counts: Mapping[str, int], conversations: int) -> str:
    lines = []
    for times, keys in groupby(sorted(counts, key=lambda key: (-counts[key], key)), key=counts.get):
        lines += [f"{times} {line}\n" for line in textwrap.wrap(" ".join(keys), 105)]
    return HEADER.format(conversations=conversations) + "".join(lines)


if __name__ == "__main__":
    counted = [each for each in load_conversations(*sys.argv[1:2]) if each.source == COUNTED_SOURCE]
    if not counted:
        sys.exit(f"No conversation of {COUNTED_SOURCE} was found. Name their file, or set {VARIABLE}.")
    COUNTS_FILE.write_text(render(count(counted), len(counted)), "utf-8")
