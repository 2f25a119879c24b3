"""Rewrites the generated parts of docs/, and the plugin's manifest, from the code.

With --check, fails if they have drifted instead.
"""

import json
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from timonel.cli.main import cli
from timonel.gates.states import GATE, MISSION
from timonel.hosts.claude_code.host import CLAUDE_CODE
from timonel.hosts.installer import installer_of
from timonel.lessons.changes import LESSON
from timonel.server.arguments import input_schema
from timonel.server.tools import TOOLS
from timonel.settings.places import Places
from timonel.settings.schema import Settings
from timonel.settings.section import Section
from timonel.store.events import KINDS
from timonel.util.text import to_json
from timonel.util.version import __version__

DOCS = Path(__file__).resolve().parent.parent / "docs"
MANIFEST = DOCS.parent / ".claude-plugin" / "plugin.json"
BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def commands() -> str:
    """A list of the plain commands, then one for each group."""
    root = click.Context(cli, info_name="timonel")
    sections = [entries(it for it in children(root) if not isinstance(it.command, click.Group))]
    for group in children(root):
        if isinstance(group.command, click.Group):
            about = " ".join(group.command.help.split())
            sections += [f"## {group.command_path}", about, entries(children(group))]
    return "\n\n".join(sections)


def children(group: click.Context) -> Iterator[click.Context]:
    for name in group.command.list_commands(group):
        yield click.Context(group.command.get_command(group, name), group, name)


def entries(contexts: Iterable[click.Context]) -> str:
    lines = []
    for context in contexts:
        command = context.command
        arguments = [it for it in command.collect_usage_pieces(context) if it != command.options_metavar]
        options = [it for it in command.params if isinstance(it, click.Option) and not it.hidden]
        arguments += ["[--json]" for it in options if "--json" in it.opts]
        usage = " ".join([context.command_path.removeprefix("timonel "), *arguments])
        summary = " ".join(command.help.split("\n\n")[0].split())
        lines.append(f"- `{usage}`: {summary}")
        for option in options:
            if "--json" not in option.opts:
                spelling, meaning = option.get_help_record(context)
                lines.append(f"  - `{spelling}`: {' '.join(meaning.split())}")
    return "\n".join(lines)


def settings(section: type[Section] = Settings, path: str = "") -> str:
    lines, tables = [], []
    for key, field in section.model_fields.items():
        inner = next(
            (it for it in types_in(field.annotation) if isinstance(it, type) and issubclass(it, Section)),
            None,
        )
        if inner:
            named = ".NAME" if get_origin(field.annotation) is dict else ""
            tables.append(settings(inner, f"{path}.{key}{named}".lstrip(".")))
        else:
            lines.append(f"- `{key}`{default_of(field)}: {meaning_of(field)}")
    heading = f"### [{path}]" if path else "### Top level"
    return "\n\n".join([heading, "\n".join(lines), *tables])


def types_in(annotation: object) -> Iterator[object]:
    yield annotation
    for inner in get_args(annotation):
        yield from types_in(inner)


def default_of(field: FieldInfo) -> str:
    if field.is_required():
        return " (required)"
    return "" if field.default is None else f" (`{to_json(field.default)}`)"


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


def manifest() -> str:
    project = tomllib.loads((DOCS.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    about = {key: project[key] for key in ("name", "description", "license")}
    parts = installer_of(CLAUDE_CODE, Places.from_environment({}), {}).plugin_manifest()
    return (
        json.dumps(about | {"version": __version__, "author": {"name": "Timonel"}} | parts, indent=2) + "\n"
    )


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
    for page in [*sorted(DOCS.rglob("*.md")), MANIFEST]:
        old = page.read_text(encoding="utf-8")
        new = BLOCK.sub(lambda found: f"{found[1]}{GENERATORS[found[2]]()}\n{found[3]}", old)
        new = manifest() if page == MANIFEST else new
        if new != old and check:
            drifted.append(page.name)
        elif new != old:
            page.write_text(new, encoding="utf-8")
    if drifted:
        print(f"Out of date: {', '.join(drifted)}. Run scripts/generate_docs.py.", file=sys.stderr)
    return bool(drifted)


if __name__ == "__main__":
    sys.exit(main("--check" in sys.argv))
