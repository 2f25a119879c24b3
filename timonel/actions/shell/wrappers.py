"""Programs whose job is to run another, and the `Command` that is left without them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from timonel.actions.limits import MAX_NESTING, PastLimit
from timonel.actions.model import Command, shown
from timonel.actions.shell.git_facts import split_git
from timonel.actions.shell.options import parse
from timonel.actions.shell.state import Invocation
from timonel.actions.workspace import locate, tidy, with_drive


@dataclass(frozen=True)
class _Wrapper:
    valued: str = ""  # options that take a value
    chdir: str = ""  # those of them that name the working folder
    inert: str = ""  # options with which nothing is run
    operands: int = 0  # its own, before the program
    is_runner: bool = False  # chooses the program's environment, so a rule may ask for it


_UV = _Wrapper(
    "--with -w --with-editable --with-requirements --from --python -p --project --directory "
    "--package --extra --group --only-group --no-group --env-file --index "
    "--index-url --default-index --config-file --cache-dir",
    chdir="--directory",
    is_runner=True,
)
_NODE = _Wrapper("-p --package -w --workspace --filter --prefix", is_runner=True)
_RUNNER = _Wrapper("--spec --python -n --name -p --prefix", is_runner=True)
_WRAPPERS = {
    "sudo": _Wrapper("-u -g -h -p -C -D -R -T -U --user --group --chdir", "-D --chdir", inert="-l --list"),
    "doas": _Wrapper("-u -C"),
    "env": _Wrapper("-u -C --unset --chdir", "-C --chdir"),
    "time": _Wrapper("-f -o --format --output"),
    "timeout": _Wrapper("-s -k --signal --kill-after", operands=1),
    "nice": _Wrapper("-n --adjustment"),
    "ionice": _Wrapper("-c -n"),
    "stdbuf": _Wrapper("-i -o -e"),
    "flock": _Wrapper("-w -E", operands=1),
    "command": _Wrapper(inert="-v -V"),
    "exec": _Wrapper("-a"),
    **dict.fromkeys(
        ("nohup", "setsid", "builtin", "busybox", "caffeinate", "unbuffer", "coproc", "cross-env"), _Wrapper()
    ),
    **dict.fromkeys(("uv run", "uv tool run", "uvx"), _UV),
    **dict.fromkeys(("npx", "bunx", "npm exec", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"), _NODE),
    **{
        f"{tool} run": _RUNNER for tool in ("pipx", "poetry", "pdm", "pipenv", "hatch", "conda", "micromamba")
    },
    "bundle exec": _RUNNER,
}
_UNMATCHED = ("env", "time", "command", "exec", "builtin")  # no rule is about these
_FIRST_WORDS = {name.split()[0] for name in _WRAPPERS if " " in name}
_SQL_CLIENTS = {"psql", "mysql", "mariadb", "sqlite3", "redis-cli", "mongo", "mongosh"}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
PYTHON = re.compile(r"(?:python|pypy)[0-9.]*|py")
PYTHON_VALUED = "-W -X -c -m"


def program_name(word: str) -> str:
    return re.split(r"[/\\]", shown(word))[-1].removesuffix(".exe") or shown(word)


def unwrap(argv: Sequence[str], folder: Path) -> tuple[list[str], Command]:
    """The innermost program with its arguments, and its command. The wrapped forms are its variants."""
    words = list(argv)
    variants: list[Command] = []
    runners: tuple[str, ...] = ()
    env: list[tuple[str, str]] = []
    for _ in range(MAX_NESTING):
        command = Command((program_name(words[0]), *map(shown, words[1:])), folder, runners)
        name, words_inside, chdir = _peel(command.words[0], words[1:])
        if not words_inside:
            variants += _without_git_options(command)
            return words, replace(command, variants=tuple(variants), env=tuple(env))
        assignments = filter(_ASSIGNMENT.match, words[1 : len(words) - len(words_inside)])
        env += (shown(word).partition("=")[::2] for word in assignments)
        if name not in _UNMATCHED:
            variants.append(command)
        if name not in _WRAPPERS or _WRAPPERS[name].is_runner:
            runners += (name,)
            words_inside[0] = re.sub(r"(?<=\w)(?:@|==|\[).*", "", words_inside[0])  # a package's version
        words, folder = words_inside, tidy(locate(chdir, folder))
    raise PastLimit(f"a command has more than {MAX_NESTING} wrappers")


def respelled(command: Command, expanded: Sequence[str], user_home: Path) -> Command:
    """The command with the home folder as `~`. Its other spellings, and its globs' matches, are variants."""
    home = user_home.as_posix()

    def spell(words: Sequence[str], name: str) -> tuple[str, ...]:
        paths = map(with_drive, words) if user_home.drive else words
        return tuple(
            name + path[len(home) :] if f"{path}/".startswith(f"{home}/") else word
            for word, path in zip(words, paths, strict=True)
        )

    words = spell(command.words, "~")
    others = (command.words, spell(command.words, "$HOME"), (words[0], *map(shown, expanded[1:])))
    variants = (
        replace(command, words=each, variants=(), env=()) for each in dict.fromkeys(others) if each != words
    )
    return replace(command, words=words, variants=(*command.variants, *variants))


def with_typed_sql(command: Command, call: Invocation) -> Command:
    """Adds what the line types into a database client as another spelling of its arguments.

    A file's text is left out, because it may hold a secret and a command's words are logged.
    """
    typed = "" if call.fed or _SQL_CLIENTS.isdisjoint(command.words) else " ".join(shown(call.stdin).split())
    spelling = Command((*command.words, typed), command.folder, command.runners)
    return replace(command, variants=(*command.variants, spelling)) if typed else command


def _peel(name: str, arguments: list[str]) -> tuple[str, list[str], str]:
    """The wrapper's name, what it runs (nothing, if it is no wrapper), and the folder that it enters."""
    if PYTHON.fullmatch(name):
        return "python -m", _module_run(arguments), ""
    chdir = ""
    while name in _FIRST_WORDS or name == "uv tool":
        options = parse(arguments, _UV.valued, leading=True)
        subcommand, *arguments = options.operands or [""]
        name, chdir = f"{name} {subcommand}", options.value(_UV.chdir) or chdir
    if not (wrapper := _WRAPPERS.get(name)):
        return name, [], ""
    options = parse(arguments, wrapper.valued, leading=True)
    words = [] if options.has(wrapper.inert) else options.operands[wrapper.operands :]
    start = next(
        (index for index, word in enumerate(words) if word != "-" and not _ASSIGNMENT.match(word)), None
    )
    return name, [] if start is None else words[start:], options.value(wrapper.chdir) or chdir


def _module_run(arguments: list[str]) -> list[str]:
    for index, argument in enumerate(arguments):
        if module := re.fullmatch(r"-[BEIOPSbdqsu]*m(.*)", argument):
            return [*filter(None, [module[1].removesuffix(".__main__")]), *arguments[index + 1 :]]
        if argument == "-c" or not (argument.startswith("-") or arguments[index - 1] in ("-W", "-X")):
            break
    return []


def _without_git_options(command: Command) -> list[Command]:
    """Returns the spelling without git's own options, so that `^git push` catches `git -C api push`."""
    if command.words[0] != "git":
        return []
    words, folder = split_git(command.words[1:], command.folder)
    is_bare = len(words) == len(command.words) - 1
    return [] if is_bare else [replace(command, words=("git", *words), folder=folder)]
