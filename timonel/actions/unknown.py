"""Text that is only partly known carries a mark, which follows it through variables, pipes and files.

The marks are Unicode noncharacters, which are reserved for such internal use.
"""

UNKNOWN = "\ufdd0"
HUGE = UNKNOWN + "\ufdd1"
BINARY = UNKNOWN + "\0"


def is_known(text: str) -> bool:
    return UNKNOWN not in text


def if_known(text: str | None) -> str | None:
    return text if text is not None and is_known(text) else None


def shown(text: str) -> str:
    return text.replace(HUGE, "").replace(UNKNOWN, "")


def with_lines(content: str | None, lines: list[str]) -> str:
    """The content after an edit of which nothing is known but some lines that it adds."""
    start = content or ""
    separator = "\n" if lines and shown(start) and not shown(start).endswith("\n") else ""
    return start + separator + UNKNOWN + "".join(f"{line}\n" for line in lines)
