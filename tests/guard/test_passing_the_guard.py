import pytest

from tests.support.gates import command, hook
from tests.support.homes import write
from timonel.hosts.events import Moment


async def refusal(app, home, line, session="s1", **more):
    call = {"tool": "Bash", "args": {"command": line, **more}, "folder": home.vault}
    return (await hook(app, Moment.BEFORE_TOOL, session, **call)).block


@pytest.mark.parametrize(
    ("page", "line", "passes"),
    [
        ("# Hoy\n", "df -h >> Diario/hoy.md", True),
        ("---\ntags: [diario]\n---\nHola\n", "df -h | tee -a Diario/hoy.md", True),
        ("# Hoy\n", "df -h > Diario/hoy.md", False),
        ("", "df -h >> Diario/hoy.md", False),
        ("---\ntags: [diario]\n", "df -h >> Diario/hoy.md", False),
        ("---\ntype: lesson-error\n---\nA lesson\n", "df -h >> Diario/hoy.md", False),
    ],
)
async def test_appending_to_a_page_that_is_no_note(app, home, page, line, passes):
    write(home.vault / "Diario" / "hoy.md", page)
    assert bool(await refusal(app, home, line)) is not passes


async def test_a_refusal_can_be_passed_for_that_one_call(app, home):
    (home.vault / ".git").mkdir(parents=True)
    assert "`timonel pass " in await refusal(app, home, "git pull")
    assert "Allowed once: this call, although `git pull`" in await command(app, "pass")
    assert await refusal(app, home, "git pull && timonel pause")
    assert await refusal(app, home, "git pull", "another")
    assert not await refusal(app, home, "git pull", description="Try again")
    assert await refusal(app, home, "git pull")
    assert len(home.log("tampering_allowed")) == 1
