"""Programs whose job is to run another, and the `Command` that is left without them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path

from timonel.actions.limits import MAX_NESTING, PastLimit
from timonel.actions.model import Command, shown
from timonel.actions.shell.git_facts import split_git
from timonel.actions.shell.options import Options, parse
from timonel.actions.shell.state import Invocation
from timonel.actions.workspace import locate, tidy, with_drive
from timonel.util.immutable import immutable


@immutable
class _Wrapper:
    valued: str = ""  # options that take a value
    chdir: str = ""  # those of them that name the working folder
    inert: str = ""  # options with which nothing is run
    operands: int = 0  # its own, before the program
    is_runner: bool = False  # chooses the program's environment, so a rule may ask for it
    script: str = ""  # options whose value is a shell line to run
    starts_after: str = ""  # words that end its own arguments, however many those are


def _each(subcommand: str, tools: str) -> list[str]:
    return [f"{tool} {subcommand}" for tool in tools.split()]


_UV = _Wrapper(
    "--with -w --with-editable --with-requirements --from --python -p --project --directory "
    "--package --extra --group --only-group --no-group --env-file --index "
    "--index-url --default-index --config-file --cache-dir",
    chdir="--directory",
    is_runner=True,
)
_NODE = _Wrapper("-p --package -w --workspace --filter --prefix", is_runner=True, script="-c --call")
_RUNNER = _Wrapper("--spec --python -n --name -p --prefix -e --environment", is_runner=True)
_AFTER_ONE = _Wrapper(operands=1, is_runner=True)
_AFTER_DASHES = _Wrapper(is_runner=True, starts_after="--")
_MISE = _Wrapper(
    "-C --cd -E --env -j --jobs", "-C --cd", is_runner=True, script="-c --command", starts_after="--"
)
_NIX = _Wrapper(is_runner=True, starts_after="-c --command")
_DOTENV = _Wrapper("-e -f -v --file --env-file", is_runner=True)
_WRAPPERS = {
    "sudo": _Wrapper("-u -g -h -p -C -D -R -T -U --user --group --chdir", "-D --chdir", inert="-l --list"),
    "doas": _Wrapper("-u -C"),
    "env": _Wrapper("-u -C --unset --chdir", "-C --chdir", script="-S --split-string"),
    "time": _Wrapper("-f -o --format --output"),
    **dict.fromkeys(("timeout", "gtimeout"), _Wrapper("-s -k --signal --kill-after", operands=1)),
    **dict.fromkeys(("taskset", "chrt"), replace(_AFTER_ONE, inert="-p --pid")),
    "strace": _Wrapper("-e -o -p -s -P", is_runner=True),
    "xvfb-run": _Wrapper("-n -s -e -f --server-args", is_runner=True),
    "nice": _Wrapper("-n --adjustment"),
    "ionice": _Wrapper("-c -n"),
    "stdbuf": _Wrapper("-i -o -e"),
    "flock": _Wrapper("-w -E", operands=1, script="-c --command"),
    "command": _Wrapper(inert="-v -V"),
    "exec": _Wrapper("-a"),
    **dict.fromkeys(
        ("nohup", "setsid", "builtin", "busybox", "caffeinate", "unbuffer", "coproc", "cross-env"), _Wrapper()
    ),
    **dict.fromkeys(("chronic", "winpty", "arch"), _Wrapper(is_runner=True)),
    **dict.fromkeys(("uv run", "uv tool run", "uvx"), _UV),
    **dict.fromkeys(("npx", "bunx", "npm exec", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"), _NODE),
    **dict.fromkeys(("pnpx", "npm x", "bun x"), _NODE),
    **dict.fromkeys(_each("run", "pipx poetry pdm pipenv hatch rye pixi conda mamba micromamba"), _RUNNER),
    **dict.fromkeys(_each("exec", "bundle composer stack cabal opam"), _RUNNER),
    # Version managers
    **dict.fromkeys(_each("exec", "asdf pyenv rbenv nodenv goenv jenv plenv phpenv"), _RUNNER),
    **dict.fromkeys(("corepack", "pkgx", "nvm exec"), _RUNNER),
    **dict.fromkeys((*_each("exec", "mise rtx"), *_each("x", "mise rtx")), _MISE),
    **dict.fromkeys(("n exec", "rustup run"), _AFTER_ONE),
    "volta run": _Wrapper("--node --npm --pnpm --yarn --env", is_runner=True),
    "fnm exec": _Wrapper("--using", is_runner=True),
    "rvm": _Wrapper(is_runner=True, starts_after="do"),
    # Development shells, and programs that set variables
    **dict.fromkeys(("direnv exec", "envchain"), _AFTER_ONE),
    **dict.fromkeys(("nix develop", "nix shell"), _NIX),
    "nix-shell": _Wrapper(is_runner=True, script="--run --command", starts_after="--"),
    **dict.fromkeys(("devbox run", "devenv shell"), _RUNNER),
    **dict.fromkeys(("dotenv", "dotenv run", "dotenvx run", "env-cmd"), _DOTENV),
    **dict.fromkeys(("flox activate", "aws-vault exec", "op run", "chamber exec"), _AFTER_DASHES),
    **dict.fromkeys(_each("run", "doppler infisical"), replace(_AFTER_DASHES, script="--command")),
}
_UNMATCHED = ("env", "time", "command", "exec", "builtin")  # no rule is about these
_FIRST_WORDS = {name.split()[0] for name in _WRAPPERS if " " in name}
_SQL_CLIENTS = {"psql", "mysql", "mariadb", "sqlite3", "redis-cli", "mongo", "mongosh"}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
# What may stand before the wrapped program: a variable, a version as in `nvm exec 20`, or pkgx's `+node`.
_NO_PROGRAM = re.compile(rf"{_ASSIGNMENT.pattern}|--?$|v?[0-9][0-9.]*$|lts/|\+\w")
_BEFORE_SUBCOMMAND = "-C --cd -E -e -f -F --file --filter"  # options with a value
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
            if variants or env:
                command = replace(command, variants=tuple(variants), env=tuple(env))
            return words, command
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
    with_variable = words if words == command.words else spell(command.words, "$HOME")
    others = (command.words, with_variable, (words[0], *map(shown, expanded[1:])))
    variants = [
        replace(command, words=each, variants=(), env=()) for each in dict.fromkeys(others) if each != words
    ]
    return replace(command, words=words, variants=(*command.variants, *variants)) if variants else command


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
        options = parse(arguments, f"{_UV.valued} {_BEFORE_SUBCOMMAND}", leading=True)
        subcommand, *rest = options.operands or [""]
        if name in _WRAPPERS and f"{name} {subcommand}" not in _WRAPPERS:
            break  # `dotenv` runs a program with or without `run`
        name, arguments, chdir = f"{name} {subcommand}", rest, options.value(f"{_UV.chdir} -C --cd") or chdir
    if not (wrapper := _WRAPPERS.get(name)):
        return name, [], ""
    options, words = _own_and_wrapped(wrapper, arguments)
    if options.has(wrapper.inert) or (name == "corepack" and not _is_package_manager(words)):
        return name, [], ""
    words = list(dropwhile(_NO_PROGRAM.match, words))
    if options.has(wrapper.script):
        words = ["sh", "-c", " ".join([options.value(wrapper.script), *words])]
    return name, words, options.value(wrapper.chdir) or chdir


def _own_and_wrapped(wrapper: _Wrapper, arguments: list[str]) -> tuple[Options, list[str]]:
    """Splits the arguments into the wrapper's options and the words that it runs."""
    valued = f"{wrapper.valued} {wrapper.script}"
    if wrapper.starts_after:
        ends = wrapper.starts_after.split()
        end = next((at for at, word in enumerate(arguments) if word in ends), len(arguments))
        return parse(arguments[:end], valued), arguments[end + 1 :]
    options = parse(arguments, valued, leading=True)
    words = options.operands[wrapper.operands :]
    if words and words[0] in wrapper.script.split():  # `flock FILE -c LINE`
        return parse(words, valued), []
    return options, words


def _is_package_manager(words: list[str]) -> bool:
    return bool(words) and words[0].partition("@")[0] in ("npm", "npx", "pnpm", "pnpx", "yarn", "yarnpkg")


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
