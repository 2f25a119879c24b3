"""Our section of SOUL.md, as changes to its text that keep every other character, and `timonel soul`.

The section ends in a seal that holds its language and a digest of its words. That tells our text from
a user's edit of it, and keeps whatever the user adds below it out of the section.
"""

import os
import re
from collections.abc import Iterator

import click

from timonel.hosts.changes import FileEdit
from timonel.hosts.documents import BOM, line_end, read_exactly
from timonel.hosts.hermes.plugin import LAUNCH_FILE
from timonel.hosts.hermes.profiles import find_home
from timonel.hosts.hermes.soul_text import LANGUAGES, PERSONA, TITLE, rules
from timonel.settings.places import Places
from timonel.util.errors import TimonelError
from timonel.util.immutable import immutable
from timonel.util.text import digest, fold

HERMES_LIMIT = 20_000  # characters; with a small model, Hermes cuts the middle out of a longer file

_FENCE_OR_HEADING = re.compile(
    r"(?:^|(?<=\A\ufeff))(?:"
    r" {0,3}(?P<fence>`{3,}|~{3,})[^`\n]*\n(?s:.*?)^ {0,3}(?P=fence)[`~]*[ \t\r]*$"
    r"| {0,3}(?P<hashes>#{1,6})[ \t]+(?P<title>[^\r\n]*)"
    r"|(?<=\n\n)\w[^\n]*\n(?:=+|-{2,})[ \t]*$"
    r"|(?<=\n\r\n)\w[^\n]*\n(?:=+|-{2,})[ \t]*\r?$"
    r")",
    re.MULTILINE,
)
_SEAL = re.compile(r"<!-- timonel (?P<language>es|en) (?P<digest>\w+) -->")
# Ultratimonel's text has no seal and no subsection, and its last line is about SKIP.
_ULTRATIMONELS = re.compile(r"(?s)(?=.*`assert_gates\(\)`).*?(?:devuelve SKIP[^\n]*|(?=\n {0,3}#{3,6} ))")


class EditedError(TimonelError):
    """The user has changed our words."""


@immutable
class SoulSection:
    start: int
    end: int  # before its last line end
    language: str | None  # None unless we sealed it
    edited: bool


@click.command("soul")
@click.option("--force", is_flag=True, help="Act even if you have edited Timonel's text.")
@click.option("--dry-run", is_flag=True, help="Show the diff, and write nothing.")
@click.option("--remove", "removing", is_flag=True, help="Take the section out.")
@click.option(
    "--language",
    type=click.Choice(LANGUAGES, case_sensitive=False),
    help="The language of the rules. Default: as last time, or es.",
)
def command(force: bool, dry_run: bool, removing: bool, language: str | None) -> None:
    """Put the pre-flight rules in Hermes's SOUL.md, after a backup."""
    home = find_home(Places.from_environment(os.environ), os.environ)
    path, with_plugin = home.folder / "SOUL.md", (home.hooks / LAUNCH_FILE).exists()
    before = read_exactly(path)
    if removing:
        after = before and remove(before, force=force)
    else:
        after = deploy(before or "", with_plugin=with_plugin, language=language, force=force)
    if after == before:
        click.echo(f"{path} {'has no pre-flight section' if removing else 'is up to date'}.")
        return
    if dry_run:
        click.echo(FileEdit(path, before, after).preview())
    else:
        FileEdit(path, before, after).make(click.echo)
    for remark in remarks(before or "", after or ""):
        click.echo(remark)


def deploy(text: str, *, with_plugin: bool, language: str | None = None, force: bool = False) -> str:
    found = _replaceable(text, force)
    language = language or (found[0].language if found else None) or LANGUAGES[0]
    body = rules(language, with_plugin=with_plugin)
    section = f"## {TITLE}\n\n{body}\n<!-- timonel {language} {_digest(body)} -->"
    return _put(text, found, section)


def remove(text: str, *, force: bool = False) -> str:
    return _without(text, _replaceable(text, force))


def restore(text: str, original: str) -> str:
    """Swaps our section for the one that `original` had, if it had one."""
    found = _replaceable(text, force=False)
    if not found or not found[0].language:
        return text
    former = sections(original)
    if not former:
        return _without(text, found)
    return _put(text, found, original[former[0].start : former[0].end].replace("\r\n", "\n"))


def remarks(before: str, after: str) -> list[str]:
    """Returns what the user should know about a deployment."""
    found = []
    if _is_blank(before):
        found.append(
            "SOUL.md had no persona and Hermes would not add one now, so it starts with a plain one."
        )
    if any(not section.language for section in sections(before)):
        found.append("SOUL.md had other pre-flight rules, which give way to these. Its backup keeps them.")
    if len(after) > HERMES_LIMIT:
        found.append(f"SOUL.md is over {HERMES_LIMIT:,} characters, so Hermes may leave out its middle.")
    return found


def sections(text: str) -> list[SoulSection]:
    headings = [match for match in _FENCE_OR_HEADING.finditer(text) if not match["fence"]]
    return list(_sections(text, headings))


def _sections(text: str, headings: list[re.Match[str]]) -> Iterator[SoulSection]:
    for index, heading in enumerate(headings):
        if fold(heading["title"] or "").strip("# \t") != fold(TITLE):
            continue
        level = len(heading["hashes"])
        peers = (later.start() for later in headings[index + 1 :] if len(later["hashes"] or "#") <= level)
        body = text[heading.end() : next(peers, len(text))]
        if seal := _SEAL.search(body):
            edited = seal["digest"] != _digest(body[: seal.start()])
            yield SoulSection(heading.start(), heading.end() + seal.end(), seal["language"], edited)
        else:
            was_ours = any(line in body for line in _closing_lines())
            theirs = _ULTRATIMONELS.match(body)
            body = theirs[0] if theirs and not was_ours else body
            yield SoulSection(heading.start(), heading.end() + len(body.rstrip()), None, was_ours)


def _closing_lines() -> list[str]:
    return [line for language in LANGUAGES for line in rules(language, with_plugin=True).splitlines()[-4:]]


def _replaceable(text: str, force: bool) -> list[SoulSection]:
    found = sections(text)
    if any(section.edited for section in found) and not force:
        raise EditedError(
            "You have edited Timonel's section of SOUL.md, so it was left as it is. "
            "`timonel soul --force` replaces it, and `timonel soul --force --remove` removes it."
        )
    return found


def _put(text: str, found: list[SoulSection], section: str) -> str:
    newline = line_end(text)
    section = section.replace("\n", newline)
    if found:
        text = _without(text, found[1:])
        return text[: found[0].start] + section + text[found[0].end :]
    if _is_blank(text):
        text += PERSONA.replace("\n", newline)
    # The file ends as it did, with or without a line end, so that removal gives back the same bytes.
    return f"{text}{newline}{section}{newline}" if text.endswith("\n") else f"{text}{newline * 2}{section}"


def _without(text: str, found: list[SoulSection]) -> str:
    for section in reversed(found):
        before, after = text[: section.start], text[section.end :]
        if gap := re.search(r"(?:\r?\n){1,2}\Z", before):
            joined_up = after and not after.startswith(("\r", "\n"))
            text = before + after if joined_up else before[: gap.start()] + after
        else:
            text = before + after.lstrip("\r\n")
    return text


def _is_blank(text: str) -> bool:
    return not text.removeprefix(BOM).strip()


def _digest(body: str) -> str:
    """It ignores spacing, which editors change by themselves."""
    return digest(*body.split())[:8]
