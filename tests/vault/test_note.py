import json
import os
from datetime import date, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.examples import examples
from timonel.vault.note import NoteError, NoteStatus, NoteType, parse_note
from timonel.vault.note_files import read_page

PATH = Path("vault/use-uv.md")
CLEAN = """---
type: lesson-error
title: Install packages with uv
status: active
project: shop
tags: [python, packaging]
date: 2026-12-21
source: chairman_corrigiu
rule:
  action: block
  command: '^pip3? install\\b'
---
pip leaves uv.lock out of date.
"""


def note(*lines, body=""):
    return parse_note("\n".join(["---", "type: standard", *lines, "---", body]), PATH)


def essence(found):
    return [getattr(found, name) for name in found.__slots__ if name != "meta"]


def test_every_field_is_read():
    found = parse_note(CLEAN, PATH)
    assert (found.id, found.type, found.status) == ("use-uv", NoteType.ERROR, NoteStatus.ACTIVE)
    assert (found.title, found.body) == ("Install packages with uv", "pip leaves uv.lock out of date.")
    assert (found.projects, found.tags, found.date) == (
        ("shop",),
        ("python", "packaging"),
        date(2026, 12, 21),
    )
    assert found.meta["rule"] == {"action": "block", "command": r"^pip3? install\b"}
    assert (found.source, found.private, found.unverified) == ("chairman_corrigiu", False, False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", "  \n"),
        ("\n", "\n\n"),
        ("---\ntype", "\ufeff---\ntype"),
        ("---\ntype", "\n\n---\ntype"),
        ("---\ntype", "# A title on top\n\n---\ntype"),
        ("---\npip", "...\npip"),
        ("type: lesson-error", "TYPE: Lesson-Error"),
        ("type: lesson-error", '"type": "lesson_error" # mine'),
        ("type: lesson-error", "type:\n  - lesson-error"),
        ("status: active", "Status: ACTIVE"),
        ("status: active", "status:"),
        ("project: shop", "projects: [shop]"),
        ("project: shop", 'project: "[[shop]]"'),
        ("project: shop", "project: [[shop]]"),
        ("[python, packaging]", "python, packaging"),
        ("[python, packaging]", '"#python #packaging"'),
        ("[python, packaging]", "#python #packaging"),
        ("[python, packaging]", "\n- python\n-\n- packaging"),
        ("  action", "  Action"),
        *[
            ("2026-12-21", spelling)
            for spelling in (
                '"2026-12-21"',
                "2026-12-21T23:30:00-03:00",
                "2026-12-21 09:15",
                "2026/12/21",
                "20261221",
                "21/12/2026",
                "12/21/2026",
                "21.12.2026",
                "December 21st, 2026",
                "21-Dec-2026",
                "martes, 21 de diciembre de 2026",
                "21 de dezembro de 2026",
            )
        ],
    ],
)
def test_a_note_as_people_save_it_reads_like_a_clean_one(old, new):
    assert essence(parse_note(CLEAN.replace(old, new), PATH)) == essence(parse_note(CLEAN, PATH))


@pytest.mark.parametrize("typed", ["no", "007", "1.10", "12:30", "2026-13-45", "1e3", "42", "../../x"])
def test_yaml_guesses_nothing_about_text(typed):
    found = note(f"title: {typed}", f"id: {typed}", f"project: {typed}")
    assert (found.title, found.id, found.projects) == (typed, typed, (typed,))


def test_meta_holds_json_values_under_lower_case_keys():
    found = note("Repeats: 3", "witness: {by: person, at: 2026-12-01, sure: true, share: 0.5}")
    assert found.meta["repeats"] == 3
    assert found.meta["witness"] == {"by": "person", "at": "2026-12-01", "sure": True, "share": 0.5}


def test_a_missing_title_is_the_first_heading_or_the_file_name():
    assert note(body="\n# Use uv\ntext").title == "Use uv"
    assert note(body="text").title == "use-uv"


def test_a_body_that_holds_fences_is_only_text():
    found = note(body="one\n---\nstatus: retired\n---\ntwo")
    assert (found.status, found.body) == (NoteStatus.ACTIVE, "one\n---\nstatus: retired\n---\ntwo")


@pytest.mark.parametrize("line", ["", "date: 01/02/2026"])
def test_without_a_clear_date_the_file_gives_it(tmp_path, line):
    path = tmp_path / "a.md"
    path.touch()
    os.utime(path, (0, datetime(2025, 3, 4, 12).timestamp()))
    assert parse_note(f"---\ntype: standard\n{line}\n---\n", path).date == date(2025, 3, 4)


@pytest.mark.parametrize(
    ("typed", "private"), [("true", True), ("Yes", True), ("sí", True), ("no", False), ("FALSE", False)]
)
def test_private(typed, private):
    assert note(f"private: {typed}").private is private


def test_what_narrows_a_standard():
    found = note("paths: src/**", "language: [python, go]", "trigger: eval, shell=True")
    assert (found.paths, found.languages) == (("src/**",), ("python", "go"))
    assert found.triggers == ("eval", "shell=True")


def test_scope_is_blind_to_case_and_accents():
    found = note("project: Café, shop", "area: Cobrança")
    assert found.applies_to()
    assert found.applies_to("CAFE", "anyone", "cobranca")
    assert not found.applies_to("general")
    assert not found.applies_to("shop", area="sales")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# Just a page\n\ntype: standard\n",
        "Heading\n---\nprose, type: standard\n",
        "---\ntype: recipe\n---\n",
        "---\ntype: lesson-plan\nbroken: [\n---\n",
        "---\ntitle: Monday: a list\n---\n",
        "---\ncreated: {{date}}\n---\n",
        "---\ntype: lesson-error\ntitle: {{title}}\n---\n",
        '---\ntype: standard\ndate: "<% tp.date.now() %>"\n---\n',
        "---\nshipping:\n  type: standard\n---\n",
        "---\nA ruler, then prose.\n",
    ],
)
def test_other_pages_are_no_notes_and_no_errors(text):
    assert parse_note(text, PATH) is None


BOMB = ["a0: &a0 [x, x, x, x]"] + [f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]" for n in range(15)]
TOWER = ["a0: &a0 x"] + [f"a{n + 1}: &a{n + 1} [*a{n}]" for n in range(30)]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["title: Deploy: paso 2"], "broken YAML at line 3"),
        (["status: draft"], "`status` is unknown"),
        (["status: false"], "`status` is unknown"),
        (["status: pending", "Status: active"], "twice"),
        (["status: pending", "status: active"], "twice"),
        (["rule:", "\xa0\xa0command: pip"], "no-break spaces"),
        (["rule: no pip"], "`rule` is not a mapping"),
        (["project: {a: b}"], "`project` is a mapping"),
        (["paths: *py"], "alias"),
        (["loop: &a [*a]"], "alias"),
        (["title: a\x00b"], "control character"),
        (["deep: " + "[" * 40_000], "nest"),
        (["deep: " + "[" * 21 + "]" * 21], "20 levels"),
        (TOWER, "20 levels"),
        (BOMB, "aliases expand"),
        (["long: " + "x" * 100_000], "100,000 characters"),
    ],
)
def test_a_broken_note_is_named_with_its_cause(lines, cause):
    with pytest.raises(NoteError, match=cause) as raised:
        note(*lines)
    assert str(PATH) in str(raised.value)


def test_front_matter_that_never_ends_is_named():
    with pytest.raises(NoteError, match="never ends"):
        parse_note("---\ntype: standard\nSome text.\n", PATH)


def test_an_error_quotes_no_value():
    with pytest.raises(NoteError) as raised:
        note("token: hunter2: x")
    assert "hunter2" not in str(raised.value)


def test_modest_aliases_work():
    found = note("base: &base {action: warn}", "rule: {<<: *base, regex: x}")
    assert found.meta["rule"] == {"action": "warn", "regex": "x"}


PIECES = st.sampled_from(
    [*"\n\n\n \t:-[]{}#&*!|>'\",?%", "---", ": ", "\n  ", "status", "rule", "tags", "date", "a", "12", "<<"]
)


@settings(derandomize=True, database=None, deadline=None, max_examples=examples(500))
@given(st.lists(PIECES | st.text(max_size=3), max_size=30).map("".join))
def test_any_front_matter_gives_a_sound_note_or_a_named_error(front):
    try:
        found = note(front)
    except NoteError as error:
        assert str(error).startswith(str(PATH))
    else:
        assert found is None or (
            found.id and found.title and json.loads(json.dumps(found.meta)) == found.meta
        )


@pytest.mark.parametrize(
    ("typed", "always", "named"),
    [
        ("always: true", True, False),
        ("Always: Sí", True, False),
        ('always: "TRUE"', True, False),
        ("always: no", False, False),
        ("always:", False, False),
        ("always: often", False, True),
    ],
)
def test_always_is_read_as_people_type_it(typed, always, named):
    note, cause = read_page(f"---\ntype: standard\n{typed}\n---\n".encode(), Path("a.md"))
    assert (note.always, "`always`" in cause) == (always, named)
