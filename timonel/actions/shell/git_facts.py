"""What a git command says of commits and branches."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from timonel.actions.model import CURRENT_BRANCH, EVERY_BRANCH, UNKNOWN, Command, is_known, shown
from timonel.actions.shell.options import Options, parse
from timonel.actions.shell.state import Invocation
from timonel.actions.workspace import locate, tidy

_GIT_VALUED = "-C -c --git-dir --work-tree --namespace --config-env"
COMMIT_VALUED = (
    "-m --message -F --file --trailer -C -c --reuse-message --reedit-message --author --date -t --template "
    "--fixup --squash --cleanup"
)
_NEW_BRANCH = "-b -B -c -C --create --force-create --orphan"
_CATTED = re.compile(rf"""{UNKNOWN}\$\((?:cat |<) *["']?([^\s"'()]+)["']? *\)""")
_NO_BRANCH = re.compile(
    r"-|HEAD|(?:FETCH|ORIG)_HEAD|[0-9a-f]{7,40}|(?:origin|upstream|refs|tags)/.*|.*[~^@].*"
)


def split_git(arguments: Sequence[str], folder: Path) -> tuple[list[str], Path]:
    """The subcommand with its arguments, and the folder that git works in."""
    options = parse(arguments, _GIT_VALUED, leading=True)
    if not options.given:
        return options.operands, folder
    for name in options.values("-C"):
        folder = locate(name, folder)
    repository = locate(options.value("--git-dir"), folder)
    if options.has("--work-tree"):
        folder = locate(options.value("--work-tree"), folder)
    elif repository.name == ".git":
        folder = repository.parent
    return options.operands, tidy(folder)


def git_call(call: Invocation) -> tuple[str, Invocation]:
    words, folder = split_git(call.arguments, call.folder)
    return next(iter(words), ""), call._replace(arguments=words[1:], folder=folder)


def with_git_facts(command: Command, call: Invocation) -> Command:
    subcommand, call = git_call(call)
    message = _commit_message(subcommand, call)
    branches = tuple(name if is_known(name) else "" for name in _named_branches(subcommand, call))
    return replace(command, folder=call.folder, commit_message=message, named_branches=branches)


def follow_branch(subcommand: str, call: Invocation) -> None:
    """Tells the workspace of a branch that the command checks out."""
    options = parse(call.arguments, f"{_NEW_BRANCH} --branch --initial-branch --depth -s -X --onto")
    operands, folder, branch = options.operands, None, None
    match subcommand, operands:
        case "switch" | "checkout", _:
            branch = _checked_out(options, call, takes_paths=subcommand == "checkout")
        case "branch", [new] if options.has("-m -M --move"):
            branch = new
        case ("stash", ["branch", new, *_]) | ("rebase", [_, new]):
            branch = new
        case "worktree", ["add", place, *start]:
            folder = call.path(place)
            named = _if_branch(next(iter(start), folder.name))
            branch = "" if options.has("-d --detach") else options.value("-b -B") or named
        case "clone", [address, *place]:
            folder = call.path(
                next(iter(place), re.split("[/:]", address.rstrip("/"))[-1].removesuffix(".git"))
            )
            branch = options.value("-b --branch")
        case "init", place:
            folder = call.path(next(iter(place), ""))
            branch = None if call.workspace.exists(folder / ".git") else options.value("-b --initial-branch")
    if branch is not None:
        top = tidy(folder) if folder else call.workspace.repository(call.folder)
        is_in_doubt = call.is_alternative and call.workspace.branches.get(top, branch) != branch
        call.workspace.branches[top] = branch if is_known(branch) and not is_in_doubt else ""


def _checked_out(options: Options, call: Invocation, *, takes_paths: bool) -> str | None:
    if options.has(_NEW_BRANCH):
        return options.value(_NEW_BRANCH)
    if options.has("-d --detach"):
        return ""
    if len(options.operands) != 1 or (takes_paths and names_paths(options, call)):
        return None
    name = options.operands[0]
    if options.has("-t --track"):
        return name.partition("/")[2]
    return None if name == "HEAD" else _if_branch(name)


def names_paths(options: Options, call: Invocation) -> bool:
    """Whether a `git checkout` with one operand restores files. Like git, it prefers a branch."""
    name = options.operands[0]
    if "--" in call.arguments[:-1] or name == "." or "*" in name or options.has("-p --patch --ours --theirs"):
        return True
    branch = call.workspace.repository(call.folder) / ".git/refs/heads" / shown(name)
    return call.workspace.exists(call.path(name)) and not call.workspace.exists(
        locate(str(branch), call.folder)
    )


def _if_branch(name: str) -> str:
    return "" if _NO_BRANCH.fullmatch(name) else name


def _commit_message(subcommand: str, call: Invocation) -> str | None:
    if subcommand not in ("commit", "merge", "commit-tree"):
        return None
    options = parse(call.arguments, COMMIT_VALUED, attached="-S")
    if options.has("--dry-run") or (subcommand == "merge" and not options.has("-m --message -F --file")):
        return None
    parts = [_CATTED.sub(lambda found: call.read(found[1]), text) for text in options.values("-m --message")]
    parts += map(call.read, options.values("-F --file"))
    trailers = [re.sub(r"^([\w-]+)\s*[:=]\s*", r"\1: ", each) for each in options.values("--trailer")]
    if options.has("--signoff") or (subcommand == "commit" and options.has("-s")):
        trailers.append("Signed-off-by:")
    paragraphs = (shown(each).strip() for each in (*parts, "\n".join(trailers)))
    return "\n\n".join(filter(None, paragraphs))


def _named_branches(subcommand: str, call: Invocation) -> list[str]:
    if subcommand not in ("push", "branch"):
        return []
    options = parse(call.arguments, "-o --push-option --repo --receive-pack --exec")
    if subcommand == "branch":
        is_deleting = options.has("-d -D --delete")
        return options.operands if is_deleting else options.operands[: options.has("-f --force")]
    if options.has("--all --branches --mirror"):
        return [EVERY_BRANCH]
    targets = (each.removeprefix("+").rpartition(":")[2] for each in options.operands[1:])
    named = [CURRENT_BRANCH if each == "@" else each.removeprefix("refs/heads/") for each in targets]
    return named or (["refs/tags"] if options.has("--tags") else [])
