"""Going on after a pass. A halted turn keeps its message for the model, and a stopped call is made again."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from timonel.gates.model import Run
from timonel.gates.passing import pass_ticket
from timonel.gates.states import GateState
from timonel.hosts.events import Decision, HookEvent, Origin
from timonel.hosts.payloads import without_additions
from timonel.language.small_talk import is_only_yes, is_yes
from timonel.learning.quotes import KEPT_FOR
from timonel.store import gate_states, state, tickets
from timonel.store.database import Database, Transaction
from timonel.store.state import HaltedMessage
from timonel.turns import brief
from timonel.turns.senders import actor_of, command_prefix, is_owner
from timonel.turns.services import Services
from timonel.turns.turn_state import halt_lines, halt_message, halting_gates
from timonel.util.errors import StoreError
from timonel.util.immutable import immutable
from timonel.util.scrub import scrub
from timonel.util.text import paragraphs, printable, to_json
from timonel.util.translatable import gettext, joined

MAX_HELD_CHARS = 6000  # hosts cut what a hook adds at 10,000, and the brief comes with it
_MAX_HELD = 3
_MAX_REPLY_CHARS = 300
_RELEASING_COMMANDS = ("pass", "allow", "snooze")
_GO_ON = (
    "Timonel halted the user's request before you could answer it. Their latest message only lets it go on. "
    "So act on the request now, as if they had just sent it, except for what you have already done:"
)
_EARLIER = (
    "Timonel halted an earlier request of the user's, and nobody has answered it. "
    "Act on it too, unless their latest message replaces it or you have already done it:"
)
_REPLY = (
    "Timonel halted the user's last request because of the overdue cards below, and this message is their "
    "reply. If it is about those cards, do what it asks on the board: close a card, or move its date. "
    "Today is {today}. This turn is only for that: the halted request, or any other, waits."
)
_TRY_AGAIN = (
    "Timonel stopped a call of yours, and the user's latest message only lets that call through. So make it "
    "again now, unless it is no longer needed, and go on with the task. It was this:"
)


@immutable
class Release:
    """What a turn takes over from the halted turns before it."""

    held: Sequence[HaltedMessage] = ()
    is_only_answer: bool = False  # the turn's own message asks for nothing else
    notice: str = ""
    is_refused: bool = False  # a command that passed nothing, so that `notice` is the whole answer
    tickets: Sequence[str] = ()  # of the halt, if an owner has answered it with something other than a yes
    stopped_call: str = ""  # the findings of the call that the message has let through

    def as_meant(self, event: HookEvent) -> HookEvent:
        """Replaces a bare yes with the halted messages, which are what the gates should read."""
        if not self.held or not self.is_only_answer:
            return event
        return replace(event, message="\n\n".join(without_additions(each["message"]) for each in self.held))

    def as_typed(self, event: HookEvent) -> list[HookEvent]:
        """Returns an event for each halted message, with its own sender."""
        held = (each for each in self.held if each["typed"] != event.typed)
        return [replace(event, typed=each["typed"], sender=each["sender"]) for each in held]

    def context(self, event: HookEvent) -> str:
        unsent = [each["message"] for each in self.held if each["message"] != _as_held(_whole(event))]
        opening = _GO_ON if self.is_only_answer else _EARLIER
        if unsent:
            return "\n".join([opening, *map(to_json, unsent)])
        return self.stopped_call and f"{_TRY_AGAIN}\n{self.stopped_call}"


async def pending_halt(services: Services, event: HookEvent) -> state.Halt | None:
    if event.origin is Origin.PERSON:
        with suppress(StoreError):  # the turn's start reports it
            halt = await services.core.store.look_up(lambda db: state.HALT.get(db, event.session_id))
            if halt and services.core.clock().timestamp() - halt["at"] < KEPT_FOR.total_seconds():
                return halt
    return None


def clear_halt(tx: Transaction, event: HookEvent, *, may_pass: bool) -> None:
    halt, others = state.HALT.get(tx.db, event.session_id), _left_for_others(tx, event, may_pass)
    state.HALT.change(tx, event.session_id, {**halt, "held": others} if halt and others else None)


def _left_for_others(tx: Transaction, event: HookEvent, may_pass: bool) -> list[HaltedMessage]:
    """Where members share one conversation, a guest's turn takes up only their own messages."""
    halt = None if may_pass else state.HALT.get(tx.db, event.session_id)
    return [each for each in halt["held"] if each["sender"] != event.sender] if halt else []


def releasing_command(typed: str) -> str:
    """The command without its prefix, if the prompt is one that could end a halt."""
    words = typed.split(maxsplit=2)
    is_ours = len(words) > 1 and words[0].lower().removeprefix("/") == "timonel"
    return " ".join(words[1:]) if is_ours and words[1].lower().rstrip(".!") in _RELEASING_COMMANDS else ""


async def call_to_release(services: Services, event: HookEvent) -> str:
    """Returns the findings of the last stopped call, if the prompt is a command to let it through."""
    name, *rest = releasing_command(event.typed).lower().rstrip(".!").split() or [""]

    def read(db: Database) -> str:
        pass_id = tickets.newest_id(db, event.session_id) or ""
        ticket, is_meant = tickets.find(db, pass_id), not rest or rest[0] in (pass_id, "it", "this", "that")
        is_call = ticket and ticket.kind == "finding" and "warning" not in ticket.detail
        return ticket.message if ticket and is_call and is_meant else ""

    with suppress(StoreError):  # the command reports it
        return await services.core.store.look_up(read) if name in ("pass", "allow") else ""
    return ""


async def answer_halt(services: Services, event: HookEvent) -> Release:
    """Passes the gates that halted the last turn, if this message is a yes or a command to that end."""
    halt = await pending_halt(services, event)
    if halt and not is_owner(event, services.core.settings):
        halt["held"] = [each for each in halt["held"] if each["sender"] == event.sender]
    if event.origin is Origin.PERSON and (command := releasing_command(event.typed)):
        from timonel.turns.commands import is_command, run_command  # no other turn needs to load them

        if is_command(command):
            held, call = halt["held"] if halt else [], await call_to_release(services, event)
            notice, is_done = await run_command(services, replace(event, message=command))
            return Release(held, True, notice, not (is_done and (held or call)), stopped_call=call)
    if not halt:
        return Release()
    if not is_owner(event, services.core.settings):
        return Release(halt["held"], is_only_yes(event.typed))
    if not is_yes(event.typed):
        return Release(halt["held"], tickets=halt["tickets"])
    shown = await services.core.store.read(lambda db: _still_blocking(db, halt["tickets"]))
    said = [
        await pass_ticket(services.core, ticket, event.typed, actor_of(event), command_prefix(event))
        for ticket in shown
    ]
    return Release(halt["held"], is_only_yes(event.typed), joined("\n", said))


def hold(
    tx: Transaction, event: HookEvent, release: Release, reply: Mapping[str, Any], *, may_pass: bool
) -> str:
    """Returns the halt's message."""
    if event.origin is not Origin.PERSON:
        return halt_message(reply)
    held, whole = list(release.held), _whole(event)
    fits = len(whole) <= MAX_HELD_CHARS
    if fits and whole.strip() and not release.is_only_answer:
        new = HaltedMessage(message=_as_held(whole), typed=_as_held(event.typed), sender=event.sender)
        held = [*(each for each in held if each["message"] != new["message"]), new][-_MAX_HELD:]
    while sum(len(each["message"]) for each in held) > MAX_HELD_CHARS:
        del held[0]
    shown = [gate["pass_id"] for gate in halting_gates(reply)]
    waiting = [*_left_for_others(tx, event, may_pass), *held]
    state.HALT.set(tx, event.session_id, {"held": waiting, "tickets": shown, "at": tx.now.timestamp()})
    if not may_pass:
        way_out = gettext("Only an owner can pass that. Once one has, say so here, and your message goes on.")
    elif held and fits:
        way_out = gettext(
            'Or just answer "yes", and your message goes on. To be asked again in a week: {prefix} snooze',
            prefix=command_prefix(event),
        )
    else:
        return halt_message(reply)
    return joined("\n", [*halt_lines(reply), way_out])


def is_reply_to_halt(release: Release, event: HookEvent, run: Run) -> bool:
    """Whether the message may be about the cards that the last halt showed. Only the model can tell."""
    halting = [gate for gate in run.gates if gate.halts]
    is_new = all(each["typed"] != _as_held(event.typed) for each in release.held)
    is_same_halt = [gate.ticket for gate in halting] == list(release.tickets)
    is_board = all(gate.answer.trouble for gate in halting)
    return is_same_halt and is_board and is_new and 0 < len(event.typed) <= _MAX_REPLY_CHARS


def let_reply(
    tx: Transaction, event: HookEvent, run: Run, reply: Mapping[str, Any], lessons: brief.Lessons
) -> Decision:
    """Starts a turn whose tools may reach only the board, since the gate still blocks."""
    [board] = [gate for gate in run.gates if gate.halts]
    state.OPEN_TURN.set(tx, event.session_id, {**reply, "board": board.answer.location})
    if (halt := state.HALT.get(tx.db, event.session_id)) and len(halt["held"]) < _MAX_HELD:
        # It may be another request after all. This turn has heard it, so it is no witness a second time.
        room = MAX_HELD_CHARS - sum(len(each["message"]) for each in halt["held"])
        words = event.prompt if 0 < len(event.prompt) <= room else event.typed
        kept = HaltedMessage(message=_as_held(words), typed="", sender=event.sender)
        state.HALT.set(tx, event.session_id, {**halt, "held": [*halt["held"], kept]})
    cards = brief.compose(replace(run, gates=[board], other_boards=()), MAX_HELD_CHARS, lessons).text
    waits = gettext('Timonel: your earlier message still waits. Answer "yes", and it goes on.')
    request = _REPLY.format(today=f"{tx.now:%A %Y-%m-%d}")
    return Decision(context=paragraphs(request, cards), notice=waits, still_halted=board.message)


def _still_blocking(db: Database, ticket_ids: Sequence[str]) -> list[tickets.Ticket]:
    """Returns the tickets whose gates still block, so that a yes cannot make a snooze last for ever."""
    shown = filter(None, (tickets.find(db, each) for each in ticket_ids))
    return [
        it
        for it in shown
        if gate_states.get(db, it.session_id, it.project, it.subject).state == GateState.BLOCK
    ]


def _whole(event: HookEvent) -> str:
    return event.prompt or event.message


def _as_held(text: str) -> str:
    return printable(scrub(text[: MAX_HELD_CHARS * 2])).strip()
