"""What grep, ripgrep and their like would show."""

import re

from timonel.actions.flow import Source
from timonel.actions.model import Search
from timonel.actions.shell.invocation import Invocation
from timonel.actions.shell.options import Options, parse
from timonel.actions.shell.sed_script import as_re2
from timonel.actions.unknown import is_known

_GREPS = ("grep", "egrep", "fgrep", "zgrep", "ggrep")
PROGRAMS = (*_GREPS, "rg", "ag", "ack")

_VALUED = "-e --regexp -f --file -m --max-count -A -B -C --context --include --exclude --exclude-dir"
_RG_VALUED = "-g --glob --iglob -t --type -T --type-not -r --replace -M -j -d --max-depth --color --sort"
_SILENT = (
    "-q --quiet --silent -l --files-with-matches --files-without-match -c --count --count-matches --files"
)


def sources(name: str, call: Invocation) -> list[Source]:
    is_grep, is_git = name in _GREPS, name == "git grep"
    options = parse(call.arguments, _VALUED if is_grep or is_git else f"{_VALUED} {_RG_VALUED}")
    if options.has(f"{_SILENT} --name-only") or (name != "rg" and options.has("-L")):
        return []
    names = options.operands[0 if options.has("-e --regexp -f --file") else 1 :]
    is_recursive = not is_grep or options.has("-r -R --recursive --dereference-recursive")
    if not names and (not is_recursive or (call.fed and not is_grep and not is_git)):
        return [*call.fed]
    found = call.sources(names, is_whole=False) if names else []
    folders = [each for each in names or ["."] if is_recursive and (each == "." or call.is_folder(each))]
    return found + [_search(name, options, call, folder) for folder in folders]


def _search(name: str, options: Options, call: Invocation, folder: str) -> Search:
    is_grep, unrestricted = name in _GREPS, len(options.values("-u --unrestricted"))
    excluded = (f"!{glob}" for glob in options.values("--exclude --exclude-dir"))
    return Search(
        call.workspace.resolve(call.path(folder)),
        _regex(name, options),
        globs=(*options.values("--include -g --glob --iglob"), *excluded),
        types=() if is_grep else tuple(options.values("-t --type")),
        with_hidden=is_grep or name in ("git grep", "ack") or options.has("--hidden -.") or unrestricted > 1,
        with_ignored=is_grep
        or name == "ack"
        or options.has("--no-ignore --no-ignore-vcs")
        or unrestricted > 0,
    )


def _regex(name: str, options: Options) -> str:
    patterns = options.values("-e --regexp") or options.operands[:1]
    if options.has("-v --invert-match -f --file") or not all(map(is_known, patterns)):
        return ""
    if name == "fgrep" or options.has("-F --fixed-strings"):
        patterns = [re.escape(each) for each in patterns]
    elif name in (*_GREPS, "git grep") and not options.has("-P --perl-regexp"):
        is_extended = name == "egrep" or options.has("-E --extended-regexp")
        patterns = [as_re2(each, extended=is_extended) for each in patterns]
    regex = "|".join(f"(?:{each})" for each in patterns)
    regex = rf"\b(?:{regex})\b" if options.has("-w --word-regexp") else regex
    return f"(?i){regex}" if options.has("-i --ignore-case -S --smart-case") else regex
