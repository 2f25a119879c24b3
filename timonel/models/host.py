"""The model of the host that had the conversation."""

import json
import sys
from pathlib import Path
from pkgutil import resolve_name

import anyio
from anyio.streams.buffered import BufferedByteReceiveStream

from timonel.core import Core
from timonel.hosts.base import Host
from timonel.hosts.model import HostModel, NoAnswer, Question
from timonel.hosts.model_bridge import address_of, socket_path
from timonel.models.base import MAX_REPLY_BYTES, Prompt, Unanswered, Unavailable
from timonel.models.programs import empty_folder, last_words, run
from timonel.util.errors import TimonelError, describe
from timonel.util.immutable import immutable


@immutable
class LentByHost:
    core: Core
    host: Host
    chosen: str  # a model's name, or "" for a cheap one
    seconds: float

    @property
    def name(self) -> str:
        return self.host.name

    @property
    def identity(self) -> str:
        return f"{self.host.name} {self.chosen}"

    async def answer(self, prompt: Prompt) -> str:
        try:
            own: HostModel = resolve_name(self.host.model)(self.core.places, self.core.env)
            model = self.chosen or own.cheap_model()
            question = Question(prompt.instructions, prompt.text, model, prompt.reply_tokens, self.seconds)
            bridge = socket_path(self.core.places.home, self.host.name, own.process_id())
            reply = await _over_bridge(bridge, question)
            return await self._headless(own, question) if reply is None else reply
        except Unavailable:
            raise
        except (NoAnswer, TimonelError, OSError) as error:
            said = str(error) if isinstance(error, NoAnswer) else describe(error)
            raise Unanswered(f"{self.host.title} gave no answer ({last_words(said)})") from None

    async def _headless(self, own: HostModel, question: Question) -> str:
        with empty_folder() as folder:
            command = own.command(question, folder)
            result = await run(command.words, folder, {**self.core.env, **command.env}, command.stdin)
        try:
            return own.reply(result.stdout.decode(errors="replace"))
        except NoAnswer as error:
            said = str(error) or result.stderr.decode(errors="replace").strip()
            raise NoAnswer(said or f"status {result.exit_code}") from None


async def _over_bridge(path: Path, question: Question) -> str | None:
    """Returns None if no bridge listens there."""
    if sys.platform == "win32" or not path.exists():
        return None
    try:
        with address_of(path) as address:
            stream = await anyio.connect_unix(address)
    except OSError:  # its host was killed
        return None
    async with stream:
        try:
            await stream.send(json.dumps(question._asdict()).encode() + b"\n")
            line = await BufferedByteReceiveStream(stream).receive_until(b"\n", 6 * MAX_REPLY_BYTES)
        except (anyio.IncompleteRead, anyio.BrokenResourceError, anyio.DelimiterNotFound):
            raise Unavailable("its host ended before it answered") from None
    answer = json.loads(line)
    if "error" in answer:
        raise NoAnswer(answer["error"])
    return str(answer["text"])
