"""A report's consequences in the conversation: the reply to the agent, and what the person is told."""

from contextlib import suppress

from timonel.gates.model import Reply
from timonel.lessons.pairs import pair_of
from timonel.lessons.questions import news_of
from timonel.lessons.recording import ReportResult
from timonel.lessons.report import ArgumentNames
from timonel.store import notices, state
from timonel.store.conversations import Conversation
from timonel.store.database import Transaction
from timonel.turns.services import Services
from timonel.util.errors import StoreError
from timonel.util.text import to_json
from timonel.vault.note import Note, NoteStatus

_TOLD_KEPT = 20
_NEXT_BY_RULE = {
    "held": "The rule reminds you from now on, and is enforced once a person approves it. Timonel asks them.",
    NoteStatus.PENDING: "The rule is enforced once a person approves it.",
    NoteStatus.ACTIVE: "That rule is already enforced.",
    NoteStatus.RETIRED: "A person turned that rule down before.",
}


def rule_request(correction: str) -> str:
    return (
        f"Timonel: the user saved this correction: {to_json(correction)}. If that mistake would show "
        "in a command, a file, a tool call or your answer, call Timonel's `remember` tool now, with those "
        "words as both `lesson` and `quote`, and with a `rule`."
    )


def as_reply(result: ReportResult, names: ArgumentNames) -> Reply:
    reply: Reply = {"status": result.status, "id": result.note and result.note.id, "reason": result.reason}
    if result.rule_error:
        mend = f"The rule was not saved. Mend {names.rule} and call again."
        return reply | {"rule_error": result.rule_error, "next": mend}
    if result.rule_id:
        return reply | {"rule_id": result.rule_id, "next": _NEXT_BY_RULE[result.rule_state]}
    if result.wants_rule:
        reply["next"] = f"If a pattern can catch this mistake, repeat this call now, adding {names.rule}."
    return reply


async def tell_person(services: Services, result: ReportResult, conversation: Conversation) -> None:
    if result.discarded:
        with suppress(StoreError):
            await services.core.store.write(
                lambda tx: notices.withdraw(tx, conversation.id, result.discarded)
            )
    if result.note and (result.rule or result.is_repeat or result.is_worth_telling):
        await post_news(services, result.note, conversation, is_repeat=result.is_repeat)


async def post_news(services: Services, lesson: Note, conversation: Conversation, *, is_repeat: bool) -> None:
    """It takes the place of any earlier notice about that lesson, so that a correction gets one question."""
    snapshot = await services.vault().refresh()
    pair = pair_of(lesson, snapshot)
    text = await news_of(pair, snapshot, services.core, notices.PREFIX, is_repeat=is_repeat)

    def post(tx: Transaction) -> None:
        notices.post(tx, conversation.id if conversation.host else notices.ANYONE, text, pair.lesson.id)
        mark_told(tx, conversation.id, pair.lesson.id)

    if text:
        with suppress(StoreError):  # `status` and each day's first turn still count what is pending
            await services.core.store.write(post)


def mark_told(tx: Transaction, session_id: str, lesson_id: str) -> None:
    """A command with no id means the last lesson that the person was told of."""
    if session_id:
        earlier = [each for each in state.LESSONS_TOLD.get(tx.db, session_id) if each != lesson_id]
        state.LESSONS_TOLD.set(tx, session_id, [*earlier, lesson_id][-_TOLD_KEPT:])
