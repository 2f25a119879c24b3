import random

import pytest

from timonel.language.corrections import find_correction

CLEAR = [
    "no, we use pnpm here, never npm",
    "Never commit on main.",
    "please always run the linter before you commit",
    "From now on, answer in short sentences",
    "don't ever force push",
    "Don't email a client without asking me.",
    "stop adding co-author lines",
    "I told you not to touch the lock file",
    "We don't use classes here.",
    "you keep deleting my comments",
    "Ask me before you push.",
    "In this repo we use tabs.",
    "Next time, check the calendar first",
    "no, aquí usamos pnpm, nunca npm",
    "Háblame de tú, siempre",
    "Nunca mandes un correo a un cliente sin preguntarme.",
    "no vuelvas a tocar el archivo .env",
    "A partir de ahora respóndeme en español",
    "deja de poner emojis",
    "ya te dije que no uses print",
    "Pregúntame antes de borrar nada.",
    "No publiques nada sin mi permiso",
    "siempre ejecuta los tests antes de subir",
    "não, aqui a gente usa pnpm, nunca npm",
    "Nunca faça commit na main.",
    "daqui pra frente, me avise antes de mandar e-mail",
    "Sempre rode os testes antes do commit",
    "pare de usar print",
    "não use mais o yarn",
    "já te falei pra não mexer no .env",
    "Não envie nada sem me perguntar",
    "da próxima vez, pergunte",
]
LIKELY = [
    "use uv, not pip",
    "use text-muted instead of text-primary",
    "don't use flex, use grid",
    "we don't use it",
    "we always want a valid id",
    "Usa text-muted en vez de text-primary",
    "não use flex, use grid",
    "don't add comments to every line",
    "I prefer small commits",
    "why did you delete the migration?",
    "can we not put logic in the views?",
    "you forgot to run the formatter",
    "no console.log in the workers",
    "anyio, not asyncio",
    "Read CONTRIBUTING.md before opening a PR",
    "no uses emojis",
    "prefiero que me lo resumas",
    "recuerda poner el IVA en los presupuestos",
    "nao coloca emoji",
    "prefiro commits pequenos",
    "vc esqueceu de rodar os testes",
]
NO_CORRECTION = [
    "never mind, go on",
    "it always fails on CI",
    "Always the same error.",
    "I've never seen that before",
    "I don't know why this breaks",
    "don't push it yet",
    "for now, never retry",
    "please add a test for the empty list",
    'change the message to "Never share your password"',
    "fix this:\n```\n# never call this twice\n```",
    "> always use tabs\nwho wrote that?",
    "no, the other file",
    "thanks, perfect",
    "siempre falla en producción",
    "nunca he visto ese error",
    "no funciona el login",
    "no sé por dónde íbamos",
    "por ahora no subas nada",
    "añade un test para la lista vacía",
    "não funciona, sempre dá erro",
    "faça o commit no branch novo",
    "por enquanto não mexa nisso",
    "",
]
WAYS_OF_TYPING = [
    str,
    str.upper,
    str.lower,
    lambda text: text.replace("'", "’"),
    lambda text: text.replace("'", ""),
    lambda text: text.translate(str.maketrans("áéíóúãçñ", "aeiouacn")),
    lambda text: f"  {text.replace(' ', '  ')}!!! 😤\r\n",
    lambda text: f"ok\n\n- {text}",
    lambda text: text.replace("never", "**neverrrr**").replace("please", "pls").replace(" que ", " q "),
]


@pytest.mark.parametrize("said", CLEAR)
def test_a_standing_order_is_clear_however_it_is_typed(said):
    found = [find_correction(typed(said)) for typed in WAYS_OF_TYPING]
    assert [it and it.is_clear for it in found] == [True] * len(WAYS_OF_TYPING)


@pytest.mark.parametrize("said", LIKELY)
def test_what_may_be_meant_to_last_is_left_to_the_model(said):
    found = [find_correction(typed(said)) for typed in WAYS_OF_TYPING]
    assert [it and it.is_clear for it in found] == [False] * len(WAYS_OF_TYPING)


@pytest.mark.parametrize("said", NO_CORRECTION)
def test_requests_and_descriptions_are_no_corrections(said):
    assert [find_correction(typed(said)) for typed in WAYS_OF_TYPING] == [None] * len(WAYS_OF_TYPING)


def test_only_the_correcting_sentence_is_kept_as_it_was_typed():
    found = find_correction("That broke the build. NEVER use `npm` here! Now add the cart page.")
    assert found.words == "NEVER use `npm` here!"


def test_words_at_a_refusal_need_less():
    said = "pnpm instead"
    assert (find_correction(said), find_correction(said, at_refusal=True).words) == (None, said)
    assert find_correction("should we use a map?", at_refusal=True) is None


def test_a_specification_is_never_clear():
    assert not find_correction("Build the parser:\n1. Never return null.\n2. Log each error.").is_clear


def test_a_correction_is_found_after_a_long_paste():
    assert find_correction("Traceback line\n" * 50_000 + "Never run the migration twice.").words


def test_any_text_gets_an_answer():
    pieces = [
        "no ",
        "never ",
        ", ",
        "@",
        "~",
        '"',
        "```",
        "\n",
        "_",
        "*",
        "é",
        "\ud800",
        "use ",
        "me ",
        " - ",
    ]
    draw = random.Random(1)
    for _ in range(200):
        text = "".join(draw.choices(pieces, k=draw.choice((5, 60, 900))))
        found = find_correction(text)
        assert found is None or set(found.words) <= set(text + " …")
