import difflib
import shlex
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.actions import analyse
from tests.support.examples import examples
from timonel.actions.model import added_lines
from timonel.actions.shell.launchers import LAUNCHERS
from timonel.actions.shell.programs import PROGRAMS

seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
LINE = st.text(
    st.characters(exclude_categories=("Cs", "Cc", "Cn", "Cf")) | st.sampled_from("'\"$`\\ #<(*{,}~")
)
SYNTAX = r"""
; | && || ( ) { } $( ` ' " < > >> << <<- <<< >& 2> EOF $a ${a%b} a= a=( * ~ .. / - -- -i -c -e -m
for in do done if then fi f() f sudo env uv run s/a/b/ 1,2d -exec {} + -delete %s {1..3} \
"""
SHELL_PIECES = [
    *PROGRAMS,
    *LAUNCHERS,
    *SYNTAX.split(),
    *("\n", "\0", "\ud800", "''", "²"),
]
PATCH_PIECES = [
    "*** Update File: a",
    "*** Add File: ",
    "*** Move File: a -> ",
    "*** Delete File: ..",
    "@@",
    "@@ a @@",
]


def remote(tool, **args):
    return analyse(tool, args, Path("/project"), user_home=Path("/home/user"), remote=True)


@settings(seeded, max_examples=examples(1000))
@given(st.lists(st.sampled_from(SHELL_PIECES), max_size=12), st.sampled_from([" ", ""]))
def test_any_shell_line_gives_absolute_paths_and_whole_commands(shell, pieces, gap):
    action = shell(gap.join(pieces).replace("/", "./").replace("..", "up"))
    assert all(change.path.is_absolute() and ".." not in change.path.parts for change in action.changes)
    assert all(command.words for command in action.commands)


@seeded
@given(st.lists(LINE, max_size=5))
def test_quoted_words_come_back_as_they_were(words):
    action = remote("Bash", command=shlex.join(["program", *words]))
    assert [command.words for command in action.commands] == [("program", *words)]


@seeded
@given(st.lists(LINE, max_size=5))
def test_a_quoted_heredoc_is_content_and_never_a_command(lines):
    body = "".join(f"{line}\n" for line in lines)
    action = remote("Bash", command=f"cat > f <<'THE_END'\n{body}THE_END\nafter")
    assert action.changes[0].after == body
    assert [command.text for command in action.commands] == ["cat", "after"]


@seeded
@given(st.lists(st.sampled_from([*PATCH_PIECES, "+a", "-a", " a", "\\", ""]) | st.text(), max_size=10))
def test_any_patch_gives_absolute_paths(lines):
    action = remote("patch", mode="patch", patch="\n".join(lines))
    assert all(change.path.is_absolute() for change in action.changes)


@seeded
@given(st.lists(st.sampled_from("abcdefg"), min_size=1), st.lists(st.sampled_from("abcdxyz"), min_size=1))
def test_a_patch_made_from_two_files_turns_one_into_the_other(call, project, old, new):
    (project / "f").write_text("\n".join(old) + "\n")
    hunk = list(difflib.unified_diff(old, new, n=1000, lineterm=""))[2:]
    (change,) = call("patch", mode="patch", patch="\n".join(["*** Update File: f", *hunk])).changes
    assert change.after == "\n".join(new) + "\n"


@seeded
@given(st.lists(st.sampled_from("abc")), st.lists(st.sampled_from("abcd")))
def test_added_lines_are_exactly_the_surplus(old, new):
    added = added_lines(old, new)
    assert Counter(line for _, line in added) == Counter(new) - Counter(old)
    assert all(new[number - 1] == line for number, line in added)


PAST_A_LIMIT = {
    "length": ("echo " + "a " * 200_000, "longer than"),
    "substitutions": ("echo " + "$(echo " * 500 + ")" * 500, "nested"),
    "groups": ("{ " * 5000 + "a" + "; }" * 5000, "nested"),
    "commands": ("a && " * 6000 + "a", "more than 5,000"),
    "pipes": ("a|" * 90_000, "pipes, redirections"),
    "redirections": ("<" * 190_000, "pipes, redirections"),
    "wrappers": ("sudo " * 1000 + "a", "wrappers"),
    "doubling": ("a=xx;" + "a=$a$a;" * 60, "builds a text"),
    "braces": ("echo " + "{a,b}" * 60, "braces"),
    "range": ("for n in {1..999999999}; do a; done", "rounds"),
    "self-running": ("a='eval $a'; eval $a", "nested"),
    "growing file": ("echo aaaa > f;" + "cat f f >> f;" * 60, "larger than"),
    "growing sed": ("echo aaaa > f;" + "sed -i 's/.*/&&&&&&&&/' f;" * 60, "builds a text"),
    "python": ('python -c \'a = "xx"' + "; a += a" * 60 + "'", "builds a text"),
    "unclosed": ("echo 'a", "could not be parsed"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_past_a_limit_the_reason_is_given(case):
    line, reason = PAST_A_LIMIT[case]
    assert reason in " ".join(remote("Bash", command=line).skipped)


def test_what_came_before_a_limit_still_counts():
    action = remote("Bash", command="echo a > f; " + PAST_A_LIMIT["doubling"][0])
    assert action.changes[0].after == "a\n"
