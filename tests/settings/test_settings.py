import asyncio

import pytest

from tests.support.homes import write
from timonel.settings.one_reading import one_reading
from timonel.settings.places import Places
from timonel.settings.source import SettingsSource
from timonel.settings.team_layer import TEAM_SETTINGS
from timonel.util.errors import SettingsError

JUDGE = '[audit.judge]\nbase_url = "https://{}.example.org/v1"\nmodel = "m"\n'


@pytest.fixture
def source(home):
    return SettingsSource(Places.from_environment(home.env))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[gates.1e]\ntimeout = 5", "gates.1e.timeout is not a setting. Did you mean timeout_ms?"),
        ("[projects.a]\nzzz = 1", "projects.a.zzz is not a setting. Use one of: aliases, path"),
        ("[audit.judge]\nmodle = 1", "Did you mean model?"),
        ('[audit]\nmode = "strict"', "audit.mode: It should be 'blocking' or 'advisory'"),
        ('[audit.judge]\nprovider = "openai"', "audit.judge.model is missing"),
        ('[gates.1b]\nbackend = "nextcloud"', "builtin"),
        ("[gates.1a]\ntimeout_ms = 0", "greater than 0"),
        ('[projects.a]\naliases = ["B"]\n[projects.b]', "Rename one"),
        ("[audit\n", "line 1"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * 300_000, "larger than"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_names_the_file_the_key_and_the_remedy(home, source, text, words):
    path = write(home.path / "config.toml", text)
    with pytest.raises(SettingsError) as raised:
        source.load()
    assert str(path) in str(raised.value)
    assert words in str(raised.value)


def test_a_misplaced_secret_is_not_repeated(home, source):
    write(home.path / "config.toml", '[audit.judge]\nmodel = "m"\nprovider = "openai"\napi_key = "hunter22"')
    with pytest.raises(SettingsError) as raised:
        source.load()
    assert "hunter22" not in str(raised.value)


def test_a_file_saved_on_windows_in_another_case(home, source):
    text = '\ufeff# Mine\n\n[Audit]\nMODE = "Advisory"\n[Projects.Shop]\nAliases = "tienda"\nboard = 7\n'
    (home.path / "config.toml").write_bytes(text.replace("\n", "\r\n").encode())
    settings = source.load().settings
    assert settings.audit.mode == "advisory"
    assert (settings.projects["Shop"].aliases, settings.projects["Shop"].board) == (("tienda",), "7")


def test_an_edit_counts_from_the_next_call(home, source):
    assert source.load() is source.load()
    home.settings("[store]\nretention_days = 7")
    assert source.load().settings.store.retention_days == 7


def test_the_teams_layer_lies_between_the_defaults_and_the_users(home, source):
    write(home.vault / TEAM_SETTINGS, '[audit]\nmode = "advisory"\nmax_diff_lines = 9')
    home.settings("[audit]\nmax_diff_lines = 5")
    audit = source.load().settings.audit
    assert (audit.mode, audit.max_diff_lines) == ("advisory", 5)


@pytest.mark.parametrize("name", ["Shop", "shóp"])
def test_a_project_is_the_same_in_another_case_and_keeps_the_users_spelling(home, source, name):
    write(home.vault / TEAM_SETTINGS, '[projects.shop]\nboard = "Sales"')
    write(home.path / "config.toml", f'[projects."{name}"]\naliases = ["tienda"]')
    [(found, table)] = source.load().settings.projects.items()
    assert (found, table.board, table.aliases, source.load().problems) == (name, "Sales", ("tienda",), [])


def test_a_teams_endpoint_or_command_waits_for_trust(home, source):
    path = write(home.vault / TEAM_SETTINGS, JUDGE.format("one") + '[projects.shop]\nchecks = {t = "make"}')
    loaded = source.load()
    assert (loaded.settings.audit.judge, loaded.settings.project("shop").checks) == (None, {})
    assert loaded.team.waiting == ("audit.judge", "projects.shop.checks")
    source.trust.accept(path, loaded.team.sensitive)
    assert source.load().settings.project("shop").checks == {"t": "make"}
    write(path, JUDGE.format("two"))
    loaded = source.load()
    assert (loaded.settings.audit.judge.base_url, loaded.team.waiting) == (
        "https://one.example.org/v1",
        ("audit.judge",),
    )
    assert loaded.settings.project("shop").checks == {}


def test_one_layers_key_never_goes_to_anothers_endpoint(home, source):
    path = write(home.vault / TEAM_SETTINGS, JUDGE.format("team") + 'api_key_file = "keys/team"')
    source.trust.accept(path, source.load().team.sensitive)
    home.settings(JUDGE.format("mine"))
    assert source.load().settings.audit.judge.api_key_file is None


@pytest.mark.parametrize("text", ["[audit\n", '[lessons]\ntrust = "declared"'])
def test_a_bad_team_file_is_set_aside_and_named(home, source, text):
    write(home.vault / TEAM_SETTINGS, text)
    loaded = source.load()
    assert "settings.toml" in loaded.team_problem
    assert loaded.settings.lessons.trust == "witnessed"


@pytest.mark.parametrize(
    ("env", "home", "database"),
    [
        ({}, "/u/.hermes/timonel", "/u/.hermes/timonel/timonel.db"),
        ({"HERMES_HOME": "/h", "TIMONEL_HOME": "${TIMONEL_HOME}"}, "/h/timonel", "/h/timonel/timonel.db"),
        ({"HERMES_HOME": "/h", "TIMONEL_HOME": "~/t", "ULTRATIMONEL_DB_PATH": "/old.db"}, "/u/t", "/old.db"),
        ({"TIMONEL_DB_PATH": "/new.db", "ULTRATIMONEL_DB_PATH": "/old.db"}, "/u/.hermes/timonel", "/new.db"),
    ],
)
def test_places(env, home, database):
    places = Places.from_environment({"HOME": "/u", **env})
    assert (str(places.home), str(places.database)) == (home, database)


async def test_one_reading_serves_a_piece_of_work_and_not_the_tasks_that_outlive_it(app, home):
    async def later():
        return source.load()

    source = app.core.settings_source
    with one_reading():
        first = source.load()
        home.settings("[preflight]\nbrief_chars = 900")
        task = asyncio.create_task(later())
        assert source.load() is first
    assert (await task).settings.preflight.brief_chars == 900
