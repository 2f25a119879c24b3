import json
import sqlite3
import tomllib
from contextlib import closing

import pytest
import yaml

from tests.support.homes import write

MAPS = {
    "_comment": "Mine",
    "tienda": {"patterns": ["tienda", "la web"], "deck_board_id": 21, "collective_id": None},
    "lectura-rapida": {"patterns": ["lectura rápida", "La Web", "tienda"], "deck_board_id": None},
}
NEXTCLOUD = {"nube": {"command": "uvx", "args": ["nextcloud-mcp-server"]}}


@pytest.fixture
def move(cli, hermes_home):
    def install(maps=MAPS, others=NEXTCLOUD, **env):
        text = maps if isinstance(maps, str) else json.dumps(maps)
        write(hermes_home / "ultratimonel" / "project_maps.json", "\ufeff" + text)
        servers = {"ultratimonel": {"command": "python", "env": env}, **others}
        write(hermes_home / "config.yaml", yaml.safe_dump({"mcp_servers": servers}))
        return cli("install", "hermes")

    return install


@pytest.fixture
def settings(hermes_home):
    return hermes_home / "timonel" / "config.toml"


def database(path, version):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            f"CREATE TABLE gate_state (x); CREATE TABLE schema_version AS SELECT {version} AS version"
        )
    return str(path)


def test_the_projects_and_their_boards_are_taken_once(move, cli, settings):
    assert "takes 2 projects" in move()
    assert tomllib.loads(settings.read_text("utf-8")) == {
        "projects": {
            "tienda": {"aliases": ["la web"], "board": "21"},
            "lectura-rapida": {"aliases": ["lectura rápida"]},
        },
        "gates": {"1e": {"backend": "nextcloud-mcp", "server": "nube"}},
    }
    assert "nothing changed" in cli("install", "hermes")
    settings.write_text("[projects.blog]\n")
    cli("install", "hermes")
    assert settings.read_text() == "[projects.blog]\n"


def test_boards_wait_for_a_deck_back_end_and_the_users_settings_stay(move, cli, settings):
    write(settings, '# Mine\n[projects.shop]\naliases = ["Tienda"]\n')
    assert "set gates.1e.backend" in move(others={})
    assert tomllib.loads(settings.read_text("utf-8"))["projects"]["shop"] == {"aliases": ["Tienda"]}
    write(
        settings, settings.read_text("utf-8") + '[gates.1e]\nbackend = "nextcloud-mcp"\ncommand = ["deck"]\n'
    )
    cli("install", "hermes")
    assert tomllib.loads(text := settings.read_text("utf-8"))["projects"]["shop"]["board"] == "21"
    assert text.startswith("# Mine")


def test_the_earlier_form_in_a_file_that_the_entry_names(move, settings, tmp_path):
    named = write(tmp_path / "maps.json", '{"collectives": {"wiki": 1}, "decks": {"blog": 7}}')
    move(ULTRATIMONEL_PROJECT_MAPS=str(named))
    projects = tomllib.loads(settings.read_text("utf-8"))["projects"]
    assert projects == {"wiki": {"aliases": []}, "blog": {"aliases": [], "board": "7"}}


def test_a_broken_file_is_named_and_the_install_goes_on(move, settings):
    output = move("{oops")
    assert "project_maps.json is not JSON" in output and "Installed." in output and not settings.exists()


def test_leftover_skills_are_pointed_out_and_left_alone(move, hermes_home):
    old = write(
        hermes_home / "skills" / "ops" / "protocolo" / "SKILL.md", "Call mcp__ultratimonel__begin_turn"
    )
    write(hermes_home / "skills" / "cooking" / "SKILL.md", "Boil water")
    output = move()
    assert str(old.parent) in output and "cooking" not in output and old.exists()


@pytest.mark.parametrize(("version", "is_advised"), [(1, True), (3, False)])
def test_only_a_database_that_timonel_can_use_is_advised(move, tmp_path, version, is_advised):
    output = move(ULTRATIMONEL_DB_PATH=database(tmp_path / "old.db", version))
    assert ("set the variable in your shell" in output) is is_advised


def test_a_later_database_in_the_shell_does_not_leave_hermes_off_the_record(move, hermes_home, monkeypatch):
    monkeypatch.setenv("ULTRATIMONEL_DB_PATH", database(hermes_home / "ultratimonel.db", 3))
    assert "Unset that variable" in move()
    env = yaml.safe_load((hermes_home / "config.yaml").read_text())["mcp_servers"]["timonel"]["env"]
    assert env["TIMONEL_DB_PATH"] == str(hermes_home / "timonel" / "timonel.db")
