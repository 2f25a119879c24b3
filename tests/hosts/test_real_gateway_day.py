"""A day in Hermes's real gateway, in Spanish. Ana is an owner, and Beto is not."""

import re

import pytest

from tests.support.hermes import Hermes
from tests.support.irc_gateway import Gateway
from tests.support.scripted_model import LAST_WORDS, call

pytestmark = pytest.mark.real

SETTINGS = '[hooks]\nowners = ["ana"]\n[projects.tienda]\nshared = true\n[projects.clientes]\n'
IVA = "- [ ] Presentar el IVA 📅 2020-01-20\n"
EMOJIS = "---\ntype: lesson-error\nrule: {answer: 🎉, bad: Listo 🎉}\n---\nNo uses emojis.\n"
BOARD = "".join(f"- [ ] Tarea {day} 📅 2020-03-{day:02}\n" for day in range(1, 15))
TU = "Háblame de tú, siempre"
DOWN = "el servidor de la tienda está caído"
CORRECTION = "No, nunca escribas a todos@tienda.example, avísame solo a mí"
RULE = {
    "tool": "mail.send_mail",
    "args": {"to": "^todos@"},
    "fix": "Escribe solo a Ana.",
    "bad": 'mail.send_mail {"to": "todos@tienda.example"}',
    "good": 'mail.send_mail {"to": "ana@tienda.example"}',
}
NOTED = "Ana no quiere correos a todos"
CRON_JOB = """
from cron.jobs import create_job
from cron.scheduler import run_job
print(run_job(create_job("resume las ventas de la tienda", "every 1h")))
"""


class Day:
    def __init__(self, hermes, chat, send_mail):
        self.hermes, self.chat, self.model, self.send_mail = hermes, chat, hermes.model, send_mail
        self.answer_by_script, self.model.answer = self.model.answer, self.answer

    def answer(self, request):
        """Hermes reviews a conversation in the background after ten turns. That takes no step of a script."""
        if "Review the conversation above" not in request.text:
            return self.answer_by_script(request)
        is_saved = request.body["messages"][-1]["role"] == "tool"
        return "Saved." if is_saved else [call("memory", action="add", target="user", content=NOTED)]

    def say(self, user, words, *script, until=""):
        """What the user is shown, up to the script's last words or a later line."""
        self.model.play(*script)
        self.chat.say(user, words)
        return self.chat.read_until(until or re.escape(script[-1]))

    def mail(self, to):
        return call(self.send_mail, to=f"{to}@tienda.example", body="Ya funciona")

    @property
    def newest_message(self):
        """With whatever Timonel added to it."""
        return [each for each in self.model.requests[0].body["messages"] if each["role"] == "user"][-1][
            "content"
        ]

    def a_halt_and_a_yes(self):
        halt = self.say("beto", "¿cómo va la tienda?", until="Solo un responsable")
        assert "El tablero tienda tiene 14 tarjetas vencidas" in halt
        self.say("beto", "sí", until="Solo un responsable")
        assert "Timonel ha detenido este turno." in self.say("ana", DOWN, until="responde simplemente")
        assert not self.model.requests
        self.say(
            "ana", "sí, ya lo sé, sigue", self.mail("todos"), "Reiniciado y avisado.", until="queda superado"
        )
        assert DOWN in self.newest_message and len(self.hermes.sent_mail()) == 1
        self.say("beto", "sigue", "La tienda va bien.")
        assert "¿cómo va la tienda?" in self.newest_message
        assert "do no work" not in self.model.requests[0].text

    def a_correction_that_holds_on_another_servers_tool(self):
        remember = call(
            "mcp__timonel__remember",
            lesson="Nunca escribas a todos@tienda.example.",
            quote=CORRECTION,
            rule=RULE,
        )
        question = self.say("ana", CORRECTION, remember, "Entendido.", until="Para descartarla")
        assert "corrected you" in self.newest_message and "`remember`" in self.newest_message
        assert "Timonel propone una regla: Impedir al agente llamar a" in question
        self.say("beto", "/timonel approve", until="Solo puede hacerlo un responsable")
        self.say("ana", "/timonel approve", until="En vigor para tienda")
        script = [self.mail("todos"), self.mail("todos"), self.mail("ana"), "Solo he avisado a Ana."]
        self.say("beto", "algunos clientes preguntan, avisa a todo el mundo", *script)
        assert ["Escribe solo a Ana." in each for each in self.model.requests[-1].results] == [
            True,
            True,
            False,
        ]
        assert [mail["to"] for mail in self.hermes.sent_mail()[1:]] == ["ana@tienda.example"]

    def a_new_conversation_and_its_handover(self):
        draft = call("write_file", path="sueldos.txt", content="Borrador\n")
        self.say("ana", "prepara la subida de sueldos", draft, "Borrador listo. Falta el de Beto.")
        self.start_anew("ana")
        self.say("ana", "¿por dónde íbamos?", "Con los sueldos.", until="es ahora tienda")
        assert all(
            each in self.newest_message for each in ("subida de sueldos", "Falta el de Beto", "sueldos.txt")
        )
        self.start_anew("beto")
        self.say("beto", "¿por dónde íbamos?", "Con el aviso.", until="es ahora tienda")
        assert "avisa a todo el mundo" in self.newest_message and "sueldos" not in self.model.requests[0].text

    def start_anew(self, user):
        self.say(user, "/new", until="(?i:sesi[oó]n)")

    def a_compression(self):
        for number in range(4):
            self.say("ana", f"paso {number} " + "palabra " * 45, f"Hecho el {number}.")
            assert TU not in self.newest_message
        self.say("ana", "/compress", until="(?i:compr[ei])")
        self.say("ana", "¿y ahora?", "Seguimos.")
        assert TU in self.newest_message

    def a_command_that_sends_the_held_message(self):
        self.hermes.write("vault/boards/tienda.md", BOARD + "- [ ] Pagar el IVA 📅 2020-04-01\n")
        halt = self.say("ana", "revisa los pedidos", until="responde simplemente")
        assert '1 tarjeta vencida más, 15 en total: "Pagar el IVA"' in halt
        self.say("ana", "/timonel snooze 2d", "Pedidos revisados.", until="queda pospuesto")
        assert "revisa los pedidos" in self.newest_message

    def a_board_from_the_chat(self):
        board = self.hermes.write("vault/boards/gestoria.md", IVA)
        self.hermes.write("vault/boards/viaje.md", "- [ ] Hacer la maleta\n")
        self.say("ana", "¿qué tengo pendiente en gestoría?", "El IVA.")
        assert "(project: tienda)" in self.newest_message and "Presentar el IVA" in self.newest_message
        self.say("ana", "pasemos a gestoría y pide cita", until="responde simplemente")
        close = call("patch", path=str(board), old_string="[ ]", new_string="[x]")
        script = [self.mail("gestor"), close, "Marcada."]
        self.say("ana", "ya lo presenté, márcalo como hecho", *script, until="sigue esperando")
        assert str(board) in self.newest_message and "[x]" in board.read_text("utf-8")
        assert "stopped this turn" in self.model.requests[-1].results[-2]
        self.say("ana", "sigue", "Cita pedida.")
        assert "pide cita" in self.newest_message

    def a_guest_and_a_halt_in_a_group(self):
        self.hermes.write("vault/boards/gestoria.md", "- [ ] Pagar la multa 📅 2020-02-01\n")
        self.say("ana#home", "escribe a la gestoría", until="responde simplemente")
        overwrite = call("mcp__timonel__set_checkpoint", project="gestoria", state={"de": "Beto"})
        shown = self.say("beto#home", "pasemos a gestoría", overwrite, "No puedo.")
        assert "multa" not in shown + self.model.requests[-1].text
        assert "are private" in self.model.requests[-1].results[-1]
        self.say("beto", "/timonel why tu", until="Solo puede hacerlo un responsable")
        self.say("ana#home", "/timonel snooze 3d", "Escrito.", until="queda pospuesto")
        assert "escribe a la gestoría" in self.newest_message
        assert "do no work" not in self.model.requests[0].text
        self.start_anew("ana")
        self.say("ana", "/timonel why", until="multa")

    def an_errand_and_a_yes_to_a_proposal(self):
        self.say("ana", "Dile al jardinero que a partir de ahora nunca venga los lunes", "Dicho.")
        assert "`remember`" not in self.newest_message and "Pagar la multa" in self.newest_message
        report = {"agente": "hermes", "tarefa": "Avisar", "resultado": "Avisado", "veredito": "sucesso"}
        report |= {"detalhe": "Avisa en una frase.", "fonte_veredito": "chairman_aprovou"}
        script = [call("mcp__timonel__reportar_resultado", **report), "Así lo haré."]
        shown = self.say("ana", "Perfecto, hazlo siempre así", *script, until="Para descartarla")
        shown += self.say("ana", "Sí, guárdala", "De acuerdo.", until="un sí no aprueba")
        assert shown.count("Para conservarla") == 1

    def an_answer_that_is_written_again(self):
        self.hermes.write("vault/emojis.md", EMOJIS)
        assert "🎉" not in self.say("ana", "felicita a Marta", "Felicidades 🎉", until=re.escape(LAST_WORDS))
        assert "No uses emojis" in self.newest_message
        assert any(
            "No uses emojis" in it.text and "Felicidades" in it.text for it in self.model.side_requests
        )

    def a_look_back(self):
        assert "emojis" in self.say("ana", "/timonel review", until=f"USER.md: {NOTED}")
        self.say("ana", "/timonel lessons", until="emojis")
        self.say("ana", "pasemos a viaje", "Vamos.")
        assert "(project: viaje)" in self.newest_message and "maleta" in self.newest_message

    def a_cron_job(self):
        self.hermes.write("vault/boards/tienda.md", BOARD + "- [ ] Renovar el dominio 📅 2020-05-01\n")
        self.model.play(self.mail("todos"), "Ventas resumidas.")
        assert "Ventas resumidas." in self.hermes.python(CRON_JOB)
        assert "Renovar el dominio" in self.newest_message and "sueldos" not in self.newest_message
        assert "Escribe solo a Ana." in self.model.requests[-1].results[0]
        assert '"cause":"resume las ventas de la tienda"' in (
            self.hermes.timonel_home / "audit.jsonl"
        ).read_text("utf-8").replace('": "', '":"')


def test_two_people_and_a_cron_job(tmp_path, model):
    hermes = Hermes(tmp_path, model)
    with hermes.config.open("a") as config:
        config.write("display: {language: es}\napprovals: {destructive_slash_confirm: false}\n")
    send_mail = hermes.add_mail_server()
    hermes.write("config.toml", SETTINGS)
    hermes.write("vault/boards/tienda.md", BOARD)
    hermes.write("vault/tu.md", f"---\ntype: lesson-error\ntitle: {TU}\nalways: true\n---\n")
    hermes.install()
    with Gateway(hermes) as chat:
        day = Day(hermes, chat, send_mail)
        day.a_halt_and_a_yes()
        day.a_correction_that_holds_on_another_servers_tool()
        day.a_new_conversation_and_its_handover()
        day.a_compression()
        day.a_command_that_sends_the_held_message()
        day.a_board_from_the_chat()
        day.a_guest_and_a_halt_in_a_group()
        day.an_errand_and_a_yes_to_a_proposal()
        day.an_answer_that_is_written_again()
        day.a_look_back()
        day.a_cron_job()
