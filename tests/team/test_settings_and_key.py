import json
import stat

import pytest
from pyrage import x25519

from tests.support.homes import write
from tests.team.teams import Remote, command_in, sync
from timonel.models.endpoint import key_of
from timonel.team import judge_key, members
from timonel.util.errors import TimonelError

KEY = "sk-" + "k3y" * 10


def team_settings(mate, text):
    return write(mate.vault / ".team" / "settings.toml", text)


def key_file(mate):
    return mate.path / "keys" / "team-judge.key"


async def test_settings_travel_and_a_judge_waits_for_trust(pair):
    one, two = pair
    team_settings(one, '[audit]\nmode = "advisory"\n[audit.judge]\nprovider = "xai"\nmodel = "m"\n')
    await sync(one, two)
    loaded = two.app.core.settings_source.load()
    assert (loaded.settings.audit.mode, loaded.settings.audit.judge) == ("advisory", None)
    assert "timonel trust" in two.run("team", "sync").stdout


@pytest.mark.parametrize("text", ["[audit", 'vault = "x"', f"# {KEY}"])
async def test_broken_or_secret_settings_are_held_back(pair, remote, text):
    team_settings(pair[0], text)
    assert list((await pair[0].sync()).held) == [".team/settings.toml"]
    assert ".team/settings.toml" not in remote.files()


async def test_clashing_settings_are_both_kept(pair):
    one, two = pair
    team_settings(one, "[audit]\nmax_diff_lines = 1\n")
    team_settings(two, "[audit]\nmax_diff_lines = 2\n")
    await sync(one)
    [kept] = (await two.sync()).conflicts
    assert two.app.core.settings.audit.max_diff_lines == 1
    assert "= 2" in (two.vault / kept).read_text() and kept in await two.told()


async def test_a_new_key_never_goes_to_the_old_address(pair):
    one, two = pair
    judge = '[audit.judge]\nbase_url = "https://{}.example.org"\nmodel = "m"\n'
    judge += 'api_key_file = "keys/team-judge.key"'
    team_settings(one, judge.format("old"))
    await sync(one, two)
    two.run("trust")
    team_settings(one, judge.format("new"))
    await one.app.team.set_judge_key(KEY)
    await sync(one, two)
    with pytest.raises(TimonelError, match="another address"):
        key_of(two.app.core.settings.audit.judge, two.app.core)
    two.run("trust")
    assert key_of(two.app.core.settings.audit.judge, two.app.core) == KEY


async def test_a_key_shared_before_its_judge_stays_with_the_first_one_trusted(pair):
    one, two = pair
    judge = '[audit.judge]\nbase_url = "https://{}.example.org"\nmodel = "m"\n'
    judge += 'api_key_file = "keys/team-judge.key"'

    async def move_judge(to):
        team_settings(one, judge.format(to))
        await sync(one, two)
        two.run("trust")
        await sync(two)
        return key_of(two.app.core.settings.audit.judge, two.app.core)

    await one.app.team.set_judge_key(KEY)
    assert await move_judge("first") == KEY
    with pytest.raises(TimonelError, match="another address"):
        await move_judge("second")
    await one.app.team.set_judge_key(KEY)
    assert await move_judge("second") == KEY


async def test_the_key_reaches_members_and_is_never_in_the_clear(pair, remote):
    one, two = pair
    write(key_file(two), "put here by hand").chmod(0o644)
    assert await one.app.team.set_judge_key(f"\ufeff{KEY}\r\n") == "keys/team-judge.key"
    await sync(two)
    for mate in pair:
        assert key_file(mate).read_text() == KEY
        assert stat.S_IMODE(key_file(mate).stat().st_mode) == 0o600
        assert [
            path for path in mate.path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()
        ] == [key_file(mate)]
    assert KEY not in remote.everything() and "AGE-SECRET-KEY" not in remote.everything()
    before = remote.tips()
    await sync(one, two)
    assert remote.tips() == before


async def test_a_newcomer_gets_the_key_once_a_member_admits_them(pair, new_mate, remote):
    one, two = pair
    await one.app.team.set_judge_key(KEY)
    three = await new_mate("three")
    await three.app.team.join(remote.url)
    assert [check.name for check in await three.app.team.check() if not check.ok] == ["team key"]
    await sync(two)
    await one.app.team.set_judge_key(f"{KEY}-rotated")
    with pytest.raises(TimonelError, match="do not have"):
        await three.app.team.admit("three")
    await sync(three)
    assert not key_file(three).exists()
    assert two.run(*command_in(await two.told(), "admit")).returncode == 0
    await one.app.team.set_judge_key(KEY)
    await sync(three)
    assert key_file(three).read_text() == KEY
    assert "was given the judge's key" in await one.told()


@pytest.mark.parametrize("proofs", [{}, {judge_key.PROOFS: ""}])
async def test_writing_oneself_into_the_repository_is_no_admission(pair, remote, proofs):
    one, _ = pair
    await one.app.team.set_judge_key("older")
    stranger = str(x25519.Identity.generate().to_public())
    listed = remote.text(judge_key.RECIPIENTS) + f"{stranger}\nage1gone\n"
    member = json.dumps({"name": "x", "key": stranger})
    remote.put({".team/members/x.json": member, judge_key.RECIPIENTS: listed, **proofs})
    await sync(one)
    await one.app.team.set_judge_key(KEY)
    recipients = remote.text(judge_key.RECIPIENTS).split()
    assert len(recipients) == 2 and stranger not in recipients


async def test_a_key_set_offline_leaves_later(pair, remote):
    one, two = pair
    await two.app.team.set_judge_key("older")
    away = remote.path.rename(remote.path.with_name("away"))
    await one.app.team.set_judge_key(KEY)
    assert (await one.status())["judge_key"] == "unsent"
    away.rename(remote.path)
    await sync(one, two)
    assert key_file(one).read_text() == key_file(two).read_text() == KEY


@pytest.mark.parametrize("key", ["", "two words", "a\nb", "k" * 5000])
async def test_what_is_not_a_key_is_refused(pair, key):
    with pytest.raises(TimonelError, match="one word"):
        await pair[0].app.team.set_judge_key(key)
    assert not key_file(pair[0]).exists()


@pytest.mark.parametrize("damage", [b"", b"age-encryption.org/v1\n", b"\xff" * 500])
async def test_a_damaged_key_file_stops_no_sync(pair, remote, damage):
    remote.put({judge_key.ENCRYPTED: damage})
    await sync(pair[0])
    assert (await pair[0].status())["judge_key"] == "waiting"


async def test_a_removed_member_stays_out_and_gets_no_new_key(pair, remote):
    one, two = pair
    await one.app.team.set_judge_key("older")
    await sync(two)
    removal = one.run("team", "remove", "TWO")
    assert removal.returncode == 0 and "rotate" in removal.stdout
    await one.app.team.set_judge_key(KEY)
    two.note("late", "UNSEEN")
    with pytest.raises(TimonelError, match="removed"):
        await two.sync()
    assert not key_file(two).exists() and "UNSEEN" not in remote.everything()
    assert len(remote.text(judge_key.RECIPIENTS).split()) == 1


@pytest.mark.parametrize(("typed", "answer"), [("one", "That is you"), ("../nobody", "no member")])
async def test_removing_needs_another_member(pair, typed, answer):
    with pytest.raises(TimonelError, match=answer):
        await pair[0].app.team.remove(typed)


@pytest.mark.parametrize("online", [True, False])
async def test_leaving_keeps_the_notes_and_nothing_else(pair, remote, online):
    one, two = pair
    team_settings(one, '[audit]\nmode = "advisory"\n')
    await one.app.team.set_judge_key(KEY)
    await sync(two)
    place = remote.path if online else remote.path.rename(remote.path.with_name("away"))
    assert (await two.app.team.leave() == "") == online
    place.rename(remote.path)
    assert await two.status() is None and not key_file(two).exists()
    assert two.app.core.settings.audit.mode == "blocking"
    assert (await two.bodies()).keys() == {"uv", "logs"}
    await sync(one)
    assert len((await one.status())["members"]) == (1 if online else 2)
    assert (await two.app.team.join(remote.url)).sent == []


@pytest.mark.parametrize("by_1_1", ["nothing", "leaving", "leaving and joining"])
async def test_a_former_teams_judge_and_commands_never_come_back(pair, tmp_path, monkeypatch, by_1_1):
    one, _ = pair
    text = '[audit.judge]\nprovider = "xai"\nmodel = "{0}"\n[projects.shop]\nchecks = {{t = "{0}"}}'
    source, other = one.app.core.settings_source, Remote(write(tmp_path / "b" / "x", "").parent)
    other.put({".team/settings.toml": text.format("b")})
    path = team_settings(one, text.format("a"))
    one.run("trust")
    trusted = source.trust.accepted(path)
    await one.app.team.leave()
    if by_1_1 == "leaving":
        source.trust.accept(path, trusted)
    assert bool(source.trust.accepted(path)) is (by_1_1 == "leaving")
    with monkeypatch.context() as patch:
        if by_1_1 == "leaving and joining":
            patch.setattr(members, "__version__", "")
        await one.app.team.join(other.url)
    if by_1_1 == "leaving and joining":
        source.trust.accept(path, trusted)
        await sync(one)
    assert (source.load().settings.audit.judge, source.load().settings.project("shop").checks) == (None, {})
    one.run("trust")
    other.put({".team/settings.toml": text.format("c")})
    await sync(one, one)
    assert source.load().settings.audit.judge.model == "b"


async def test_leaving_while_the_vault_is_away_ends_the_teams_settings(pair):
    one, _ = pair
    team_settings(one, "[audit]\nmax_diff_lines = 7")
    assert one.app.core.settings.audit.max_diff_lines == 7
    one.vault.rename(one.vault.with_name("away"))
    await one.app.team.leave()
    assert one.app.core.settings.audit.max_diff_lines == 200
