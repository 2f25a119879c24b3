"""Rules that need no model: from a correction whose form is plain, or from one call."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from timonel.lessons import drafting_words as known
from timonel.lessons.recent_calls import RecentCall
from timonel.lessons.stance import Stance, stance_of, words_of
from timonel.policy.compiler import compiled
from timonel.util.text import one_line

_PATH = re.compile(r"(?<![\w/.*-])(?:[\w.*-]+/[\w./*-]*|[\w*-]*(?:\.[A-Za-z]\w*)+)")
_PLAIN_WORD = re.compile(r"[a-z][\w:-]*")
_SITE = re.compile(r"https?://([\w.-]+)(?=[/:?#]|$)")
_MAX_OPERANDS = 4


@dataclass(frozen=True)
class Draft:
    title: str  # in Timonel's words and not the person's, so that a team may read it
    rule: dict[str, Any]
    is_choice: bool = False  # between two programs that do one job, which nobody makes for one task alone


def draft_from_words(words: str, calls: Sequence[RecentCall]) -> Draft | None:
    """Every word that the person is against must be accounted for. `calls` come oldest first."""
    drafts = _drafts(words, stance_of(words), calls[::-1])
    return next((draft for draft in drafts if draft and not isinstance(compiled(draft.rule), str)), None)


def draft_on_request(text: str, call: RecentCall) -> Draft | None:
    """For `timonel never TEXT`. The text may finish that sentence, or give a reason or a better way."""
    for words in (text, f"never {text}") if text else ():
        if (draft := draft_from_words(words, [call])) and call.example_for(draft.rule):
            return draft if draft.is_choice else _with_remark(draft, f'The user said: "{words}"')
    draft = draft_from_call(call)
    if not draft or isinstance(compiled(draft.rule), str):
        return None
    return _with_remark(draft, f'The user added: "{text}"') if text else draft


def draft_from_call(call: RecentCall, *, asks: bool = False) -> Draft | None:
    """Against that call and its like."""
    telling = [words for words in call.commands if words and words[0] not in known.INCIDENTAL]
    if telling:
        words = next((it for it in telling if _risky_flags(it)), telling[-1])
        return _against_command(words, _head_of(words), _risky_flags(words), asks)
    if call.changed:
        return _against_files("paths", call.changed[:_MAX_OPERANDS], asks)
    if call.read:
        return _against_files("reads", call.read[:_MAX_OPERANDS], asks)
    if call.commands:
        return _against_command(call.commands[-1], _head_of(call.commands[-1]), [], asks)
    return _against_tool(call, asks) if call.tool and not call.is_general else None


def _drafts(words: str, stance: Stance, calls: Sequence[RecentCall]) -> Iterator[Draft | None]:
    asks = bool(stance.wanted) and set(stance.wanted) <= _stems(known.ASKING) and not stance.unwanted
    if not asks and (stance.before or stance.after or stance.guarded):
        return
    against = {*stance.before, *stance.guarded} if asks else set(stance.unwanted) - set(stance.wanted)
    commands = [command for call in calls for command in call.commands[::-1] if command]
    if not asks:
        yield _choice(stance, commands)
    if stance.purpose:
        return
    if not against:
        if calls and known.POINTING.search(" ".join(words.casefold().split())):
            yield draft_from_call(calls[0], asks=asks)
        return
    yield _on_a_branch(against, asks)
    yield _named_files(words, against, asks)
    for command in (*commands, *known.WELL_KNOWN_COMMANDS):
        yield _named_command(command, against, asks)
    for call in calls:
        yield _named_tool(call, against, asks)


def _choice(stance: Stance, commands: Sequence[Sequence[str]]) -> Draft | None:
    for rivals in known.RIVALS:
        wanted = [name for name in rivals if _has(stance.wanted, name)]
        run = [name for words in commands if (name := words[0].removesuffix("3")) in rivals]
        named = [name for name in rivals if _has(stance.unwanted, name)]
        unwanted = [name for name in named or run[:1] if name not in wanted]
        if len(wanted) == 1 and unwanted:
            programs = [*unwanted, *(["pip3"] if "pip" in unwanted else [])]
            bad = next((words for words in commands if words[0] in programs), (unwanted[0], "install"))
            title = f"Use {wanted[0]}, not {' or '.join(unwanted)}"
            sources = [rf"^{name}\b" for name in programs]
            rule = {"command": _one_or_all(sources), "fix": f"{title}.", "bad": [shlex.join(bad)]}
            return Draft(title, rule | {"good": [f"{wanted[0]} --version"]}, is_choice=True)
    return None


def _on_a_branch(against: set[str], asks: bool) -> Draft | None:
    branches = [name for name in known.BRANCHES if _has(against, name)]
    deeds = [name for name in ("commit", "push") if _has(against, name)]
    if not branches or not deeds or against - _stems(" ".join((*branches, *deeds, known.BRANCH_WORDS))):
        return None
    example = f"git {deeds[0]}"
    rule = {
        "command": _one_or_all([rf"^git {deed}\b" for deed in deeds]),
        "when": {"branch": branches},
        "bad": [{"command": example, "branch": branches[0]}],
        "good": [{"command": example, "branch": "feature"}],
    }
    return _draft(f"{' or '.join(deeds)} on {' or '.join(branches)}", rule, asks, "Work on a branch.")


def _named_files(words: str, against: set[str], asks: bool) -> Draft | None:
    paths = [path.rstrip(".") for path in _PATH.findall(words) if _stems(path) & against]
    verbs = against - _stems(" ".join((*paths, known.FILE_WORDS)))
    for key, its_verbs in (("paths", known.CHANGING), ("reads", known.READING)):
        if paths and verbs and verbs <= _stems(its_verbs):
            return _against_files(key, paths, asks, are_globs=True)
    return None


def _named_command(words: Sequence[str], against: set[str], asks: bool) -> Draft | None:
    head = _head_of(words) if words[0] in known.WITH_SUBCOMMANDS else words[:1]
    named = [at for at, word in enumerate(head) if _stems(word) & against]
    flags = [it for it in words if it.startswith("-") and _stems(known.FLAG_NAMES.get(it, it)) & against]
    if not (named or flags) or against - _stems(
        " ".join((*head, *(known.FLAG_NAMES.get(it, it) for it in flags)))
    ):
        return None
    return _against_command(words, head if flags else head[: named[-1] + 1], flags, asks)


def _named_tool(call: RecentCall, against: set[str], asks: bool) -> Draft | None:
    if call.is_general:
        return None
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", call.tool.rpartition(".")[2])
    own = [_stems(known.TOOL_WORDS.get(word, word)) for word in re.findall(r"[a-z]+", name.lower())]
    # A needless question costs little, so its sentence may say more than the tool's name does.
    fits = own and (own[0] & against if asks else against <= set().union(*own) and own[0] & against)
    return _against_tool(call, asks) if fits else None


def _against_command(words: Sequence[str], head: Sequence[str], flags: Sequence[str], asks: bool) -> Draft:
    source = "^" + " ".join(map(_literal, head)) + (r"\b" if head[-1][-1:].isalnum() else "")
    if flags := [flag for flag in flags if flag not in head][:1]:
        long = known.FLAG_NAMES.get(flags[0], flags[0])
        spellings = [long, *(short for short, name in known.FLAG_NAMES.items() if name == long)]
        sources = [rf"{source}.* {_literal(flag)}( |$)" for flag in spellings]
    rule = {"command": _one_or_all(sources if flags else [source]), "bad": [shlex.join(words)]}
    return _draft(f"run `{one_line(' '.join((*head, *flags)), 60)}`", rule, asks)


def _against_files(key: str, paths: Sequence[str], asks: bool, *, are_globs: bool = False) -> Draft:
    globs = list(paths) if are_globs else [_exact_glob(path) for path in paths]
    example = paths[0].replace("*", "a") + "a" * paths[0].endswith("/")
    deed = f"{'change' if key == 'paths' else 'read'} {' or '.join(f'`{path}`' for path in paths)}"
    return _draft(deed, {key: globs, "bad": [example]}, asks)


def _against_tool(call: RecentCall, asks: bool) -> Draft:
    if site := _SITE.match(call.url):
        rule = {"tool": call.tool, "args": {"url": _literal(site[1])}, "bad": [f"{call.tool} {site[0]}"]}
        return _draft(f"call `{call.tool}` on {site[1]}", rule, asks)
    return _draft(f"call `{call.tool}`", {"tool": call.tool, "bad": [call.tool]}, asks)


def _draft(deed: str, rule: dict[str, Any], asks: bool, advice: str = "") -> Draft:
    title = f"Ask before you {deed}" if asks else f"Do not {deed}"
    return Draft(title, rule | {"fix": f"{title}. {advice}".strip()} | ({"action": "ask"} if asks else {}))


def _with_remark(draft: Draft, remark: str) -> Draft:
    return Draft(draft.title, draft.rule | {"fix": f"{draft.rule['fix']} {remark}"})


def _risky_flags(words: Sequence[str]) -> list[str]:
    risky = (word for word in words if word in known.RISKY_FLAGS)
    return [
        flag for flag in risky if flag not in known.FLAG_NAMES or words[0] in known.WITH_THOSE_SHORT_FLAGS
    ]


def _head_of(words: Sequence[str]) -> Sequence[str]:
    """What makes two calls the same deed: `git push`, `npm run build`, or all of `rm notes.txt`."""
    if words[0] not in known.WITH_SUBCOMMANDS:
        if _risky_flags(words) or words[0] in known.SAME_WHATEVER_FOLLOWS:
            return words[:1]
        return words[: 1 + _MAX_OPERANDS]
    if len(words) < 2 or not _PLAIN_WORD.fullmatch(words[1]):
        return words[: 1 + _MAX_OPERANDS]
    goes_on = words[0] in known.WITH_TWO_SUBCOMMANDS or words[1] in known.SUBCOMMANDS_THAT_GO_ON
    return words[: 3 if goes_on and len(words) > 2 and _PLAIN_WORD.fullmatch(words[2]) else 2]


def _exact_glob(path: str) -> str:
    escaped = re.sub(r"[*?\[\]!#\\]", r"\\\g<0>", path)
    return escaped if "/" in path else f"/{escaped}"


def _literal(word: str) -> str:
    return re.sub(r"[.^$*+?()\[\]{}|\\]", r"\\\g<0>", word)


def _one_or_all(sources: list[str]) -> str | list[str]:
    return sources[0] if len(sources) == 1 else sources


def _stems(text: str) -> set[str]:
    return set(words_of(text))


def _has(stems: Collection[str], words: str) -> bool:
    return not _stems(words).isdisjoint(stems)
