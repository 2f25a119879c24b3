"""What a release put into a host still blocks, and can be renewed. Never edit these: add another."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import AsyncMock

import pytest

import timonel
from tests.support.claude_code import ClaudeCode
from tests.support.hermes import Hermes
from tests.support.scripted_model import ScriptedModel, call
from timonel.cli.install import install_into, uninstall_from
from timonel.hooks.dispatch import answer
from timonel.hosts.health import check_hosts, outdated_hosts
from timonel.hosts.hermes.install import plugin_files
from timonel.hosts.registry import HOSTS

HERE = Path(__file__).parent
RELEASES = sorted(path.name for path in (HERE / "installs").iterdir())
NAMES = ("hermes", "claude-code")
OUTDATED = ("1.0.0", "1.1.0")  # add a release when the hooks or the plugin that it installed change
pytestmark = pytest.mark.parametrize("release", RELEASES)


def unpack(release, user_home):
    """The files are kept without their leading dot, and modules as text so that no tool rewrites them."""
    root = HERE / "installs" / release
    for source in filter(Path.is_file, root.rglob("*")):
        target = user_home / f".{source.relative_to(root)}".removesuffix(".txt")
        text = source.read_text(encoding="utf-8").replace("@PYTHON@", sys.executable)
        text = text.replace("@PACKAGE@", str(Path(timonel.__file__).parent))
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text.replace("@HOME@", str(user_home)), encoding="utf-8")


def clone_shop(folder):
    subprocess.run(["git", "init", "-q", folder], check=True)
    subprocess.run(
        ["git", "-C", folder, "remote", "add", "origin", "https://git.example.org/shop.git"], check=True
    )
    return folder


def as_released(release, host):
    unpack(release, host.user_home)
    shutil.copytree(HERE / "homes" / release, host.timonel_home, dirs_exist_ok=True)
    host.folder = clone_shop(host.user_home / "shop")


async def test_only_an_outdated_one_is_called_so_until_it_is_installed_again(release, app, home, monkeypatch):
    async def told():
        starts = ({"hook_event_name": name} for name in ("on_session_start", "SessionStart"))
        failed = [
            check.name for check in await check_hosts(app.core) if not check.ok and "SOUL" not in check.name
        ]
        warned = ["out of date" in str(await answer(app, start)) for start in starts]
        return outdated_hosts(app.core.places, app.core.env), failed, warned

    monkeypatch.setattr("timonel.hosts.probe.count_tools", AsyncMock(return_value=1))
    unpack(release, home.user_home)
    outdated = (list(NAMES), ["Hermes plugin", "Claude Code hooks"], [True, True])
    current = ([], [], [False, False])
    assert await told() == (outdated if release in OUTDATED else current)
    for name in NAMES:
        install_into(HOSTS[name])
    assert await told() == current
    hooks = json.loads((home.user_home / ".claude" / "settings.json").read_bytes())["hooks"]
    assert {len(groups) for groups in hooks.values()} == {1}
    plugin = home.user_home / ".hermes" / "plugins" / "timonel"
    assert {path.name for path in plugin.iterdir()} == {*plugin_files(), "launch.json"}


def test_it_can_be_uninstalled(release, home):
    unpack(release, home.user_home)
    for name in NAMES:
        uninstall_from(HOSTS[name])
    files = [path for path in home.user_home.rglob("*") if path.is_file() and home.path not in path.parents]
    assert [path for path in files if path.suffix != ".bak" and "timonel" in path.read_text().lower()] == []


@pytest.mark.real
def test_it_still_blocks_in_claude_code(release, tmp_path):
    with ScriptedModel() as model:
        claude = ClaudeCode(tmp_path / "machine", model)
        allowed = json.loads(claude.settings.read_bytes())
        as_released(release, claude)
        claude.settings.write_text(json.dumps(json.loads(claude.settings.read_bytes()) | allowed))
        turn = claude.chat("go on", call("Bash", command="echo 'print(1)' > new.py"))
    assert "Use logger.info" in turn.results[0]
    assert not (claude.folder / "new.py").exists()


@pytest.mark.real
def test_it_still_blocks_in_hermes(release, tmp_path):
    with ScriptedModel() as model:
        hermes = Hermes(tmp_path / "machine", model)
        scripted = hermes.config.read_text()
        as_released(release, hermes)
        hermes.config.write_text(scripted + hermes.config.read_text())
        turn = hermes.chat("go on", call("write_file", path="new.py", content="print(1)\n"))
    assert "Use logger.info" in turn.results[0]
    assert ("timonel install hermes" in turn.output) == (release in OUTDATED)
    assert not (hermes.folder / "new.py").exists()
