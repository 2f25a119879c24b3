"""Rules about answers, in a host that can have an answer written again but cannot send the agent back."""

from timonel.audit import messages
from timonel.audit.request import STOP, AuditRequest
from timonel.hosts.events import Decision, HookEvent
from timonel.rules.matchers.base import Stop
from timonel.turns.services import Services
from timonel.turns.turn_state import read_turn_state

_OPENING = "Timonel did not let your answer through:"
_CLOSING = (
    "Write it again so that it keeps to that. Keep its facts, links and tags, and its language unless that "
    "is the fault. Reply with the new answer and nothing else. This was your answer:"
)


async def check_answer(services: Services, event: HookEvent) -> Decision:
    """Asks for a rewrite if the answer breaks an `answer` rule. Other findings wait for the turn's end."""
    auditor, folder = services.auditor, event.folder or services.core.folder
    turn = await read_turn_state(services.core, event.session_id)
    policy_at = await auditor.policies_now(folder, turn.project)
    standards = policy_at.of_conversation.standards
    if not standards.has_stop_rules:
        return Decision()
    request = AuditRequest(STOP, event.session_id, owner_id=event.session_id, remote=event.remote)
    result = await auditor.examine(Stop(answer=event.message, folder=folder), policy_at, request)
    result.findings = [it for it in result.blocking if standards.lessons[it.standard].is_about_answers]
    if not result.findings:
        return Decision()
    await auditor.records.save(result, request)
    block = f"{messages.listing(_OPENING, result.findings)}\n{_CLOSING}\n\n{event.message}"
    return Decision(block=block, notice=messages.remarks(result.news))
