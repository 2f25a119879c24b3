"""Where a command's input comes from, and where its output goes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from timonel.actions.flow import Made, Source
from timonel.actions.shell.globs import expand_all
from timonel.actions.shell.invocation import SCREEN, STDOUT, Invocation
from timonel.actions.shell.scan import Heredoc
from timonel.actions.shell.syntax import Redirect
from timonel.actions.shell.words import Expander
from timonel.actions.unknown import UNKNOWN


@dataclass(frozen=True)
class Redirections:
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
        by_hand = redirect.takes_stdout and Made.BY_PROGRAM not in workspace.flow.take(start)
        text = output if redirect.takes_stdout else UNKNOWN
        for name in expand_all([redirect.target], self.expander, self.call.folder)[:1]:
            self.call.write(name, text, append=">>" in redirect.operator, by_hand=by_hand)
