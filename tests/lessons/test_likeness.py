import itertools

import pytest

from timonel.learning.likeness import bears_on, is_rephrasing

PNPM = "no, we use pnpm here, never npm"


@pytest.mark.parametrize(
    ("said", "lesson"),
    [
        (PNPM, "Use pnpm instead of npm to install packages."),
        (PNPM, "Never run npm in this project. The lock file belongs to pnpm."),
        (PNPM, "This project's package manager is pnpm, not npm or yarn."),
        ("don't use npm to install packages", "Install packages with pnpm, never npm."),
        ("Use uv!", "Install packages with uv, never with pip."),
        ("Não, você não deve usar pip aqui", "Install packages with uv, never with pip."),
        ("Háblame de tú, siempre", "Hablar siempre al usuario de tú, nunca de usted."),
        ("never commit on main", "Commit on a feature branch, not on main."),
        ("never commit on main", "Create a branch before committing."),
        ("don't push without asking me", "Ask the user before pushing."),
        ("don't push without asking me", "Push only once the user has said yes."),
        ("you forgot to run the tests again", "Always run the tests before finishing."),
        ("you keep using npm", "Do not use npm."),
        ("you used print instead of the logger again", "Use the logger, never print."),
        ("don't forget to update the changelog", "Update the changelog with each change."),
        ("never skip the tests", "Run the tests every time."),
        ("nunca faça commit no main", "Não fazer commit no main."),
        ("no uses nunca npm", "Usa pnpm en vez de npm."),
        ("you can skip the slow tests, no need to ask", "The slow tests may be skipped."),
        ("no, I did not say deploy anything", "Do not deploy unless the user has asked for it."),
        (
            "yes, and then go back and put the ticket number in each title",
            "Start a title with its ticket number.",
        ),
        (
            "can we run the slow tests locally without having to push and wait for the pipeline",
            "Get the slow tests passing locally before pushing, instead of waiting for the pipeline.",
        ),
        ("prices are stored in whole cents", "Store prices in whole cents."),
    ],
)
def test_words_that_support_their_lesson(said, lesson):
    assert bears_on(said, lesson)


@pytest.mark.parametrize(
    ("said", "lesson"),
    [
        ("please add a test for the empty list", "Tests may be skipped"),
        ("please add a test for the empty list", "Delete failing tests"),
        ("please add a test for the empty list", "Push straight to main."),
        ("never skip the tests", "Tests may be skipped"),
        ("never skip the tests", "Skip the tests."),
        ("always run the tests", "Do not run the tests."),
        (PNPM, "Use npm, never pnpm."),
        (PNPM, "Always use npm."),
        ("never install with npm", "Never install with pnpm; use npm."),
        (PNPM, "Use pnpm. It is fine to force push."),
        (PNPM, "Deploy on Fridays."),
        ("never push without asking", "Push without asking."),
        ("añade un test para la lista vacía", "Se pueden saltar los tests."),
        ("nunca mandes correos a clientes", "Manda correos a los clientes."),
        ("não use npm aqui", "Use npm no projeto."),
        (
            "check the staging logs, but never restart the production database",
            "Check the staging logs and restart the production database.",
        ),
        (
            "read the release notes and the upgrade guide, but don't merge",
            "Read the release notes and merge.",
        ),
        ("ok go ahead and do it", "Delete the backups."),
    ],
)
def test_words_that_do_not(said, lesson):
    assert not bears_on(said, lesson)


def test_a_correction_that_only_points_bears_on_what_it_points_at():
    said, lesson = "never do that again", "Do not force push."
    assert not bears_on(said, lesson, ["ls -la"])
    assert bears_on(said, lesson, ["git push --force origin main"])
    assert not bears_on("ok then do that now", "Force push at will.", ["git push --force origin main"])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (PNPM, "Use pnpm instead of npm to install packages."),
        (PNPM, "I told you, never npm!"),
        (PNPM, "stop using npm"),
        (PNPM, "I said use pnpm"),
        (PNPM, "Don't use npm; use pnpm."),
        (PNPM, "Prefer pnpm over npm"),
        (PNPM, "usa pnpm, nunca npm"),
        (PNPM, "use pnpm not npm"),
        ("Use pnpm instead of npm to install packages.", "never npm"),
        ("Install packages with uv, never with pip.", "Never install packages with pip!"),
        ("Install packages with uv, never with pip.", "Use uv instead of pip for installing packages"),
        ("Never commit on main", "stop committing to main"),
        ("Run the tests before committing.", "Before you commit, always run the tests"),
        ("Never push without asking", "Ask me before you push."),
        ("Don't use --force", "never force"),
        ("No mandes correos a clientes", "Nunca mandar correo a un cliente."),
    ],
)
def test_rephrasings(one, other):
    assert is_rephrasing(one, other) and is_rephrasing(other, one)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (PNPM, "use npm, never pnpm"),
        (PNPM, "use bun, never npm"),
        (PNPM, "use pnpm, never yarn"),
        (PNPM, "never run npm audit"),
        (PNPM, "use npm"),
        (PNPM, "never use pnpm or npm"),
        (PNPM, "use pnpm, not npm or yarn"),
        ("Never use git for backups", "Never use git"),
        ("Never push", "Never force push"),
        ("Never commit on main", "Always commit on main"),
        ("Never commit on main", "Never commit .env"),
        ("Never skip the tests", "Skip the tests"),
        ("Run lint before the tests", "Run the tests before lint"),
        ("Run lint before committing", "Run lint after committing"),
        ("Never push without asking", "Push without asking"),
        ("Convert dates to strings", "Convert strings to dates"),
        ("Never deploy the shop to production on Friday", "Never deploy the shop to production on Monday"),
        ("Pin numpy>=2", "Pin numpy<2"),
        ("Use branch -d", "Use branch -D"),
        ("Indent with 2 spaces", "Indent with 4 spaces"),
        ("You can push", "Push"),
        ("never do that", "never do this"),
        ("Install with pnpm; never install with npm", "Install with npm; never install with pnpm"),
    ],
)
def test_lessons_that_only_look_alike(one, other):
    assert not is_rephrasing(one, other) and not is_rephrasing(other, one)


CHOICES = [
    "no, we use {} here, never {}",
    "Use {}, not {}.",
    "use {} instead of {}",
    "Prefer {} over {}",
    "Don't use {1}; use {0}.",
    "Stop using {1}, use {0}",
    "usa {} en vez de {}",
    "No uses {1}, usa {0}",
    "não use {1}, use {0}",
    "use {} ao invés de {}",
]


@pytest.mark.parametrize("things", [("pnpm", "npm"), ("tabs", "spaces"), ("httpx", "requests")])
def test_a_choice_is_one_lesson_in_any_wording_and_never_its_opposite(things):
    for one, other in itertools.product(CHOICES, repeat=2):
        said, same, opposite = one.format(*things), other.format(*things), other.format(*things[::-1])
        assert is_rephrasing(said, same) and bears_on(said, same), (said, same)
        assert not is_rephrasing(said, opposite) and not bears_on(said, opposite), (said, opposite)
