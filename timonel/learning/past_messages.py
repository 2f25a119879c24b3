"""What an owner typed in past conversations, after the agent's work."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from timonel.audit import past
from timonel.audit.past import PastAction, PastConversation
from timonel.core import Core
from timonel.hosts.events import HookEvent, Moment, Origin
from timonel.hosts.transcripts import Step
from timonel.language.small_talk import is_only_yes
from timonel.learning import quotes
from timonel.learning.exchanges import Exchange, Message
from timonel.settings.schema import Settings
from timonel.util.immutable import immutable
from timonel.util.text import digest

_CALLS_BEFORE, _CALLS_AFTER = 16, 8  # that are analysed, which is the slow part


@immutable(eq=False)
class PastMessage:
    message: Message
    key: str  # a digest, which is the same in each fork of the conversation
    folder: Path
    conversation: PastConversation


@dataclass
class _Work:
    """The steps around one message."""

    asked: str
    before: Sequence[Step]
    answer: str
    after: list[Step] = field(default_factory=list)


def messages_in(conversation: PastConversation, core: Core) -> list[PastMessage]:
    return [message for message, _ in _with_work(conversation, core)]


def exchanges_of(messages: Sequence[PastMessage], core: Core) -> dict[PastMessage, Exchange]:
    """Reads their transcripts again, since the work of all messages would not fit in memory."""
    user_home, keys = core.places.user_home, {each.key for each in messages}
    conversations = {each.conversation.id: each.conversation for each in messages}.values()
    works = {it.key: work for each in conversations for it, work in _with_work(each, core) if it.key in keys}

    def calls(steps: Sequence[Step]) -> list[PastAction]:
        return [*filter(None, (past.call_of(it, it.event.folder or user_home, user_home) for it in steps))]

    return {
        each: Exchange.of(each.message, work.asked, calls(work.before), work.answer, calls(work.after))
        for each in messages
        if (work := works.get(each.key))
    }


def _with_work(conversation: PastConversation, core: Core) -> Iterator[tuple[PastMessage, _Work]]:
    """A message's `after` fills up as the later steps are read."""
    calls, asked, answer, settings = deque[Step](maxlen=_CALLS_BEFORE), "", "", core.settings
    work, last_call = _Work("", (), ""), ""
    for step in past.steps_of(conversation.transcripts):
        event, at = step.event, past.time_of(step)
        if event.moment in (Moment.BEFORE_TOOL, Moment.AFTER_TOOL):
            calls.append(step)
            if event.origin is not Origin.SUBAGENT:  # a fork has no subagents
                last_call = event.call_id
            work.after += [step] * (len(work.after) < _CALLS_AFTER)
        elif past.is_answer(step):
            answer = event.message
        elif _is_by_owner(event, settings) and (typed := quotes.as_kept(event.typed)):
            if (calls or answer) and not is_only_yes(typed):
                work = _Work(asked, tuple(calls), answer)
                place = (str(at), last_call or answer) if at else (conversation.id,)
                folder = event.folder or conversation.folder or core.places.user_home
                message = Message(event.host, conversation.id, typed, at)
                yield PastMessage(message, digest(typed, *place), folder, conversation), work
            asked, answer = typed, ""


def _is_by_owner(event: HookEvent, settings: Settings) -> bool:
    """The transcript of a shared chat names only the member who began it."""
    is_known = not (event.room and settings.hooks.owners)
    return event.origin is Origin.PERSON and is_known and settings.hooks.is_owner(event.sender)
