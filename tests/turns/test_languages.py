import json
from string import Formatter

import polib
import pytest

from tests.support.catalogue import marked
from tests.support.gates import OVERDUE, ask, command, gate, hook, turn
from tests.support.homes import write
from timonel.hosts.events import Moment
from timonel.rules.compiler import compile_rule
from timonel.rules.wording import in_words
from timonel.util import catalogue
from timonel.util.catalogue import LOCALES, restored, translated
from timonel.util.text import one_line
from timonel.util.translatable import gettext, recipe_of

HALTS = {"en": "Timonel stopped", "es": "Timonel ha detenido", "pt": "O Timonel interrompeu"}


def parameters(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


@pytest.mark.parametrize("language", ["es", "pt"])
def test_each_marked_sentence_has_a_translation_with_its_parameters(language):
    entries = {(it.msgid, it.msgid_plural): it for it in polib.pofile(LOCALES / f"{language}.po")}
    missing = {key: str(path) for key, path in marked().items() if key not in entries}
    assert not missing, f"Add these to {language}.po"
    assert not entries.keys() - marked().keys(), f"Remove these from {language}.po"
    for (one, many), entry in entries.items():
        assert entry.translated(), one
        said = [entry.msgstr_plural[0], entry.msgstr_plural[1]] if many else [entry.msgstr]
        assert [*map(parameters, said)] == [parameters(text) for text in (one, many) if text], one


def test_a_text_is_english_until_it_is_translated_even_after_being_stored():
    text = "> " + one_line(gettext("Fix: {fix}", fix="use {braces}.\n").removesuffix(".\n"), 50)
    assert json.dumps(text) == '"> Fix: use {braces}"'
    again = restored(json.loads(json.dumps(recipe_of(text))))
    assert (again, translated(again, "es")) == (text, "> Solución: use {braces}")


@pytest.mark.parametrize(
    ("setting", "hosts", "locale", "language"),
    [
        ("ES", "pt", "en_US.UTF-8", "es"),
        ("en", "es", "es_MX.UTF-8", "en"),
        ("", "Português", "es_MX.UTF-8", "pt"),
        ("", "spanish", "C", "es"),
        ("", "fr", "es_MX.UTF-8", "en"),
        ("", "", "pt_BR.UTF-8", "pt"),
        ("", "", "de_DE.UTF-8", "en"),
    ],
)
@pytest.mark.parametrize("host", ["hermes", "claude-code"])
async def test_the_setting_then_the_host_then_the_locale(home, clock, host, setting, hosts, locale, language):
    home.settings(f'language = "{setting}"' if setting else "")
    home.env["LANG"] = locale
    home.board(OVERDUE)
    if hosts:
        write(home.user_home / ".hermes" / "config.yaml", f"display: {{language: {hosts}}}")
        write(home.user_home / ".claude" / "settings.json", json.dumps({"language": hosts}))
    async with home.open(clock=clock) as app:
        assert (await turn(app, host=host)).block.startswith(HALTS[language])


async def test_a_person_reads_spanish_and_the_model_and_the_log_english(app, home):
    home.settings('language = "es"')
    home.board(OVERDUE)
    halt = (await turn(app)).block
    assert 'Control 1e: El tablero shop tiene 1 tarjeta vencida: "Renew the certificate" (venció el' in halt
    assert "Para seguir: timonel pass " in halt and 'responde simplemente "sí"' in halt
    assert "Control 1e, en shop: El tablero" in await command(app, "why")
    assert "1 overdue card" in gate(await ask(app), "1e")["message"]
    assert "1 overdue card" in (await hook(app, Moment.BEFORE_TOOL, tool="Bash")).block
    decision = await turn(app, "sí")
    assert "queda superado" in decision.notice and "act on the request" in decision.context
    assert "tablero" not in json.dumps(home.log(), ensure_ascii=False)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("help", "timonel snooze [ID] [7d]: adiar"),
        ("status", "Hoje: 0 turnos"),
        ("pause 2 horas", "Para encerrar a pausa"),
        ("pause all logo", "não é uma duração"),
        ("nada", "O comando 'nada' não existe.\ntimonel approve [ID|all]"),
        ("pass z9z", "Nada tem o id"),
        ("approve z9z", "A nota 'z9z' não existe"),
        ("correct Responda sempre em português", "Salva como lembrete para todos os projetos."),
    ],
)
async def test_commands_answer_in_the_language(app, home, words, expected):
    home.settings('language = "pt"')
    assert expected in await command(app, words)


async def test_a_question_and_a_notice_that_waited_are_translated(app, home):
    home.settings('language = "es"')
    home.note(
        "push", type="standard", title="Push", rule={"command": "^git push", "action": "ask", "fix": "Wait"}
    )
    await turn(app)
    call = {"tool": "Bash", "args": {"command": "git push"}, "can_ask": True}
    assert "Timonel pregunta: Push. Comando: git push" in (await hook(app, Moment.BEFORE_TOOL, **call)).ask
    await hook(app, Moment.BEFORE_TOOL, tool="Bash", args={"command": "npm install"})
    await turn(app, "No, nunca uses npm, usa pnpm")
    notice = (await hook(app, Moment.TURN_END)).notice
    assert "Timonel propone una regla: Impedir al agente ejecutar `npm" in notice
    assert "Para descartarla: timonel reject" in notice


def test_a_rule_in_plain_words():
    conditions = {"when": {"branch": ["<default>", "release"]}, "needs": {"ran": "^pytest"}}
    rule = compile_rule({"command": "^git push", "action": "ask", "fix": "Wait", **conditions})
    assert translated(in_words(rule), "es") == (
        "Preguntarte antes de ejecutar `git push` si la rama es la predeterminada o `release`, "
        "salvo si `pytest` ha terminado bien desde el último cambio."
    )


async def test_a_hook_that_says_nothing_reads_no_catalogue(app, home):
    home.settings('language = "es"')
    catalogue._translations.cache_clear()
    await turn(app)
    await hook(app, Moment.BEFORE_TOOL, tool="Bash", args={"command": "ls"})
    assert not catalogue._translations.cache_info().currsize
