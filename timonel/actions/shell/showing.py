"""Which files a program would show: viewers, git, and searches such as grep and ripgrep."""

import re

from timonel.actions.model import Search, is_known
from timonel.actions.shell.git_facts import git_call
from timonel.actions.shell.options import Options, parse
from timonel.actions.shell.sed import as_re2
from timonel.actions.shell.state import Invocation
from timonel.actions.workspace import Made, Source
from timonel.util.immutable import immutable

_GREPS = ("grep", "egrep", "fgrep", "zgrep", "ggrep")
_SEARCHERS = (*_GREPS, "rg", "ag", "ack")

_GREP_VALUED = "-e --regexp -f --file -m --max-count -A -B -C --context --include --exclude --exclude-dir"
_RG_VALUED = "-g --glob --iglob -t --type -T --type-not -r --replace -M -j -d --max-depth --color --sort"
_GREP_SILENT = (
    "-q --quiet --silent -l --files-with-matches --files-without-match -c --count --count-matches --files"
)
# A script that prints everything, or picks lines by their number as `head` does. Any other is a search.
_PAGING = re.compile(r"(?:F?NR|print|if|[<>=]=|\$(?![1-9])|[\d\s.,;:<>&|+(){}\"dpq])*+")


@immutable
class _Viewer:
    valued: str = ""  # options that take a value
    silent: str = ""  # options with which no content is printed
    script: str | None = None  # its first operand is a script, unless one of these options gives it
    is_whole: bool = True


_SED = _Viewer("-e --expression -f --file -l", "-i --in-place", "-e --expression -f --file")
_VIEWERS = {
    **dict.fromkeys(
        ("cat", "tac", "rev", "less", "more", "zcat", "strings", "expand", "envsubst", "comm", "uniq"),
        _Viewer(),
    ),
    **dict.fromkeys(("head", "tail"), _Viewer("-n -c --lines --bytes")),
    **dict.fromkeys(("bat", "batcat"), _Viewer("-l --language -r --line-range -H --style --theme")),
    **dict.fromkeys(("base64", "base32", "fold", "fmt", "nl", "pr"), _Viewer("-w -b", "-o --output")),
    **dict.fromkeys(("xxd", "od", "hexdump"), _Viewer("-l -s -n -N -A -t")),
    **dict.fromkeys(("diff", "sdiff", "colordiff"), _Viewer("-U -C -x -I", "-q --brief", is_whole=False)),
    **dict.fromkeys(("cut", "paste", "column"), _Viewer("-d -f -b -s", is_whole=False)),
    **dict.fromkeys(("sed", "gsed"), _SED),
    **dict.fromkeys(("awk", "gawk", "mawk"), _Viewer("-v -F -f -i", "-i", "-f")),
    "jq": _Viewer("-f --from-file --indent", "-n --null-input", "-f --from-file"),
    "yq": _Viewer("-o -p -I", "-i --inplace --in-place -n", is_whole=False),
    "sort": _Viewer("-o --output -k -t -S -T", "-o --output -c"),
    "iconv": _Viewer("-f -t -o", "-o"),
}
_FILTERS = ("tee", "tr")  # their operands are not read
_ECHOES = ("echo", "printf")


def sources(name: str, call: Invocation) -> list[Source]:
    """Where the program's output comes from."""
    if name in _ECHOES:
        return [each for each in call.substituted if each is not Made.BY_PROGRAM]
    if name in _FILTERS:
        return [*call.fed]
    if name in _SEARCHERS:
        return _searched(name, call)
    if name == "git":
        return [Made.BY_PROGRAM, *_git(call)]
    if name == "dd":
        settings = dict(argument.partition("=")[::2] for argument in call.arguments)
        return [] if "of" in settings else call.sources([settings.get("if", "-")])
    if name == "perl" and (options := parse(call.arguments, "-e -E -I -M", attached="-i")).has("-p -n"):
        is_whole = all(map(_PAGING.fullmatch, options.values("-e -E")))
        return [] if options.has("-i") else call.sources(options.operands, is_whole=is_whole)
    if viewer := _VIEWERS.get(name):
        return _view(viewer, call)
    return [Made.BY_PROGRAM]


def _view(viewer: _Viewer, call: Invocation) -> list[Source]:
    options = parse(call.arguments, viewer.valued)
    if options.has(viewer.silent):
        return []
    has_script = viewer.script is not None and not options.has(viewer.script)
    scripts = options.operands[:1] if has_script else options.values(viewer.script or "")
    is_whole = viewer.is_whole and all(map(_PAGING.fullmatch, scripts))
    return call.sources(options.operands[has_script:], is_whole=is_whole)


def _git(call: Invocation) -> list[Source]:
    subcommand, call = git_call(call)
    if subcommand == "grep":
        return _searched("git grep", call)
    options = parse(call.arguments, "-L -n -S -G -U")
    if subcommand in ("show", "cat-file") and not options.has("-e -t -s"):
        stored = [
            found[1] for word in options.operands if (found := re.fullmatch(r"[^:]*:(?:\d:)?(.+)", word))
        ]
        top = call.workspace.repository(call.folder) if stored else call.folder
        if names := [
            name if name.startswith(".") and "./" in name[:3] else str(top / name) for name in stored
        ]:
            return call.sources(names)
    is_patch = subcommand in ("diff", "show", "blame") or (subcommand == "log" and options.has("-p --patch"))
    if not is_patch or options.has("--stat --numstat --shortstat --name-only --name-status --quiet -s"):
        return []
    # git shows nothing of a file that it ignores, and only git can say which those are.
    paths = (call.path(name) for name in options.operands if not call.is_folder(name))
    return [
        Search(call.workspace.resolve(path), "", with_hidden=True)
        for path in paths
        if call.workspace.exists(path)
    ]


def _searched(name: str, call: Invocation) -> list[Source]:
    is_grep, is_git = name in _GREPS, name == "git grep"
    options = parse(call.arguments, _GREP_VALUED if is_grep or is_git else f"{_GREP_VALUED} {_RG_VALUED}")
    if options.has(f"{_GREP_SILENT} --name-only") or (name != "rg" and options.has("-L")):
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
