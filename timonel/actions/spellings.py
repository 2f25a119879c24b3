"""The other ways to write a command: its options as short, long, clustered or abbreviated ones."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import permutations

from timonel.util.immutable import immutable

_MAX_OPTIONS = 20  # of one command, that are respelled
_MAX_WORDS, _MAX_WORD_CHARS = 100, 200  # a longer command is respelled from its start
_MAX_CLUSTERED = 4

# An entry lists one option's spellings. After them, `=` says that it takes a value, and `?` that it may take
# one in the same word. An option with one spelling is here for its value, or for its abbreviations.
_LOUDNESS = "-q|--quiet -v|--verbose"
_MERGING = "-s|--strategy= -X|--strategy-option= -S|--gpg-sign? --abort --continue"
_COPYING = "-f|--force -i|--interactive -v|--verbose -t|--target-directory= -T|--no-target-directory"
_OWNING = "-R|--recursive -f|--silent|--quiet -v|--verbose -c|--changes --no-preserve-root"
_GIT = {
    "add": "-A|--all -u|--update -f|--force -p|--patch -n|--dry-run -N|--intent-to-add -v|--verbose",
    "am": "-s|--signoff -3|--3way -q|--quiet -i|--interactive --abort --skip",
    "branch": f"{_LOUDNESS} -d|--delete -m|--move -c|--copy -f|--force -a|--all -r|--remotes -l|--list "
    "-u|--set-upstream-to= --set-upstream",
    "checkout": "-b= -B= -f|--force -q|--quiet -m|--merge -p|--patch -d|--detach -t|--track? -2|--ours "
    "-3|--theirs --orphan=",
    "cherry-pick": "-n|--no-commit -e|--edit -s|--signoff -m|--mainline= --abort",
    "clean": "-f|--force -n|--dry-run -q|--quiet -i|--interactive -e|--exclude=",
    "clone": f"{_LOUDNESS} -b|--branch= -o|--origin= -c|--config= -n|--no-checkout --depth= --mirror",
    "commit": f"{_LOUDNESS} -a|--all -n|--no-verify -m|--message= -F|--file= -s|--signoff -S|--gpg-sign? "
    "-e|--edit -p|--patch -i|--include -o|--only -c|--reedit-message= -C|--reuse-message= -t|--template= "
    "-u|--untracked-files? --amend --no-edit --no-gpg-sign --allow-empty --author= --date= --fixup= "
    "--squash= --trailer= --dry-run",
    "config": "-f|--file= -l|--list -e|--edit --global --system --local --unset",
    "fetch": f"{_LOUDNESS} -f|--force -p|--prune -t|--tags --all",
    "merge": f"{_LOUDNESS} {_MERGING} -m|--message= -F|--file= -e|--edit --no-verify --squash --ff --no-ff "
    "--ff-only --no-commit --no-edit --allow-unrelated-histories",
    "mv": "-f|--force -n|--dry-run -v|--verbose",
    "pull": f"{_LOUDNESS} -r|--rebase? -f|--force -p|--prune -s|--strategy= -X|--strategy-option= "
    "--no-rebase --no-verify --ff --ff-only --autostash",
    "push": f"{_LOUDNESS} -f|--force -n|--dry-run -d|--delete -u|--set-upstream -o|--push-option= "
    "--force-with-lease? --force-if-includes --no-verify --mirror --all --tags --prune",
    "rebase": f"{_LOUDNESS} {_MERGING} -i|--interactive -x|--exec= -f|--force-rebase -r|--rebase-merges? "
    "--onto= --no-verify --autosquash --autostash --root --skip",
    "reset": "-q|--quiet -p|--patch --hard --soft --mixed --merge --keep",
    "restore": "-S|--staged -W|--worktree -s|--source= -p|--patch -q|--quiet -2|--ours -3|--theirs",
    "revert": "-n|--no-commit -e|--edit -s|--signoff -m|--mainline= --no-edit --abort",
    "rm": "-f|--force -n|--dry-run -q|--quiet --cached",
    "stash": "-u|--include-untracked -a|--all -k|--keep-index -p|--patch -m|--message= -q|--quiet",
    "switch": "-c|--create= -C|--force-create= -f|--force -d|--detach -m|--merge -q|--quiet "
    "--discard-changes --orphan=",
    "tag": "-a|--annotate -d|--delete -f|--force -l|--list -s|--sign -m|--message= -F|--file=",
    "worktree": "-f|--force -b= -B= -d|--detach",
}
_GNU = {
    "sed gsed": "-i|--in-place? -E|-r|--regexp-extended -n|--quiet|--silent -e|--expression= -f|--file= "
    "-s|--separate -z|--null-data -u|--unbuffered -l|--line-length=",
    "rm": "-r|-R|--recursive -f|--force -d|--dir -v|--verbose --no-preserve-root",
    "cp": f"{_COPYING} -r|-R|--recursive -a|--archive -n|--no-clobber -l|--link -s|--symbolic-link",
    "mv": f"{_COPYING} -n|--no-clobber",
    "ln": f"{_COPYING} -s|--symbolic -n|--no-dereference -r|--relative",
    "mkdir": "-p|--parents -m|--mode= -v|--verbose",
    "chmod chown chgrp": _OWNING,
    "tail": "-f|--follow? -n|--lines= -c|--bytes=",
    "grep egrep": "-r|--recursive -R|--dereference-recursive -i|--ignore-case -E|--extended-regexp "
    "-P|--perl-regexp -F|--fixed-strings -n|--line-number -l|--files-with-matches -v|--invert-match "
    "-q|--quiet|--silent -e|--regexp= -f|--file= -m|--max-count= -A|--after-context= -B|--before-context= "
    "-C|--context=",
    "tar": "-x|--extract -c|--create -t|--list -z|--gzip -v|--verbose -f|--file= -C|--directory= "
    "-P|--absolute-names",
    "wget": "-O|--output-document= -q|--quiet -r|--recursive -c|--continue --no-check-certificate",
    "pip pip3": "-U|--upgrade -e|--editable= -r|--requirement= -i|--index-url= -t|--target= -y|--yes "
    f"-I|--ignore-installed {_LOUDNESS} --user --break-system-packages --force-reinstall --no-deps",
}
_SAVING = "-g|--global -D|--save-dev -E|--save-exact -O|--save-optional -P|--save-prod"
_DOCKER_RUN = (
    "-d|--detach -i|--interactive -t|--tty -e|--env= -v|--volume= -p|--publish= -u|--user= -w|--workdir= "
    "--name= --network= --platform= --entrypoint= --env-file= --mount="
)
_COMPOSE = {"down": "-v|--volumes -t|--timeout=", "up": "-d|--detach -V|--renew-anon-volumes"}
_DOCKER = {
    **dict.fromkeys(("run", "exec"), _DOCKER_RUN),
    **dict.fromkeys(("rm", "rmi", "volume rm"), "-f|--force -v|--volumes"),
    **{f"{kind} prune": "-a|--all -f|--force" for kind in ("system", "image", "volume", "builder")},
    **{f"compose {name}": options for name, options in _COMPOSE.items()},
    "build": "-t|--tag= -f|--file= -q|--quiet",
}
_GH = "-R|--repo= -t|--title= -b|--body= -F|--body-file="
_OTHERS = {
    "npm": f"{_SAVING} -S|--save -f|--force -y|--yes -w|--workspace=",
    "pnpm": f"{_SAVING} -r|--recursive -F|--filter= -w|--workspace-root -C|--dir=",
    "yarn": "-D|--dev -E|--exact -P|--peer -O|--optional",
    "bun": "-g|--global -d|-D|--dev -E|--exact -f|--force",
    "npx": "-y|--yes -p|--package=",
    "cargo": f"{_LOUDNESS} -r|--release -p|--package= -F|--features= -j|--jobs= -f|--force",
    "pytest": f"{_LOUDNESS} -x|--exitfirst --lf|--last-failed --co|--collect-only -n|--numprocesses= "
    "-k= -m= -p= -c= -o|--override-ini= -r= -W|--pythonwarnings=",
    "jest": "-u|--updateSnapshot -i|--runInBand -t|--testNamePattern= -o|--onlyChanged -c|--config=",
    "vitest": "-u|--update -w|--watch -t|--testNamePattern= -c|--config=",
    "prettier": "-w|--write -c|--check -l|--list-different",
    "perl": "-i? -e= -E= -I= -M=",
    "yq": "-i|--inplace",
    "curl": "-k|--insecure -s|--silent -S|--show-error -L|--location -f|--fail -I|--head -v|--verbose "
    "-O|--remote-name -X|--request= -d|--data= -H|--header= -o|--output= -u|--user= -F|--form= "
    "-T|--upload-file= -A|--user-agent= -m|--max-time= -w|--write-out= -b|--cookie=",
    "rsync": f"{_LOUDNESS} -a|--archive -r|--recursive -n|--dry-run -z|--compress -e|--rsh=",
    "pkill": "-f|--full -x|--exact -u|--euid= -P|--parent=",
    "make": "-B|--always-make -i|--ignore-errors -k|--keep-going -n|--dry-run|--just-print -j|--jobs? "
    "-C|--directory= -f|--file=",
    "apt apt-get": "-y|--yes|--assume-yes -q|--quiet -f|--fix-broken -s|--simulate|--dry-run",
    "psql": "-c|--command= -f|--file= -d|--dbname= -h|--host= -p|--port= -U|--username=",
    "kubectl": "-n|--namespace= -A|--all-namespaces -l|--selector= -o|--output= -i|--stdin -t|--tty",
    "helm": "-n|--namespace= -A|--all-namespaces -f|--values=",
}
_SUBCOMMANDS = {
    "git": _GIT,
    "docker": _DOCKER,
    "podman": _DOCKER,
    "docker-compose": _COMPOSE,
    "uv": dict.fromkeys(
        ("add", "sync", "lock", "pip install"),
        f"{_LOUDNESS} -U|--upgrade -P|--upgrade-package= -p|--python= -n|--no-cache",
    ),
    "gh": {
        "pr create": f"{_GH} -d|--draft -f|--fill -B|--base= -H|--head= -w|--web",
        "pr merge": "-s|--squash -r|--rebase -m|--merge -d|--delete-branch -b|--body= -R|--repo=",
        **dict.fromkeys(("pr edit", "pr comment", "issue create", "issue edit", "issue comment"), _GH),
        "api": "-X|--method= -f|--raw-field= -F|--field= -H|--header= -q|--jq=",
    },
}
_ABBREVIATING = {"git", *" ".join(_GNU).split()}  # they take any start of a long option that is unique
_PROGRAMS = {name: options for names, options in (_GNU | _OTHERS).items() for name in names.split()}
_SHORTHANDS: dict[tuple[str, ...], dict[str, tuple[str, ...]]] = {
    ("git", "branch"): {"-D": ("-d", "-f"), "-M": ("-m", "-f"), "-C": ("-c", "-f")}
}
_PASSING_ON = {"run", "exec", "npx", "perl"}  # the options after their first operand are another program's
_ALIASES = {"npm": ("install", "i", "add"), **dict.fromkeys(("pnpm", "bun"), ("install", "i"))}
_PROSE = {"--message", "--title", "--body", "--regexp"}  # their values may mention an option
_MENTION = re.compile(r"(?<!\S)-+")
_CLUSTER = re.compile(r"-[A-Za-z0-9]")


@immutable
class Option:
    """One option that a command is given."""

    spellings: tuple[str, ...]  # short ones first
    value: str | None = None
    is_attached: bool = False  # the value must stand in the option's own word

    @property
    def is_prose(self) -> bool:
        return not _PROSE.isdisjoint(self.spellings)

    def forms(self) -> Iterator[str]:
        """Yields each spelling with the value, both apart and in one word."""
        value = _without_mentions(self.value or "") if self.is_prose else self.value
        for spelling in self.spellings:
            yield spelling if value is None else f"{spelling} {value}"
            if value is not None and (self.is_attached or spelling.startswith("--")):
                yield spelling + ("=" if spelling.startswith("--") else "") + value


@immutable
class _Reading:
    head: tuple[str, ...]  # the program and its subcommand
    options: list[Option]
    operands: list[str]
    written: list[str]  # all the words, less the options that prose mentions


def options_of(words: Sequence[str]) -> list[Option]:
    """Returns the options that a command really has, each with all its spellings.

    `git commit -nm "-a"` has `-n`, which is `--no-verify`, and `-m`. It does not have `-a`. The options of a
    program that is not known are returned as they are written.
    """
    if reading := _read(words):
        return reading.options
    given = words[1 : words.index("--")] if "--" in words else words[1:]
    return [Option((word.partition("=")[0],)) for word in given if word.startswith("-") and word != "-"]


def as_written(words: Sequence[str]) -> str:
    """Returns the command's text, in which an option that a message only mentions cannot be matched."""
    reading = _read(words)
    return " ".join(reading.written if reading else words)


def respellings(words: Sequence[str]) -> list[str]:
    """Returns other texts for the same command."""
    program, *arguments = (word[:_MAX_WORD_CHARS] for word in words[:_MAX_WORDS])
    aliases = _ALIASES.get(program, ())
    if arguments and arguments[0] in aliases:
        lines = [[program, alias, *arguments[1:]] for alias in aliases]
        return [text for line in lines for text in (" ".join(line), *_with_each_option_first(line))]
    return _with_each_option_first([program, *arguments])


def _with_each_option_first(words: Sequence[str]) -> list[str]:
    reading = _read(words)
    if not reading or not reading.options:
        return []
    plain = {option: next(option.forms()) for option in reading.options}
    options, operands = list(plain)[:_MAX_OPTIONS], reading.operands
    end = operands.index("--") if "--" in operands else len(operands)

    def texts(first: str, taken: Sequence[Option]) -> Iterator[str]:
        rest = [form for option, form in plain.items() if option not in taken]
        # Options may stand before the operands, after a subcommand such as `install`, or at the end.
        for cut in dict.fromkeys((0, min(1, end), end)):
            yield " ".join([*reading.head, *operands[:cut], first, *rest, *operands[cut:]])

    forms = [(form, [option]) for option in options for form in option.forms()]
    forms += _clusters(options) + _shorthands(reading.head, options)
    return list(dict.fromkeys(each for first, taken in forms for each in texts(first, taken)))


def _clusters(options: Sequence[Option]) -> list[tuple[str, list[Option]]]:
    """Returns `-rf` and `-fr` for `-r -f`: each pair and triple of short flags, in every order."""
    flags = [each for each in options if each.value is None and len(each.spellings[0]) == 2][:_MAX_CLUSTERED]
    groups = (group for size in (2, 3) for group in permutations(flags, size))
    return [("-" + "".join(each.spellings[0][1] for each in group), list(group)) for group in groups]


def _shorthands(head: tuple[str, ...], options: Sequence[Option]) -> list[tuple[str, list[Option]]]:
    given = {option.spellings[0]: option for option in options}
    return [
        (shorthand, [given[name] for name in names])
        for shorthand, names in _SHORTHANDS.get(head, {}).items()
        if given.keys() >= set(names)
    ]


def _read(words: Sequence[str]) -> _Reading | None:
    head, table = _table_of(words)
    if not table:
        return None
    known, reading = _known(table), _Reading(head, [], [], list(head))
    rest = iter(words[len(head) :])
    for word in rest:
        if word == "--" or not (word.startswith("--") or _CLUSTER.match(word)):
            operands = [word, *rest] if word == "--" or head[-1] in _PASSING_ON else [word]
            reading.operands.extend(operands)
            reading.written.extend(operands)
            continue
        reading.written.append(word)
        for name, attached in _split(word, known, head):
            spellings, kind = known.get(name, ((name,), ""))
            is_apart = kind == "=" and attached is None
            option = Option(spellings, next(rest, "") if is_apart else attached, kind == "?")
            reading.options.append(option)
            value = option.value or ""
            masked = _without_mentions(value) if option.is_prose else value
            if is_apart:
                reading.written.append(masked)
            else:
                reading.written[-1] = word.removesuffix(value) + masked
    return reading


_Known = dict[str, tuple[tuple[str, ...], str]]  # each spelling's fellows, and `=`, `?` or nothing


def _split(word: str, known: _Known, head: tuple[str, ...]) -> Iterator[tuple[str, str | None]]:
    """Yields the name of each option in the word, and the value that the word holds for it."""
    if word.startswith("--"):
        name, equals, value = word.partition("=")
        if name not in known and head[0] in _ABBREVIATING:
            meant = {known[each][0][-1] for each in known if each.startswith(name)}
            name = meant.pop() if len(meant) == 1 else name
        yield name, value if equals else None
        return
    for end, letter in enumerate(word[1:], 2):
        name = f"-{letter}"
        if name in known and known[name][1]:
            yield name, word[end:] or None
            return
        yield from ((each, None) for each in _SHORTHANDS.get(head, {}).get(name, (name,)))


def _table_of(words: Sequence[str]) -> tuple[tuple[str, ...], str]:
    """Returns the words that name the program, and its options."""
    subcommands = _SUBCOMMANDS.get(words[0], {})
    for size in (3, 2):
        if table := subcommands.get(" ".join(words[1:size])):
            return tuple(words[:size]), table
    return (words[0],), _PROGRAMS.get(words[0], "")


@cache
def _known(table: str) -> _Known:
    entries = ((tuple(each.rstrip("=?").split("|")), each[-1] * (each[-1] in "=?")) for each in table.split())
    return {spelling: (spellings, kind) for spellings, kind in entries for spelling in spellings}


def _without_mentions(prose: str) -> str:
    return _MENTION.sub(lambda dashes: "\N{HYPHEN}" * len(dashes[0]), prose)
