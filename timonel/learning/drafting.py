"""Rules that need no model: from a correction whose form is plain, or from one call."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import Any

from timonel.actions.spellings import options_of
from timonel.language.mind_changes import PATH
from timonel.language.spelling import respell
from timonel.language.stance import Stance, is_unclear, stance_of, words_of
from timonel.learning import drafting_words as known
from timonel.learning.recent_calls import RecentCall, last_deed, only_looks
from timonel.lessons.model import Proposal
from timonel.rules.compiler import WrittenRule
from timonel.rules.globs import exact_glob
from timonel.store.events import TIMONEL
from timonel.util.immutable import immutable
from timonel.util.scrub import MASK
from timonel.util.text import fold, one_line

_PLAIN_WORD = re.compile(r"[a-z][\w:-]*")
_SITE = re.compile(r"https?://([\w.-]+)(?=[/:?#]|$)")
_GIT_ON_EVERYTHING = re.compile(r"\bgit [a-z]+ \.(?![\w/])")
_MAX_OPERANDS = 4
_ANY_VALUE = "…"


@immutable
class Draft:
    title: str  # in Timonel's words and not the person's, so that a team may read it
    rule: WrittenRule
    is_choice: bool = False  # between two programs that do one job, which nobody makes for one task alone

    @property
    def offer(self) -> Proposal:
        """The draft as a proposal that reminds until the person decides."""
        return Proposal(author=TIMONEL, reminds=True, adds=(self.rule,))

    def catches(self, call: RecentCall) -> bool:
        return bool(self.rule.parsed and call.example_for(self.rule.parsed))


def draft_from_words(words: str, calls: Sequence[RecentCall]) -> Draft | None:
    """Every word that the person is against must be accounted for. `calls` come oldest first."""
    drafts = () if is_unclear(words) else _drafts(words, stance_of(words), calls[::-1])
    return next((draft for draft in drafts if draft and draft.rule.parsed), None)


def draft_on_request(text: str, calls: Sequence[RecentCall]) -> tuple[Draft | None, RecentCall | None]:
    """For `timonel never TEXT`: the draft, and the call that was meant. `calls` come oldest first.

    The text may finish that sentence, or give a reason or a better way. With neither a draft nor a call, the
    sentence is about something else than a call, as "never swallow exceptions" is.
    """
    for call in reversed(calls):
        for words in (f"never {text}",) if finishes_never(text) else filter(None, [text]):
            if (draft := draft_from_words(words, [call])) and draft.catches(call):
                return draft, call
    may_finish = finishes_never(text) or (known.OPENS_A_BAN.match(text) and not known.BETTER_WAY.search(text))
    if may_finish and (draft := draft_from_words(f"never {text}", ())):
        return draft, None
    if finishes_never(text):
        return None, None
    meant = last_deed(calls)
    return draft_from_call(meant) if meant else None, meant


def finishes_never(text: str) -> bool:
    """Whether the words after "never" say what not to do. A reason or a better way opens otherwise."""
    plain = respell(text).strip()
    first = re.match(r"[a-z]+", plain)
    is_remark = not first or first[0] in known.OPENS_A_REMARK or known.BETTER_WAY.search(text)
    return not is_remark and not known.POINTING.search(" ".join(text.casefold().split()))


def draft_from_call(call: RecentCall, *, asks: bool = False) -> Draft | None:
    """Drafts a rule against that call and its like. Returns None unless it really catches that call."""
    draft = _against_call(call, asks)
    return draft if draft and draft.catches(call) else None


def _against_call(call: RecentCall, asks: bool) -> Draft | None:
    telling = [words for words in call.commands if words and not only_looks(words)]
    if telling:
        words = max(reversed(telling), key=_riskiness)
        return _against_command(head_of(words), _risky_flags(words), asks)
    if call.changed:
        return _against_files("paths", call.changed[:_MAX_OPERANDS], asks, by_hand=True)
    if call.read:
        return _against_files("reads", call.read[:_MAX_OPERANDS], asks)
    if call.commands:
        words = next((it for it in call.commands[::-1] if it[0] not in known.INCIDENTAL), call.commands[-1])
        return _against_command(head_of(words), [], asks)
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
        if (meant := last_deed(calls[::-1])) and known.POINTING.search(" ".join(words.casefold().split())):
            yield draft_from_call(meant, asks=asks)
        return
    yield _on_a_branch(against, asks)
    yield _on_everything(words, against, asks)
    yield _named_files(words, against, calls, asks)
    for command in (*commands, *known.WELL_KNOWN_COMMANDS):
        # In "never pnpm publish, only CI may publish", a word that is on both sides still names the command.
        if set(stance.unwanted) - against <= _stems(" ".join(command)):
            yield _named_command(command, words, against, asks)
    for call in calls:
        yield _named_tool(call, against, asks)


def _choice(stance: Stance, commands: Sequence[Sequence[str]]) -> Draft | None:
    for rivals in known.RIVALS:
        wanted = [name for name in rivals if _stems(name) <= set(stance.wanted)]
        run = [name for words in commands if (name := words[0].removesuffix("3")) in rivals]
        named = [name for name in rivals if _stems(name) <= set(stance.unwanted)]
        # What was just run is meant only if the person named nothing else to avoid.
        unwanted = [name for name in named or run[: not stance.unwanted] if name not in wanted]
        if len(wanted) == 1 and unwanted:
            title = f"Use {wanted[0]}, not {' or '.join(unwanted)}"
            sources = [command_source(name.split()) for name in unwanted]
            # For pip3.12. One pattern for both could not be put in words for the person.
            sources += [r"^pip3\b"] * ("pip" in unwanted)
            rule = {"command": one_or_all(sources), "fix": f"{title}.", "bad": [f"{unwanted[0]} install"]}
            return Draft(title, WrittenRule(rule | {"good": [f"{wanted[0]} --version"]}), is_choice=True)
    return None


def _on_a_branch(against: set[str], asks: bool) -> Draft | None:
    branches = [name for name in known.BRANCHES if _has(against, name)]
    deeds = [name for name in ("commit", "push") if _has(against, name)]
    if not branches or not deeds or against - _stems(" ".join((*branches, *deeds, known.BRANCH_WORDS))):
        return None
    example = f"git {deeds[0]}"
    rule = {
        "command": one_or_all([command_source(["git", deed]) for deed in deeds]),
        "when": {"branch": branches},
        "bad": [{"command": example, "branch": branches[0]}],
        "good": [{"command": example, "branch": "feature"}],
    }
    return _draft(f"{' or '.join(deeds)} on {' or '.join(branches)}", rule, asks, "Work on a branch.")


def _named_files(words: str, against: set[str], calls: Sequence[RecentCall], asks: bool) -> Draft | None:
    named = [path.rstrip(".") for path in PATH.findall(words)] or _named_folders(words, calls)
    paths = [path for path in named if _stems(path) & against]
    verbs = against - _stems(" ".join((*paths, known.FILE_WORDS)))
    # Files that must not be edited are mostly generated, and their generator must still write them.
    by_hand = not _has(verbs, known.TOUCHING) or _has(_stems(words), known.BY_HAND)
    for key, its_verbs in (("paths", known.CHANGING), ("reads", known.READING)):
        if paths and verbs and verbs <= _stems(its_verbs):
            return _against_files(key, paths, asks, are_globs=True, by_hand=by_hand and key == "paths")
    return None


def _named_folders(words: str, calls: Sequence[RecentCall]) -> list[str]:
    """Returns the folders in the words that the agent has just been in, or else that they call folders."""
    said = set(re.findall(r"[\w-]+", words.casefold()))
    paths = (path for call in calls for path in (*call.changed, *call.read))
    visited = [part for path in paths for part in path.split("/")[:-1] if part.casefold() in said]
    called = (english or iberian for english, iberian in known.NAMED_FOLDER.findall(words))
    names = visited or [name for name in called if fold(name) not in known.NOT_A_FOLDERS_NAME]
    return [f"{name}/" for name in dict.fromkeys(names)]


def _on_everything(words: str, against: set[str], asks: bool) -> Draft | None:
    """To be against `git add .` is not to be against `git add`."""
    found = _GIT_ON_EVERYTHING.search(words.lower())
    if not found or against != _stems(found[0]):
        return None
    command = found[0].split()
    return _against_command(command[:-1], command[-1:], asks)


def _named_command(words: Sequence[str], said: str, against: set[str], asks: bool) -> Draft | None:
    head = head_of(words) if words[0] in known.WITH_SUBCOMMANDS else words[:1]
    named = [at for at, word in enumerate(head) if _stems(word) & against]
    flags = [spellings for spellings in _options(words) if _stems(" ".join(spellings)) & against]
    flags.sort(key=lambda spellings: not _stems(spellings[0]) <= against)
    if not (named or flags) or against.difference(
        _stems(" ".join(head)), *(_stems(" ".join(it)) for it in flags)
    ):
        return None
    meant = [*head[: named[-1] + 1]] if named else []
    if meant and meant[-1] in known.WITH_SUBCOMMANDS | known.SUBCOMMANDS_THAT_GO_ON:
        meant += re.findall(rf"\b{meant[-1]} ({known.SUBCOMMANDS_WITHOUT_STEM})\b", said.lower())[:1]
    if flags and meant != [*head[: len(meant)]]:
        return None
    return _against_command(head if flags else meant, [it[0] for it in flags], asks)


def _named_tool(call: RecentCall, against: set[str], asks: bool) -> Draft | None:
    if call.is_general:
        return None
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", call.tool.rpartition(".")[2])
    own = [_stems(known.TOOL_WORDS.get(word, word)) for word in re.findall(r"[a-z]+", name.lower())]
    # A needless question costs little, so its sentence may say more than the tool's name does.
    fits = own and (own[0] & against if asks else against <= set().union(*own) and own[0] & against)
    return _against_tool(call, asks) if fits else None


def _against_command(head: Sequence[str], flags: Sequence[str], asks: bool) -> Draft:
    # One spelling will do, since commands are matched in all of them.
    flags = [flag for flag in flags if flag not in head][:1]
    # The example has no more of the real call than the rule does, since a team may come to read it.
    shown = [word.replace(MASK, _ANY_VALUE) for word in (*head, *flags)]
    rule = {"command": command_source(head, *flags), "bad": [shlex.join(shown)]}
    return _draft(f"run `{one_line(' '.join(shown), 60)}`", rule, asks)


def _against_files(
    key: str, paths: Sequence[str], asks: bool, *, are_globs: bool = False, by_hand: bool = False
) -> Draft:
    globs = list(paths) if are_globs else [exact_glob(path) for path in paths]
    deed = f"{'change' if key == 'paths' else 'read'} {' or '.join(f'`{path}`' for path in paths)}"
    rule = {key: globs, "bad": [example_of(paths[0])]}
    return _draft(f"{deed} by hand", rule | {"by_hand": True}, asks) if by_hand else _draft(deed, rule, asks)


def _against_tool(call: RecentCall, asks: bool) -> Draft:
    if site := _SITE.match(call.url):
        rule = {"tool": call.tool, "args": {"url": literal(site[1])}, "bad": [f"{call.tool} {site[0]}"]}
        return _draft(f"call `{call.tool}` on {site[1]}", rule, asks)
    return _draft(f"call `{call.tool}`", {"tool": call.tool, "bad": [call.tool]}, asks)


def _draft(deed: str, rule: dict[str, Any], asks: bool, advice: str = "") -> Draft:
    title = f"Ask before you {deed}" if asks else f"Do not {deed}"
    keys = rule | {"fix": f"{title}. {advice}".strip()} | ({"action": "ask"} if asks else {})
    return Draft(title, WrittenRule(keys))


def _options(words: Sequence[str]) -> list[Sequence[str]]:
    """The spellings of each option that the command has, the long one first. A cluster also counts whole."""
    clusters = [(word,) for word in words if re.fullmatch(r"-[A-Za-z]{2,}", word)]
    return [*clusters, *(option.spellings[::-1] for option in options_of(words))]


def _risky_flags(words: Sequence[str]) -> list[str]:
    risky = [flag for spellings in _options(words) for flag in spellings if flag in known.RISKY_FLAGS]
    return risky + [known.EVERYTHING] * (words[0] == "git" and known.EVERYTHING in words)


def _riskiness(words: Sequence[str]) -> int:
    """Ranks a command as the likely mistake. In `git add . && git push --force`, the push ranks higher."""
    return max((1 if flag == known.EVERYTHING else 2 for flag in _risky_flags(words)), default=0)


def head_of(words: Sequence[str]) -> Sequence[str]:
    """What makes two calls the same deed: `git push`, `npm run build`, or all of `rm notes.txt`."""
    if words[0] not in known.WITH_SUBCOMMANDS:
        if _risky_flags(words) or words[0] in known.SAME_WHATEVER_FOLLOWS:
            return words[:1]
        return words[: 1 + _MAX_OPERANDS]
    if len(words) < 2 or not _PLAIN_WORD.fullmatch(words[1]):
        return words[: 1 + _MAX_OPERANDS]
    goes_on = words[0] in known.WITH_TWO_SUBCOMMANDS or words[1] in known.SUBCOMMANDS_THAT_GO_ON
    return words[: 3 if goes_on and len(words) > 2 and _PLAIN_WORD.fullmatch(words[2]) else 2]


def command_source(words: Sequence[str], flag: str = "") -> str:
    """A regex for the commands that start with those whole words. `\\b` would take `pip-audit` for `pip`."""
    program = "pip3?" if words[0] == "pip" else literal(words[0].rpartition("/")[2])
    start = " ".join([program, *map(literal, words[1:])])
    return f"^{start}( .*)? {literal(flag)}( |=|$)" if flag else f"^{start}( |$)"


def example_of(glob: str) -> str:
    return re.sub(r"\*+|(?<=/)$", "a", glob.lstrip("/"))


def literal(word: str) -> str:
    """Returns a regex for the word, in which a mask or a cut end matches anything."""
    parts = re.split(f"{re.escape(MASK)}|…$", word)
    return ".*".join(re.sub(r"[.^$*+?()\[\]{}|\\]", r"\\\g<0>", part) for part in parts)


def one_or_all(sources: list[str]) -> str | list[str]:
    return sources[0] if len(sources) == 1 else sources


@lru_cache(maxsize=256)  # most texts are the fixed lists of words
def _stems(text: str) -> frozenset[str]:
    return frozenset(words_of(text))


def _has(stems: Collection[str], words: str) -> bool:
    return not _stems(words).isdisjoint(stems)
