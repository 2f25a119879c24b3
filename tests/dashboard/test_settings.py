import stat
import subprocess
import tomllib

import pytest

from tests.dashboard.agent import NO_PRINT
from tests.support.audits import LoopbackJudge
from tests.support.homes import write
from timonel.settings.edit import edit_settings
from timonel.util.errors import SettingsError

KEY = "a-key-for-the-judge"


async def save_judge(visitor, judge, scope="", **typed):
    page = await visitor.open("settings", scope=scope)
    fields = {"provider": "custom", "base_url": judge.url, "model": "a-model"} | typed
    return await visitor.press(page, "Save the judge", **fields)


def test_an_edit_keeps_comments_order_and_spelling(tmp_path):
    text = '# Mine\n[Audit]\nMODE = "blocking"  # for now\n\n[projects.shop]\npath = "~/shop"\n'
    path = write(tmp_path / "config.toml", text)
    edit_settings(path, {"audit": {"mode": "advisory"}})
    assert path.read_text() == text.replace("blocking", "advisory")


def test_removing_a_table_keeps_the_comment_above_the_next(tmp_path):
    rest = "\n# The shop\n[projects.shop]\n"
    path = write(tmp_path / "config.toml", f"[audit]\n[audit.judge]\nprovider = 'xai'\nmodel = 'a'\n{rest}")
    edit_settings(path, {"audit": {"judge": None}})
    assert path.read_text() == f"[audit]\n{rest}"


@pytest.mark.parametrize(
    "text",
    [
        "",
        'audit = { mode = "advisory" }\nvault = "v"',
        'audit.mode = "advisory"\nvault = "v"',
        'audit.mode = "advisory"\nvault = "v"\naudit.enabled = true\n[store]\nretention_days = 5',
        "[audit]\nenabled = true\n[store]\nretention_days = 5\n[audit.judge]\nprovider = 'xai'\nmodel = 'a'",
        "[audit]\njudge.provider = 'xai'\njudge.model = 'a'\nenabled = true",
        "[audit]\njudge.provider = 'xai'\njudge.model = 'a'\n# The end",
        "[audit]\njudge = { provider = 'xai', model = 'a' }",
        "[audit.judge]\nprovider = 'ollama'\nmodel = 'a'\n[store]\nretention_days = 5",
    ],
)
def test_every_layout_takes_an_edit(tmp_path, text):
    path, expected = write(tmp_path / "config.toml", text), tomllib.loads(text)
    changes = {"mode": "blocking", "judge": {"provider": "xai", "model": "b"}}
    edit_settings(path, {"audit": changes})
    expected["audit"] = expected.get("audit", {}) | changes
    assert tomllib.loads(path.read_text()) == expected
    edit_settings(path, {"audit": {"judge": None}})
    del expected["audit"]["judge"]
    assert tomllib.loads(path.read_text()) == expected


@pytest.mark.parametrize(("text", "mode"), [("[audit\n", "advisory"), ("# Mine\n", "loud")])
def test_a_mistake_before_or_after_the_edit_leaves_the_file_alone(tmp_path, text, mode):
    path = write(tmp_path / "config.toml", text)
    with pytest.raises(SettingsError, match=r"config\.toml"):
        edit_settings(path, {"audit": {"mode": mode}})
    assert path.read_text() == text


async def test_the_mode_counts_from_the_next_audit_and_is_on_record(visitor, home, agent):
    home.note("no-print", rule=NO_PRINT)
    page = await visitor.press(await visitor.open("settings"), "Save the mode", mode="advisory")
    assert not (await agent.write("cart.py", "print(1)\n")).block
    assert [each["actor"] for each in home.log("settings_changed")] == ["person"]
    await visitor.press(page, "Save the mode", mode="")
    assert (await agent.write("cart.py", "print(1)\n")).block


async def test_a_key_is_kept_in_a_private_file_and_never_shown_again(visitor, home, judge):
    saved = await save_judge(visitor, judge, key=KEY)
    resaved = await visitor.press(saved, "Save the judge", model="another")
    tested = await visitor.press(resaved, "Test the judge")

    assert "It works another gave a valid verdict" in tested.text
    assert judge.headers[-1]["Authorization"] == f"Bearer {KEY}"
    assert KEY not in saved.html + resaved.html + tested.html
    holders = [path for path in home.path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
    assert holders == [home.path / "keys" / "judge.key"]
    assert stat.S_IMODE(holders[0].stat().st_mode) == 0o600

    await visitor.press(tested, "Save the judge", provider="")
    assert not holders[0].exists()


@pytest.mark.parametrize("source", [{"key": KEY}, {"api_key_env": "LANG"}])
@pytest.mark.parametrize("button", ["Save the judge", "Test the judge"])
async def test_a_saved_key_is_not_sent_to_a_new_endpoint(visitor, app, judge, source, button):
    page = await save_judge(visitor, judge, **source)
    with LoopbackJudge() as other:
        refused = await visitor.press(page, button, base_url=other.url)
        assert "not sent to a new endpoint" in refused.text and not other.requests
        assert app.core.settings.audit.judge.base_url == judge.url
        await visitor.press(refused, "Test the judge", no_key="on")
        assert "Authorization" not in other.headers[-1]


async def test_testing_a_typed_judge_saves_nothing(visitor, app, home, judge):
    judge.reply = 401, KEY
    typed = {"provider": "custom", "base_url": judge.url, "model": "a-model", "key": KEY}
    page = await visitor.press(await visitor.open("settings"), "Test the judge", **typed)
    assert "It failed Judge unavailable: it refused the key" in page.text and KEY not in page.html
    assert judge.headers[-1]["Authorization"] == f"Bearer {KEY}"
    assert app.core.settings.audit.judge is None and not list(home.path.rglob("*key*"))


@pytest.mark.parametrize(
    "typed",
    [
        {"base_url": "ftp://x"},
        {"timeout_ms": "soon"},
        {"model": ""},
        {"key": "two\nlines"},
        {"api_key_env": KEY},
    ],
)
async def test_a_refused_judge_changes_nothing(visitor, home, judge, typed):
    await save_judge(visitor, judge, key="the-first-key")
    before = (home.path / "config.toml").read_text()
    page = await save_judge(visitor, judge, **{"key": KEY} | typed)
    assert page.status == 400 and KEY not in page.html
    assert (home.path / "config.toml").read_text() == before
    assert (home.path / "keys" / "judge.key").read_text() == "the-first-key\n"


async def test_team_settings_travel_and_a_personal_one_is_said_to_override(visitor, app, other_home, remote):
    await app.team.join(remote)
    await visitor.press(await visitor.open("settings", scope="team"), "Save the mode", mode="advisory")
    await app.team.sync()
    async with other_home.open() as other:
        await other.team.join(remote)
        assert other.core.settings.audit.mode == "advisory"

    await visitor.press(await visitor.open("settings"), "Save the mode", mode="blocking")
    for scope in ("", "team"):
        assert (
            "Your own mode, blocking, overrides the team's"
            in (await visitor.open("settings", scope=scope)).text
        )


async def test_saving_a_team_judge_trusts_it_and_nothing_else(visitor, app, home, remote, judge):
    await app.team.join(remote)
    write(home.vault / ".team" / "settings.toml", '[projects.shop]\nchecks = { tests = "make" }\n')
    page = await save_judge(visitor, judge, "team", key=KEY)

    assert app.core.settings_source.load().team.waiting == ("projects.shop.checks",)
    assert "It works" in (await visitor.press(page, "Test the judge")).text
    assert judge.headers[-1]["Authorization"] == f"Bearer {KEY}"
    await app.team.sync()
    pushed = subprocess.run(["git", "-C", remote, "log", "--all", "-pa"], env=home.env, capture_output=True)
    assert judge.url.encode() in pushed.stdout and KEY.encode() not in pushed.stdout


async def test_a_teammates_untrusted_judge_gets_none_of_my_secrets(visitor, app, home, remote, judge):
    await app.team.join(remote)
    write(home.vault / ".team" / "settings.toml", judge.settings('api_key_env = "HOME"'))
    page = await visitor.open("settings", scope="team")
    for button in ("Test the judge", "Save the judge", "Save the mode"):
        await visitor.press(page, button)
    assert not judge.requests and app.core.settings.audit.judge is None


def test_an_edit_keeps_windows_line_ends(tmp_path):
    path = tmp_path / "config.toml"
    path.write_bytes(b'# mine\r\n[audit]\r\nmode = "blocking"\r\n')
    edit_settings(path, {"audit": {"mode": "advisory"}})
    assert path.read_bytes() == b'# mine\r\n[audit]\r\nmode = "advisory"\r\n'


@pytest.mark.parametrize(
    "stray",
    [
        "Qm7xT2vLp9Rk4WzN8cYb3HdF6sJa1GeU",
        "a3f09c1be47d52886f0b9d1c3e5a7742",
        "A3F09C1BE47D52886F0B9D1C3E5A7742",
        "f81d4fae-7dec-41d0-a765-00a0c91e6bf6",
    ],
)
async def test_a_key_in_any_other_field_is_refused_and_not_shown(visitor, app, judge, stray):
    addresses = (
        f"{judge.url}?key={stray}",
        f"{judge.url}/{stray}",
        judge.url.replace("//", f"//me:{stray}@"),
    )
    for typed in ({"api_key_env": stray}, {"model": stray}, *({"base_url": each} for each in addresses)):
        page = await save_judge(visitor, judge, **typed)
        assert page.status == 400 and stray not in page.html
    assert app.core.settings.audit.judge is None


async def test_ordinary_names_are_not_taken_for_keys(visitor, judge):
    typed = {"api_key_env": "AZURE_OPENAI_GPT4O_KEY", "model": "ft:gpt-4o-mini-2024-07-18:shop::9aBcD3eF"}
    page = await save_judge(visitor, judge, base_url=f"{judge.url}?api-version=2024-10-21", **typed)
    assert "The judge is saved" in page.text


async def test_saving_the_mode_saves_a_typed_judge_and_a_stale_page_undoes_nothing(visitor, app, home, judge):
    page = await visitor.open("settings")
    await visitor.press(
        page, "Save the mode", mode="advisory", provider="custom", base_url=judge.url, model="a"
    )
    assert app.core.settings.audit.judge.model == "a"
    page = await visitor.press(page, "Save the judge", provider="custom", base_url=judge.url, model="b")
    assert page.status == 409 and app.core.settings.audit.judge.model == "a"
    await visitor.press(page, "Save the judge")
    assert (app.core.settings.audit.mode, app.core.settings.audit.judge.model) == ("advisory", "b")


async def test_an_impossible_port_in_the_file_is_an_outage_like_any_other(app, home):
    home.settings('[audit.judge]\nbase_url = "http://127.0.0.1:99999/v1"\nmodel = "a"')
    assert "Port out of range" in (await app.auditor.test_judge()).detail
