"""What `find` would match, and what it would do with the matches."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from timonel.actions.limits import MAX_LISTED
from timonel.actions.shell.invocation import Invocation
from timonel.actions.unknown import UNKNOWN

_EXEC = ("-exec", "-execdir", "-ok", "-okdir")
_TESTS = ("-name", "-iname", "-path", "-type", "-maxdepth", "-mindepth")
_HARMLESS = ("-print", "-print0", "-depth", "-a", "-and", "-xdev")


@dataclass
class FindCall:
    starts: list[str] = field(default_factory=list)
    tests: list[tuple[str, str, bool]] = field(default_factory=list)  # name, value, wanted result
    commands: list[list[str]] = field(default_factory=list)  # each ends in `;` or `+`
    deletes: bool = False
    is_understood: bool = True


def read_search(arguments: list[str]) -> FindCall:
    search = FindCall()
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


def matches(search: FindCall, call: Invocation) -> list[str]:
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


def _passes(search: FindCall, path: str, depth: int, is_folder: bool) -> bool:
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
