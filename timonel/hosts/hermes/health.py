"""What is wrong with the Hermes install."""

import json
import re
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from dotenv import dotenv_values

from timonel.core import Core
from timonel.hosts.documents import Document, read_exactly
from timonel.hosts.hermes import profiles, soul
from timonel.hosts.hermes.home import HermesHome
from timonel.hosts.hermes.install import PLUGIN, plugin_files
from timonel.hosts.hermes.soul_text import suits
from timonel.hosts.hermes.ultratimonel import SKILL_REMEDY, leftover_skills
from timonel.hosts.launch import SERVER
from timonel.hosts.probe import probe
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import TimonelError
from timonel.util.processes import run_command

REINSTALL = "Run `timonel install hermes`, then restart Hermes."
_TESTED_WITH = "It was tested with Hermes 0.19.0. For later versions, it was tested only with a stand-in."

# All that Hermes passes to an MCP server, besides the entry's own `env`.
_INHERITED = re.compile(
    r"PATH|HOME|USER|LANG|LC_ALL|TERM|SHELL|TMPDIR|XDG_\w+|SYSTEMROOT|USERPROFILE|(?:LOCAL)?APPDATA|TE?MP",
    re.I,
)
_LOAD_SOUL = "from agent.prompt_builder import load_soul_md; print(ascii((load_soul_md() or '')[:200]))"
_SCAN_SECONDS = 30


async def checks(core: Core) -> list[Diagnosis]:
    home = HermesHome.find(core.places)
    config = Document.read(home.config)
    env = {**core.env, **_dotenv(home)}
    return [
        await _server(core, config, env),
        await _plugin(core, home, config, env),
        await _soul(core, home),
        _terminal(config, env),
        *_runtime(config),
        *(Diagnosis("Hermes skill", False, skill, SKILL_REMEDY) for skill in leftover_skills(home)),
        *(
            Diagnosis("Hermes profile", False, *profiles.fault(name))
            for name in profiles.unprotected(core.places)
        ),
    ]


async def _server(core: Core, config: Document, env: Mapping[str, str]) -> Diagnosis:
    name = "Hermes server"
    entry = config.get("mcp_servers", SERVER, empty={})
    if not entry.get("command") or entry.get("enabled") is False:
        return Diagnosis(
            name, False, f"`mcp_servers.{SERVER}` is missing or off in {config.path}.", REINSTALL
        )
    given = config.get("mcp_servers", SERVER, "env", empty={})
    if missing := [variable for variable in _secret_names(core) if variable not in given]:
        return Diagnosis(name, False, f"Hermes does not pass it {', '.join(missing)}.", REINSTALL)
    inherited = {key: value for key, value in env.items() if _INHERITED.fullmatch(key)}
    expanded = {str(key): _expand(value, env) for key, value in given.items()}
    words = [entry["command"], *config.get("mcp_servers", SERVER, "args", empty=[])]
    return await probe(name, core.places, [_expand(w, env) for w in words], inherited | expanded, REINSTALL)


async def _plugin(core: Core, home: HermesHome, config: Document, env: Mapping[str, str]) -> Diagnosis:
    name = "Hermes plugin"
    enabled, disabled = (config.get("plugins", key, empty=[]) for key in ("enabled", "disabled"))
    if PLUGIN not in enabled or PLUGIN in disabled:
        return Diagnosis(
            name, False, f"It is not enabled in {config.path}, so nothing is enforced.", REINSTALL
        )
    if any(read_exactly(home.plugin / file) != text for file, text in plugin_files().items()):
        return Diagnosis(name, False, f"{home.plugin} is missing, edited or of another release.", REINSTALL)
    try:
        start = json.loads(home.launch.read_bytes())
        command, plugin_env = start["command"], {**env, **start["env"]}
    except (OSError, ValueError, KeyError, TypeError):
        return Diagnosis(name, False, f"{home.launch} is missing or damaged.", REINSTALL)
    found = await probe(name, core.places, command, plugin_env, REINSTALL)
    return replace(found, detail=f"{found.detail} {_TESTED_WITH}") if found.ok else found


async def _soul(core: Core, home: HermesHome) -> Diagnosis:
    name = "Hermes SOUL.md"
    text = read_exactly(home.soul) or ""
    found = soul.sections(text)
    if not found:
        return Diagnosis(name, False, f"{home.soul} has no pre-flight section.", "Run `timonel soul`.")
    edited = any(section.edited for section in found)
    if not edited and (len(found) > 1 or not suits(text, with_plugin=home.launch.exists())):
        return Diagnosis(name, False, "Its pre-flight section is out of date.", "Run `timonel soul`.")
    if refusal := await _refused_by_hermes(core, home):
        return Diagnosis(
            name, False, f"Hermes drops the whole file: {refusal}", f"Reword that in {home.soul}."
        )
    detail = "It has the pre-flight section" + (", with your edits." if edited else ".")
    return Diagnosis(name, True, " ".join([detail, *soul.remarks(text, text)]))


async def _refused_by_hermes(core: Core, home: HermesHome) -> str:
    """Only Hermes's own scanner knows, so this needs `hermes` on the PATH."""
    program = shutil.which("hermes", path=core.env.get("PATH"))
    if not program:
        return ""
    command = [str(Path(program).resolve().with_name("python")), "-c", _LOAD_SOUL]
    done = await run_command(
        command, home.folder, {**core.env, "HERMES_HOME": str(home.folder)}, _SCAN_SECONDS
    )
    refusal = re.search(r"\[BLOCKED: (.*?)\]", done.output)
    return refusal[1] if refusal else ""


def _terminal(config: Document, env: Mapping[str, str]) -> Diagnosis:
    backend = config.get("terminal", empty={}).get("backend") or env.get("TERMINAL_ENV") or "local"
    if str(backend).lower() == "local":
        return Diagnosis("Hermes terminal", True, "It runs on this machine.")
    detail = f"It runs on another machine ({backend}): only arguments are audited, and checks are skipped."
    return Diagnosis("Hermes terminal", True, detail)


def _runtime(config: Document) -> list[Diagnosis]:
    model = config.data.get("model")
    if not isinstance(model, dict) or "codex_app_server" not in (
        model.get("openai_runtime"),
        model.get("api_mode"),
    ):
        return []
    detail = "Codex's app server runs each turn outside Hermes's hooks, so nothing is halted or audited."
    return [Diagnosis("Hermes runtime", False, detail, f"Remove `codex_app_server` from {config.path}.")]


def _secret_names(core: Core) -> list[str]:
    try:
        return core.settings.variable_names()
    except TimonelError:  # doctor has a check of its own for the settings
        return []


def _expand(value: object, env: Mapping[str, str]) -> str:
    return re.sub(r"\$\{(\w+)\}", lambda match: env.get(match[1]) or match[0], str(value))


def _dotenv(home: HermesHome) -> dict[str, str]:
    """The file from which Hermes fills its environment."""
    values = dotenv_values(home.folder / ".env", encoding="utf-8-sig")
    return {name: value for name, value in values.items() if value is not None}
