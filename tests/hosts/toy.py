"""A whole host in one file. It shares no event, tool or reply form with a real one."""

import json
from pathlib import Path

from timonel.hosts.base import Home, Host
from timonel.hosts.events import HookEvent, Moment
from timonel.hosts.guarded import Guarded, every_hook, runs_timonel
from timonel.hosts.installer import Installer
from timonel.hosts.payloads import at, event_name, folder, mapping, text, without_empty
from timonel.hosts.replies import Output


class ToyInstaller(Installer):
    program = "toy"
    server_section = "helpers"

    @staticmethod
    def find_home(places, env):
        settings = places.user_home / "toy.json"
        return Home(places.user_home / "toys", servers=settings, hooks=settings)


class Toy(Host):
    def events(self, payload, places, env):
        words, tool, args = text(payload, "words"), text(payload, "tool"), mapping(payload, "with")
        where = {"session_id": text(payload, "game"), "folder": folder(payload)}
        moment = self.moments[event_name(payload)]
        return [HookEvent(moment, "toy", **where, message=words, typed=words, tool=tool, args=args)]

    def reply(self, payload, event, decision):
        return without_empty({"no": decision.block, "psst": decision.context, "hey": decision.notice})

    def guarded(self, places, env):
        def ours(content):
            settings = json.loads(content or "{}")
            hooks = [found for found in every_hook(settings) if runs_timonel(found[-1])]
            return list(filter(None, [*hooks, at(settings, "helpers", "timonel")]))

        return Guarded(own={}, shared={Path("toy.json"): ours}, variables={})

    def output(self, reply):
        return Output(json.dumps(reply), status=7 if "no" in reply else 0)

    def tool_aliases(self, tool):
        return (tool.replace("/", "."),) if "/" in tool else ()


def find_transcripts(places, env, paths):
    return []


TOY = Toy(
    name="toy",
    title="Toy",
    moments={
        "said": Moment.TURN_START,
        "will": Moment.BEFORE_TOOL,
        "did": Moment.AFTER_TOOL,
        "over": Moment.STOP,
    },
    tools={
        "run": lambda call: call.run_shell(call.text("line")),
        "save": lambda call: call.write(call.text("name"), call.text("body")),
    },
    disabling_commands={"toy": r"^unwatch\b"},
    installer=f"{__name__}:ToyInstaller",
    transcript_finder=f"{__name__}:find_transcripts",
)


class ToyDialect:
    disabling_command = "toy unwatch"
    mcp_tool = "mail/send"

    def prompt(self, words):
        return {"hook_event_name": "said", "game": "s", "words": words}

    def shell(self, line):
        return {"hook_event_name": "will", "game": "s", "tool": "run", "with": {"line": line}}

    def shell_done(self, line):
        return self.shell(line) | {"hook_event_name": "did"}

    def write(self, path, content):
        return {
            "hook_event_name": "will",
            "game": "s",
            "tool": "save",
            "with": {"name": path, "body": content},
        }

    def stop(self):
        return {"hook_event_name": "over", "game": "s"}

    def block(self, output):
        return json.loads(output.stdout)["no"] if output.status == 7 else ""

    def context(self, output):
        return json.loads(output.stdout).get("psst", "")
