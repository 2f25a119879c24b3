"""What a Python snippet plainly does: file writes and commands whose arguments are spelled out in it."""

import ast
import re
import warnings
from collections.abc import Callable
from pathlib import Path

from timonel.actions import edits
from timonel.actions.limits import MAX_SCRIPT_CHARS, PastLimit, check_size
from timonel.actions.model import UNKNOWN, is_known, shown, with_lines
from timonel.actions.workspace import Workspace, locate, tidy
from timonel.settings.places import expand
from timonel.util.immutable import immutable

Run = Callable[[str | list[str], Path], None]

_SHELLS = {"os.system", "os.popen", "subprocess.getoutput", "subprocess.getstatusoutput"} | {
    f"subprocess.{name}" for name in ("run", "call", "check_call", "check_output", "Popen")
}
_PRINTS = (
    "print",
    "pprint",
    "pprint.pprint",
    "sys.stdout.write",
    "sys.stderr.write",
    "sys.stdout.writelines",
)
_REMOVALS = ("os.remove", "os.unlink", "shutil.rmtree")
_WRITES = ("write", "writelines", "write_text", "write_bytes", "dump")
_MOVES = ("os.rename", "os.replace", "shutil.move")
_COPIES = ("shutil.copy", "shutil.copy2", "shutil.copyfile", "shutil.copytree")

_SQL_STRING = re.compile(r"'[^']*+'")
_SQL_WRITE = re.compile(
    r"(?i)\b(?:insert|update|delete|replace\s+into|drop|alter|create|vacuum|reindex)\b"
    r"|\bpragma\s+[\w.]++\s*=|(?<!\w)\.(?:import|restore|read)\b"
)


class _PathText(str):
    """A pathlib.Path, whose `replace` moves a file where a string's edits text."""


@immutable
class _Handle:
    """An open file or database."""

    path: Path


_Value = str | list[str] | _Handle


def read_python(code: str, workspace: Workspace, folder: Path, run: Run) -> None:
    if len(code) > MAX_SCRIPT_CHARS:
        raise PastLimit(f"its Python is longer than {MAX_SCRIPT_CHARS:,} characters")
    workspace.spend(40 * len(code))
    try:
        with warnings.catch_warnings(action="ignore"):  # about the snippet's escapes, on our stderr
            tree = ast.parse(code)
    except (SyntaxError, ValueError, MemoryError):
        workspace.skip("its Python does not parse, so it was not audited")
    else:
        reader = _Reader(workspace, folder, run)
        reader.value(tree)
        if any(map(_prints_a_value, ast.walk(tree))):
            workspace.flow.printed += map(workspace.as_read, reader.opened)


def _prints_a_value(node: ast.AST) -> bool:
    """Data is not followed, so any value that is printed may come from any file that was read."""
    match node:
        case ast.Call(func=function, args=arguments, keywords=keywords):
            name = ast.unparse(function) if isinstance(function, ast.Name | ast.Attribute) else ""
            is_to_file = any(each.arg == "file" and isinstance(each.value, ast.Name) for each in keywords)
            is_literal = all(isinstance(each, ast.Constant) for each in arguments)
            return name in _PRINTS and not is_to_file and not is_literal
    return False


class _Reader:
    def __init__(self, workspace: Workspace, folder: Path, run: Run) -> None:
        self._workspace = workspace
        self._folder = folder
        self._run = run
        self.opened: list[Path] = []  # for reading
        self._names: dict[str, _Value] = {}
        self._read_texts: list[str] = []
        self._used: list[Path] = []  # the files whose data each expression so far has drawn on, in order
        self._sources: dict[str, set[Path]] = {}  # the same, for each name
        self._emptied: dict[Path, str] = {}  # the text of files that were read, then opened for writing
        self._imports = {"Path": "pathlib.Path"}

    def value(self, node: ast.AST) -> _Value:
        """Evaluates what is certain, and visits everything else in order."""
        match node:
            case ast.Constant(value=str(text)):
                return text.encode(errors="replace").decode()
            case ast.Constant(value=bytes(data)):
                return data.decode(errors="replace")
            case ast.Name(id=name, ctx=ast.Load()):
                self._workspace.spend(len(sources := self._sources.get(name, ())))
                self._used += sources
                return self._names.get(name, UNKNOWN)
            case ast.Name(id=name) | ast.arg(arg=name):
                self._names.pop(name, None)
                self._sources.pop(name, None)
            case (
                ast.Assign(targets=[target], value=source)
                | ast.withitem(context_expr=source, optional_vars=ast.expr() as target)
            ):
                found = self._bind(target, source)
                if isinstance(target, ast.Name):
                    self._names[target.id] = found
            case ast.For(target=target, iter=source, body=body, orelse=rest):
                self._bind(target, source)
                for statement in (*body, *rest):
                    self.value(statement)
            case ast.AugAssign(target=ast.Name(id=name), op=ast.Add(), value=source):
                self._names[name] = self._joined([_text(self._names.get(name, UNKNOWN)), self._text(source)])
            case ast.Import(names=aliases):
                self._imports |= {alias.asname: alias.name for alias in aliases if alias.asname}
            case ast.ImportFrom(module=module, names=aliases):
                self._imports |= {alias.asname or alias.name: f"{module}.{alias.name}" for alias in aliases}
            case ast.Attribute(value=ast.Name(id="sys"), attr="executable"):
                return "python"
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [self._text(item) for item in items]
            case ast.JoinedStr(values=parts):
                return self._joined([self._text(part) for part in parts])
            case ast.FormattedValue(value=source, conversion=-1, format_spec=None):
                return self._text(source)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self._joined([self._text(left), self._text(right)])
            case ast.BinOp(left=left, op=ast.Div(), right=right):
                return self._path_text([self._text(left), self._text(right)])
            case ast.Call():
                return self._call(node)
            case _:
                for child in ast.iter_child_nodes(node):
                    self.value(child)
        return UNKNOWN

    def _bind(self, target: ast.expr, source: ast.expr) -> _Value:
        """Evaluates the source, and notes which files the target's names come from."""
        start, found = len(self._used), self.value(source)
        used = set(self._used[start:])
        self.value(target)
        names = target.elts if isinstance(target, ast.Tuple) else [target]
        self._sources |= {each.id: used for each in names if isinstance(each, ast.Name)}
        return found

    def _text(self, node: ast.AST) -> str:
        return _text(self.value(node))

    def _joined(self, parts: list[str]) -> str:
        check_size(size := sum(map(len, parts)))
        self._workspace.spend(size)
        return "".join(parts)

    def _path_text(self, parts: list[str]) -> _PathText:
        self._joined(parts)
        return _PathText(Path(*parts))

    def _path(self, value: _Value) -> Path:
        return locate(shown(_text(value)) or "(unknown)", self._folder)

    def _read(self, path: Path) -> str:
        self._read_texts.append(self._workspace.read(path) or UNKNOWN)
        return self._read_texts[-1]

    def _hidden(self, word: str) -> str:
        """Takes the text of files out of a word: it may be a secret, and a command's words are logged."""
        for text in self._read_texts:
            self._workspace.spend(len(word))
            word = word.replace(text, UNKNOWN)
        return word

    def _dotted(self, node: ast.expr) -> str:
        if isinstance(node, ast.Attribute):
            return f"{self._dotted(node.value)}.{node.attr}"
        return self._imports.get(node.id, node.id) if isinstance(node, ast.Name) else "?"

    def _call(self, node: ast.Call) -> _Value:
        owner = self.value(node.func.value) if isinstance(node.func, ast.Attribute) else UNKNOWN
        start, arguments = len(self._used), [self.value(argument) for argument in node.args]
        keywords = {keyword.arg or "": self.value(keyword.value) for keyword in node.keywords}
        name = self._dotted(node.func)
        method = name.rpartition(".")[2]
        if method in _WRITES and arguments:
            file = [*arguments, owner][1] if name == "json.dump" else owner
            arguments[0] = self._as_edit(file, arguments[0], self._used[start:])
        if isinstance(owner, _Handle):
            return self._handle_method(owner, method, arguments)
        if isinstance(owner, _PathText):
            return self._path_method(owner, method, arguments, keywords)
        if isinstance(owner, str) and owner != UNKNOWN:
            value = self._text_method(owner, method, arguments)
            if owner in self._read_texts and value and isinstance(value, str):
                self._read_texts.append(value)
            return value
        return self._function(name, arguments, keywords)

    def _as_edit(self, file: _Value, data: _Value, used: list[Path]) -> _Value:
        """Unknown data that is made from the file's own text is taken to keep that text, as with `sed -i`."""
        path = file.path if isinstance(file, _Handle) else self._path(file)
        old = self._emptied.pop(path, None)
        if path not in used or not isinstance(data, str) or is_known(data) or shown(data).strip():
            return data
        return with_lines(self._workspace.read(path) if isinstance(file, _PathText) else old, []) + data

    def _function(self, name: str, arguments: list[_Value], keywords: dict[str, _Value]) -> _Value:
        first, second = [*arguments, UNKNOWN, UNKNOWN][:2]
        if name in ("open", "io.open", "codecs.open"):
            return self._open(self._path(first), keywords.get("mode", second))
        if name in ("pathlib.Path", "os.path.join"):
            return self._path_text([_text(argument) for argument in arguments])
        if name in ("pathlib.Path.home", "os.path.expanduser"):
            return _PathText(expand(_text(first) if arguments else "~", self._workspace.user_home))
        if name in ("str", "textwrap.dedent"):
            return ("" if name == "str" else UNKNOWN) + str(_text(first))
        if name == "sqlite3.connect":
            return _Handle(self._path(first))
        if name in _SHELLS and not isinstance(command := keywords.get("args", first), _Handle):
            words = self._hidden(command) if isinstance(command, str) else list(map(self._hidden, command))
            self._run(words, tidy(locate(_text(keywords.get("cwd", "")), self._folder)))
        elif name in ("print", "json.dump") and isinstance(file := keywords.get("file", second), _Handle):
            self._workspace.append(file.path, UNKNOWN + _text(first) + "\n")
        elif is_known(_text(first)):
            self._file_function(name, self._path(first), second)
        return UNKNOWN

    def _file_function(self, name: str, path: Path, second: _Value) -> None:
        if name.endswith("dotenv_values"):
            self.opened.append(path)
        elif name == "os.chdir":
            self._folder = tidy(path)
        elif name == "os.rmdir":
            self._workspace.remove_if_empty(path)
        elif name in _REMOVALS:
            self._workspace.remove(path)
        elif name in _MOVES or name in _COPIES:
            target = self._path(second)
            is_inside = self._workspace.is_folder(target) and name != "shutil.copytree"
            transfer = self._workspace.move if name in _MOVES else self._workspace.copy
            transfer(path, target / path.name if is_inside else target)

    def _open(self, path: Path, mode: _Value) -> _Handle:
        if set(_text(mode)) & set("wx"):
            if path in self.opened:
                self._emptied[path] = self._workspace.read(path) or ""
            self._workspace.write(path, "")
        elif set(_text(mode)) & set("a+"):
            self._workspace.append(path, "")
        else:
            self.opened.append(path)
            self._used.append(path)
        return _Handle(path)

    def _handle_method(self, handle: _Handle, method: str, arguments: list[_Value]) -> _Value:
        first = next(iter(arguments), UNKNOWN)
        if method in ("write", "writelines"):
            self._workspace.append(handle.path, "".join(first) if isinstance(first, list) else _text(first))
        elif method == "read":
            return self._read(handle.path)
        elif method.startswith("execute") and may_write(_text(first)):
            self._workspace.edit(handle.path, UNKNOWN)
        return handle if method == "cursor" else UNKNOWN

    def _path_method(
        self, owner: _PathText, method: str, arguments: list[_Value], keywords: dict[str, _Value]
    ) -> _Value:
        path, first = self._path(owner), next(iter(arguments), UNKNOWN)
        if method == "expanduser":
            return _PathText(expand(owner, self._workspace.user_home))
        if method in ("resolve", "absolute", "joinpath"):
            return self._path_text([owner, *map(_text, arguments)])
        if method in ("open", "touch"):
            return self._open(path, "a" if method == "touch" else keywords.get("mode", first))
        if method in ("read_text", "read_bytes"):
            return self._read(self._open(path, "r").path)
        if method in ("write_text", "write_bytes"):
            self._workspace.write(path, str(_text(keywords.get("data", first))))
        elif method in ("unlink", "rmdir", "rename", "replace") and is_known(owner):
            self._file_function(f"os.{method}", path, first)
        return UNKNOWN

    def _text_method(self, text: str, method: str, arguments: list[_Value]) -> _Value:
        self._workspace.spend(len(text))
        match method, arguments:
            case "replace", [str(old), str(new), *count] if old in text or not is_known(text):
                return edits.replace(text, old, new, everywhere=not count)
            case "replace", [str(old), str()] if is_known(old):
                return text
            case "join", [list(items)]:
                return self._joined([part for item in items for part in (text, item)][1:])
            case "split", []:
                return self._hidden(text).split()
            case "strip" | "lstrip" | "rstrip" | "format" | "encode", _:
                return UNKNOWN + text
        return UNKNOWN


def _text(value: _Value) -> str:
    return value if isinstance(value, str) else UNKNOWN


def may_write(sql: str) -> bool:
    """Tells SQL that may write from SQL that only reads."""
    return _SQL_WRITE.search(_SQL_STRING.sub("", sql)) is not None
