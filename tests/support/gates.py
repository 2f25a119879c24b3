"""Short ways to run the gates and to speak for a host."""

from timonel.backends.board_file import open_cards, read_items
from timonel.backends.due_dates import KanbanSettings
from timonel.gates.context import Request
from timonel.hosts.events import HookEvent, Moment

OVERDUE = "- [ ] Renew the certificate 📅 2027-01-10\n"


async def ask(app, message="fix the shop login", session="s1", **options):
    return await app.preflight.assert_gates(Request(message, session, **options))


def parse_board(text):
    return open_cards(read_items(text, KanbanSettings()))


def states(reply):
    return {gate["name"]: gate["state"] for gate in reply["gates"]}


def gate(reply, name):
    return next(gate for gate in reply["gates"] if gate["name"] == name)


async def hook(app, moment, session="s1", host="claude-code", **fields):
    return await app.hooks.handle(HookEvent(moment, host, session, **fields))


async def turn(app, message="fix the shop login", session="s1", **fields):
    return await hook(app, Moment.TURN_START, session, **{"message": message, "typed": message, **fields})


async def command(app, words, session="s1", **fields):
    return (await hook(app, Moment.COMMAND, session, message=words, **fields)).notice
