"""Running a model that is a program."""

import math
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from timonel.core import Core
from timonel.models.base import Prompt, Unanswered
from timonel.settings.places import expand
from timonel.util.errors import describe
from timonel.util.immutable import immutable
from timonel.util.processes import ProgramResult, run_program
from timonel.util.scrub import MASK, scrub
from timonel.util.text import digest, one_line

# Set for a model's program. If that is an agent with Timonel's hooks, they must not start it again.
IN_MODEL = "TIMONEL_IN_MODEL"
_SAID_CHARS = 200


@immutable
class CommandModel:
    """The person's own program, which reads a request on stdin and prints the reply."""

    core: Core
    command: Sequence[str]

    @property
    def name(self) -> str:
        return Path(self.command[0]).name

    @property
    def identity(self) -> str:
        return digest(*self.command)

    async def answer(self, prompt: Prompt) -> str:
        home = self.core.places.user_home
        command = [str(expand(word, home)) if word.startswith("~/") else word for word in self.command]
        with empty_folder() as folder:
            result = await run(command, folder, self.core.env, f"{prompt.instructions}\n\n{prompt.text}\n")
        if result.exit_code:
            said = last_words(result.stderr.decode(errors="replace"))
            raise Unanswered(f"`{self.name}` ended with status {result.exit_code}: {said}".removesuffix(": "))
        return result.stdout.decode("utf-8-sig", errors="replace")


@contextmanager
def empty_folder() -> Iterator[Path]:
    """A model's program runs in one, so that no project's files or settings reach it."""
    with TemporaryDirectory(prefix="timonel-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


async def run(command: Sequence[str], folder: Path, env: Mapping[str, str], stdin: str) -> ProgramResult:
    """Runs it until it ends or the task is cancelled."""
    name, *arguments = command
    if not (program := shutil.which(name, path=env.get("PATH"))):
        raise Unanswered(f"`{name}` is not a program on the PATH")
    try:
        feed = stdin.encode(errors="replace")
        return await run_program([program, *arguments], folder, {**env, IN_MODEL: "1"}, math.inf, stdin=feed)
    except (OSError, ValueError) as error:
        raise Unanswered(f"`{name}` could not start ({describe(error)})") from None


def last_words(output: str) -> str:
    """Vendors quote a wrong key's two ends, with stars between them."""
    words = scrub(output).strip()[-_SAID_CHARS:].split()
    return one_line(" ".join(MASK if "***" in word else word for word in words), _SAID_CHARS)
