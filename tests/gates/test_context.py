import subprocess

import pytest

from tests.support.gates import ask
from timonel.language.small_talk import extract_topic


@pytest.mark.parametrize(
    ("message", "topic"),
    [
        ("Upgrade api.py to v1.2", "Upgrade api.py to v1.2"),
        ("Upgrade api.py to v1.2. Then deploy.", "Upgrade api.py to v1.2"),
        ("Hi there! Fix the login, e.g. the cookie. Thanks", "Fix the login, e.g. the cookie"),
        ("¡Hola! ¿Puedes revisar la migración? Es urgente.", "Puedes revisar la migración"),
        ("Buenos días, llama al Sr. cliente. Gracias", "llama al Sr. cliente"),
        ("Bom dia, pessoal, corrija o cálculo do frete.\nObrigado", "pessoal, corrija o cálculo do frete"),
        ("1. Fix the cart\n2. Ship", "1. Fix the cart"),
        ("Si falla, avisa", "Si falla, avisa"),
        ("Hello world in Rust", "Hello world in Rust"),
        ("ok, go on", ""),
        ("", ""),
    ],
)
def test_the_topic_is_the_first_sentence_that_says_something(message, topic):
    assert extract_topic(message) == topic


def test_a_long_topic_is_clipped():
    assert len(extract_topic("word " * 100_000)) <= 100


async def context(app, *arguments, **options):
    return (await ask(app, *arguments, **options))["context"]


async def test_a_conversation_keeps_its_project_and_topic(app):
    await ask(app, "fix the shop login")
    assert await context(app, "ok, go on") == {
        "sender": "user",
        "topic": "fix the shop login",
        "project": "shop",
    }
    assert (await context(app, "ok, go on", "another"))["project"] == "general"


@pytest.mark.parametrize(
    ("message", "project"),
    [
        ("arregla la TIENDA", "shop"),
        ("open shop/app.py", "shop"),
        ("revisa el cafe   web", "Café Web"),
        ("book the workshop", "general"),
        ("the shop-window library", "general"),
    ],
)
async def test_a_name_or_alias_counts_as_a_whole_word(app, home, message, project):
    home.settings('[projects."Café Web"]')
    assert (await context(app, message))["project"] == project


async def test_the_order_of_precedence(app, home):
    home.settings("[projects.blog]")
    assert (await context(app, "hello", folder=home.shop / "src"))["project"] == "shop"
    assert (await context(app, "now the blog", folder=home.shop))["project"] == "blog"
    assert (await context(app, "hello", folder=home.shop))["project"] == "blog"
    assert (await context(app, "as in the shop, for the blog"))["project"] == "blog"
    assert (await context(app, "the blog", project="Tienda"))["project"] == "shop"


async def test_a_repository_and_its_worktrees_are_one_project(app, home):
    def git(*arguments):
        subprocess.run(
            ["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *arguments],
            cwd=home.user_home,
            env=home.env,
            check=True,
            capture_output=True,
        )

    git("init", "ledger")
    git("-C", "ledger", "commit", "--allow-empty", "-m", "first")
    git("-C", "ledger", "worktree", "add", "../fix-branch")
    for name in ("ledger", "fix-branch"):
        assert (await context(app, "hello", name, folder=home.user_home / name))["project"] == "ledger"
