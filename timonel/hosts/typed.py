"""Tells the words that a person typed from what a host or an editor added to them."""

import re

from timonel.hosts.payloads import without_quoted_lines

# What hosts and editors add comes in elements such as <system-reminder> and <ide_selection>. Each is
# dropped up to the last closing tag of its name, because what it quotes may hold that tag too.
_ELEMENT_NAME = re.compile(r"[a-z]{1,30}(?:[-_][a-z]{1,30}){1,4}")
_ADDITION = re.compile(rf"<({_ELEMENT_NAME.pattern})(?:\s[^<>]{{0,500}})?>(?:.*</\1[^<>]*>|.*)", re.S)
_MAX_ELEMENTS = 20


def typed_part(prompt: str) -> str:
    return without_quoted_lines(_ADDITION.sub("\n", prompt)).strip()


def without_additions(prompt: str) -> str:
    """For the gates. An element that is never closed, such as `<user_id>`, is most likely the person's."""
    closed = set(re.findall(r"</([a-z_-]{1,150})[\s>]", prompt))
    for name in sorted(filter(_ELEMENT_NAME.fullmatch, closed))[:_MAX_ELEMENTS]:
        start, end = prompt.find(f"<{name}"), prompt.rfind(f"</{name}")
        if 0 <= start < end:
            prompt = f"{prompt[:start]}\n{prompt[end:].partition('>')[2]}"
    return prompt.strip()
