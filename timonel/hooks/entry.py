"""`timonel hook`: a running server answers if it can, and only otherwise is the rest of Timonel imported."""

from timonel.hooks.forwarding import forward
from timonel.hooks.streams import emit, read_event


def main(argv: list[str]) -> int:
    event, has_hung = read_event(argv), False
    try:
        if event and (output := forward(argv, event)):
            return emit(*output)
    except TimeoutError:
        has_hung = True
    from timonel.hooks import command

    return command.answer_here(argv, event, server_has_hung=has_hung)
