"""What release 1.2.0 stored opens whole in every later one. Never edit that home: add another."""

import shutil
from pathlib import Path

import pytest

from tests.release.test_released_homes import sizes
from tests.release.test_released_installs import clone_shop
from tests.support.gates import ask, command, hook
from timonel.hosts.events import Moment
from timonel.store import findings

LOGGER = "shop-log-never-print"


@pytest.fixture(autouse=True)
def clone(home):
    """Its folder is not named after the project, so only projects.json can tell that it is the shop."""
    shutil.copytree(Path(__file__).with_name("homes") / "1.2.0", home.path, dirs_exist_ok=True)
    return clone_shop(home.user_home / "checkout")


@pytest.fixture
def refusal(app, clone):
    async def of(tool, **args):
        return (await hook(app, Moment.BEFORE_TOOL, "new", tool=tool, args=args, folder=clone)).block

    return of


async def test_the_rows_the_outcomes_the_checkpoint_and_the_settings_are_kept(home, app):
    before = sizes(home.path / "timonel.db")
    found = await app.core.store.read(lambda db: findings.latest(db, findings.Filter(), 10))
    after = sizes(home.path / "timonel.db")
    assert [table for table, rows in before.items() if after[table] < rows] == []
    assert [(each.excerpt, each.outcome) for each in found] == [
        ("git push --force origin demo", "waived"),
        ("print(usage)", "waived"),
        ("print(total)", "stopped"),
    ]
    reply = await ask(app, "switch to tienda", "new")
    assert reply["context_envelope"]["checkpoint_state"] == {"next": "card payments"}
    assert app.core.settings.project("shop").shared and app.core.settings.model.daily_limit == 20


async def test_the_lessons_keep_their_status_and_the_words_that_were_not_shared(app):
    library = await app.lessons.current()
    assert {each.id: (each.status, each.private) for each in library.all() if each.quote} == {
        "use-pnpm-not-npm": ("active", True),
        LOGGER: ("active", False),
        "use-logger-never": ("pending", True),
    }
    assert library.get(LOGGER).quote == "In the shop, always log and never print."
    assert library.get(LOGGER).witness.kind == "person"
    assert not library.snapshot.problems


async def test_the_rules_an_observation_and_a_waiver_hold_in_another_clone(refusal, clone):
    new, cli = str(clone / "new.py"), str(clone / "cli.py")
    assert "Use pnpm, not npm" in await refusal("Bash", command="npm install")
    assert "logger.info(total)" in await refusal("Write", file_path=new, content="print(1)")
    assert "Use logger.info." in await refusal("Write", file_path=new, content="sys.stdout.write(x)")
    assert await refusal("Write", file_path=cli, content="print(usage)") == ""


async def test_the_exception_to_a_packs_lesson_holds(refusal):
    assert await refusal("Bash", command="git push --force origin demo") == ""
    assert "no-force-push" in await refusal("Bash", command="git push --force origin main")


async def test_the_waiting_proposal_can_be_approved(app, refusal, clone):
    await command(app, f"why {LOGGER}", "new", folder=clone)
    assert len((await app.lessons.current()).get(LOGGER).rules) == 2
    await command(app, f"approve {LOGGER}", "new", folder=clone)
    lesson = (await app.lessons.current()).get(LOGGER)
    assert (lesson.title, lesson.proposal) == ("Use the logger, never print or pprint", None)
    for _ in range(2):  # a proposal's reminder would refuse only once
        assert LOGGER in await refusal("Write", file_path=str(clone / "new.py"), content="pprint(1)")
    assert "never pprint either" not in lesson.path.read_text()
