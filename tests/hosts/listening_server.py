"""`timonel serve`, with a stand-in for its decisions: `listening_server.py LOG`.

It adds each event to LOG, asks about any call whose arguments say ASK, and answers some moments with a word
that a test can look for in the model's requests.
"""

import asyncio
import json
import sys
from dataclasses import asdict

from timonel.hosts.events import Decision, Moment
from timonel.server.main import serve_stdio
from timonel.turns.hooks import Hooks


async def handle(self, event):
    with open(sys.argv[1], "a", encoding="utf-8") as log:
        print(json.dumps(asdict(event), default=str), file=log)
    if event.moment is Moment.BEFORE_TOOL and "ASK" in str(event.args):
        return Decision(ask="May it?") if event.can_ask else Decision(block="Nobody is there.")
    if event.moment in (Moment.TURN_START, Moment.REMARK, Moment.COMPACTED):
        return Decision(context=f"<{event.moment}:{event.typed or event.origin}>")
    return Decision()


if __name__ == "__main__":
    Hooks.handle = handle
    asyncio.run(serve_stdio())
