"""Rules that need no model, for the forms in which instruction files most often put them."""

import re
from collections.abc import Sequence
from typing import Any

from timonel.language.stance import stance_of, words_of
from timonel.learning import drafting_words as known
from timonel.learning.drafting import draft_from_words
from timonel.learning.importing import scopes
from timonel.learning.importing.passages import Passage
from timonel.learning.recent_calls import RecentCall
from timonel.policy.compiler import WrittenRule
from timonel.util.text import fold, one_line

RuleKeys = dict[str, Any]

_MAX_FIX = 300
_SPAN = re.compile(r"`([^`]+)`")
_WORD = re.compile(r"[\w./:@=+-]+")
_LEAVE = re.compile(
    r"(?i),? (?:unless (?:(?:you are |the user )?(?:explicitly |specifically )?"
    r"(?:asked|asks|requested|told|instructed)(?: to)?(?: by the user)?)"
    r"|without (?:(?:explicit|prior|my|the|user|user's|first) )*"
    r"(?:permission|approval|asking|being asked|confirmation)(?: first| from the user)?)\W*$"
)
_EXCEPTION = re.compile(
    r"\b(?:except|exception|unless|if|when|where|until|only (?:in|for|on)|legacy"
    r"|salvo|excepto|exceto|cuando|quando)\b"
)
_BY_HAND = re.compile(r"(?i) (?:directly|manually|manualmente|directamente|diretamente)\b")
_NEVER_RUN = re.compile(
    r"(?i)(?:never|do not|don't|nunca|no|n[aã]o) (?P<verb>run|use|ejecutes|uses|rode|execute) "
    r"(?P<spans>`[^`]+`(?:,?(?: or| nor| o| ni| ou| nem)? `[^`]+`)*)\W*"
)
_RUN_FIRST = re.compile(
    r"(?i)(?:always |please |siempre |sempre |make sure to |you must )*"
    r"(?:run|execute|ejecuta|rode) `(?P<command>[^`]+)`"
    r"(?: [\w ]{1,30}?)? (?:before|antes de) (?:you |each |every |any |hacer |fazer |cada )?"
    r"(?:(?P<commit>commit(?:s|ting)?)|(?P<push>push(?:ing)?))"
    r"(?: (?:any |your )?(?:changes?|code))?(?: to ensure .*)?\W*"
)
# With any other word, as in "use jest for the back end, not vitest", a choice may hold only in some places.
_WORDS_OF_A_CHOICE = {
    *words_of(" ".join(name for rivals in known.RIVALS for name in rivals)),
    *words_of(
        "only always exclusively package manager management install add dependencies python node commands"
    ),
    *words_of("siempre sempre solo paquetes pacotes instalar dependencias"),
}
_GIT_CALLS = [RecentCall(commands=(("git", deed),)) for deed in ("commit", "push")]


def plain_rule(passage: Passage, scope: Sequence[str]) -> RuleKeys | None:
    """None unless the whole sentence is accounted for: a rule that drops an exception would misfire."""
    sentence, asks = _LEAVE.subn("", passage.rule.replace("’", "'"))
    if _EXCEPTION.search(fold(_SPAN.sub("", passage.text.replace(passage.rule, sentence)))):
        return None
    rule = _run_first(sentence) or _never_run(sentence) or _from_words(sentence)
    if not rule:
        return None
    rule |= {"fix": one_line(passage.text, _MAX_FIX)} | ({"action": "ask"} if asks else {})
    is_sound = WrittenRule(rule).parsed and WrittenRule(rule := scopes.kept_within(rule, scope)).parsed
    return rule if is_sound else None


def _run_first(sentence: str) -> RuleKeys | None:
    found = _RUN_FIRST.fullmatch(sentence)
    words = found["command"].split() if found else []
    if not found or not all(map(_WORD.fullmatch, words)):
        return None
    while words[-1].startswith("-") and len(words) > 1:  # `pytest -q` is satisfied by any run of pytest
        words.pop()
    deed = "git commit" if found["commit"] else "git push"
    # A command is matched without its program's folder.
    needed = " ".join([words[0].rpartition("/")[2], *words[1:]]).replace(".", r"\.").replace("+", r"\+")
    return {
        "command": rf"^{deed}\b",
        "needs": {"ran": f"^{needed}" + r"\b" * needed[-1:].isalnum()},
        "bad": [{"command": deed, "history": []}],
        "good": [{"command": deed, "history": [{"ran": found["command"]}]}],
    }


def _never_run(sentence: str) -> RuleKeys | None:
    if not (found := _NEVER_RUN.fullmatch(sentence)):
        return None
    rules = []
    for words in (tuple(span.split()) for span in _SPAN.findall(found["spans"])):
        is_program = words and (
            words[0] in known.WITH_SUBCOMMANDS or not found["verb"].lower().startswith("use")
        )
        draft = is_program and draft_from_words(f"never {' '.join(words)}", [RecentCall(commands=(words,))])
        if not draft or "command" not in draft.rule.keys or "when" in draft.rule.keys:
            return None
        rules.append(draft.rule.keys)
    sources = [each for rule in rules for each in scopes.listed(rule["command"])]
    bad = [example for rule in rules for example in rule["bad"]]
    return {"command": sources[0] if len(sources) == 1 else sources, "bad": bad}


def _from_words(sentence: str) -> RuleKeys | None:
    words = _BY_HAND.sub("", sentence).replace("`", "")
    draft = draft_from_words(words, _GIT_CALLS if stance_of(words).unwanted else ())
    if not draft or (draft.is_choice and not stance_of(words).words <= _WORDS_OF_A_CHOICE):
        return None
    # An instruction file's "do not touch" is mostly about generated files too.
    return dict(draft.rule.keys) | ({"by_hand": True} if "paths" in draft.rule.keys else {})
