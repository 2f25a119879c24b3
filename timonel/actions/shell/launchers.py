"""Programs and builtins that run other commands, or change the shell that runs them."""

from timonel.actions.flow import Made
from timonel.actions.shell import find
from timonel.actions.shell.invocation import Invocation
from timonel.actions.shell.options import parse
from timonel.actions.shell.state import ShellState
from timonel.actions.shell.wrappers import PYTHON_VALUED
from timonel.actions.unknown import UNKNOWN, is_known
from timonel.actions.workspace import tidy


def cd(shell: ShellState, call: Invocation) -> str:
    target = next(iter(parse(call.arguments).operands), str(shell.workspace.user_home))
    previous = shell.variables.get("OLDPWD", (".",))[0]
    shell.enter(tidy(call.path(previous if target == "-" else target)))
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
    if options.values("-d") == [""] and len(options.operands) == 1:  # reads a whole heredoc
        shell.variables[options.operands[0]] = (call.stdin.strip(),)
    return ""


def set_options(shell: ShellState, call: Invocation) -> str:
    for flags, following in zip(call.arguments, [*call.arguments[1:], ""], strict=False):
        if flags.startswith(("-", "+")) and not flags.startswith("--"):
            named = {following} if flags.endswith("o") else set()
            named |= {"allexport"} if "a" in flags else set()
            shell.options = shell.options | named if flags[0] == "-" else shell.options - named
    return ""


def evaluate(shell: ShellState, call: Invocation) -> str:
    return shell.run(" ".join(call.arguments), call.stdin)


def source(shell: ShellState, call: Invocation) -> str:
    return shell.run(_script(call, next(iter(call.arguments), "")))


def trap(shell: ShellState, call: Invocation) -> str:
    handler, *signals = parse(call.arguments).operands or [""]
    return shell.child().aside(handler) if signals and handler != "-" else ""


def watch(shell: ShellState, call: Invocation) -> str:
    return shell.child().aside(" ".join(parse(call.arguments, "-n --interval", leading=True).operands))


def su(shell: ShellState, call: Invocation) -> str:
    return shell.child().run(parse(call.arguments, "-c --command").value("-c --command") or call.stdin)


def sh(shell: ShellState, call: Invocation) -> str:
    options = parse(call.arguments, "-o -O --rcfile", leading=True)
    first, *rest = options.operands or ["-"]
    if options.has("-n"):
        return ""
    if options.has("-c"):
        child, script = shell.child(call.folder, rest[1:], name=next(iter(rest), "sh")), first
    elif options.has("-s"):
        child, script = shell.child(call.folder, options.operands), call.stdin
    else:
        child, script = shell.child(call.folder, rest), _script(call, first)
    child.options = frozenset(options.values("-o"))
    return child.run(script, call.stdin if options.has("-c") else UNKNOWN)


def python(shell: ShellState, call: Invocation) -> str:
    options = parse(call.arguments, PYTHON_VALUED, leading=True)
    code = options.value("-c") or _script(call, next(iter(options.operands), "-"))
    return shell.child(call.folder).run_python(code)


def xargs(shell: ShellState, call: Invocation) -> str:
    options = parse(
        call.arguments, "-I -n -P -d -L -s -a -E --max-args --max-procs", attached="-i", leading=True
    )
    argv = options.operands or ["echo"]
    if argv[0] == "echo":
        call.workspace.flow.printed += call.fed
    placeholder = options.value("-I -i --replace") or ("{}" if options.has("-i --replace") else "")
    items = call.stdin.replace("\0", "\n")
    if not placeholder:
        return shell.child(call.folder).launch([*argv, *(item for item in items.split() if item != UNKNOWN)])
    lines = [line for line in items.split("\n") if line and line != UNKNOWN] or [UNKNOWN + placeholder]
    return _for_each(shell.child(call.folder), argv, placeholder, lines)


def search(shell: ShellState, call: Invocation) -> str:
    call.workspace.flow.printed.append(Made.BY_PROGRAM)
    wanted = find.read_search(call.arguments)
    if not (wanted.deletes or wanted.commands or shell.is_read):
        return UNKNOWN  # nothing depends on the matches, so spare the walk
    found = find.matches(wanted, call)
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


def _for_each(shell: ShellState, argv: list[str], placeholder: str, items: list[str]) -> str:
    return "".join(
        shell.launch([word.replace(placeholder, item) for word in argv]) for item in shell.rounds(items)
    )


def _script(call: Invocation, name: str) -> str:
    """Only a script that this call supplies: one on disk has branches that may never run."""
    if name in ("-", "/dev/stdin") or name in call.pipes:
        return call.read(name)
    content = call.workspace.written(call.path(name)) if name and is_known(name) else None
    if content is None:
        call.workspace.flow.printed.append(Made.BY_PROGRAM)
    return UNKNOWN if content is None else content
