"""What an install and an uninstall say that they did, and what they leave behind."""

import json
import re
from pathlib import Path

import pytest

from tests.support.homes import write
from timonel.hosts.registry import HOSTS

USERS_FILES = {
    ".hermes/config.yaml": "model: a\n",
    ".hermes/SOUL.md": "You are Ada.\n",
    ".claude.json": '{"theme": "dark"}\n',
    ".claude/settings.json": '{"model": "a"}\n',
    ".codex/config.toml": 'model = "a"\n',
    ".gemini/settings.json": '{"model": "a"}\n',
    ".copilot/mcp-config.json": '{"mcpServers": {}}\n',
    ".config/opencode/opencode.json": "{}\n",
}


@pytest.fixture
def tree(home):
    """Every file and folder outside Timonel's home."""

    def tree():
        paths = (path for path in home.user_home.rglob("*") if home.path not in path.parents)
        return {path: path.is_file() and path.read_bytes() for path in paths}

    return tree


def named(output, verb):
    return {
        Path(path) for path in re.findall(rf"(?m)^{verb} (/.*?)(?: \(backup: .*|, with its files)?$", output)
    }


def backups(home):
    return [path.read_text() for path in sorted(home.user_home.rglob("*.bak"))]


def edit(path, **more):
    path.write_text(json.dumps(json.loads(path.read_text()) | more))


@pytest.mark.parametrize("files", [{}, USERS_FILES], ids=["bare", "in use"])
@pytest.mark.parametrize("name", HOSTS)
def test_each_change_is_named_and_nothing_is_left(cli, home, tree, name, files):
    for file, text in files.items():
        write(home.user_home / file, text)
    before, output = tree(), cli("install", name)
    installed = tree()
    changed = {path for path, content in installed.items() if content and content != before.get(path)}
    assert named(output, "Wrote") == {path for path in changed if path.suffix != ".bak"}
    assert sorted(backups(home)) == sorted(before[path].decode() for path in changed if path in before)
    assert "Would write" not in cli("uninstall", name, "--dry-run")

    output = cli("uninstall", name)
    assert tree() == before
    assert named(output, "Wrote") == changed & before.keys()
    removed = named(output, "Removed")
    gone = installed.keys() - before.keys()
    assert {
        path for path in gone - removed if path.parent != home.user_home / ".hermes/plugins/timonel"
    } == set()
    assert removed <= gone


def test_a_folder_stays_if_it_was_there_or_has_gained_a_file(cli, home):
    (home.user_home / ".gemini" / "policies").mkdir(parents=True)
    for name in ("gemini", "copilot"):
        cli("install", name)
    mine = write(home.user_home / ".copilot" / "hooks" / "mine.json", "{}")
    for name in ("gemini", "copilot"):
        cli("uninstall", name)
    assert (home.user_home / ".gemini" / "policies").is_dir()
    assert mine.exists()


@pytest.mark.parametrize("added", [{}, {"model": "b"}], ids=["reformatted", "edited"])
def test_a_file_that_the_install_made_is_never_backed_up(cli, home, monkeypatch, added):
    path = home.user_home / ".gemini" / "settings.json"
    cli("install", "gemini")
    edit(path, **added)
    monkeypatch.setenv("TIMONEL_HOME", str(home.path))
    assert path in named(cli("install", "gemini"), "Wrote")
    cli("uninstall", "gemini")
    assert backups(home) == []
    assert (json.loads(path.read_text()) if path.exists() else None) == (added or None)


def test_a_second_install_needs_no_second_backup(cli, home, monkeypatch):
    path = write(home.user_home / ".gemini" / "settings.json", '{"model": "a"}')
    cli("install", "gemini")
    monkeypatch.setenv("TIMONEL_HOME", str(home.path))
    assert path in named(cli("install", "gemini"), "Wrote")
    assert backups(home) == ['{"model": "a"}']


def test_a_users_file_that_has_changed_since_the_install_keeps_its_backups(cli, home):
    path = write(home.user_home / ".gemini" / "settings.json", '{"model": "a"}')
    cli("install", "gemini")
    edit(path, model="b")
    edited = path.read_text()
    cli("uninstall", "gemini")
    assert backups(home) == ['{"model": "a"}', edited]


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize("name", HOSTS)
def test_an_install_from_another_home_is_not_restored(cli, home, tree, monkeypatch, name, is_edited):
    files = {write(home.user_home / file, text): text for file, text in USERS_FILES.items()}
    cli("install", name)
    monkeypatch.setenv("TIMONEL_HOME", str(home.user_home.parent / "other"))
    monkeypatch.setattr("sys.executable", "/other/python")
    cli("install", name)
    for path in files if is_edited else ():
        path.write_text(path.read_text() + "\n")
    cli("uninstall", name)
    left = (path for path, content in tree().items() if content and b"timonel" in content.lower())
    assert [path for path in left if path.suffix != ".bak"] == []
