"""Which part of a Hermes turn's message a person typed.

A quote from it counts as a witness, so in doubt it is left out: the lesson then waits for approval.
"""

import re

from timonel.hosts.payloads import without_quoted_lines

_SKILL = "[IMPORTANT: The user has invoked the "
_SKILL_INSTRUCTION = re.compile(
    r"^(?:The user has provided the following instruction alongside the skill invocation|User instruction): ",
    re.MULTILINE,
)
# Hermes opens what it adds with a bracketed phrase or a rule. Nothing reliable marks where that ends.
_ADDITION = re.compile(r"^(?:\[[^\]\n]*[ :]|--- (?:Attached Context|Context Warnings) ---)", re.MULTILINE)
_CRON_PREAMBLE = re.compile(r"\[IMPORTANT: You are running as a scheduled cron job\..*?\]\n\n", re.DOTALL)
_CRON_INPUT = re.compile(r"\A## (?:Script Output|Script Error|Output from job).*\n```\n\n", re.DOTALL)


def typed_part(message: str, raw_text: str = "") -> str:
    return without_quoted_lines(_ADDITION.split(request_part(message, raw_text), maxsplit=1)[0]).strip()


def request_part(message: str, raw_text: str = "") -> str:
    """For the gates: without what is surely Hermes's, such as a skill's body.

    `raw_text` is the latest chat message that a gateway saw, which may belong to an earlier turn.
    """
    if raw_text.startswith("/"):
        raw_text = raw_text.partition(" ")[2]
    if raw_text.strip() and raw_text.strip() in message:
        return raw_text
    return _beside_the_skill(message) if message.startswith(_SKILL) else message


def job_part(message: str) -> str:
    """A cron job's own words, without its skills, Hermes's preamble, and the output that it is handed."""
    return _CRON_INPUT.sub("", _CRON_PREAMBLE.split(message, maxsplit=1)[-1])


def _beside_the_skill(message: str) -> str:
    """A bundle gives the person's words before its skills, and a single skill after its body."""
    in_bundle = " skill bundle," in message.partition("\n")[0]
    if in_bundle:
        message = message.partition("\n[Loaded as part of the ")[0]
    markers = [m for m in _SKILL_INSTRUCTION.finditer(message) if m[0].startswith("User") == in_bundle]
    return message[markers[-1].end() :] if markers else ""
