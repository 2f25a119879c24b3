"""Rules that need no model, for the forms in which instruction files most often put them.

A form must account for the whole order, from its first word to its last. Only a reason may follow it.
"""

import re
import shlex
from collections.abc import Sequence
from typing import Any

from timonel.language.stance import stance_of, words_of
from timonel.learning import drafting_words as known
from timonel.learning.drafting import command_source, draft_from_words, example_of, one_or_all
from timonel.learning.importing import scopes
from timonel.learning.importing.passages import Passage
from timonel.rules.compiler import WrittenRule, try_on
from timonel.rules.fields import RuleError
from timonel.util.text import fold, one_line

RuleKeys = dict[str, Any]

_MAX_FIX = 300
_MAX_ORDER = 400
_SPAN = re.compile(r"`([^`\n]+)`")
_WORD = re.compile(r"[\w./:@=+~-]+")
_OR = r"(?:,? (?:or|nor|and|/|o|ni|ou|nem) |, ?)"
_SPANS = rf"`[^`]+`(?:{_OR}`[^`]+`)*"
_LEAVE = re.compile(
    r"(?im),?\s(?:unless (?:(?:you are |you're |the user |i )?(?:explicitly |specifically )?"
    r"(?:asked|asks?|request(?:s|ed)|told|instructed)(?: to(?: do so)?| for it| it)?(?: by the user)?)"
    r"|without (?:(?:explicit|prior|my|the|user|user's|first) )*"
    r"(?:permission|approval|asking|being asked|confirmation)(?: first| from the user)?)(?=\W*$)"
)
_EXCEPTION = re.compile(
    r"\b(?:except|exceptions?(?<!no exception)(?<!no exceptions)|unless|if|when|whenever|where|while|during"
    r"|until|without|only (?:in|for|on|after|with)|legacy|(?:is|are) (?:fine|ok|okay)"
    r"|salvo|excepto|exceto|cuando|quando)\b"
)
_REASON = re.compile(r"(?i)\s*(?:[—–]| -+ |[;:] | \(|,? (?:because|since|porque) |, (?=use |it |they ))\s*")
# After a dash or a bracket, these narrow the order, and give no reason for it.
_NARROWS = re.compile(
    r"(?i)(?:on|to|in|into|inside|for|with|against|from|at|before|after|outside|e[nm]|para)\b"
)
_BAN = re.compile(
    r"(?i)(?:not allowed:|(?:(?:you|(?:the |ai )?agents?|claude|codex|[/,]|and) ?)*"
    r"(?:must|should) (?:never|not)"
    r"|(?:please )?(?:never|do not|don't)|nunca|no|n[aã]o)(?: ever)?:? (?P<deed>.+?)"
    r"(?P<by_hand> (?:directly|manually|by hand|manualmente|directamente|diretamente))?"
    r"(?: (?:yourself|here|in this (?:repo|repository|project)|under any circumstances))*"
)
_RUN = r"(?:run|execute|ejecutes|ejecutar|rode|rodar|executar)"
_COMMANDS = re.compile(rf"(?i)(?:(?P<runs>{_RUN}:? )|uses? )?(?:the commands? )?(?P<spans>{_SPANS})")
_LIST_LEAD = re.compile(
    rf"(?i)(?:(?P<runs>{_RUN})|use)(?: (?:any of )?(?:these|the following)(?: git)?(?: commands?)?)?"
)
_FILE_LIST_LEAD = re.compile(r"(?i)(?:edit|modify|touch)(?: (?:these|the following)(?: files)?)?")
_BEHIND_RUNNERS = ("python", "python3", "pytest", "node", "tsc", "ruff", "mypy", "jest", "vitest")
_PATH = r"`?[\w.*/@~-]+`?"
_FILES = re.compile(
    r"(?i)(?:manually |directly |hand-)?(?:(?P<reads>read|leas|leia)"
    r"|(?:edit|modify|change|touch|edites|modifiques|toques|edite|altere)(?: or (?:edit|modify|change))?):? "
    r"(?:(?:the|any|generated|files?|anything|in|under|inside|folder|directory|el|la|a|o|archivo|arquivo"
    rf"|carpeta|pasta) )*(?P<paths>{_PATH}(?:{_OR}{_PATH})*)(?: files?| folder| directory)?"
)
# Other dotted names, such as `os.environ`, are code.
_IS_PATH = re.compile(
    r"\w/$|/.*[.*]|\*\.|^\.\w|\.(?:md|json|lock|toml|ya?ml|txt|sql|sum|mod|xml|cfg|ini|py|[cm]?[jt]sx?|go|rs)$"
)
_DEED = r"(?:commit|push)"
_BRANCH = rf"`?(?:{'|'.join(known.BRANCHES)})`?"
_ON_A_BRANCH = re.compile(
    rf"(?i)(?:directly |hagas |fa[cç]a )?{_DEED}(?:(?: or |/){_DEED})?(?: changes| code)?"
    r"(?: directly| straight| directamente| diretamente| direto)? (?:to|on|en|na|a) (?:the )?"
    rf"{_BRANCH}(?:(?: or |/){_BRANCH})?(?: branch)?"
)
_COMMIT_OR_PUSH = re.compile(rf"(?i){_DEED}(?:(?: or |/){_DEED})?(?: changes| code)?")
_NAMED_DEEDS = {
    "force push": "git push --force",
    "amend commits": "git commit --amend",
    "use no verify": "git commit --no-verify",
    **{f"use {name}": name for name in ("npm", "yarn", "pnpm", "pip")},
}
_RUN_FIRST = re.compile(
    r"(?i)(?:always |please |siempre |sempre |make sure to |you must )*"
    r"(?:run|execute|ejecuta|rode) `(?P<command>[^`]+)`"
    r"(?: (?:locally|first|to [\w ]{1,30}?))? (?:before|antes de) "
    r"(?:you |each |every |any |hacer |fazer |cada )?"
    r"(?:(?P<commit>commit(?:s|ting)?)|(?P<push>push(?:ing)?))"
    r"(?: (?:any |your )?(?:changes?|code))?(?: to ensure .*)?"
)
# With any other word, as in "use jest for the back end, not vitest", a choice may hold only in some places.
_WORDS_OF_A_CHOICE = {
    *words_of(" ".join(name for rivals in known.RIVALS for name in rivals)),
    *words_of(
        "only always exclusively package manager management install add dependencies python node commands"
    ),
    *words_of("siempre sempre solo paquetes pacotes instalar dependencias"),
}


def plain_rule(passage: Passage, scope: Sequence[str]) -> RuleKeys | None:
    """Returns None unless the rule is certain: one that drops an exception would misfire."""
    text, asks = _LEAVE.subn("", passage.text.replace("’", "'"))
    sentence = _LEAVE.sub("", passage.rule.replace("’", "'"))
    if passage.is_conditional or len(sentence) > _MAX_ORDER or _EXCEPTION.search(fold(_SPAN.sub("", text))):
        return None
    order = _without_reason(sentence)
    rule = _choice(sentence) or (order and _from_order(order, text, bool(asks)))
    if not rule:
        return None
    rule |= {"fix": one_line(passage.text, _MAX_FIX)} | ({"action": "ask"} if asks else {})
    rule = _sparing_the_remedy(rule, text)
    try:
        is_sound = WrittenRule(rule).parsed and WrittenRule(rule := scopes.kept_within(rule, scope)).parsed
    except RuleError:
        return None
    return rule if is_sound else None


def _without_reason(sentence: str) -> str:
    """Returns nothing if what follows the order narrows it."""
    start = ban.start("deed") if (ban := _BAN.match(sentence)) else 0
    outside_code = _SPAN.sub(lambda span: "x" * len(span[0]), sentence)
    cuts = (cut for cut in _REASON.finditer(outside_code, start) if not cut[0].startswith(":") or not ban)
    cut = next(cuts, None)
    goes_on = cut and "(" in cut[0] and re.search(r"\)\W*\w", outside_code[cut.end() :])
    if goes_on or (cut and _NARROWS.match(sentence, cut.end())):
        return ""
    return sentence[: cut.start() if cut else None].rstrip(".!: ")


def _from_order(order: str, text: str, asks: bool) -> RuleKeys | None:
    if not (ban := _BAN.fullmatch(order)):
        return _run_first(order) or _choice(order)
    deed = ban["deed"]
    if found := _LIST_LEAD.fullmatch(deed):
        return _against_commands(
            [it for span in _listed_spans(text) if (it := _command_in(span, bool(found["runs"])))]
        )
    if found := _COMMANDS.fullmatch(deed):
        commands = [_command_in(span, bool(found["runs"])) for span in _SPAN.findall(found["spans"])]
        # "Never run `pytest` directly" wants a runner, and only a remedy in the text could say which.
        is_vague = ban["by_hand"] and any(it and it[0] in _BEHIND_RUNNERS for it in commands)
        if all(commands):
            has_remedy = len(_SPAN.findall(text)) > len(commands)
            return None if is_vague and not has_remedy else _against_commands(commands)
    if _FILE_LIST_LEAD.fullmatch(deed):
        deed = f"edit {', '.join(f'`{span}`' for span in _listed_spans(text) if _IS_PATH.search(span))}"
    if found := _FILES.fullmatch(deed):
        return _against_files(found)
    if _ON_A_BRANCH.fullmatch(deed):
        words = re.findall(rf"\b(?:{_DEED}|{'|'.join(known.BRANCHES)})\b", deed.lower())
        draft = draft_from_words(f"never {' '.join(words)}", ())
        return dict(draft.rule.keys) if draft else None
    # A bare "Do not commit." is mostly about the file that the sentence before it names.
    if asks and _COMMIT_OR_PUSH.fullmatch(deed):
        return _against_commands([["git", each] for each in re.findall(_DEED, deed.lower())])
    named = _NAMED_DEEDS.get(" ".join(re.findall(r"\w+", deed.lower())))
    return _against_commands([named.split()]) if named else None


def _command_in(span: str, any_program: bool) -> list[str]:
    """Returns nothing for a placeholder, a pipeline or a flag on its own."""
    words = span.removesuffix(" ...").removesuffix(" *").split()
    if not words or not all(map(_WORD.fullmatch, words)) or not re.fullmatch(r"[a-z.][^=]*", words[0]):
        return []
    # A command is matched without its program's folder, and `scripts/test` must not stop the shell's `test`.
    if re.search(r"/[a-z]*$", words[0]):
        return []
    return words if any_program or words[0] in known.WITH_SUBCOMMANDS or words[0] == "rm" else []


def _listed_spans(text: str) -> list[str]:
    """Returns what the list or the code block under "Never run:" names, less any item that says more."""
    items, _, code = text.partition("```")
    if "#" in code:  # a comment may introduce the right way
        return []
    spans = code.partition("```")[0].splitlines()
    for item in map(_without_reason, re.findall(r"(?m)^- (.*)", items)):
        spans += _SPAN.findall(item) if re.fullmatch(_SPANS, item) else []
    if not spans and (only := re.search(r": `([^`\n]+)`$", text)):  # a code block of one line
        spans = [only[1]]
    return spans


def _against_commands(commands: Sequence[Sequence[str]]) -> RuleKeys | None:
    if not commands:
        return None
    # An option needs no gap before it, since a command is also matched with each of its options first.
    sources = list(dict.fromkeys(map(command_source, commands)))
    return {"command": one_or_all(sources), "bad": [*map(shlex.join, commands)]}


def _against_files(found: re.Match[str]) -> RuleKeys | None:
    paths = [path.strip("`") for path in re.split(_OR, found["paths"])]
    is_folder = re.search(r"(?i) (?:in|under|inside|folder|directory|carpeta|pasta)\b", found[0])
    if is_folder and all(path.startswith("`") for path in re.split(_OR, found["paths"])):
        paths = [path if _IS_PATH.search(path) else f"{path}/" for path in paths]
    if not all(map(_IS_PATH.search, paths)):
        return None
    paths = [path.removeprefix(".") if path.startswith("./") else path for path in paths]
    example = example_of(paths[0])
    if found["reads"]:
        return {"reads": paths, "bad": [example]}
    # Files that must not be edited are mostly generated, and their generator must still write them.
    return {"paths": paths, "by_hand": True, "bad": [example]}


def _run_first(order: str) -> RuleKeys | None:
    found = _RUN_FIRST.fullmatch(order)
    words = found["command"].split() if found else []
    if not found or not words or not all(map(_WORD.fullmatch, words)):
        return None
    while words[-1].startswith("-") and len(words) > 1:  # `pytest -q` is satisfied by any run of pytest
        words.pop()
    deed = "git commit" if found["commit"] else "git push"
    return {
        "command": command_source(deed.split()),
        "needs": {"ran": command_source(words)},
        "bad": [{"command": deed, "history": []}],
        "good": [{"command": deed, "history": [{"ran": found["command"]}]}],
    }


def _choice(sentence: str) -> RuleKeys | None:
    words = sentence.replace("`", "")
    draft = draft_from_words(words, ()) if stance_of(words).words <= _WORDS_OF_A_CHOICE else None
    return dict(draft.rule.keys) if draft and draft.is_choice else None


def _sparing_the_remedy(rule: RuleKeys, text: str) -> RuleKeys:
    """What the text says to use instead becomes a good example, so a rule that catches it is not sound."""
    parsed = WrittenRule(rule).parsed
    if not parsed or "command" not in rule or "needs" in rule or "when" in rule:
        return rule
    remedies = re.findall(r"(?i)(?<!not )(?<!never )(?<!n't )\b(?:use|run|prefer|via|with) `([^`\n]+)`", text)
    caught = [each for each in remedies if each not in rule["bad"] and try_on(parsed, each)]
    return rule | {"good": [*rule.get("good", ()), *caught]} if caught else rule
