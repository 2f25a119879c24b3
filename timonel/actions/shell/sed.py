"""Works out what sed, or `perl -pe s///`, would make of a file.

It knows s, d, p, a, i and c, with addresses and ranges. Of any other script, the inserted text is audited.
"""

import re
from dataclasses import dataclass
from typing import Any

from timonel.actions.limits import check_size
from timonel.actions.linear import BadRegex, compile_regex
from timonel.actions.model import UNKNOWN, is_known, lines_of, shown, with_lines
from timonel.actions.shell.options import parse
from timonel.actions.shell.state import Invocation
from timonel.actions.workspace import Workspace
from timonel.util.immutable import immutable

_DELIMITED = r"(?:\\.|(?!(?P={0}))[^\\])*+"
_ADDRESS = r"[0-9]{1,9}|\$|/(?:\\.|[^\\/\n])*+/I?"
_COMMAND = re.compile(
    rf"[\s;]*+(?:(?P<first>{_ADDRESS})(?:,(?P<last>{_ADDRESS}))?)?[ \t]*+(?P<negated>!?)[ \t]*+(?:"
    rf"s(?P<delimiter>[^\\\n])(?P<pattern>{_DELIMITED.format('delimiter')})(?P=delimiter)"
    rf"(?P<replacement>{_DELIMITED.format('delimiter')})(?P=delimiter)(?P<flags>\w*+)"
    r"|(?P<verb>[aic])[ \t]*+(?:\\\n|\\(?=[ \t]))?(?P<text>(?:\\.|[^\\\n])*+)"
    r"|(?P<simple>[dp])(?=[\s;]|$))",
    re.DOTALL,
)
_REGEX_TOKEN = re.compile(r"\[\^?\]?(?:\[:\w+:\]|[^\]])*+\]?|\\.|.", re.DOTALL)
_REPLACEMENT_TOKEN = re.compile(r"\\.|&|[^\\&]+", re.DOTALL)
_SEPARATOR = re.compile(r"[;{\n]")
_LONGEST_RETRIED = 2000
_SWAPPED = "(){}+?|"  # special in a basic expression only after a backslash
_CONTROLS = {"n": "\n", "t": "\t"}

_COST_OF_A_MATCH = 200  # in the workspace's characters


@immutable
class Instruction:
    verb: str
    first: str  # an address: a number, `$`, or `/` and an RE2 expression
    last: str
    is_negated: bool
    pattern: str = ""
    template: tuple[str | int, ...] = ()  # text, and the numbers of groups
    flags: str = ""

    @property
    def literal_text(self) -> str:
        return "".join(part for part in self.template if isinstance(part, str))


def read_script(script: str, *, extended: bool) -> tuple[list[Instruction], bool]:
    """The instructions that were understood, and whether that is all of them."""
    instructions = []
    position, end, is_whole = 0, len(script.rstrip("; \t\n")), True
    while position < end:
        if found := _COMMAND.match(script, position):
            instructions.append(_instruction(found, extended))
            position = found.end()
        else:
            is_whole = False
            # Each retry may scan the rest, so only a short script is searched for more instructions.
            separator = _SEPARATOR.search(script, position) if end < _LONGEST_RETRIED else None
            position = separator.end() if separator else end
    return instructions, is_whole


def _instruction(found: re.Match[str], extended: bool) -> Instruction:
    where = _address(found["first"], extended), _address(found["last"], extended), bool(found["negated"])
    if found["simple"]:
        return Instruction(found["simple"], *where)
    if found["verb"]:
        text = re.sub(
            r"(?s)\\(.)", lambda pair: _CONTROLS.get(pair[1], pair[1]), found["text"].removeprefix("\\")
        )
        return Instruction(found["verb"], *where, template=(text,))
    case = "(?i)" if "i" in found["flags"].lower() else ""
    pattern = case + as_re2(found["pattern"], extended=extended, delimiter=found["delimiter"])
    template = tuple(map(_template_part, _REPLACEMENT_TOKEN.findall(found["replacement"])))
    return Instruction("s", *where, pattern, template, found["flags"])


def _address(text: str | None, extended: bool) -> str:
    if not text or not text.startswith("/"):
        return text or ""
    body, _, flag = text[1:].rpartition("/")
    return ("/(?i)" if flag else "/") + as_re2(body, extended=extended)


def as_re2(pattern: str, *, extended: bool, delimiter: str = "/") -> str:
    """Translates a POSIX expression, in which `delimiter` is escaped, into RE2's syntax."""

    def translate(token: str) -> str:
        if token in ("\\<", "\\>"):
            return r"\b"
        if token == f"\\{delimiter}":
            return re.escape(delimiter)
        if not extended and token[-1] in _SWAPPED and not token.startswith("["):
            return token[-1] if token.startswith("\\") else f"\\{token}"
        return token

    return "".join(map(translate, _REGEX_TOKEN.findall(pattern)))


def _template_part(token: str) -> str | int:
    if token == "&":
        return 0
    if not token.startswith("\\"):
        return token
    return int(token[1]) if token[1] in "0123456789" else _CONTROLS.get(token[1], token[1])


def sed(call: Invocation) -> str:
    options = parse(call.arguments, "-e --expression -f --file -l", attached="-i")
    operands = [name for name in options.operands if name]  # macOS spells it `-i ''`
    scripts = options.values("-e --expression") + [call.read(name) for name in options.values("-f --file")]
    script = "\n".join(scripts or operands[:1])
    instructions, is_whole = read_script(script, extended=options.has("-E -r --regexp-extended"))
    is_whole = is_whole and is_known(script) and not options.has("-z --null-data")
    editor = _Editor(call.workspace, instructions, is_whole, is_quiet=options.has("-n --quiet --silent"))
    return _edit(call, editor, operands if scripts else operands[1:], in_place=options.has("-i --in-place"))


def perl(call: Invocation) -> str:
    options = parse(call.arguments, "-e -E -I -M", attached="-i")
    if not options.has("-p -n"):
        return UNKNOWN
    script = re.sub(r"\$\{?([1-9])\}?", r"\\\1", ";".join(options.values("-e -E")))
    instructions, is_whole = read_script(script, extended=True)
    substitutions = [each for each in instructions if each.verb == "s"]
    is_whole = is_whole and substitutions == instructions and not options.has("-n -0") and "&" not in script
    return _edit(
        call, _Editor(call.workspace, substitutions, is_whole), options.operands, in_place=options.has("-i")
    )


def _edit(call: Invocation, editor: "_Editor", names: list[str], *, in_place: bool) -> str:
    if not in_place:
        return editor.edited(call.read_all(names))
    for name in names:
        call.edit(name, editor.edited(call.read(name)))
    return ""


@dataclass
class _Editor:
    workspace: Workspace
    instructions: list[Instruction]
    is_whole: bool
    is_quiet: bool = False

    def edited(self, content: str) -> str:
        is_plain = all(re.fullmatch("[gpiI]*[1-9]?[gpiI]*", each.flags) for each in self.instructions)
        if self.is_whole and is_plain and is_known(content):
            try:
                return self._run(content)
            except (BadRegex, IndexError):
                pass  # a back-reference, which has no linear-time match, or a group that does not exist
        inserted = [line for each in self.instructions for line in lines_of(shown(each.literal_text))]
        return with_lines(UNKNOWN if self.is_quiet else content, inserted)

    def _run(self, content: str) -> str:
        lines = lines_of(content)
        self.workspace.spend(len(self.instructions) * (len(content) + 20 * len(lines)))
        steps = [_Step(each, self.workspace) for each in self.instructions]
        output: list[str] = []
        size = 0
        for number, line in enumerate(lines, 1):
            printed = self._cycle(steps, line, number, is_last=number == len(lines))
            output += printed
            size += sum(map(len, printed))
            check_size(size)
        return "\n".join(output) + ("\n" if output and content.endswith("\n") else "")

    def _cycle(self, steps: list["_Step"], line: str, number: int, *, is_last: bool) -> list[str]:
        printed: list[str] = []
        appended: list[str] = []
        for step in steps:
            if not step.selects(line, number, is_last):
                continue
            verb, text = step.instruction.verb, step.instruction.literal_text
            if verb == "s":
                line, has_matched = step.substitute(line)
                printed += [line] if has_matched and "p" in step.instruction.flags else []
            elif verb == "a":
                appended.append(text)
            elif verb in "ip":
                printed.append(text if verb == "i" else line)
            else:
                return printed + ([text] if verb == "c" and not step.is_in_range else []) + appended
        return printed + ([] if self.is_quiet else [line]) + appended


class _Step:
    """An instruction, with its place in the file."""

    def __init__(self, instruction: Instruction, workspace: Workspace) -> None:
        self.instruction = instruction
        self.is_in_range = False
        self._workspace = workspace
        addresses = (instruction.first, instruction.last)
        self._regexes = {each: compile_regex(each[1:]) for each in addresses if each.startswith("/")}
        self._pattern = compile_regex(instruction.pattern or instruction.first[1:])

    def selects(self, line: str, number: int, is_last: bool) -> bool:
        first, last = self.instruction.first, self.instruction.last
        if self.is_in_range or (first == "0" and number == 1):
            is_selected = True
            self.is_in_range = not self._is_at(last, line, number, is_last)
        else:
            is_selected = self._is_at(first, line, number, is_last)
            is_past = last.isdecimal() and int(last) <= number
            self.is_in_range = is_selected and bool(last) and not is_past and not is_last
        return is_selected != self.instruction.is_negated

    def substitute(self, line: str) -> tuple[str, bool]:
        flags = self.instruction.flags
        wanted = int(re.sub(r"\D", "", flags) or 1)
        parts, position, size, previous_end = [], 0, 0, -1
        count = 0
        for match in self._pattern.finditer(line):
            self._workspace.spend(_COST_OF_A_MATCH + len(line))  # each search may scan the whole line
            if match.end() == previous_end:
                continue  # sed takes no empty match right after another
            count, previous_end = count + 1, match.end()
            if count >= wanted:
                parts += [line[position : match.start()], self._replacement(match)]
                position, size = match.end(), size + len(parts[-1])
                check_size(size)
                if "g" not in flags:
                    break
        return "".join(parts) + line[position:], bool(parts)

    def _replacement(self, match: Any) -> str:
        template = self.instruction.template
        return "".join(part if isinstance(part, str) else match.group(part) or "" for part in template)

    def _is_at(self, address: str, line: str, number: int, is_last: bool) -> bool:
        if address in self._regexes:
            return self._regexes[address].search(line) is not None
        return is_last if address == "$" else not address or int(address) == number
