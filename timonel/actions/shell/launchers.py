"""Programs and builtins that run other commands, or change the shell that runs them."""

from typing import TYPE_CHECKING

from timonel.actions.shell import find
from timonel.actions.shell.invocation import Invocation
from timonel.actions.shell.options import parse
from timonel.actions.shell.wrappers import PYTHON_VALUED
from timonel.actions.unknown import UNKNOWN, is_known
from timonel.actions.workspace import tidy

if TYPE_CHECKING:
    from timonel.actions.shell.interpreter import Shell


def cd(shell: "Shell", call: Invocation) -> str:
    target = next(iter(parse(call.arguments).operands), str(shell.workspace.user_home))
    previous = shell.variables.get("OLDPWD", (".",))[0]
    shell.enter(tidy(call.path(previous if target == "-" else target)))
    return ""


def pushd(shell: "Shell", call: Invocation) -> str:
    shell.variables["DIRSTACK"] = (str(shell.folder), *shell.variables.get("DIRSTACK", ()))
    return cd(shell, call) + UNKNOWN


def popd(shell: "Shell", call: Invocation) -> str:
    folder, *rest = shell.variables.get("DIRSTACK") or (".",)
    shell.variables["DIRSTACK"] = tuple(rest)
    shell.enter(tidy(call.path(folder)))
    return UNKNOWN


def read(shell: "Shell", call: Invocation) -> str:
    options = parse(call.arguments, "-d -p -t -n -u")
    for name in options.operands:
        shell.variables.pop(name, None)
    if options.values("-d") == [""] and len(options.operands) == 1:  # reads a whole heredoc
        shell.variables[options.operands[0]] = (call.stdin.strip(),)
    return ""


def evaluate(shell: "Shell", call: Invocation) -> str:
    return shell.run(" ".join(call.arguments), call.stdin)


def source(shell: "Shell", call: Invocation) -> str:
    return shell.run(_script(call, next(iter(call.arguments), "")))


def trap(shell: "Shell", call: Invocation) -> str:
    handler, *signals = parse(call.arguments).operands or [""]
    return shell.child().run(handler) if signals and handler != "-" else ""


def watch(shell: "Shell", call: Invocation) -> str:
    return shell.child().run(" ".join(parse(call.arguments, "-n --interval", leading=True).operands))


def su(shell: "Shell", call: Invocation) -> str:
    return shell.child().run(parse(call.arguments, "-c --command").value("-c --command") or call.stdin)


def sh(shell: "Shell", call: Invocation) -> str:
    options = parse(call.arguments, "-o -O --rcfile", leading=True)
    first, *rest = options.operands or ["-"]
    if options.has("-n"):
        return ""
    if options.has("-c"):
        return shell.child(call.folder, rest[1:], name=next(iter(rest), "sh")).run(first, call.stdin)
    if options.has("-s"):
        return shell.child(call.folder, options.operands).run(call.stdin)
    return shell.child(call.folder, rest).run(_script(call, first))


def python(shell: "Shell", call: Invocation) -> str:
    options = parse(call.arguments, PYTHON_VALUED, leading=True)
    code = options.value("-c") or _script(call, next(iter(options.operands), "-"))
    return shell.child(call.folder).run_python(code)


def xargs(shell: "Shell", call: Invocation) -> str:
    options = parse(
        call.arguments, "-I -n -P -d -L -s -a -E --max-args --max-procs", attached="-i", leading=True
    )
    argv = options.operands or ["echo"]
    placeholder = options.value("-I -i --replace") or ("{}" if options.has("-i --replace") else "")
    items = call.stdin.replace("\0", "\n")
    if not placeholder:
        return shell.child(call.folder).launch([*argv, *(item for item in items.split() if item != UNKNOWN)])
    lines = [line for line in items.split("\n") if line and line != UNKNOWN] or [UNKNOWN + placeholder]
    return _for_each(shell.child(call.folder), argv, placeholder, lines)


def search(shell: "Shell", call: Invocation) -> str:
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


def _for_each(shell: "Shell", argv: list[str], placeholder: str, items: list[str]) -> str:
    return "".join(
        shell.launch([word.replace(placeholder, item) for word in argv]) for item in shell.rounds(items)
    )


def _script(call: Invocation, name: str) -> str:
    """Only a script that this call supplies: one on disk has branches that may never run."""
    if name in ("-", "/dev/stdin") or name in call.pipes:
        return call.read(name)
    content = call.workspace.written(call.path(name)) if name and is_known(name) else None
    return UNKNOWN if content is None else content
