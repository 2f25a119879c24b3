"""Programs and builtins that run other commands, or change the shell that runs them."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from timonel.actions.limits import MAX_LISTED
from timonel.actions.model import UNKNOWN, is_known
from timonel.actions.scripts import holds_secrets
from timonel.actions.shell.options import parse
from timonel.actions.shell.state import STDIN, Invocation, ShellState
from timonel.actions.shell.wrappers import PYTHON_VALUED
from timonel.actions.workspace import Made, tidy

_SET_OPTIONS = {"a": "allexport", "e": "errexit", "u": "nounset"}
_SETTING = re.compile(r"(?<!\S)(\w++)=")
_SHELL_LINE = re.compile(r"#!.*[/ ](?:ba|da|z|k|a)?sh\b")
_EXEC = ("-exec", "-execdir", "-ok", "-okdir")
_TESTS = ("-name", "-iname", "-path", "-type", "-maxdepth", "-mindepth")
_HARMLESS = ("-print", "-print0", "-depth", "-a", "-and", "-xdev")


@dataclass
class _FindCall:
    starts: list[str] = field(default_factory=list)
    tests: list[tuple[str, str, bool]] = field(default_factory=list)  # name, value, wanted result
    commands: list[list[str]] = field(default_factory=list)  # each ends in `;` or `+`
    deletes: bool = False
    is_understood: bool = True


def _read_find(arguments: list[str]) -> _FindCall:
    search = _FindCall()
    rest = iter(word for word in arguments if word not in ("-L", "-H", "-P"))
    is_past_starts, wanted = False, True
    for word in rest:
        is_past_starts = is_past_starts or word.startswith(("-", "(", "!"))
        if not is_past_starts:
            search.starts.append(word)
        elif word in _TESTS:
            search.tests.append((word, next(rest, ""), wanted))
        elif word in _EXEC:
            search.commands.append([])
            for argument in rest:
                search.commands[-1].append(argument)
                if argument in (";", "+"):
                    break
        elif word == "-delete":
            search.deletes = True
        elif word not in ("!", "-not", *_HARMLESS):
            search.is_understood = False
        wanted = word not in ("!", "-not")
    return search


def _matches(search: _FindCall, call: Invocation) -> list[str]:
    """The paths that find would print. An unknown name under a start stands for those not worked out."""
    found = []
    for start in search.starts or ["."]:
        is_complete = False
        if search.is_understood and not call.workspace.remote:
            inside, is_complete = call.workspace.walk(call.path(start))
            entries = [(start, 0, call.workspace.is_folder(call.path(start)))]
            entries += [
                (f"{start.rstrip('/')}/{p.as_posix()}", len(p.parts), kind) for p, kind in inside.items()
            ]
            found += [entry[0] for entry in entries if _passes(search, *entry)]
            if not is_complete and (search.deletes or search.commands):
                call.workspace.skip(
                    f"find looks at more than {MAX_LISTED:,} files; the rest were not audited"
                )
        if not is_complete:
            name = next((value for test, value, wanted in search.tests if test == "-name" and wanted), "*")
            found.append(f"{start.rstrip('/')}/{UNKNOWN}{name if search.is_understood else '*'}")
    return found


def _passes(search: _FindCall, path: str, depth: int, is_folder: bool) -> bool:
    return all(_test(test, value, path, depth, is_folder) == wanted for test, value, wanted in search.tests)


def _test(test: str, value: str, path: str, depth: int, is_folder: bool) -> bool:
    name = path.rpartition("/")[2]
    if test == "-type":
        return value == ("d" if is_folder else "f")
    if test.endswith("depth"):
        bound = int(value[:9]) if value.isdecimal() else depth
        return depth <= bound if test == "-maxdepth" else depth >= bound
    if test == "-iname":
        return fnmatchcase(name.lower(), value.lower())
    return fnmatchcase(path if test == "-path" else name, value)


def cd(shell: ShellState, call: Invocation) -> str:
    target = next(iter(parse(call.arguments).operands), str(shell.workspace.user_home))
    previous = shell.variables.get("OLDPWD", (".",))[0]
    shell.enter(tidy(call.path(previous if target == "-" else target)))
    shell.note_entry(target)
    return ""


def pushd(shell: ShellState, call: Invocation) -> str:
    shell.variables["DIRSTACK"] = (str(shell.folder), *shell.variables.get("DIRSTACK", ()))
    return cd(shell, call) + UNKNOWN


def popd(shell: ShellState, call: Invocation) -> str:
    folder, *rest = shell.variables.get("DIRSTACK") or (".",)
    shell.variables["DIRSTACK"] = tuple(rest)
    shell.enter(tidy(call.path(folder)))
    return UNKNOWN


def read(shell: ShellState, call: Invocation) -> str:
    options = parse(call.arguments, "-d -p -t -n -u")
    for name in options.operands:
        shell.variables.pop(name, None)
        shell.checked.add(name)
    if options.values("-d") == [""] and len(options.operands) == 1 and not call.fed_files:  # a heredoc
        shell.variables[options.operands[0]] = (call.stdin.strip(),)
    return ""


def set_options(shell: ShellState, call: Invocation) -> str:
    for flags, following in zip(call.arguments, [*call.arguments[1:], ""], strict=False):
        if flags.startswith(("-", "+")) and not flags.startswith("--"):
            named = {following} if flags.endswith("o") else set()
            named |= {name for letter, name in _SET_OPTIONS.items() if letter in flags}
            shell.options = shell.options | named if flags[0] == "-" else shell.options - named
    return ""


def evaluate(shell: ShellState, call: Invocation) -> str:
    return shell.run(" ".join(call.arguments), call.stdin)


def source(shell: ShellState, call: Invocation) -> str:
    name = next(iter(call.arguments), "")
    with _script(call, name) as script:
        # The values that a file on disk sets may be secrets, and a command's words are logged.
        reader = shell if _supplied(call, name) is not None else shell.child()
        output = reader.run(script)
    if reader is not shell and name:
        names = _SETTING.findall(call.workspace.read(call.path(name)) or "")
        shell.checked.update(names)
        shell.sourced = shell.sourced | dict.fromkeys(
            names, call.workspace.as_read(call.path(name), is_whole=False)
        )
    return output


def trap(shell: ShellState, call: Invocation) -> str:
    handler, *signals = parse(call.arguments).operands or [""]
    return shell.child().aside(handler) if signals and handler != "-" else ""


def watch(shell: ShellState, call: Invocation) -> str:
    return shell.child().aside(" ".join(parse(call.arguments, "-n --interval", leading=True).operands))


def su(shell: ShellState, call: Invocation) -> str:
    script = parse(call.arguments, "-c --command").value("-c --command")
    return shell.child().run(script) if script else sh(shell, call._replace(arguments=[]))


def sh(shell: ShellState, call: Invocation) -> str:
    options = parse(call.arguments, "-o -O --rcfile", leading=True)
    first, *rest = options.operands or ["-"]
    if options.has("-n"):
        return ""
    if options.has("-c"):
        child = shell.child(call.folder, rest[1:], name=next(iter(rest), "sh"))
    else:
        child = shell.child(call.folder, options.operands if options.has("-s") else rest)
    named = (name for letter, name in _SET_OPTIONS.items() if options.has(f"-{letter}"))
    child.options = frozenset((*options.values("-o"), *named))
    if options.has("-c"):
        return child.run(first, call.stdin)
    with _script(call, "-" if options.has("-s") else first) as script:
        return child.run(script)


def python(shell: ShellState, call: Invocation) -> str:
    options = parse(call.arguments, PYTHON_VALUED, leading=True)
    if code := options.value("-c"):
        return shell.child(call.folder).run_python(code)
    flow, start = call.workspace.flow, len(call.workspace.flow.printed)
    with _script(call, next(iter(options.operands), "-")) as code:
        output = shell.child(call.folder).run_python(code)
        if call.workspace.is_in_saved_script:  # a program that opens a file seldom prints it
            flow.printed[start:] = [Made.BY_PROGRAM]
    return output


def run_file(shell: ShellState, call: Invocation, name: str) -> str | None:
    """Runs `./name` if it is a shell or Python script that is read. Otherwise returns None."""
    script = _supplied(call, name) or call.workspace.fresh_script(call.path(name))
    if not script:
        return None
    first_line = script.partition("\n")[0]
    if name.endswith(".py") or (first_line.startswith("#!") and "python" in first_line):
        return python(shell, call._replace(arguments=[name, *call.arguments]))
    if first_line.startswith("#!") and not _SHELL_LINE.match(first_line):
        return None
    flags = re.findall(r" (-[aeux]+)\b", first_line) if first_line.startswith("#!") else []
    return sh(shell, call._replace(arguments=[*flags, name, *call.arguments]))


def xargs(shell: ShellState, call: Invocation) -> str:
    options = parse(
        call.arguments, "-I -n -P -d -L -s -a -E --max-args --max-procs", attached="-i", leading=True
    )
    argv = options.operands or ["echo"]
    if argv[0] == "echo":
        call.workspace.flow.printed += call.fed
    placeholder = options.value("-I -i --replace") or ("{}" if options.has("-i --replace") else "")
    text = call.stdin.replace("\0", "\n")
    items = [item for item in text.split("\n" if placeholder else None) if item and item != UNKNOWN]
    unknown, child = "", shell.child(call.folder)
    if call.fed_files:  # of a file's text, only the names of other files are followed
        unknown, items = UNKNOWN, _naming_files(call, items, argv, placeholder)
    if not placeholder:
        return unknown + child.launch([*argv, *items])
    return unknown + _for_each(child, argv, placeholder, items or [UNKNOWN + placeholder])


def find(shell: ShellState, call: Invocation) -> str:
    call.workspace.flow.printed.append(Made.BY_PROGRAM)
    wanted = _read_find(call.arguments)
    if not (wanted.deletes or wanted.commands or shell.is_read):
        return UNKNOWN  # nothing depends on the matches, so spare the walk
    found = _matches(wanted, call)
    for name in found if wanted.deletes else ():
        call.workspace.remove(call.path(name))
    names = found or [UNKNOWN + "{}"]  # the command is audited even if no file matches today
    for *argv, ending in filter(None, wanted.commands):
        if ending == "+":
            shell.child(call.folder).launch(
                [each for word in argv for each in (names if word == "{}" else [word])]
            )
        else:
            _for_each(shell.child(call.folder), argv, "{}", names)
    return UNKNOWN if wanted.commands else "".join(f"{name}\n" for name in found)


def _naming_files(call: Invocation, items: list[str], argv: list[str], placeholder: str) -> list[str]:
    """Returns the items that are an existing path, alone or in a word such as `src/{}`."""
    if len(items) > MAX_LISTED:
        call.workspace.skip(f"xargs takes more than {MAX_LISTED:,} words; the rest were not audited")
    words = [word for word in argv if placeholder and placeholder in word and " " not in word]

    def names_a_file(item: str) -> bool:
        names = (item, *(word.replace(placeholder, item) for word in words))
        return any(call.workspace.exists(call.path(name)) for name in names)

    return list(filter(names_a_file, items[:MAX_LISTED]))


def _for_each(shell: ShellState, argv: list[str], placeholder: str, items: list[str]) -> str:
    return "".join(
        shell.launch([word.replace(placeholder, item) for word in argv]) for item in shell.rounds(items)
    )


@contextmanager
def _script(call: Invocation, name: str) -> Iterator[str]:
    """Yields the text of a script that this call supplies, or that is fresh on disk, and else UNKNOWN."""
    workspace = call.workspace
    if name in STDIN and call.fed_files:  # `sh < a` is `sh a`
        texts = {str(path): workspace.read(path) or "" for path in call.fed_files}
        if not (name := next((path for path, text in texts.items() if text == call.stdin), "")):
            yield _without_texts(call, texts.values())
            return
    if (supplied := _supplied(call, name)) is not None:
        yield supplied
        return
    workspace.flow.printed.append(Made.BY_PROGRAM)
    was_in_script, workspace.is_in_saved_script = workspace.is_in_saved_script, True
    try:
        yield (name and is_known(name) and workspace.fresh_script(call.path(name))) or UNKNOWN
    finally:
        workspace.is_in_saved_script = was_in_script


def _without_texts(call: Invocation, texts: Iterable[str]) -> str:
    """Returns the part of a script on stdin that the call typed itself."""
    script = call.stdin
    for text in sorted(filter(None, texts), key=len, reverse=True):
        if text not in script:
            call.workspace.skip("a script that is made from a file's text was not audited")
            return UNKNOWN
        script = script.replace(text, "\n")
    return script


def _supplied(call: Invocation, name: str) -> str | None:
    if name in STDIN or name in call.pipes:
        return call.read(name)
    is_withheld = call.workspace.has_read_disk and holds_secrets(call.path(name))
    return call.workspace.written(call.path(name)) if name and is_known(name) and not is_withheld else None


LAUNCHERS: dict[str, Callable[[ShellState, Invocation], str]] = {
    "cd": cd,
    "pushd": pushd,
    "popd": popd,
    "set": set_options,
    "read": read,
    "eval": evaluate,
    **dict.fromkeys(("source", "."), source),
    "trap": trap,
    "watch": watch,
    "su": su,
    **dict.fromkeys(("sh", "bash", "dash", "zsh", "ksh", "ash"), sh),
    "python": python,
    "xargs": xargs,
    "find": find,
}
