"""Walks a script's tree, taking every branch, and tells the workspace what each command would do.

Each step returns what it would print, so that content flows through pipes and into files.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from ast_grep_py import SgNode

from timonel.actions.limits import (
    MAX_FILE_CHARS,
    MAX_NESTING,
    MAX_OPERATORS,
    MAX_PLAIN_CHARS,
    MAX_PLAIN_COMMANDS,
    MAX_SCRIPT_CHARS,
    PastLimit,
)
from timonel.actions.model import DIVERTED, UNKNOWN, Command, shown
from timonel.actions.python import read_python
from timonel.actions.shell import showing
from timonel.actions.shell.git_facts import with_git_facts
from timonel.actions.shell.launchers import LAUNCHERS, run_file
from timonel.actions.shell.programs import PROGRAMS, SILENT
from timonel.actions.shell.state import SCREEN, STDOUT, Chain, Invocation, ShellState
from timonel.actions.shell.syntax import (
    JOINED,
    WORDS,
    Heredoc,
    Pipeline,
    Redirect,
    Stage,
    lift_heredocs,
    parse_script,
    pipelines,
    read_command,
    text_of,
)
from timonel.actions.shell.words import Expander, Word, expand_all, expand_globs
from timonel.actions.shell.wrappers import PYTHON, respelled, unwrap, with_typed_sql
from timonel.actions.workspace import Made, Source, Workspace
from timonel.util.immutable import immutable

_BRANCHING = ("if_statement", "case_statement", "while_statement")
_TESTED = "tested"  # among the shell's options: before `&&` or `||`, where `set -e` has no effect
_FAILING_EXIT = re.compile(r"exit [1-9][0-9]?")
_EXIT_AS_IT_DID = re.compile(r'exit(?: "?\$\?"?)?')
_SAVED = re.compile(r'(\w+)="?\$\?"?')
_NAMED = re.compile(r"\$\{?(\w+)")
_EDITING_FILTERS = ("jq", "yq", "awk", "gawk")
_MAX_FILTERS, _MAX_FILTER_CHARS = 8, 200

_QUOTED = r"""\\.|'[^']*+'|"(?:\\.|[^"\\])*+\""""
_PIECE = re.compile(
    rf"""\#[^\n]*+|(?P<command>(?:{_QUOTED}|[<>]&|&>|>\||[^\s;&|()`]|[ \t]++(?!\#))++)""", re.DOTALL
)
_KEYWORDS = re.compile(r"(?:\s*+(?:if|then|elif|else|fi|while|until|do|done|esac|[{}!])(?!\S))*+\s*+")
_HEADS = ("for ", "case ", "select ", "function ")
_WORD = re.compile(rf"(?:{_QUOTED}|\S)++", re.DOTALL)
_QUOTING = re.compile(_QUOTED, re.DOTALL)
_NO_PROGRAM = re.compile(r"\w+=|\d*[<>]")
_MOVING = ("cd", "pushd", "popd")


class Shell(ShellState):
    def __init__(
        self, workspace: Workspace, folder: Path, heredocs: dict[str, Heredoc] | None = None
    ) -> None:
        super().__init__(workspace, folder)
        self._functions: dict[str, SgNode] = {}  # replaced, never changed, since subshells share it
        self._heredocs = heredocs or {}
        self._pipes: dict[str, str] = {}
        self._chain = Chain(workspace)
        self._fed: Sequence[Source] = ()
        self._is_captured = self._is_alternative = False
        self._can_fail_call = True
        self._is_optional = False  # just after `||`
        self._may_have_left_by = ""  # an `exit` or a `return` that succeeds
        self._filters: tuple[str, ...] = ()
        self._depth = 0

    def run(self, script: str, stdin: str = UNKNOWN) -> str:
        if not shown(script).strip():
            return script
        if len(script) > MAX_FILE_CHARS:
            raise PastLimit(f"its command is longer than {MAX_FILE_CHARS:,} characters")
        code, operators = lift_heredocs(script, self._heredocs, MAX_SCRIPT_CHARS)
        if operators > MAX_OPERATORS:  # the grammar takes quadratic time over a long run of them
            raise PastLimit(f"its command has more than {MAX_OPERATORS:,} pipes, redirections and groups")
        if len(code) > MAX_SCRIPT_CHARS:
            raise PastLimit(f"its command is longer than {MAX_SCRIPT_CHARS:,} characters, heredocs aside")
        return self._statement(parse_script(code, self.workspace), stdin)

    def aside(self, script: str) -> str:
        with self._status(counts=False):
            return self.run(script)

    def launch(self, argv: Sequence[str]) -> str:
        with self._status(counts=False):
            self._fed = ()
            return self._execute([Word(word) for word in argv], UNKNOWN)

    def run_python(self, code: str) -> str:
        self.workspace.flow.printed.append(Made.BY_PROGRAM)
        read_python(shown(code), self.workspace, self.folder, self._run_for_python)
        return UNKNOWN

    @contextmanager
    def _status(self, *, counts: bool) -> Iterator[None]:
        """Where the status does not count, a failure neither fails the call nor stops what follows."""
        succeeded, could_fail = self._chain.state, self._can_fail_call
        self._can_fail_call = could_fail and counts
        try:
            yield
        finally:
            self._can_fail_call = could_fail
            self._chain.state = self._chain.state if counts else succeeded

    @contextmanager
    def _diverted(self, is_diverted: bool) -> Iterator[None]:
        filters = self._filters
        self._filters = (DIVERTED,) if is_diverted else filters
        try:
            yield
        finally:
            self._filters = filters

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        if self._depth >= MAX_NESTING:
            raise PastLimit(f"it is nested more than {MAX_NESTING} levels deep")
        self.workspace.spend(500)
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def _statement(self, node: SgNode, stdin: str) -> str:
        if node.kind() not in JOINED:
            return self._stage(Stage(node), stdin)
        links = pipelines(node)
        give_up = links.pop() if _gives_up(links[-1]) else None
        # In `a && b || c && d`, only the success of the whole says that of d.
        last_or = max((index for index, each in enumerate(links) if each.is_alternative), default=-1)
        outputs, start, was_alternative = [], self._chain.state, self._is_alternative
        could_fail, was_optional, tested = self._can_fail_call, self._is_optional, self.options & {_TESTED}
        for index, pipeline in enumerate(links):
            if pipeline.is_alternative:
                self._chain.state, self._is_alternative = start, True
            self._can_fail_call = could_fail and index >= last_or
            self._is_optional = was_optional or pipeline.is_alternative
            self.options |= {_TESTED} if give_up or pipeline is not links[-1] else tested
            outputs.append(self._pipeline(pipeline, stdin))
            self.options = self.options - {_TESTED} | tested
            if pipeline.is_alternative:
                self._chain.state = start
        if give_up:
            with self._status(counts=False):
                self._chain.state, self._is_alternative = start, True
                outputs.append(self._pipeline(give_up, stdin))
        self._is_alternative, self._can_fail_call, self._is_optional = (
            was_alternative,
            could_fail,
            was_optional,
        )
        return "".join(outputs)

    def _pipeline(self, pipeline: Pipeline, stdin: str) -> str:
        *writers, last = pipeline.stages
        if not writers:
            return self._stage(last, stdin)
        fed, flow, start = self._fed, self.workspace.flow, self._chain.state
        with self._status(counts=not pipeline.is_negated):
            filters = [*map(_as_filter, pipeline.stages)]
            for index, stage in enumerate(pipeline.stages, 1):
                shell, printed = self.child(), len(flow.printed)
                shell._filters = (*filters[index : index + _MAX_FILTERS], *self._filters)
                shell._fed, shell.is_read = fed, self.is_read or stage is not last
                with shell._status(counts=stage is last or "pipefail" in self.options):
                    stdin = shell._stage(stage, stdin)
                fed = flow.take(printed)
            flow.printed += fed
            self._chain.keep_since(start)
        return stdin

    def _stage(self, stage: Stage, stdin: str) -> str:
        node = stage.node
        with self._deeper():
            if node and node.kind() == "command":
                return self._command(node, stdin, stage.redirects)
            if node:
                return self._redirected(stage.redirects, stdin, lambda text: self._compound(node, text))
            return self._redirected(stage.redirects, "", self._no_command)

    def _no_command(self, stdin: str) -> str:
        """`$(< file)`, and in zsh `< file` alone, print the file."""
        self.workspace.flow.printed += self._fed
        return stdin

    def _redirected(self, redirects: Sequence[Redirect], stdin: str, run: Callable[[str], str]) -> str:
        if not redirects:
            return run(stdin)
        redirections = _Redirections(redirects, self._expander, self._invocation([], stdin, self.folder))
        outer, printed, start = self._fed, len(self.workspace.flow.printed), self._chain.state
        stdin, self._fed = redirections.input(self._heredocs)
        with self._diverted(any(each.diverts for each in redirects)):
            output = redirections.send(run(stdin), printed)
        self._fed = outer
        self._chain.keep_since(start)
        return output

    def _compound(self, node: SgNode, stdin: str) -> str:
        match node.kind():
            case "subshell":
                return self.child()._sequence(node, stdin)
            case "for_statement":
                return self._loop(node, stdin)
            case "c_style_for_statement" if body := node.field("body"):
                with self._status(counts=False):
                    return UNKNOWN + self._statement(body, stdin)
            case "function_definition" if (name := node.field("name")) and (body := node.field("body")):
                self.workspace.spend(5 * len(self._functions))
                self._functions = self._functions | {text_of(name): body}
            case "variable_assignment":
                _assign(node, self, self._expander)
            case "declaration_command" | "unset_command":
                _declare(node, self, self._expander)
            case kind if kind in WORDS:
                self._expander.value(text_of(node))  # for the commands that it substitutes
            case kind:
                if kind == "test_command":
                    self.checked.update(_NAMED.findall(text_of(node)))
                if kind == "ERROR":
                    self.workspace.cut_short(
                        "part of the command could not be parsed, and may not have been audited"
                    )
                with self._status(counts=kind not in (*_BRANCHING, "negated_command")):
                    return (UNKNOWN if kind in _BRANCHING else "") + self._sequence(node, stdin)
        return ""

    def _sequence(self, parent: SgNode, stdin: str) -> str:
        nodes = [node for node in parent.children() if node.kind() != "comment"]
        steps = [node for node in nodes if node.is_named() or node.kind() in ("&", "then", "||")]
        outputs, was_alternative, start = [], self._is_alternative, self._chain.state
        for node, following in zip(steps, [*steps[1:], None], strict=False):
            if node.kind() in ("||", "else_clause", "elif_clause", "case_item"):
                self._is_alternative, self._chain.state = True, start
            if node.is_named():
                is_background = following is not None and following.kind() == "&"
                counts = not is_background and self._decides(node, following, steps[-1])
                with self._status(counts=counts), self._diverted(is_background):
                    outputs.append(self._statement(node, stdin))
        self._is_alternative = was_alternative
        return "".join(outputs)

    def _decides(self, node: SgNode, following: SgNode | None, last: SgNode) -> bool:
        """Whether the sequence, or the `then` branch, succeeds only if this statement of it does."""
        if following is None or following.kind() == "then":
            return True
        if following.kind() == "command" and _EXIT_AS_IT_DID.fullmatch(text_of(following)):
            return True
        if following.kind() == "variable_assignment" and (saved := _SAVED.fullmatch(text_of(following))):
            return re.sub(r'["{}]', "", text_of(last)) == f"exit ${saved[1]}"
        links = pipelines(node)
        exits_on_error = self._can_fail_call and "errexit" in self.options and _TESTED not in self.options
        return _gives_up(links[-1]) or (exits_on_error and len(links) == 1)

    def _loop(self, node: SgNode, stdin: str) -> str:
        variable, body = node.field("variable"), node.field("body")
        if not variable or not body:
            return UNKNOWN
        values = expand_all(map(text_of, node.field_children("value")), self._expander, self.folder)
        outputs = []
        for value in self.rounds(
            values or list(self.variables.get("@") or [f"{UNKNOWN}${text_of(variable)}"])
        ):
            self.variables[text_of(variable)] = (value,)
            self.checked.add(text_of(variable))
            with self._status(counts=False):
                outputs.append(self._statement(body, stdin))
        return "".join(outputs)

    def _command(self, node: SgNode, stdin: str, outer: Sequence[Redirect]) -> str:
        parts, captured = read_command(node, outer), self.workspace.flow.captured
        for group in parts.groups:  # `time (…)`
            self._statement(group, stdin)
        expander, start = self._expander, len(captured)
        words = [word for each in parts.words for word in expander.words(each)]
        substituted = captured[start:]
        shell = self.child() if parts.assignments else self
        for assignment in parts.assignments:
            _assign(assignment, shell, shell._expander, exported=True)

        def execute(text: str) -> str:
            shell._fed = self._fed
            return shell._execute(words, text, substituted)

        return self._redirected(parts.redirects, stdin, execute)

    def _execute(self, words: list[Word], stdin: str, substituted: Sequence[Source] = ()) -> str:
        if not words or not words[0].text:
            return ""
        workspace = self.workspace
        workspace.step()
        workspace.spend(sum(len(word.text) + 50 for word in words) + 50 * len(self._fed))
        expanded = expand_globs(words, workspace, self.folder)
        if expanded[0] in self._functions:
            return self._call_function(expanded, stdin)
        argv, command = unwrap(expanded, self.folder)
        if any(word.glob for word in words[1:]):
            _, command = unwrap([expanded[0], *(word.text for word in words[1:])], self.folder)
        shell = self.child() if command.env else self
        for name, value in command.env:  # of `env A=1 …`
            shell.export(f"{name}={value}")
        call = self._invocation(argv[1:], stdin, command.folder)._replace(substituted=substituted)
        command = shell._with_facts(respelled(command, argv, workspace.user_home), call)
        index, erased = len(workspace.commands), len(workspace.erased)
        workspace.commands.append(command)
        with self._deeper():
            output = shell._model(argv, command.words[0], call)
        if len(workspace.erased) > erased and len(workspace.commands) == index + 1:
            command = workspace.commands[index] = replace(command, erases=tuple(workspace.erased[erased:]))
        self._chain.add(command)
        return output

    def _with_facts(self, command: Command, call: Invocation) -> Command:
        command = with_git_facts(command, call) if command.words[0] == "git" else command
        return replace(
            with_typed_sql(command, call),
            env=self.environment(),
            order=len(self.workspace.commands) + 1,
            chained=self._chain.commands,
            can_fail_call=self._can_fail_call,
            may_not_run=self._is_optional or bool(self._may_have_left_by),
            filters=self._filters[:_MAX_FILTERS],
            unchecked=self.unchecked(call.arguments),
            switched_to=self.workspace.switched_to(command.folder),
        )

    def _model(self, argv: list[str], name: str, call: Invocation) -> str:
        name = "python" if PYTHON.fullmatch(name) else name
        self.workspace.flow.printed += self.files_shown_by(name, call.arguments)
        if name in LAUNCHERS:
            return LAUNCHERS[name](self, call)
        is_script = name not in PROGRAMS and ("/" in argv[0] or name.endswith(".py"))
        if is_script and (output := run_file(self, call, argv[0])) is not None:
            return output
        if name in ("exit", "return") and call.arguments == (
            ["0"] if call.arguments or call.is_alternative else []
        ):
            self._may_have_left_by = name
        if name == "test":
            self.checked.update(_NAMED.findall(" ".join(call.arguments)))
        self.workspace.flow.printed += [] if name in SILENT else showing.sources(name, call)
        output = PROGRAMS[name](call) if name in PROGRAMS else UNKNOWN
        self.workspace.spend(len(output))
        return output

    def _call_function(self, argv: list[str], stdin: str) -> str:
        body, outer = self._functions[argv[0]], self.variables.get("@", ())
        self.workspace.spend(10 * len(self._functions))
        # It is unknown while it runs, so that recursion ends.
        self._functions = {name: each for name, each in self._functions.items() if name != argv[0]}
        self.bind(argv[1:])
        left_by, output = self._may_have_left_by, self._statement(body, stdin)
        if self._may_have_left_by == "return":
            self._may_have_left_by = left_by
        self.bind(outer)
        self._functions = self._functions | {argv[0]: body}
        return output

    def _invocation(self, arguments: list[str], stdin: str, folder: Path) -> Invocation:
        flags = self._is_captured, self._is_alternative
        return Invocation(arguments, stdin, folder, self.workspace, self._pipes, *flags, self._fed)

    @property
    def _expander(self) -> Expander:
        return Expander(self.workspace, self.variables, self._substitute, self._pipe, self.checked)

    def _substitute(self, script: str) -> str:
        child, flow = self.child(), self.workspace.flow
        child.is_read = child._is_captured = True
        child._filters = (DIVERTED,)
        printed = len(flow.printed)
        output = child.aside(script)
        flow.captured += flow.take(printed)
        return output

    def _pipe(self, content: str) -> str:
        name = f"/dev/fd/{63 + len(self._pipes)}"
        self._pipes[name] = content
        return name

    def _run_for_python(self, command: str | list[str], folder: Path) -> None:
        child = self.child(folder)
        if isinstance(command, str):
            child.aside(command)
        else:
            child.launch(command)


def _gives_up(link: Pipeline) -> bool:
    """Whether it is the `|| exit 1` or `|| { …; exit 1; }` that ends a list."""
    node = link.stages[0].node
    if not link.is_alternative or len(link.stages) > 1 or not node:
        return False
    if node.kind() == "compound_statement":
        return any(_FAILING_EXIT.fullmatch(text_of(each)) for each in node.named_children()[-1:])
    return any(each.fullmatch(text_of(node)) for each in (_FAILING_EXIT, _EXIT_AS_IT_DID))


def _as_filter(stage: Stage) -> str:
    if not stage.node or any(each.diverts for each in stage.redirects):
        return DIVERTED
    return text_of(stage.node)[:_MAX_FILTER_CHARS]


def _assign(node: SgNode, shell: ShellState, expander: Expander, *, exported: bool = False) -> None:
    target, _, raw = text_of(node).partition("=")
    name, value = target.removesuffix("+"), node.field("value")
    earlier = shell.variables.get(name, (UNKNOWN,)) if target != name else ()
    if value and value.kind() == "array":
        items = expand_all(map(text_of, value.named_children()), expander, shell.folder)
        shell.variables[name] = (*earlier, *items)
    else:
        shell.variables[name] = ("".join(earlier) + expander.value(raw),)
    if exported or "allexport" in shell.options:
        shell.export(name)


def _declare(node: SgNode, shell: ShellState, expander: Expander) -> None:
    """Runs `export`, `declare`, `local`, `readonly` or `unset`."""
    keyword, *words = map(text_of, node.children())
    exported = keyword == "export" or not {"-x", "-gx", "-rx"}.isdisjoint(words)
    for item in node.named_children():
        if item.kind() == "variable_assignment":
            _assign(item, shell, expander, exported=exported)
            continue
        for word in expand_all([text_of(item)], expander, shell.folder):
            if keyword == "unset":
                shell.unset(word)
            elif exported:
                shell.export(word)


@immutable
class _Redirections:
    """Where a command's input comes from, and where its output goes."""

    redirects: Sequence[Redirect]
    expander: Expander
    call: Invocation  # with no arguments, and the input that the command has without them

    def input(self, heredocs: Mapping[str, Heredoc]) -> tuple[str, Sequence[Source]]:
        stdin, fed, flow = self.call.stdin, self.call.fed, self.call.workspace.flow
        for redirect in self.redirects:
            start, heredoc = len(flow.captured), heredocs.get(redirect.target)
            if redirect.operator == "<<<" or heredoc:
                stdin = self._typed(redirect, heredoc)
                fed = [each for each in flow.captured[start:] if each is not Made.BY_PROGRAM]
            elif redirect.is_input:
                name = self.expander.value(redirect.target)
                stdin, fed = self.call.read(name), [*flow.captured[start:], *self.call.sources([name])]
        return stdin, fed

    def send(self, output: str, start: int) -> str:
        """Writes what was printed since `start` where it is redirected, and returns what is left."""
        for redirect in self.redirects:
            if ">" not in redirect.operator or redirect.target in STDOUT:
                continue
            is_descriptor = "&" in redirect.operator[1:] and redirect.target.strip("-0123456789") == ""
            if not is_descriptor and redirect.target not in SCREEN:
                self._write(redirect, output, start)
            output = "" if redirect.takes_stdout else output
        return output

    def _typed(self, redirect: Redirect, heredoc: Heredoc | None) -> str:
        if not heredoc:
            return self.expander.value(redirect.target) + "\n"
        return self.expander.heredoc(heredoc.body) if heredoc.expands else heredoc.body

    def _write(self, redirect: Redirect, output: str, start: int) -> None:
        workspace = self.call.workspace
        inputs = workspace.flow.take(start) if redirect.takes_stdout else [Made.BY_PROGRAM]
        by_hand = Made.BY_PROGRAM not in inputs
        text = output if redirect.takes_stdout else UNKNOWN
        if not inputs:
            workspace.typed_texts.add(text)
        for name in expand_all([redirect.target], self.expander, self.call.folder)[:1]:
            self.call.write(name, text, append=">>" in redirect.operator, by_hand=by_hand)
            if by_hand and any(each.words[0] in _EDITING_FILTERS for each in workspace.commands[-1:]):
                workspace.note_inputs(self.call.path(name), inputs)


def run_script(script: str, workspace: Workspace, folder: Path) -> None:
    with workspace.within_limits():
        Shell(workspace, folder).run(script)
    if workspace.is_cut_short:
        _read_plainly(script, workspace.second_reading(), folder)


def _read_plainly(script: str, workspace: Workspace, folder: Path) -> None:
    """Reads a script that is past a limit, or does not parse, one plain command at a time.

    Only the folder and the variables are followed from one command to the next, so the work is linear.
    """
    heredocs: dict[str, Heredoc] = {}
    code, _ = lift_heredocs(script, heredocs, MAX_PLAIN_CHARS)
    shell, seen = Shell(workspace, folder, heredocs), set()
    for piece in _pieces(code[:MAX_PLAIN_CHARS]):
        if (piece, shell.folder) in seen and not piece.startswith(_MOVING):
            continue
        if len(workspace.commands) >= MAX_PLAIN_COMMANDS:
            return
        seen.add((piece, shell.folder))
        count = len(workspace.commands)
        with suppress(PastLimit, RecursionError):
            if not workspace.is_spent:
                shell.aside(piece)
        with suppress(PastLimit):
            if len(workspace.commands) == count and (words := _words(piece)):
                _, command = unwrap(words, shell.folder)
                workspace.commands.append(replace(command, can_fail_call=False, order=count + 1))


def _pieces(code: str) -> Iterator[str]:
    for found in _PIECE.finditer(code):
        piece = _KEYWORDS.sub("", found["command"] or "", count=1).rstrip()
        if piece and not piece.startswith(_HEADS):
            yield piece


def _words(piece: str) -> list[str]:
    words = _WORD.findall(piece)
    start = next((index for index, word in enumerate(words) if not _NO_PROGRAM.match(word)), len(words))
    return [_QUOTING.sub(_unquoted, word) for word in words[start:]]


def _unquoted(found: re.Match[str]) -> str:
    return found[0][1:] if found[0][0] == "\\" else found[0][1:-1]
