"""Rewrites the generated parts of docs/ from the code. With --check, fails if they have drifted instead."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from timonel.cli.main import cli
from timonel.gates.states import GATE, MISSION
from timonel.lessons.changes import LESSON
from timonel.server.arguments import input_schema
from timonel.server.tools import TOOLS
from timonel.settings.schema import Settings
from timonel.settings.section import Section
from timonel.store.events import KINDS
from timonel.util.text import to_json

DOCS = Path(__file__).resolve().parent.parent / "docs"
BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def commands(command: click.Command = cli, parent: click.Context | None = None, name: str = "timonel") -> str:
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    pages = [f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```"]
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            pages.append(commands(command.get_command(context, child), context, child))
    return "\n\n".join(pages)


def settings(section: type[Section] = Settings, path: str = "") -> str:
    rows, tables = [], []
    for key, field in section.model_fields.items():
        inner = next(
            (it for it in types_in(field.annotation) if isinstance(it, type) and issubclass(it, Section)),
            None,
        )
        if inner:
            named = ".NAME" if get_origin(field.annotation) is dict else ""
            tables.append(settings(inner, f"{path}.{key}{named}".lstrip(".")))
        else:
            rows.append([f"`{key}`", default_of(field), meaning_of(field)])
    heading = f"## [{path}]" if path else "## Top level"
    return "\n\n".join([heading, table(["Key", "Default", "Meaning"], rows), *tables])


def types_in(annotation: object) -> Iterator[object]:
    yield annotation
    for inner in get_args(annotation):
        yield from types_in(inner)


def default_of(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "unset" if field.default is None else f"`{to_json(field.default)}`"


def meaning_of(field: FieldInfo) -> str:
    choices = [
        f"`{choice}`"
        for it in types_in(field.annotation)
        if get_origin(it) is Literal
        for choice in get_args(it)
    ]
    return field.description + (f" One of {', '.join(choices)}." if choices else "")


def tools() -> str:
    rows = []
    for name, tool in TOOLS.items():
        schema = input_schema(tool.arguments)
        arguments = [key if key in schema["required"] else f"[{key}]" for key in schema["properties"]]
        rows.append([f"`{name}`", ", ".join(arguments), tool.arguments.__doc__])
    return table(["Tool", "Arguments", "What the model is told"], rows)


GENERATORS = {
    "commands": commands,
    "settings": settings,
    "tools": tools,
    "events": lambda: table(
        ["Event", "Meaning"], [[f"`{kind}`", meaning] for kind, meaning in KINDS.items()]
    ),
    **{it.name: lambda it=it: f"```mermaid\n{it.diagram()}\n```" for it in (GATE, MISSION, LESSON)},
}


def main(check: bool) -> int:
    drifted = []
    for page in sorted(DOCS.rglob("*.md")):
        old = page.read_text(encoding="utf-8")
        new = BLOCK.sub(lambda found: f"{found[1]}{GENERATORS[found[2]]()}\n{found[3]}", old)
        if new != old and check:
            drifted.append(page.name)
        elif new != old:
            page.write_text(new, encoding="utf-8")
    if drifted:
        print(f"Out of date: {', '.join(drifted)}. Run scripts/generate_docs.py.", file=sys.stderr)
    return bool(drifted)


if __name__ == "__main__":
    sys.exit(main("--check" in sys.argv))
