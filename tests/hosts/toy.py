"""A whole host in one file. It shares no name, tool or reply form with a real one."""

import json
from pathlib import Path
from typing import ClassVar

from timonel.hosts.abilities import Ability, can, cannot
from timonel.hosts.base import Host, Output
from timonel.hosts.changes import FileEdit, Plan, Receipt
from timonel.hosts.documents import Document
from timonel.hosts.events import HookEvent, Moment
from timonel.hosts.guarded import Guarded, at
from timonel.hosts.launch import launch
from timonel.hosts.payloads import folder, mapping, text, without_empty
from timonel.util.diagnosis import Diagnosis

MOMENTS = {
    "said": Moment.TURN_START,
    "will": Moment.BEFORE_TOOL,
    "did": Moment.AFTER_TOOL,
    "over": Moment.STOP,
}
ABLE = (Ability.BRIEF, Ability.HALT, Ability.REFUSE, Ability.SEND_BACK, Ability.NOTICE)


def settings_file(places):
    return places.user_home / "toy.json"


class ToyInstaller:
    RESTART = "Wind it up again."

    def is_present(self, places, env):
        return settings_file(places).exists()

    def is_installed(self, places, env):
        return Document.read(settings_file(places)).has("watcher")

    def is_outdated(self, places, env):
        return False

    def install(self, places, env, settings):
        document, plan = Document.read(settings_file(places)), Plan()
        document.put("watcher", value=launch("hook", "--host", "toy"))
        plan.add(FileEdit(document.path, document.text, document.render()))
        return plan

    def uninstall(self, places, env):
        def take_out(now, then):
            document = Document(settings_file(places), now)
            document.drop("watcher", original=Document(document.path, then))
            return document.render()

        plan = Plan()
        plan.undo(Receipt(places, settings_file(places)), take_out)
        return plan


class Toy(Host):
    name = "toy"
    title = "Toy"
    abilities: ClassVar = {each: can("It can.") if each in ABLE else cannot("Nothing.") for each in Ability}
    command_prefix = "timonel"
    commands_are_prompts = True
    tools: ClassVar = {
        "run": lambda call: call.run_shell(call.text("line")),
        "save": lambda call: call.write(call.text("name"), call.text("body")),
    }
    disabling_commands: ClassVar = {"toy": r"^unwatch\b"}

    def tool_aliases(self, tool):
        return (tool.replace("/", "."),) if "/" in tool else ()

    def moment(self, payload):
        return MOMENTS.get(text(payload, "kind"))

    def events(self, payload, places, env):
        words, tool, args = text(payload, "words"), text(payload, "tool"), mapping(payload, "with")
        where = {"session_id": text(payload, "game"), "folder": folder(payload)}
        return [
            HookEvent(self.moment(payload), "toy", **where, message=words, typed=words, tool=tool, args=args)
        ]

    def reply(self, payload, event, decision):
        return self.failure_reply(payload, decision)

    def failure_reply(self, payload, decision):
        return without_empty({"no": decision.block, "psst": decision.context, "hey": decision.notice})

    def output(self, reply):
        return Output(json.dumps(reply), status=7 if "no" in reply else 0)

    def guarded(self, places, env):
        def watcher(content):
            return list(filter(None, [at(json.loads(content or "{}"), "watcher")]))

        return Guarded(
            own={}, shared={settings_file(places): watcher, Path("toy.json"): watcher}, variables={}
        )

    def installer(self):
        return ToyInstaller()

    async def checks(self, core):
        return [Diagnosis("Toy", True, "It is wound up.")]


class ToyDialect:
    disabling_command = "toy unwatch"
    mcp_tool = "mail/send"

    def prompt(self, words):
        return {"kind": "said", "game": "s", "words": words}

    def shell(self, line):
        return {"kind": "will", "game": "s", "tool": "run", "with": {"line": line}}

    def shell_done(self, line):
        return self.shell(line) | {"kind": "did"}

    def write(self, path, content):
        return {"kind": "will", "game": "s", "tool": "save", "with": {"name": path, "body": content}}

    def stop(self):
        return {"kind": "over", "game": "s"}

    def block(self, output):
        return json.loads(output.stdout)["no"] if output.status == 7 else ""

    def context(self, output):
        return json.loads(output.stdout).get("psst", "")
