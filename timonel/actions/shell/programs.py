"""Models of the programs that print known text or change files. Each returns what the program would print.

Any other program is only recorded as a command.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from timonel.actions import edits
from timonel.actions.limits import check_size
from timonel.actions.model import UNKNOWN, is_known, shown, with_lines
from timonel.actions.python import may_write
from timonel.actions.shell import sed
from timonel.actions.shell.git_facts import follow_branch, git_call
from timonel.actions.shell.options import Options, parse
from timonel.actions.shell.state import Invocation
from timonel.actions.shell.words import unescape
from timonel.actions.workspace import locate

_DIRECTIVE = re.compile(r"(%[-+ #0-9.]{0,20}[a-zA-Z%])")

_COPY_VALUED = "-t --target-directory -S --suffix"


def echo(call: Invocation) -> str:
    words = call.arguments
    start = next((at for at, word in enumerate(words) if not re.fullmatch("-[neE]+", word)), len(words))
    flags, text = "".join(words[:start]), " ".join(words[start:])
    return (unescape(text) if "e" in flags else text) + ("" if "n" in flags else "\n")


def printf(call: Invocation) -> str:
    options = parse(call.arguments, "-v", leading=True) if call.arguments[:1] in (["--"], ["-v"]) else None
    if options and options.has("-v"):
        return ""
    template, *values = (options.operands if options else call.arguments) or [""]
    pieces = _DIRECTIVE.split(template)
    slots = sum(piece != "%%" for piece in pieces[1::2])
    rounds = max(1, -(-len(values) // slots)) if slots else 1  # the format is reused until values run out
    check_size(rounds * len(template))
    rest = iter(values)
    return "".join(
        unescape(piece) if index % 2 == 0 else "%" if piece == "%%" else _formatted(piece, next(rest, ""))
        for _ in range(rounds)
        for index, piece in enumerate(pieces)
    )


def cat(call: Invocation) -> str:
    options = parse(call.arguments)
    return (UNKNOWN if options.given else "") + call.read_all(options.operands)


def tee(call: Invocation) -> str:
    options = parse(call.arguments)
    for name in options.operands:
        call.write(name, call.stdin, append=options.has("-a --append"), by_hand=call.is_fed_by_hand)
    return call.stdin


def sort(call: Invocation) -> str:
    """Prints the input's lines, in an unknown order."""
    options = parse(call.arguments, "-o --output -k -t -S -T")
    lines = UNKNOWN + call.read_all(options.operands)
    call.write(options.value("-o --output"), lines, by_hand=call.is_fed_by_hand)
    return lines


def pass_through(call: Invocation) -> str:
    return UNKNOWN + call.stdin


def pwd(call: Invocation) -> str:
    return f"{call.folder.as_posix()}\n"


def dirname(call: Invocation) -> str:
    return "".join(f"{posixpath.dirname(name.rstrip('/')) or '.'}\n" for name in call.arguments)


def which(call: Invocation) -> str:
    """Prints each name, so that `$(which pip) install` is read as pip."""
    return "".join(f"{UNKNOWN}{name}\n" for name in parse(call.arguments).operands)


def silent(call: Invocation) -> str:
    return ""


def _formatted(directive: str, value: str) -> str:
    if directive == "%b":
        return unescape(value)
    return value if directive in ("%s", "%d") else UNKNOWN + value


def remove(call: Invocation) -> str:
    for name in filter(None, parse(call.arguments).operands):
        call.workspace.remove(call.path(name), through_link=name.endswith("/"))
    return ""


def remove_folder(call: Invocation) -> str:
    if any(word.lower() in ("/s", "//s") for word in call.arguments):  # Windows removes the content too
        return remove(call)
    for name in filter(None, parse(call.arguments).operands):
        call.workspace.remove_if_empty(call.path(name))
    return ""


def trash(call: Invocation) -> str:
    for name in filter(None, parse(call.arguments).operands):
        call.workspace.remove(call.path(name), erases=False)
    return ""


def copy(call: Invocation, valued: str = _COPY_VALUED) -> str:
    options = parse(call.arguments, valued)
    for source, target in _destinations(call, options):
        if source in ("/dev/stdin", "/dev/null") or source in call.pipes:
            call.workspace.write(target, call.read(source), by_hand=call.is_fed_by_hand)
        else:
            call.workspace.copy(call.path(source), target, replaces=_replaces(options))
    return ""


def install(call: Invocation) -> str:
    valued = f"{_COPY_VALUED} -m -o -g --mode --owner --group"
    return "" if parse(call.arguments, valued).has("-d --directory") else copy(call, valued)


def rsync(call: Invocation) -> str:
    options = parse(call.arguments, "-e --rsh --exclude --include --filter -f --exclude-from")
    if len(options.operands) < 2 or options.has("-n --dry-run") or ":" in options.operands[-1][2:]:
        return UNKNOWN
    *sources, target = options.operands
    return copy(call._replace(arguments=["--", *(re.sub("/$", "/.", name) for name in sources), target]))


def move(call: Invocation) -> str:
    options = parse(call.arguments, _COPY_VALUED)
    for source, target in _destinations(call, options):
        if _replaces(options) or not call.workspace.exists(target):
            call.workspace.move(call.path(source), target)
    return ""


def link(call: Invocation) -> str:
    options = parse(call.arguments, _COPY_VALUED)
    if len(options.operands) == 1:
        options.operands.append(".")
    for source, name in _destinations(call, options):
        call.workspace.link(
            name.parent / shown(source) if options.has("-s --symbolic") else call.path(source), name
        )
    return ""


def make_folder(call: Invocation) -> str:
    for name in parse(call.arguments, "-m --mode").operands:
        call.workspace.make_folder(call.path(name))
    return ""


def touch(call: Invocation) -> str:
    for name in parse(call.arguments, "-d -r -t --date --reference").operands:
        call.write(name, "", append=True)
    return ""


def truncate(call: Invocation) -> str:
    options = parse(call.arguments, "-s --size -r --reference")
    for name in options.operands:
        call.write(name, "" if options.value("-s --size") == "0" else UNKNOWN)
    return ""


def dd(call: Invocation) -> str:
    settings = dict(argument.partition("=")[::2] for argument in call.arguments)
    is_whole = settings.keys() <= {"if", "of", "bs", "status"}
    text = ("" if is_whole else UNKNOWN) + call.read(settings.get("if", "-"))
    is_appended = "append" in settings.get("oflag", "")
    call.write(settings.get("of", ""), text, append=is_appended, by_hand=call.is_fed_by_hand)
    return "" if "of" in settings else text


def curl(call: Invocation) -> str:
    return _download(call, parse(call.arguments, "-o --output -H -d -X -u -A -F").values("-o --output"))


def wget(call: Invocation) -> str:
    return _download(call, parse(call.arguments, "-O --output-document").values("-O --output-document"))


def gh(call: Invocation) -> str:
    if call.arguments[:2] in (["pr", "checkout"], ["pr", "co"]):
        call.workspace.branches[call.workspace.repository(call.folder)] = ""
    return UNKNOWN


def awk(call: Invocation) -> str:
    options = parse(call.arguments, "-i -v -F -f")
    if options.value("-i") == "inplace":
        _rewrite(call, options.operands[0 if options.has("-f") else 1 :])
    return UNKNOWN


def yq(call: Invocation) -> str:
    options = parse(call.arguments)
    if options.has("-i --inplace --in-place"):
        _rewrite(call, options.operands[-1:])
    return UNKNOWN


def editor(call: Invocation) -> str:
    _rewrite(call, [name for name in parse(call.arguments, "-c --cmd").operands if not name.startswith("+")])
    return UNKNOWN


def sqlite(call: Invocation) -> str:
    arguments = [word for word in call.arguments if word not in ("-readonly", "--readonly")]
    options = parse(arguments, "-cmd -separator -newline -nullvalue -init")
    database, *statements = options.operands or [""]
    sql = ";".join([*options.values("-cmd"), *(statements or [call.stdin])])
    is_read_only = arguments != call.arguments or "mode=ro" in database or database == ":memory:"
    if not is_read_only and (not is_known(sql) or may_write(sql)):
        call.edit(database.removeprefix("file:").partition("?")[0], UNKNOWN)
    return UNKNOWN


def patch(call: Invocation) -> str:
    options = parse(call.arguments, "-i --input -p -d --directory -o")
    if options.has("--dry-run -R --reverse"):
        return UNKNOWN
    target, diff = [*options.operands, "", ""][:2]
    operations = edits.read_unified(call.read(options.value("-i --input") or diff or "-"), call.workspace)
    folder = call.path(options.value("-d --directory"))
    edits.apply_patch(operations, call.workspace, lambda name: locate(target or name, folder))
    return UNKNOWN


def apply_patch(call: Invocation) -> str:
    edits.apply_patch(edits.read_v4a(next(iter(call.arguments), call.stdin)), call.workspace, call.path)
    return UNKNOWN


def git(call: Invocation) -> str:
    subcommand, call = git_call(call)
    follow_branch(subcommand, call)
    arguments = call.arguments
    options = parse(arguments, "-s --source")
    if options.has("-n --dry-run --cached --check --stat -R --reverse"):
        return UNKNOWN
    if subcommand == "rm":
        remove(call)
    elif subcommand == "mv":
        move(call)
    elif subcommand == "apply":
        operations = edits.read_unified(call.read_all(options.operands), call.workspace)
        edits.apply_patch(operations, call.workspace, call.path)
    elif subcommand == "restore" and (options.has("-W --worktree") or not options.has("-S --staged")):
        _restore(call, options.operands)
    elif subcommand == "checkout" and "--" in arguments:
        _restore(call, arguments[arguments.index("--") + 1 :])
    return UNKNOWN


def _destinations(call: Invocation, options: Options) -> Iterator[tuple[str, Path]]:
    """Each source of a cp, mv or ln, with the path that it gets."""
    folder = options.value("-t --target-directory")
    *sources, target = [*options.operands, folder] if folder else options.operands or [""]
    is_inside = (
        bool(folder)
        or len(sources) > 1
        or target.endswith("/")
        or call.workspace.is_folder(call.path(target))
    )
    for source in filter(None, sources):
        keeps_name = is_inside and not options.has("-T --no-target-directory") and not source.endswith("/.")
        yield source, call.path(target) / call.path(source).name if keeps_name else call.path(target)


def _replaces(options: Options) -> bool:
    """Whether a cp or mv writes over an existing file. The last of these options decides."""
    rivals = ("-n", "--no-clobber", "-f", "--force", "-i", "--interactive")
    return next((name for name, _ in reversed(options.given) if name in rivals), "") not in rivals[:2]


def _download(call: Invocation, names: list[str]) -> str:
    for name in names:
        call.write("" if name == "-" else name, UNKNOWN, by_hand=False)
    return UNKNOWN


def _rewrite(call: Invocation, names: list[str]) -> None:
    for name in names:
        if not call.is_folder(name):
            call.edit(name, with_lines(call.workspace.written(call.path(name)), []))


def _restore(call: Invocation, names: list[str]) -> None:
    for name in names:
        if not call.is_folder(name):
            call.write(name, with_lines(call.workspace.written(call.path(name)), []), by_hand=False)


SILENT = (":", "true", "false", "test", "sleep", "exit", "chmod")
PROGRAMS: dict[str, Callable[[Invocation], str]] = {
    "echo": echo,
    "printf": printf,
    "cat": cat,
    "sort": sort,
    "pwd": pwd,
    "dirname": dirname,
    **dict.fromkeys(("which", "command"), which),
    **dict.fromkeys(("tee", "sponge"), tee),
    **dict.fromkeys(("envsubst", "uniq"), pass_through),
    **dict.fromkeys(SILENT, silent),
    **dict.fromkeys(("sed", "gsed"), sed.sed),
    "perl": sed.perl,
    **dict.fromkeys(("rm", "unlink", "rimraf"), remove),
    "rmdir": remove_folder,
    **dict.fromkeys(("trash", "trash-put"), trash),
    "shred": truncate,
    "cp": copy,
    "install": install,
    "rsync": rsync,
    "mv": move,
    "ln": link,
    "mkdir": make_folder,
    "touch": touch,
    "truncate": truncate,
    "dd": dd,
    "curl": curl,
    "wget": wget,
    **dict.fromkeys(("awk", "gawk"), awk),
    "yq": yq,
    **dict.fromkeys(("ed", "ex", "vi", "vim", "nvim", "nano"), editor),
    "sqlite3": sqlite,
    "patch": patch,
    **dict.fromkeys(("apply_patch", "applypatch"), apply_patch),
    "gh": gh,
    "git": git,
}
