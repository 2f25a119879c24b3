"""The start of a turn: run the gates, then halt it or brief the model."""

from timonel.audit import messages
from timonel.gates.context import Request
from timonel.gates.envelope import as_reply
from timonel.gates.handover import asks_only_where_we_were
from timonel.gates.model import Run
from timonel.gates.states import GateState
from timonel.hosts.events import Decision, HookEvent, Origin
from timonel.language.small_talk import extract_topic, is_only_yes
from timonel.learning import quotes
from timonel.settings.projects import GENERAL
from timonel.settings.source import Loaded
from timonel.store import notices, state
from timonel.store.database import Transaction
from timonel.turns import brief, stop_gate
from timonel.turns.briefing import Briefing, event_about, prepare_briefing
from timonel.turns.halts import Release, clear_halt, hold, is_reply_to_halt, let_reply
from timonel.turns.handing_over import note_request
from timonel.turns.senders import audiences_of, command_prefix, is_owner, is_private, take_notices
from timonel.turns.services import Services
from timonel.turns.turn_state import TurnState, read_turn_state
from timonel.util.errors import StoreError, describe
from timonel.util.immutable import immutable
from timonel.util.text import digest, one_line, paragraphs
from timonel.util.translatable import gettext, joined, ngettext

_LOOKED_AT = 200_000  # a turn is not refused for its length, as a call of assert_gates is


async def start_turn(services: Services, event: HookEvent, release: Release) -> Decision:
    if event.origin is Origin.HOST:
        return Decision()
    request, inherited = await _request(services, release.as_meant(event))
    if inherited:
        return Decision(block=inherited)
    run = await services.preflight.run(request)
    audited = Decision() if run.status is GateState.BLOCK else await stop_gate.turn_started(services, event)
    briefing = await prepare_briefing(services, event, run, audited.context)
    turn = _TurnStart(event, run, services.core.settings_source.load(), briefing, release)
    try:
        decision = await services.core.store.write_briefly(turn.open)
    except StoreError as error:
        decision = await turn.unrecorded(services, error)
        decision = decision.joined(await _problems(services, event, run))
    return decision.joined(Decision(notice=audited.notice))


async def _problems(services: Services, event: HookEvent, run: Run) -> Decision:
    """The stop gate tells of these as it begins, but it needs the store."""
    folder = stop_gate.place_of(services, event).folder
    policy = (await services.auditor.policies_now(folder, run.query.project))(folder)
    news = await services.core.once.news(event.session_id, policy.problems)
    return Decision(notice=messages.remarks(news))


async def _request(services: Services, event: HookEvent) -> tuple[Request, str]:
    """The request for the gates and, for the subagent of a halted turn, why it was halted."""
    parents, only_warn = TurnState(), ""
    if event.origin is Origin.SCHEDULED and not services.core.settings.hooks.block_scheduled:
        only_warn = gettext("this is a scheduled job")
    if event.origin is Origin.SUBAGENT:
        only_warn, parent = "a subagent has its parent's verdict", event.parent_session_id
        parents = await read_turn_state(services.core, parent)
    request = Request(
        event.message[:_LOOKED_AT],
        event.session_id,
        sender=event.sender or ("user" if event.origin is Origin.PERSON else event.origin),
        project=None if parents.project == GENERAL else parents.project,
        folder=None if event.remote else event.folder,
        host=event.host,
        only_warn=only_warn,
        audiences=audiences_of(event, services.core.settings),
        is_guest=not is_owner(event, services.core.settings),
        is_private=event.origin is not Origin.SUBAGENT and is_private(event, services.core.settings),
    )
    return request, parents.halt


@immutable
class _TurnStart:
    event: HookEvent
    run: Run
    loaded: Loaded
    briefing: Briefing
    release: Release

    def open(self, tx: Transaction) -> Decision:
        event, run, settings = self.event, self.run, self.loaded.settings
        reply = as_reply(run, settings.preflight.envelope_chars, command_prefix(event))
        state.OPEN_TURN.set(tx, event.session_id, reply)
        state.REMOTE.change(tx, event.session_id, event.remote)
        if event.origin is Origin.PERSON and is_owner(event, settings):
            quotes.keep(tx, event.session_id, run.query.project, event.typed)
        if run.status is GateState.BLOCK and is_reply_to_halt(self.release, event, run):
            return let_reply(tx, event, run, reply, self.briefing.choice.for_run(run, with_digest=False))
        if run.status is GateState.BLOCK:
            message = hold(tx, event, self.release, reply, may_pass=is_owner(event, settings))
            message = joined("\n", filter(None, [self._move(), message]))
            state.HANDOVER_TURN.clear(tx, event.session_id)
            tx.emit(event_about(run, "turn_halted", message))
            return Decision(block=message)
        if event.origin is Origin.PERSON:
            clear_halt(tx, event, may_pass=is_owner(event, settings))
        stop_gate.note_turn(tx, event)
        self._note_request(tx)
        new_day = notices.is_news(tx, event.session_id, "day", f"{tx.now.date()} {run.query.project}")
        return Decision(
            context=paragraphs(self.release.context(event), self.briefing.send(tx)),
            notice=joined("\n", filter(None, [self.release.notice, self._move(), self._notice(tx, new_day)])),
        )

    def _note_request(self, tx: Transaction) -> None:
        query = self.run.query
        for audience in audiences_of(self.event, self.loaded.settings)[:1]:
            says_nothing = is_only_yes(query.message) or not extract_topic(query.message)
            is_request = not (says_nothing or asks_only_where_we_were(query.message))
            note_request(tx, query.session_id, query.project, audience, query.message if is_request else "")

    def _move(self) -> str:
        if not self.run.moved_from or self.event.origin is not Origin.PERSON:
            return ""
        said = gettext(
            "Timonel: this conversation's project is now {project}. To go back: {prefix} project {left}"
        )
        return said.format(
            project=self.run.query.project, left=self.run.moved_from, prefix=command_prefix(self.event)
        )

    async def unrecorded(self, services: Services, error: StoreError) -> Decision:
        notice = await services.core.once.tell(self.event.session_id, "Timonel: " + describe(error))
        return Decision(context=self.briefing.unrecorded(), notice=notice)

    def _notice(self, tx: Transaction, new_day: bool) -> str:
        """A warning is told when it appears or changes, and what waits for the person once a day."""
        if self.event.origin is not Origin.PERSON:
            return ""
        session_id, lines = self.event.session_id, []
        for gate in self.run.gates:
            trouble = digest(*sorted(gate.answer.causes or [gate.message])) if brief.is_troubled(gate) else ""
            if notices.is_news(tx, session_id, f"gate {gate.name}", trouble) and trouble:
                lines.append(gettext("gate {gate}: {message}", gate=gate.name, message=gate.message))
        is_for_owner = is_owner(self.event, self.loaded.settings)
        if new_day and is_for_owner:
            lines += [*self.run.faults.values(), *self._waiting(tx)]
        told = ["Timonel: " + one_line(line, 500) for line in lines]
        return joined("\n", told + take_notices(tx, self.event, self.loaded.settings))

    def _waiting(self, tx: Transaction) -> list[str]:
        lines = []
        if waiting := self.loaded.team.waiting:
            lines.append(
                gettext(
                    "your team's {settings} will apply once you run `timonel trust` in a terminal.",
                    settings=", ".join(waiting),
                )
            )
        project = self.run.query.project
        pending = self.briefing.choice.library.waiting(project)
        # Told to anyone, so that it is not said again in each new conversation.
        if notices.new_today(
            tx, notices.ANYONE, [f"{project}: {lesson.id} is pending" for lesson in pending]
        ):
            lines.append(
                ngettext(
                    "{number} lesson to review. See them with: {prefix} pending",
                    "{number} lessons to review. See them with: {prefix} pending",
                    len(pending),
                    prefix=command_prefix(self.event),
                )
            )
        return lines
