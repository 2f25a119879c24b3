"""The reply forms that several hosts share."""

import json

from timonel.hosts.base import Output, Reply
from timonel.hosts.events import Decision
from timonel.hosts.payloads import text, without_empty
from timonel.util.text import paragraphs

BLOCK_STATUS = 2


def block_or_notice(decision: Decision) -> Reply:
    block = {"decision": "block", "reason": decision.block} if decision.block else {}
    return without_empty({"systemMessage": decision.notice, **block})


def blocking_by_status(reply: Reply, reason: str) -> Output:
    """The reply on stdout. With a reason to block, also exit status 2 and that reason on stderr."""
    stdout = json.dumps(reply) if reply else ""
    if not reason:
        return Output(stdout)
    return Output(stdout, paragraphs(reason, text(reply, "systemMessage")), BLOCK_STATUS)
