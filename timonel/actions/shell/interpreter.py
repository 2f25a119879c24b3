"""Walks a script's tree, taking every branch, and tells the workspace what each command would do.

Each step returns what it would print, so that content flows through pipes and into files.
"""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ast_grep_py import SgNode, SgRoot

from timonel.actions.limits import MAX_FILE_CHARS, MAX_LOOP_ROUNDS, MAX_NESTING, MAX_SCRIPT_CHARS, PastLimit
from timonel.actions.python import read_python
from timonel.actions.shell.globs import expand_globs
from timonel.actions.shell.invocation import STDOUT, Invocation
from timonel.actions.shell.programs import LAUNCHERS, PROGRAMS
from timonel.actions.shell.scan import Heredoc, lift_heredocs
from timonel.actions.shell.syntax import REDIRECTS, WORDS, Redirect, chain, read_redirect
from timonel.actions.shell.words import Expander, Word
from timonel.actions.shell.wrappers import PYTHON, respelled, unwrap
from timonel.actions.unknown import UNKNOWN, shown
from timonel.actions.workspace import Workspace


class Shell:
    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self.workspace = workspace
        self.folder = folder
        self.variables: dict[str, tuple[str, ...]] = {
            "HOME": (workspace.user_home.as_posix(),),
            "PWD": (folder.as_posix(),),
        }
        self.is_read = False  # something reads what this shell prints
        self._functions: dict[str, SgNode] = {}
        self._heredocs: dict[str, Heredoc] = {}
        self._pipes: dict[str, str] = {}
        self._is_captured = self._is_alternative = False
        self._depth = 0

    def run(self, script: str, stdin: str = UNKNOWN) -> str:
        if not shown(script).strip():
            return script
        if len(script) > MAX_FILE_CHARS:
            raise PastLimit(f"its command is longer than {MAX_FILE_CHARS:,} characters")
        code = lift_heredocs(script, self._heredocs)
        if len(code) > MAX_SCRIPT_CHARS:
            raise PastLimit(f"its command is longer than {MAX_SCRIPT_CHARS:,} characters, heredocs aside")
        self.workspace.spend(40 * len(code))  # parsing costs far more than copying
        return self._statement(SgRoot(code, "bash").root(), stdin)

    def run_python(self, code: str) -> str:
        read_python(shown(code), self.workspace, self.folder, self._run_for_python)
        return UNKNOWN

    def launch(self, argv: Sequence[str]) -> str:
        return self._execute([Word(word) for word in argv], UNKNOWN)

    def child(
        self, folder: Path | None = None, arguments: Sequence[str] | None = None, name: str = "sh"
    ) -> "Shell":
        """A subshell: its variables and its folder are its own."""
        child = copy.copy(self)
        child.variables, child._functions = dict(self.variables), dict(self._functions)
        if folder and folder != self.folder:
            child.enter(folder)
        if arguments is not None:
            child.variables["0"] = (name,)
            child._bind(arguments)
        return child

    def enter(self, folder: Path) -> None:
        self.workspace.spend(20 * len(str(folder)))
        self.variables |= {"OLDPWD": (self.folder.as_posix(),), "PWD": (folder.as_posix(),)}
        self.folder = folder

    def rounds(self, items: list[str]) -> list[str]:
        if len(items) > MAX_LOOP_ROUNDS:
            self.workspace.skip(f"a loop has more than {MAX_LOOP_ROUNDS} rounds; the rest were not audited")
        return items[:MAX_LOOP_ROUNDS]

    def _statement(self, node: SgNode, stdin: str, redirects: Sequence[Redirect] = ()) -> str:
        with self._deeper():
            # The grammar hangs a redirection on a whole list or pipeline; it belongs to the last command.
            match node.kind():
                case "redirected_statement":
                    return self._redirected(node, stdin, redirects)
                case "list":
                    return self._sequence(chain(node), stdin, redirects)
                case "pipeline":
                    return self._pipeline(node, stdin, redirects)
                case "command":
                    return self._command(node, stdin, redirects)
            return self._send(self._compound(node, self._input(stdin, redirects)), redirects)

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise PastLimit(f"it is nested more than {MAX_NESTING} levels deep")
        self.workspace.spend(500)
        yield
        self._depth -= 1

    def _compound(self, node: SgNode, stdin: str) -> str:
        match node.kind():
            case "subshell":
                return self.child()._sequence(node.children(), stdin)
            case "for_statement":
                return self._loop(node, stdin)
            case "c_style_for_statement" if body := node.field("body"):
                return UNKNOWN + self._statement(body, stdin)
            case "function_definition" if (name := node.field("name")) and (body := node.field("body")):
                self._functions[name.text()] = body
            case "variable_assignment":
                self._assign(node)
            case kind if kind in WORDS:
                self._expander.value(node.text())  # for the commands that it substitutes
            case kind:
                if kind == "ERROR":
                    self.workspace.skip(
                        "part of the command could not be parsed, and may not have been audited"
                    )
                output = self._sequence(node.children(), stdin)
                is_uncertain = kind in ("if_statement", "case_statement", "while_statement")
                return UNKNOWN + output if is_uncertain else output
        return ""

    def _sequence(self, nodes: list[SgNode], stdin: str, redirects: Sequence[Redirect] = ()) -> str:
        outputs = []
        was_alternative = self._is_alternative
        for node in nodes:
            if node.kind() in ("||", "else_clause", "elif_clause", "case_item"):
                self._is_alternative = True
            if node.is_named():
                outputs.append(self._statement(node, stdin, redirects if node is nodes[-1] else ()))
        self._is_alternative = was_alternative
        return "".join(outputs)

    def _redirected(self, node: SgNode, stdin: str, outer: Sequence[Redirect]) -> str:
        redirects = [*(read_redirect(each) for each in node.children() if each.kind() in REDIRECTS), *outer]
        body = node.field("body")
        return self._statement(body, stdin, redirects) if body else self._send("", redirects)

    def _pipeline(self, node: SgNode, stdin: str, redirects: Sequence[Redirect]) -> str:
        *stages, last = node.named_children()
        for stage in stages:
            writer = self.child()
            writer.is_read = True
            stdin = writer._statement(stage, stdin) if stage.kind() != "comment" else stdin
        return self.child()._statement(last, stdin, redirects)

    def _loop(self, node: SgNode, stdin: str) -> str:
        variable, body = node.field("variable"), node.field("body")
        if not variable or not body:
            return UNKNOWN
        values = self._expand([value.text() for value in node.field_children("value")])
        outputs = []
        for value in self.rounds(values or list(self.variables.get("@") or [f"{UNKNOWN}${variable.text()}"])):
            self.variables[variable.text()] = (value,)
            outputs.append(self._statement(body, stdin))
        return "".join(outputs)

    def _assign(self, node: SgNode) -> None:
        target, _, raw = node.text().partition("=")
        name, value = target.removesuffix("+"), node.field("value")
        earlier = self.variables.get(name, (UNKNOWN,)) if target != name else ()
        if value and value.kind() == "array":
            self.variables[name] = (*earlier, *self._expand([item.text() for item in value.named_children()]))
        else:
            self.variables[name] = ("".join(earlier) + self._expander.value(raw),)

    def _command(self, node: SgNode, stdin: str, outer: Sequence[Redirect]) -> str:
        raw, redirects, assignments = [], [], []
        for child in node.children():
            if child.kind() == "variable_assignment":
                assignments.append(child)
            elif child.kind() in REDIRECTS:
                redirects.append(read_redirect(child))
            elif child.kind() == "subshell":  # `time (…)`
                self._statement(child, stdin)
            else:
                raw.append(child.text())
        redirects += outer
        raw += (argument for redirect in redirects for argument in redirect.arguments)
        expander = self._expander
        words = [word for each in raw for word in expander.words(each)]
        shell = self.child() if assignments else self
        for assignment in assignments:
            shell._assign(assignment)
        return self._send(shell._execute(words, self._input(stdin, redirects)), redirects)

    def _execute(self, words: list[Word], stdin: str) -> str:
        if not words or not words[0].text:
            return ""
        self.workspace.step()
        self.workspace.spend(sum(len(word.text) + 50 for word in words))
        expanded = expand_globs(words, self.workspace, self.folder)
        if expanded[0] in self._functions:
            return self._call_function(expanded, stdin)
        argv, command = unwrap(expanded, self.folder)
        if any(word.glob for word in words[1:]):
            _, command = unwrap([expanded[0], *(word.text for word in words[1:])], self.folder)
        self.workspace.commands.append(respelled(command, argv, self.workspace.user_home))
        with self._deeper():
            return self._model(argv, command.words[0], self._invocation(argv[1:], stdin, command.folder))

    def _model(self, argv: list[str], name: str, call: Invocation) -> str:
        name = "python" if PYTHON.fullmatch(name) else name
        if name in LAUNCHERS:
            return LAUNCHERS[name](self, call)
        if name in PROGRAMS:
            output = PROGRAMS[name](call)
            self.workspace.spend(len(output))
            return output
        if ("/" in argv[0] or name.endswith(".py")) and (
            script := self.workspace.written(call.path(argv[0]))
        ):
            is_python = name.endswith(".py") or "python" in script.partition("\n")[0]
            return LAUNCHERS["python" if is_python else "sh"](self, replace(call, arguments=argv))
        return UNKNOWN

    def _call_function(self, argv: list[str], stdin: str) -> str:
        body = self._functions.pop(argv[0])  # while it runs, so that recursion ends
        outer = self.variables.get("@", ())
        self._bind(argv[1:])
        output = self._statement(body, stdin)
        self._bind(outer)
        self._functions[argv[0]] = body
        return output

    def _bind(self, arguments: Sequence[str]) -> None:
        self.variables["@"] = tuple(arguments)
        self.variables |= {str(number): tuple(arguments[number - 1 : number]) for number in range(1, 10)}

    def _input(self, stdin: str, redirects: Sequence[Redirect]) -> str:
        for redirect in redirects:
            if redirect.operator == "<<<":
                stdin = self._expander.value(redirect.target) + "\n"
            elif heredoc := self._heredocs.get(redirect.target):
                stdin = self._expander.heredoc(heredoc.body) if heredoc.expands else heredoc.body
            elif redirect.is_input:
                stdin = self._invocation([], stdin, self.folder).read(self._expander.value(redirect.target))
        return stdin

    def _send(self, output: str, redirects: Sequence[Redirect]) -> str:
        """Writes the output where it is redirected, and returns what is left for the pipe."""
        for redirect in redirects:
            if ">" not in redirect.operator or redirect.target in STDOUT:
                continue
            is_descriptor = "&" in redirect.operator[1:] and redirect.target.strip("-0123456789") == ""
            text = output if redirect.takes_stdout else UNKNOWN
            for name in [] if is_descriptor else self._expand([redirect.target])[:1]:
                self._invocation([], "", self.folder).write(name, text, append=">>" in redirect.operator)
            output = "" if redirect.takes_stdout else output
        return output

    def _expand(self, raw: list[str]) -> list[str]:
        words = [word for each in raw for word in self._expander.words(each)]
        return expand_globs(words, self.workspace, self.folder)

    def _invocation(self, arguments: list[str], stdin: str, folder: Path) -> Invocation:
        return Invocation(
            arguments, stdin, folder, self.workspace, self._pipes, self._is_captured, self._is_alternative
        )

    @property
    def _expander(self) -> Expander:
        return Expander(self.workspace, self.variables, self._substitute, self._pipe)

    def _substitute(self, script: str) -> str:
        child = self.child()
        child.is_read = child._is_captured = True
        return child.run(script)

    def _pipe(self, content: str) -> str:
        name = f"/dev/fd/{63 + len(self._pipes)}"
        self._pipes[name] = content
        return name

    def _run_for_python(self, command: str | list[str], folder: Path) -> None:
        child = self.child(folder)
        if isinstance(command, str):
            child.run(command)
        else:
            child.launch(command)
