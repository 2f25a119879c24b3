"""What a person sees before approving a rule."""

from tests.support.audits import NO_PIP, NO_PRINT, commit_all
from tests.support.homes import write
from timonel.learning import previews
from timonel.rules.compiler import WrittenRule


def preview_rule(keys, folder):
    return previews.preview_rule(WrittenRule(keys), folder)


async def test_it_shows_the_examples_and_the_lines_flagged_today(home):
    write(home.shop / "src" / "app.py", "print(1)\nlog(2)\nprint(3)\n")
    write(home.shop / "notes.md", "print(4)\n")
    write(home.shop / "build" / "made.py", "print(5)\n")
    write(home.shop / ".gitignore", "build/\n")
    commit_all(home)
    assert (await preview_rule(NO_PRINT | {"good": ["log(1)"]}, home.shop)).splitlines() == [
        "Example (bad, caught): print(1)",
        "Example (good, let through): log(1)",
        f"Today it would flag 2 lines in 1 file of {home.shop}: src/app.py:1, src/app.py:3.",
    ]
    assert "flag 1 file" in await preview_rule({"paths": ["*.md"]}, home.shop)


async def test_it_says_why_there_is_no_count(home):
    assert "no project folder" in await preview_rule(NO_PRINT, None)
    assert "flags no lines" in await preview_rule(NO_PIP, home.shop)


async def test_it_says_when_it_stopped_early(home, monkeypatch):
    monkeypatch.setattr(previews, "SURVEY_SECONDS", -1)
    write(home.shop / "app.py", "print(1)\n")
    assert "stopped early" in await preview_rule(NO_PRINT, home.shop)


async def test_a_broken_rule_gives_its_cause(home):
    assert "does not compile" in await preview_rule({"regex": "("}, home.shop)
    failing = await preview_rule({"regex": "x", "bad": ["y"]}, home.shop)
    assert "(bad, MISSED): y" in failing
    assert "would not be enforced" in failing
