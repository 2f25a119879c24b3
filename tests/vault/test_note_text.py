import re
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.examples import examples
from timonel.vault.note import NoteError, NoteStatus, NoteType, parse_note
from timonel.vault.note_text import edit_note, file_stem, render_note

PATH = Path("a.md")
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=examples(200))
BY_HAND = """\
---
# Reviewed in March
Type: standard
Status:   pending   # until Ana looks
zip: 007
tags:
    - one   # the first
    - two
# About the rule
rule:
   action: warn  # for now
   # keep this narrow
   regex: "a#b"
   fix: |
      Do this.

cssclass: wide
---

Body,  with --- in it.
"""


def test_a_rendered_note_is_plain_yaml():
    meta = {"type": NoteType.ERROR, "title": "Deploy: paso 2 ⚠️", "tags": ("a", "b"), "area": None}
    assert render_note(meta | {"date": date(2026, 12, 1)}, "Señal\n") == (
        "---\ntype: lesson-error\ntitle: 'Deploy: paso 2 ⚠️'\ntags: [a, b]\ndate: 2026-12-01\n---\nSeñal\n"
    )


@pytest.mark.parametrize(
    "title", ["Deploy: paso 2", "../../x", "a\n---\nstatus: active", "{{title}}", "<% x %>", "null", "# no"]
)
def test_a_title_is_only_text(title):
    text = render_note({"type": "standard", "title": title, "status": "pending"}, "---\nstatus: active\n---")
    found = parse_note(text, PATH)
    assert (found.title, found.status) == (title, NoteStatus.PENDING)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("changes", "old", "new"),
    [
        ({}, "", ""),
        ({"zip": "007", "tags": ["one", "two"], "absent": None}, "", ""),
        ({"status": NoteStatus.ACTIVE}, "Status:   pending ", "Status: active "),
        ({"repeats": 2}, "wide\n", "wide\nrepeats: 2\n"),
        ({"TAGS": None}, "tags:\n    - one   # the first\n    - two\n", ""),
        ({"rule": {"action": "block", "regex": "a#b", "fix": "Do this.\n"}}, "warn", "block"),
        ({"rule": {"action": "warn", "regex": "a#b"}}, "   fix: |\n      Do this.\n", ""),
        ({"zip": {"at": datetime(2026, 1, 2, tzinfo=UTC)}}, " 007", "\n  at: '2026-01-02T00:00:00+00:00'"),
    ],
)
def test_an_edit_changes_nothing_else(changes, old, new, line_end):
    def saved(text):
        return "\ufeff" + text.replace("\n", line_end)

    assert edit_note(saved(BY_HAND), changes) == saved(BY_HAND.replace(old, new))


def test_a_new_body_takes_the_line_ends_of_the_file():
    assert (
        edit_note("---\r\ntype: standard\r\n---", {}, "a\nb") == "---\r\ntype: standard\r\n---\r\na\r\nb\r\n"
    )


def test_a_page_without_front_matter_gets_some():
    assert edit_note("Text\n", {"type": "standard"}) == "---\ntype: standard\n---\nText\n"


def test_front_matter_between_braces_can_be_edited():
    edited = edit_note('---\n{"type": "standard", "x": 1}\n---\n', {"status": "retired"})
    assert parse_note(edited, PATH).meta == {"type": "standard", "x": 1, "status": "retired"}


@pytest.mark.parametrize("front", ["title: [", "title: &name a\nalias: *name"])
def test_an_edit_that_would_lose_something_is_refused(front):
    with pytest.raises(NoteError, match="cannot be edited"):
        edit_note(f"---\ntype: standard\n{front}\n---\n", {"title": "b"})


@pytest.mark.parametrize(
    ("title", "stem"),
    [
        ("Deploy: paso 2", "deploy-paso-2"),
        ("../../x", "x"),
        ("Migración ⚠️", "migracion"),
        ("NUL", "nul-note"),
    ],
)
def test_file_stem(title, stem):
    assert file_stem(title) == stem


TEXT = st.text(st.sampled_from("\n\r\t -:#'\"[{|>&*1.a\x85\u2028\ufeff😀") | st.characters(codec="utf-8"))
KEYS = st.sampled_from(["zip", "cssclass", "witness", "no", "two words"])
VALUES = st.recursive(
    TEXT | st.booleans() | st.integers(-(10**9), 10**9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@SEEDED
@given(TEXT)
def test_any_title_gives_a_safe_file_name(title):
    stem = file_stem(title * 9)
    assert re.fullmatch(r"\w[\w-]*", stem)
    assert len(stem.encode()) <= 60


@SEEDED
@given(st.dictionaries(KEYS, VALUES), TEXT)
def test_what_is_rendered_reads_back_here_and_in_other_tools(extra, body):
    meta = {"type": "standard", **extra}
    text = render_note(meta, body)
    assert parse_note(text, PATH).meta == meta == next(yaml.safe_load_all(render_note(meta, "")))
    assert parse_note(text, PATH).body.split() == body.removeprefix("\ufeff").split()


@SEEDED
@given(st.dictionaries(KEYS, VALUES), st.lists(st.dictionaries(KEYS, VALUES | st.none()), max_size=3))
def test_edits_add_up_and_keep_the_rest(start, edits):
    for text in (BY_HAND, BY_HAND.replace("\n", "\r\n"), render_note({"type": "standard", **start}, "Body")):
        before = parse_note(text, PATH)
        expected = dict(before.meta)
        for changes in edits:
            text = edit_note(text, changes)
            expected = {key: value for key, value in (expected | changes).items() if value is not None}
        after = parse_note(text, PATH)
        assert (after.meta, after.body) == (expected, before.body)
        assert "rule" not in expected or "# keep this narrow" in text
