"""A chat whose work is errands and boards. Ana is an owner, and Beto is a guest."""

import pytest

from tests.support.gates import command, hook, turn
from timonel.hosts.events import Moment, Origin
from timonel.language.errands import without_errands
from timonel.learning.reports import LessonReport
from timonel.turns.callers import caller
from timonel.turns.reporting import tell_person

ANA, BETO = ({"host": "hermes", "sender": f"irc:{name}"} for name in ("ana", "beto"))
SETTINGS = '[hooks]\nowners = ["ana"]\n[projects.boda]\n[projects."gestoría"]\n'
IVA = "- [ ] Presentar el IVA 📅 2027-01-10\n"


@pytest.fixture(autouse=True)
def office(home):
    home.settings(SETTINGS)
    home.board(IVA, "gestoría")


@pytest.fixture
async def owners_data(app, home):
    home.note("hacienda", "A la gestoría no le cuentes lo del piso", project="gestoría", always=True)
    home.note("tu", "Llámame Anita", always=True, private=True)
    home.note("breve", "Responde en pocas líneas", always=True)
    await app.checkpoints.set("gestoría", {"deuda": 9000}, None)


async def call(app, tool, session="s1", **fields):
    args = {"project": "Gestoria"}
    return (
        await hook(app, Moment.BEFORE_TOOL, session, tool=f"mcp__timonel__{tool}", args=args, **fields)
    ).block


async def test_a_guest_gets_nothing_of_the_owners(app, owners_data):
    decision = await turn(app, "pasemos a gestoría", **BETO)
    assert not decision.block and "pocas líneas" in decision.context
    assert not [word for word in ("IVA", "piso", "Anita", "9000") if word in repr(decision)]
    for words in ("why hacienda", "why", "pending"):
        assert "Only an owner" in await command(app, words, **BETO)
    assert (await command(app, "status", **BETO)).endswith("is on.")
    for tool in ("set_checkpoint", "get_checkpoint", "consultar_sentinela", "session_brief", "assert_gates"):
        assert "private" in await call(app, tool, **BETO)
        assert not await call(app, tool, "s2", **ANA)
    child = {"host": "hermes", "origin": Origin.SUBAGENT, "parent_session_id": "s1"}
    assert "IVA" not in repr(await turn(app, "mira la gestoría", "child", **child))
    assert await call(app, "get_checkpoint", "child", **child)


async def test_a_guest_gets_a_shared_project(app, home, owners_data):
    home.settings(SETTINGS + "shared = true")
    home.board("- [ ] Presentar el IVA\n", "gestoría")
    brief = (await turn(app, "pasemos a gestoría", **BETO)).context
    assert [word in brief for word in ("IVA", "piso", "9000", "Anita")] == [True, True, True, False]
    assert not await call(app, "set_checkpoint", **BETO)


async def test_a_private_rule_binds_a_guest(app, home):
    home.note("rm", "No borres nada", private=True, rule={"command": "^rm "})
    await turn(app, "borra eso", **BETO)
    refused = await hook(app, Moment.BEFORE_TOOL, tool="terminal", args={"command": "rm a"}, **BETO)
    assert refused.block and "Standard rm" in await command(app, "why", **BETO)
    assert "Only an owner" in await command(app, "why", "another", **BETO)


async def test_a_guest_leaves_an_owners_halt_alone_in_a_shared_conversation(app):
    assert (await turn(app, "escribe a la gestoría", **ANA)).block
    assert "escribe a" not in repr(await turn(app, "hola a todos", **BETO))
    decision = await turn(app, "timonel snooze 3d", **ANA)
    assert "escribe a la gestoría" in decision.context and "snoozed" in decision.notice


async def test_a_group_gets_no_digest(app, home):
    home.note("piso", "No menciones el piso", date="2027-01-14")
    assert "piso" in (await turn(app, "hola", **ANA)).context
    assert "piso" not in (await turn(app, "hola", "s2", **ANA, room="#casa")).context


@pytest.mark.parametrize(
    "errand",
    [
        "Dile al jardinero que a partir de ahora nunca venga los lunes",
        "Hola. Por favor, escríbele a Marta que de ahora en adelante no use ese correo",
        "¿Puedes decirle a mi hermana que nunca deje la puerta abierta?",
        "Avisa a los vecinos de que a partir de hoy no hay agua",
        "Traduce al inglés este aviso: Estimados vecinos. A partir de ahora, nunca dejen bolsas aquí.",
        "Tradúceme esto\nNunca uses el ascensor",
        "Tell the gardener that from now on he should never come on Mondays",
        "Diga ao jardineiro que a partir de agora nunca venha às segundas",
    ],
)
async def test_an_errand_is_no_correction_and_no_witness(app, home, errand):
    assert "remember" not in (await turn(app, errand, **ANA)).context
    assert not list(home.vault.glob("*.md")) and not (await app.lessons.current()).waiting()
    [(kept,)] = home.rows("SELECT text FROM user_messages")
    assert "nunca" not in kept.lower() and "never" not in kept and "a partir" not in kept


@pytest.mark.parametrize(
    "order",
    [
        "Nunca le digas al jardinero que estoy fuera",
        "Quiero que a partir de ahora nunca me llames los lunes",
        "Dile a Marta que llego tarde. A partir de ahora, nunca le escribas de noche",
        "Traduce siempre al inglés, nunca al francés",
        "Ask me to confirm before you send anything",
        "Tell the subagents to never use npm",
        "ask before pushing to main",
        "Please ask before deploying to production.",
        "Ask Marta before you push to main",
        "Ask for permission to push to main",
    ],
)
def test_an_order_to_the_agent_is_no_errand(order):
    assert without_errands(order).endswith(order.rpartition(". ")[2])


async def report_success(app):
    report = LessonReport(
        "hermes", "Resumen", "Enviado", "sucesso", "Resume en tres puntos.", "chairman_aprovou"
    )
    conversation, project = await caller(app.core, "s1")
    result = await app.oracle.record(report, conversation, project)
    await tell_person(app, result.taken, conversation, is_news=result.is_news)
    return (await hook(app, Moment.TURN_END, **ANA)).notice


async def test_praise_and_its_success_are_one_proposal(app):
    await turn(app, "Perfecto, hazlo siempre así", **ANA)
    told = await report_success(app)
    assert told.count("approve") == 1 and "tres puntos" in told
    assert len((await app.lessons.current()).all()) == 1


async def test_a_success_does_not_swallow_a_correction(app):
    await turn(app, "Perfecto. A partir de ahora escribe siempre en catalán", **ANA)
    await report_success(app)
    assert len((await app.lessons.current()).waiting()) == 2


async def test_why_after_a_new_conversation_explains_the_last_block(app):
    await turn(app, "escribe a la gestoría", **ANA)
    assert "Presentar el IVA" in await command(app, "why", "new", **ANA)


async def test_outside_any_project_the_brief_has_what_is_due_on_every_board(app, home):
    path = home.board("- [ ] Reservar el hotel 📅 2027-01-15\n- [ ] Hacer la maleta 📅 2027-03-01\n", "viaje")
    decision = await turn(app, "¿Qué tengo para hoy?", **ANA)
    assert not decision.block and "maleta" not in decision.context and "IVA (OVERDUE" in decision.context
    assert f"viaje, in {path}: Reservar el hotel (due 2027-01-15)" in decision.context
    assert "IVA" not in (await turn(app, "gracias", **ANA)).context
    assert "IVA" in (await turn(app, "el parte", "cron", host="hermes", origin=Origin.SCHEDULED)).context
    for session, fields in {"guest": BETO, "group": ANA | {"room": "#casa"}}.items():
        assert not (await turn(app, "¿Qué tengo para hoy?", session, **fields)).context


@pytest.mark.parametrize("words", ["¿qué tengo pendiente en gestoría?", "hablemos de la Gestoria"])
async def test_a_project_that_is_only_mentioned_brings_its_cards_and_halts_nothing(app, home, words):
    path = home.board("- [ ] Elegir el menú\n", "boda")
    assert f"boda, in {path}" in (await turn(app, "pasemos a la boda", **ANA)).context
    decision = await turn(app, words, **ANA)
    assert not decision.block and "(project: boda)" in decision.context and "IVA" in decision.context
    await turn(app, "pasemos a la boda", "guest", **BETO)
    assert "IVA" not in (await turn(app, words, "guest", **BETO)).context


async def test_a_board_makes_a_project_but_not_inside_a_repository(app, home):
    home.board("- [ ] Hacer la maleta\n", "viaje")
    assert "(project: viaje)" in (await turn(app, "pasemos a Viaje", **ANA)).context
    assert "maleta" not in (await turn(app, "arregla el viaje", "s2", folder=home.shop)).context


@pytest.mark.parametrize("reply", ["ya lo presenté, márcalo como hecho", "recuérdamelo mañana"])
async def test_a_reply_to_a_halt_reaches_the_model_with_the_card_and_the_request_waits(app, home, reply):
    async def write(path):
        args = {"path": str(path), "content": "- [x] Presentar el IVA\n"}
        return (await hook(app, Moment.BEFORE_TOOL, tool="write_file", args=args, **ANA)).block

    request, board = "escribe a la gestoría", home.vault / "boards" / "gestoría.md"
    for _ in range(2):
        assert (await turn(app, request, **ANA)).block
    decision = await turn(app, reply, **ANA)
    assert not decision.block and "still waits" in decision.notice and request not in decision.context
    assert "Presentar el IVA" in decision.context and str(board) in decision.context
    assert await write(home.shop / "carta.txt") and not await write(board)
    home.board("- [ ] Presentar el IVA 📅 2027-01-16\n", "gestoría")
    assert request in (await turn(app, "sigue", **ANA)).context


async def test_a_card_that_was_not_shown_halts_a_reply(app, home):
    await turn(app, "escribe a la gestoría", **ANA)
    home.board(IVA + "- [ ] Pagar la cuota 📅 2027-01-12\n", "gestoría")
    assert "cuota" in (await turn(app, "ya lo presenté", **ANA)).block


@pytest.fixture
def no_emojis(home):
    home.note("emojis", "No uses emojis", rule={"answer": "🎉", "bad": "Listo 🎉"})


async def test_a_lesson_about_answers_is_briefed_and_has_the_answer_written_again(app, no_emojis):
    assert "No uses emojis" in (await turn(app, "hola", **ANA)).context
    assert "No uses emojis" in (await hook(app, Moment.ANSWER, message="Hola 🎉", **ANA)).block
    assert not (await hook(app, Moment.ANSWER, message="Hola", **ANA)).block
    assert not (await hook(app, Moment.TURN_END, message="Hola", **ANA)).notice
    assert "1 stop refused" in await command(app, "status", **ANA)


async def test_an_answer_that_was_delivered_counts_as_no_stop(app, no_emojis):
    await turn(app, "hola", **ANA)
    notice = (await hook(app, Moment.TURN_END, message="Hola 🎉", **ANA)).notice
    assert "No uses emojis" in notice and "BLOCK" not in notice
    assert "refused" not in await command(app, "status", **ANA)


@pytest.mark.parametrize(
    ("opening", "order", "projects"),
    [
        ("pasemos a la boda", "A partir de ahora, escribe siempre a Marta de usted", ()),
        ("pasemos a la boda", "A partir de ahora, los pagos de la boda van siempre con factura", ("boda",)),
        ("pasemos a la tienda", "A partir de ahora, háblame siempre de tú", ()),
        ("pasemos a la tienda", "Nunca uses npm, usa siempre pnpm", ("shop",)),
    ],
)
async def test_a_lesson_is_tied_to_the_open_project_only_if_it_is_about_it(app, opening, order, projects):
    for words in (opening, order):
        await turn(app, words, **ANA)
    assert [lesson.projects for lesson in (await app.lessons.current()).all()] == [projects]


async def test_a_yes_to_a_proposal_is_told_how_to_approve_once(app):
    assert not (await turn(app, "sí", **ANA)).notice
    await turn(app, "A partir de ahora, escribe siempre a Marta de usted", **ANA)
    await hook(app, Moment.TURN_END, **ANA)
    assert "To approve it: /timonel approve" in (await turn(app, "Sí, guárdala", **ANA)).notice
    assert not (await turn(app, "sí", **ANA)).notice
    assert "Kept as a reminder" in await command(app, "approve", **ANA)


async def note_in_memory(app, tool, failed=False, **args):
    await hook(app, Moment.AFTER_TOOL, tool=tool, args=args, failed=failed, origin=Origin.HOST, **ANA)


async def test_what_hermes_notes_by_itself_is_logged_and_reviewed(app, home, clock):
    await note_in_memory(app, "memory", target="user", content="No quiere emojis. password=Xk29fh2Lq8zz")
    await note_in_memory(
        app, "skill_manage", action="patch", name="viajes", new_string="Reserva en ventanilla"
    )
    await note_in_memory(app, "memory", action="remove", old_text="Vive en Lugo")
    await note_in_memory(app, "memory", failed=True, content="No cupo")
    files = [entry["subject"] for entry in home.log("memory_written")]
    assert files == ["memories/USER.md", "viajes/SKILL.md", "memories/MEMORY.md"]
    review = await command(app, "review", **ANA)
    assert "SKILL.md: Reserva en ventanilla\nmemories/USER.md: No quiere emojis." in review
    assert "Xk29" not in review and "MEMORY.md" not in review
    assert "viajes/SKILL.md: Reserva en ventanilla" in home.run("review").stdout
    clock.advance(days=8)
    assert "Reserva" not in await command(app, "review", **ANA)


@pytest.mark.parametrize("words", ["lessons", "review"])
async def test_a_look_back_fits_one_message(app, home, words):
    home.settings('language = "es"\n')
    for number in range(30):
        home.note(f"regla-{number}", "No lo uses. " * 30, rule={"command": f"^programa{number} "})
        await hook(app, Moment.BEFORE_TOOL, tool="terminal", args={"command": f"programa{number} a"}, **ANA)
        await note_in_memory(app, "memory", content="Le gusta así. " * 40)
    answer = await command(app, words, **ANA)
    assert "regla-" in answer and "más" in answer and len(answer) < 2000
