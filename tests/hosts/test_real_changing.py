"""A person changes their mind in real hosts: at Claude Code's terminal, and in Hermes's gateway."""

import json

import pytest

from tests.lessons.chat import NO_NPM
from tests.lessons.test_allow_and_undo import NO_OS_PATH
from tests.support.claude_code import ClaudeCode
from tests.support.hermes import Hermes
from tests.support.irc_gateway import Gateway
from tests.support.scripted_model import call

pytestmark = pytest.mark.real


def note(host, name, text, rule):
    host.write(f"vault/{name}.md", f"---\ntype: lesson-error\nrule: {json.dumps(rule)}\n---\n{text}\n")


def harmless(line):
    """Timonel sees the command, and the shell never reaches it."""
    return f"echo RAN$((1+1)) || {line}"


class Person:
    def __init__(self, terminal, model):
        self.terminal, self.model, self.turns = terminal, model, 0

    def say(self, words, *calls, sees=""):
        """Returns whether Timonel refused each of the agent's calls."""
        self.turns += 1
        self.model.play(*calls, f"Answer{self.turns}.")
        self.terminal.say(words)
        for text in (f"Answer{self.turns}.", sees):
            self.terminal.wait_for(text)
        results = self.model.requests[-1].results[-len(calls) :] if calls else []
        return ["Timonel blocked" in result for result in results]

    def command(self, words, sees):
        self.model.play()
        self.terminal.say(f"timonel {words}")
        self.terminal.wait_for(sees)
        assert not self.model.requests


def test_a_week_at_claude_codes_terminal(tmp_path, model):
    def shell(*lines):
        return [call("Bash", command=harmless(line)) for line in lines]

    def write(name, text="os.path.join(a)\n"):
        return call("Bash", command=f"echo '{text}' > {name}")

    claude = ClaudeCode(tmp_path, model)
    claude.write(
        "config.toml", f'[lessons]\nembedding_model = ""\n[projects.shop]\npath = "{claude.folder}"\n'
    )
    note(claude, "pathlib", "Use pathlib, not os.path.", NO_OS_PATH)
    claude.install()
    with claude.at_terminal() as terminal:
        person = Person(terminal, model)
        person.say("We use pnpm here, never npm", sees="Timonel proposes a rule")
        person.command("approve all", "Enforced in shop")
        assert person.say(
            "look it up", *shell("npm view a"), sees="blocked this call: Use pnpm, not npm"
        ) == [True]
        assert person.say("timonel allow", *shell("npm view b", "npm install"), sees="Allowed for good") == [
            False,
            True,
        ]
        assert "make it again now" in model.requests[0].text
        person.command("undo", "Undone")

        person.say("npm view is fine, just never use npm install", sees="unless it holds")
        person.command("approve", "replaces its earlier version")
        assert person.say("go on", *shell("npm view c", "npm install")) == [False, True]
        assert person.say("timonel pass", *shell("npm install"), sees="Waived") == [False]

        person.say("we moved back. use npm, not pnpm", sees="proposes to change a lesson")
        person.command("approve", "replaces its earlier version")
        assert person.say("install it", *shell("npm install b", "pnpm install")) == [False, True]

        assert person.say("For this task you can use os.path", write("a.py"), sees="pause pathlib 1d") == [
            True
        ]
        person.command("pause pathlib 1d", "blocks nothing")
        assert person.say("again", write("b.py"), *shell("pnpm install")) == [False, True]
        person.command("resume", "on again")
        person.say("Forget the pathlib rule, I changed my mind", sees="proposes to retire")
        person.command("approve", "Retired")

        person.say("Only touch exp.py for this task", sees="timonel only exp.py")
        person.command("only exp.py", "may change only")
        model.play("A summary.")
        terminal.say("/compact")
        terminal.wait_for("Compacted")
        assert person.say("tune it", write("exp.py"), write("main.py")) == [False, True]

        person.command("lessons", "In force in shop")
        person.command("review", "overridden 2 times")

        def as_subagent(request):
            """It runs in the background, so its requests and its parent's come in any order."""
            return "Done." if "delegate it" in request.text or request.results else write("main.py")

        def subagents_results():
            return [text for it in model.requests if "delegate it" not in it.text for text in it.results]

        model.play(call("Agent", description="Tune", prompt="Tune it."), *[as_subagent] * 6)
        terminal.say("delegate it")
        terminal.wait_until(subagents_results)
        assert "Change only exp.py" in subagents_results()[0]
        assert not (claude.folder / "main.py").exists()


def test_only_an_owner_changes_a_lesson_in_hermess_gateway(tmp_path, model):
    def say(user, words, *script, until):
        model.play(*script)
        chat.say(user, words)
        chat.read_until(until)
        return ["RAN2" in each for each in model.requests[-1].results] if model.requests else []

    def shell(line):
        return call("terminal", command=harmless(line))

    hermes = Hermes(tmp_path, model)
    hermes.write(
        "config.toml", 'language = "es"\n[lessons]\nembedding_model = ""\n[hooks]\nowners = ["ana"]\n'
    )
    note(hermes, "no-npm", "Usa pnpm.", NO_NPM)
    hermes.install()
    with Gateway(hermes) as chat:
        assert say("beto", "mira react", shell("npm view react"), "Uno.", until="Uno") == [False]
        for words in ("allow", "retire no-npm", "undo", "only a.py", "pause no-npm", "approve all", "review"):
            assert not say("beto", f"/timonel {words}", until="Solo puede hacerlo un responsable")
        assert (
            say("beto", "olvida la regla de npm", shell("npm view react"), "Dos.", until="Dos")[-1] is False
        )
        say("ana", "/timonel pending", until="nada que revisar")

        assert say("ana", "mira vue", shell("npm view vue"), "Tres.", until="Tres") == [False]
        assert say("ana", "/timonel allow", shell("npm view vue"), "Cuatro.", until="timonel undo")[-1]
        say("ana", "/timonel undo", until="Deshecho")
        say("ana", "olvida la regla de npm", "Cinco.", until="timonel approve")
        say("ana", "/timonel approve", until="Retirada")
        assert say("beto", "instala", shell("npm install"), "Seis.", until="Seis")[-1]
