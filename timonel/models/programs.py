"""Models that are programs."""

import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from timonel.core import Core
from timonel.models.base import OUTAGE_SECONDS, Prompt, Unanswered
from timonel.settings.places import expand
from timonel.util.errors import describe
from timonel.util.processes import ProgramResult, run_program
from timonel.util.scrub import scrub
from timonel.util.text import digest, one_line

# Set for a model's program. If that is an agent with Timonel's hooks, they must not start it again.
IN_MODEL = "TIMONEL_IN_MODEL"


@dataclass(frozen=True)
class CommandModel:
    """The person's own program, which reads a request on stdin and prints the reply."""

    core: Core
    command: Sequence[str]

    @property
    def name(self) -> str:
        return Path(self.command[0]).name

    @property
    def identity(self) -> str:
        return f"model {digest(*self.command)}"

    async def answer(self, prompt: Prompt) -> str:
        home = self.core.places.user_home
        command = [str(expand(word, home)) if word.startswith("~/") else word for word in self.command]
        with TemporaryDirectory(prefix="timonel-") as folder:
            request = f"{prompt.instructions_with_format}\n\n{prompt.text}\n"
            result = await _run(command, Path(folder), self.core.env, request)
        if result.exit_code:
            said = one_line(scrub(result.stderr.decode(errors="replace")).strip()[-200:], 200)
            cause = f"`{self.name}` ended with status {result.exit_code}"
            raise Unanswered(f"{cause}: {said}" if said else cause, OUTAGE_SECONDS)
        return result.stdout.decode("utf-8-sig", errors="replace")


async def _run(command: Sequence[str], folder: Path, env: Mapping[str, str], stdin: str) -> ProgramResult:
    """`folder` is empty, so that no project's files or settings reach the model."""
    name, *arguments = command
    if not (program := shutil.which(name, path=env.get("PATH"))):
        raise Unanswered(f"`{name}` is not a program on the PATH", OUTAGE_SECONDS)
    try:
        return await run_program(
            [program, *arguments],
            folder,
            {**env, IN_MODEL: "1"},
            math.inf,
            stdin=stdin.encode(errors="replace"),
        )
    except (OSError, ValueError) as error:
        raise Unanswered(f"`{name}` could not start ({describe(error)})", OUTAGE_SECONDS) from None
