"""Odd input to the readers of shells, patches and front matter, and what such input has found."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testkit.forking import WARM_PYTHON
from tests.actions.test_properties import remote, seeded
from tests.support.examples import examples
from timonel.actions.shell import syntax
from timonel.util.errors import TimonelError
from timonel.vault.note import parse_note

ODD = ["\0", "\ud800", "\U0010ffff", "²", "\ufdd0", "\r", "\n", " ", "'", '"', "\\"]
GIT = "commit checkout switch push branch worktree add clone show grep -C -b -m -F -t -- HEAD: a : ;"
POWERSHELL = "; | && ( ) { } $( @' '@ ` & > 2>&1 $a = $env:A # <# rm sls Set-Content -Path -Pattern , a ~"
DIFF = [
    "diff --git a/a b/",
    "rename from ",
    "rename to ",
    "copy to ",
    "--- ",
    "+++ ",
    "new mode ",
    "\\377",
    "@@",
    "a",
]
YAML = "-_ :_ ?_ [ ] { } &a_ *a <<:_ !!set_ !!int_ !!timestamp_ rule: tags:_ created:_ 2020-13-45 = # ---"


def soup(pieces, gaps=("", " ")):
    return st.builds(str.join, st.sampled_from(gaps), st.lists(st.sampled_from([*pieces, *ODD]), max_size=12))


@settings(seeded, max_examples=examples(400))
@given(soup(GIT.split(), [" "]), soup(POWERSHELL.split()), soup(DIFF, [""]))
def test_no_git_line_powershell_line_or_diff_raises(arguments, powershell, diff):
    assert remote("Bash", command=f"git; git {arguments}").commands[0].text == "git"
    assert remote("PowerShell", command=f"first; {powershell}").commands[0].text == "first"
    changes = remote("Bash", command=f"git apply <<'END'\n{diff}\nEND").changes
    assert all(change.path.is_absolute() for change in changes)


@settings(seeded, max_examples=examples(800))
@given(soup([piece.replace("_", " ") for piece in YAML.split()]))
def test_any_front_matter_gives_a_note_or_a_plain_error(front):
    with suppress(TimonelError):
        text = f"---\ntype: standard\n{front}\n---\nbody".encode(errors="replace").decode()
        note = parse_note(text, Path("a.md"))
        assert note is None or note.id


def test_a_high_code_point_after_a_brace_does_not_crash_the_grammar():
    code = r"""
from pathlib import Path
from timonel.actions.calls import shell_action
for start in ("{", "echo {1", "echo {1..", "echo ${"):
    action = shell_action(f"a; {start}\U0010fff0}}\nb", Path("/p"), user_home=Path("/h"), remote=True)
    assert "b" in [each.text for each in action.commands]
"""
    assert subprocess.run([WARM_PYTHON, "-c", code]).returncode == 0


@pytest.mark.parametrize("word", ["Zq", "Zq41_", "ZZqé_", "é😀Zq", "\\é"])
def test_what_is_hidden_from_the_grammar_comes_back(word):
    assert remote("Bash", command=f"A={word}; a '{word}'").commands[0].words == ("a", word)


@pytest.mark.parametrize("junk", ["a=(" * 60_000, "[[ " + "&& &&+" * 30_000], ids=["arrays", "tests"])
def test_a_script_that_the_grammar_takes_minutes_over_is_given_up(monkeypatch, junk):
    monkeypatch.setattr(syntax, "MAX_PARSE_SECONDS", 0.3)
    started = time.process_time()
    action = remote("Bash", command=f"pip install x\n{junk}")
    assert action.is_cut_short and action.commands[0].text == "pip install x"
    assert time.process_time() - started < 20
