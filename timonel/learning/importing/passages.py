"""The passages of an instruction file that tell the agent what to do, without those that describe."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from timonel.language import instructions
from timonel.language.instructions import Force, force_of
from timonel.language.sentences import sentence_ends
from timonel.learning.importing.blocks import Block, read_blocks
from timonel.util.immutable import immutable
from timonel.util.scrub import scrub
from timonel.util.text import clip, printable
from timonel.vault.front_matter import Page

MAX_PASSAGE = 1500
_MAX_CODE_LINES = 4
_MAX_FRAGMENT_WORDS = 25
_CROSS, _TICK = ("❌", "🚫", "⛔"), ("✅", "✔")
_CODE_SPAN = re.compile(r"(?<!`)(`++).+?\1", re.S)
# The stars of src/**, **/gen, *.ts and **kwargs. Those of **/api** are bold.
_STARS = r"(?<=/)\*\*|\*\*(?=/(?![^*]*[^/*\s]\*\*(?!/)))|\*(?=\.\w)|\*\*kwargs\b(?!\*)"
# Code is kept as it is, and so is a name such as __init__ or __dirname.
_EMPHASIS = re.compile(
    r"(?<![\w/*])\*\*(?P<bold>[^\s/*][^*]*/)\*\*(?![/*])"  # it only ends like a glob
    rf"|(?P<kept>(?<!`)(?P<ticks>`++).+?(?P=ticks)|{_STARS}|\b__[a-z]+(?:__\b|\b(?!.{{0,200}}\S__(?!\w))))"
    r"|\*\*|(?<!\w)__|__(?!\w)"
)
_OPENING_MARKS = re.compile(r"^(?:(?!\*\*?[./]\S)[^\w`\"'(@./~<\[-])+")
_KIND_OF_MEMORY = re.compile(r"(?im)^\s*type:\s*[\"']?(feedback|reference)\b")
_INDEX_ENTRY = re.compile(r"\[[^\]]*\]\([^)]*\.mdc?\)|@\S+$")
_RUNS_ON = re.compile(r"(?:[,(]|\b(?:the|an?|and|or|to|of|in|with|for|is|are|be|you|we))$")
_OPENING_LABEL = re.compile(r"(?i)^(?:important|critical|note|warning|rule|remember|importante)\s*[:!-]\s+")


@immutable
class Passage:
    rule: str  # the sentence that gives the order
    text: str  # with its reasons and details
    line: int
    is_conditional: bool = False  # its heading, or what introduces its list, says when it holds
    translated: tuple[Mapping[str, Any], ...] = ()  # its rules, if it comes from a host's own format


def passages_of(page: Page) -> list[Passage]:
    """Returns the page's rules, with their secrets masked."""
    first_line = (page.opening + page.front + page.closing).count("\n") + 1
    if kind := memory_kind(page):
        found = _whole_passage(page.body, first_line) if kind == "feedback" else []
    else:
        found = rule_passages(page.body, first_line)
    return [*map(without_secrets, found)]


def memory_kind(page: Page) -> str:
    """A host's memory file may say what it holds: `feedback` is one rule, and a `reference` is none."""
    return kind[1].lower() if (kind := _KIND_OF_MEMORY.search(page.front)) else ""


def without_secrets(passage: Passage) -> Passage:
    return replace(passage, rule=scrub(printable(passage.rule)), text=scrub(printable(passage.text)))


def rule_passages(text: str, first_line: int = 1) -> list[Passage]:
    return [passage for block in read_blocks(text, first_line) for passage in _passages(block, "")]


def _whole_passage(text: str, first_line: int) -> list[Passage]:
    """Reads a page that is known to hold one rule, with its reasons."""
    blocks = [block for block in read_blocks(text, first_line) if not block.text.startswith("# ")]
    sentences = _sentences(blocks[0].text) if blocks else []
    body = "\n".join(line for block in blocks for line in _lines_of(block))
    return [_passage(sentences[0], body, blocks[0])] if sentences else []


def _passages(block: Block, lead: str) -> Iterator[Passage]:
    """`lead` introduces the list that the block is in."""
    if _INDEX_ENTRY.match(block.text):
        return
    if block.text.startswith(("# ", "| ")):
        yield from _from_title_or_row(block)
    elif block.children:
        is_limited = instructions.has_condition(block.text)
        for passage in _from_list(block, lead):
            yield (
                replace(passage, is_conditional=True)
                if is_limited and passage.line != block.line
                else passage
            )
    elif block.is_item:
        yield from _from_item(block, lead)
    else:
        yield from _from_paragraph(block, _sentences(block.text), lead)


def _from_title_or_row(block: Block) -> Iterator[Passage]:
    """Takes only a plain ban or demand, since "Run the tests" as a heading names a topic."""
    cells = [_clean(cell) for cell in block.text[2:].split(" | ")]
    is_title = block.text.startswith("# ")
    for cell in cells:
        is_whole = len(cell.split()) > 2 and not (
            instructions.bans_its_items(cell) or instructions.governs_its_items(cell)
        )
        if is_whole and force_of(cell) is Force.RULE and (instructions.is_negative(cell) or not is_title):
            yield _passage(cell, ": ".join(filter(None, cells)), block)
            return


def _from_list(block: Block, lead: str) -> Iterator[Passage]:
    *before, last = _sentences(block.text) or [""]
    hands_down = (
        instructions.bans_its_items(last)
        or instructions.governs_its_items(last)
        or _is_only_a_condition(last)
    )
    whole = [] if hands_down else list(_from_item(block, lead) if block.is_item else ())
    if not block.is_item and not hands_down and _is_rule(last, block, lead):
        whole = [_passage(last, last, block)]
    if not block.is_item and (earlier := list(_from_paragraph(block, before, lead))):
        if not whole and not hands_down and len(last.split()) < 3:  # such as "Include:"
            whole = [Passage(earlier[-1].rule, f"{earlier.pop().text} {last}", block.line)]
        yield from earlier
    if not whole:
        for child in block.children if block.proviso else ():
            child.text += f" {block.proviso}"
        inner = last if hands_down or not _passes_down(lead) else lead
        yield from (passage for child in block.children for passage in _passages(child, inner))
        return
    # A ban of its own among the details deserves a note, and a rule, of its own.
    apart = [child for child in block.children if instructions.is_negative(child.text)]
    details = [line for child in block.children if child not in apart for line in _lines_of(child)]
    if details or not last.endswith(":"):
        yield _passage(
            whole[0].rule, "\n".join([whole[0].text, *details, *filter(None, [block.proviso])]), block
        )
    yield from (passage for child in apart for passage in _passages(child, ""))


def _from_item(block: Block, lead: str) -> Iterator[Passage]:
    sentences = _sentences(block.text)
    if not sentences:
        return
    text, context = " ".join(sentences), lead or "".join(block.headings[-1:])
    if instructions.opens_a_ban(context) and text.startswith("`"):
        opening = _clean(context).rstrip(":")
        yield _passage(f"{opening}: {sentences[0]}", f"{opening}: {text}", block)
        return
    if _is_banned(block, context):
        yield _passage(f"Not allowed: {sentences[0]}", _with_code(f"Not allowed: {text}", block), block)
        return
    rule = next((each for each in sentences if _is_rule(each, block, lead)), "")
    if instructions.governs_its_items(context) or (not rule and _is_convention(text, context)):
        rule = rule or sentences[0]
    if rule:
        opening = f"{_clean(context).rstrip(':')}: " if _is_needed(context, text) else ""
        yield _passage(opening + rule, _with_code(opening + text, block), block)


def _from_paragraph(block: Block, sentences: Sequence[str], lead: str) -> Iterator[Passage]:
    """Each rule with the sentences that follow it, as far as the next rule."""
    groups: list[list[str]] = []
    for sentence in sentences:
        is_rule = _is_rule(sentence, block, lead)
        is_remedy = (
            bool(groups) and instructions.is_negative(groups[-1][0]) and force_of(sentence) is Force.ORDER
        )
        if groups and (not is_rule or is_remedy or instructions.continues(sentence)):
            groups[-1].append(sentence)
        elif is_rule:
            groups.append([sentence])
    for group in groups:
        yield _passage(group[0], _with_code(" ".join(group), block), block)


def _is_rule(sentence: str, block: Block, lead: str) -> bool:
    force = force_of(sentence)
    if force is not Force.ORDER:
        return force is Force.RULE
    shows_how = bool(block.code) and not block.is_item and sentence.endswith(":")
    return not shows_how and not any(
        map(instructions.heads_a_recipe, (lead, *block.headings[1:][-2:], *block.headings[-1:]))
    )


def _is_convention(text: str, context: str) -> bool:
    """Under "Code style", "Two spaces, no semicolons" is a rule although it has no verb."""
    is_short = 1 < len(text.split()) <= _MAX_FRAGMENT_WORDS
    return is_short and instructions.heads_rules(context) and not instructions.is_listing(text)


def _is_banned(item: Block, context: str) -> bool:
    """Whether it names what not to do, and only its heading or its mark says so."""
    says_it_itself = instructions.is_negative(item.text) or instructions.plain(item.text).startswith(
        ("always", "prefer")
    )
    is_marked = item.text.startswith(_CROSS) or instructions.bans_its_items(context)
    return is_marked and not says_it_itself and not item.text.startswith(_TICK)


def _is_only_a_condition(lead: str) -> bool:
    return instructions.is_condition(lead) and force_of(lead) is Force.NONE


def _passes_down(lead: str) -> bool:
    return instructions.bans_its_items(lead) or _is_only_a_condition(lead)


def _is_needed(context: str, text: str) -> bool:
    """Whether the item would say something else without it."""
    is_bare = len(context.split()) == 1 and force_of(text) is not Force.NONE  # "Do", "Always"
    return _is_only_a_condition(context) or (instructions.governs_its_items(context) and not is_bare)


def _sentences(text: str) -> list[str]:
    lines = [_clean(line) for line in text.split("\n")]
    joined = lines[0]
    for before, line in pairwise(lines):
        # Some files have one rule a line and no full stops. Others wrap their sentences.
        starts_one = line[:1].isupper() and not _RUNS_ON.search(before) and force_of(line) is not Force.NONE
        joined += ("\n" if starts_one else " ") + line
    outside_code = _CODE_SPAN.sub(lambda span: "x" * len(span[0]), joined)
    ends = [0, *(end.end() for end in sentence_ends(outside_code)), len(joined)]
    parts = (joined[start:end].strip() for start, end in pairwise(ends))
    return [part for part in parts if part]


def _lines_of(block: Block, indent: str = "") -> Iterator[str]:
    yield indent + "- " * block.is_item + _with_code(" ".join(_sentences(block.text)), block)
    for child in block.children:
        yield from _lines_of(child, indent + "  " * block.is_item)


def _with_code(text: str, block: Block) -> str:
    lines = block.code.splitlines()
    if not lines or not text.endswith(":"):
        return text
    is_cut = len(lines) > _MAX_CODE_LINES and not instructions.is_negative(text)  # a ban needs every line
    shown = [*lines[:_MAX_CODE_LINES], "…"] if is_cut else lines
    return f"{text} `{lines[0]}`" if len(lines) == 1 else "\n".join([text, "```", *shown, "```"])


def _clean(text: str) -> str:
    return _OPENING_MARKS.sub("", _EMPHASIS.sub(r"\g<bold>\g<kept>", text)).strip()


def _passage(rule: str, text: str, block: Block) -> Passage:
    is_conditional = any(map(instructions.is_condition, block.headings[-1:]))
    rule, text = _OPENING_LABEL.sub("", rule), clip(_OPENING_LABEL.sub("", text), MAX_PASSAGE)
    return Passage(rule, text, block.line, is_conditional)
