import pytest

from tests.support.gates import turn
from timonel.store import conversations


@pytest.fixture(autouse=True)
def projects(home):
    home.settings("[projects.clientes]")


async def said(app, message, **fields):
    decision = await turn(app, message, **fields)
    return await app.core.store.read(lambda db: conversations.project_of(db, "s1")), decision.notice


@pytest.mark.parametrize(
    "message",
    [
        "algunos clientes no pueden pagar",
        "avisa a los clientes",
        "ahora los clientes se quejan",
        "clientes enfadados por el envío",
        "trabaja con los clientes nuevos",
        "mira en el proyecto tienda lo que hicimos en el proyecto clientes",
    ],
)
async def test_a_passing_word_moves_nothing(app, message):
    await turn(app, "revisa la tienda")
    assert await said(app, message) == ("shop", "")


@pytest.mark.parametrize(
    "message",
    [
        "pasemos a clientes",
        "deja la tienda y cambia al proyecto clientes",
        "ahora en clientes revisa el login",
        "Clientes: revisa el login",
        "en clientes, revisa el login",
        "vamos para o projeto Clientes",
        "let's work on clientes",
    ],
)
async def test_plain_words_move_a_conversation_and_the_move_is_told(app, message):
    await turn(app, "revisa la tienda")
    notice = "Timonel: this conversation's project is now clientes. To go back: timonel project shop"
    assert await said(app, message) == ("clientes", notice)


async def test_a_first_message(app, home):
    assert await said(app, "algunos clientes de la tienda no pueden pagar") == ("shop", "")
    assert "is now clientes" in (await turn(app, "arregla clientes", "s2", folder=home.shop)).notice
