"""What leaves the machine, and what never does."""

import pytest

from tests.support.homes import write
from tests.team.teams import Remote, note, sync
from timonel.learning.review import Person
from timonel.rules import packs
from timonel.util.errors import TimonelError
from timonel.util.scrub import line_with_secret

PERSON = Person("cli")
TOKEN = "ghp_" + "a1B2" * 9


async def test_only_shareable_notes_reach_any_history(new_mate, remote):
    one = await new_mate("one")
    one.note("lessons/shared", "For everyone.")
    one.note("pending", "UNSEEN", status="pending")
    one.note("private", "UNSEEN", private="Yes")
    one.note("rejected", "UNSEEN", status="retired")
    one.note("boards/shop", "UNSEEN")
    one.note(".trash/old", "UNSEEN")
    write(one.vault / "broken.md", "---\ntype: standard\nprivate: [\n---\nUNSEEN")
    write(one.vault / "diary.md", "UNSEEN")
    write(one.vault / ".team" / "scratch.txt", "UNSEEN")
    remote.git("init", cwd=one.vault)
    remote.git("add", ".", cwd=one.vault)
    remote.git("commit", "-m", "UNSEEN", cwd=one.vault)

    preview = await one.app.team.preview(remote.url)
    outcome = await one.app.team.join(remote.url)

    assert preview["shared"] == outcome.sent == ["lessons/shared.md"]
    assert list(outcome.held) == ["broken.md"]
    assert "UNSEEN" not in remote.everything()
    assert remote.git("status", "--porcelain", "--untracked-files=no", cwd=one.vault) == ""
    assert remote.git("rev-list", "--count", "--all", cwd=one.vault) == "1\n"


async def test_notes_from_before_joining_are_kept_on_both_sides(pair, new_mate, remote):
    three = await new_mate("three")
    three.note("own", "Mine.")
    three.note("uv", "Use uv.", date="2020-01-01")
    await three.app.team.join(remote.url)
    await sync(pair[0])
    wanted = {"own": "Mine.", "uv": "Use uv.", "logs": "Log to stderr."}
    assert await three.bodies() == await pair[0].bodies() == wanted
    assert await three.bodies("pending") == {}


async def test_a_rejected_note_stays_and_a_retirement_travels(pair, remote):
    one, two = pair
    one.note("proposal", "UNSEEN", status="pending")
    await one.app.review.retire("proposal", PERSON)
    await one.app.review.retire("uv", PERSON)
    await sync(one, two)
    assert await two.bodies("retired") == {"uv": "Use uv."}
    assert "UNSEEN" not in remote.everything()


async def test_a_private_note_travels_once_a_person_shares_it(pair):
    one, two = pair
    one.note("quoted", "Never do that.", private=True)
    await sync(one, two)
    assert "quoted" not in await two.bodies()
    await one.app.review.share("quoted", PERSON)
    await sync(one, two)
    assert "quoted" in await two.bodies()


@pytest.mark.parametrize("meta", [{"private": True}, {"status": "pending"}])
async def test_a_shared_note_that_turns_personal_is_taken_back(pair, remote, meta):
    one, two = pair
    one.note("uv", "UNSEEN", **meta)
    await sync(one, two, one)
    assert "uv" not in await two.bodies()
    assert "UNSEEN" in (one.vault / "uv.md").read_text()
    assert "UNSEEN" not in remote.everything()
    assert "history" in await one.told()


async def test_a_note_that_breaks_is_neither_sent_nor_deleted(pair):
    one, two = pair
    write(one.vault / "uv.md", "---\ntype: standard\ntags: [\n---\n")
    write(one.vault / "logs.md", "")
    assert (await one.sync()).held.keys() == {"uv.md", "logs.md"}
    await sync(two)
    assert (await two.bodies()).keys() == {"uv", "logs"}


async def test_a_secret_holds_back_its_note_and_no_other(pair, remote):
    one, two = pair
    one.note("uv", f"Use uv.\nLog in with {TOKEN}.")
    one.note("fine", "Nothing to hide.")
    await sync(one, two, one)
    told, checks = await one.told(), await one.app.team.check()
    assert told.count("uv.md") == 1 and "line 5" in told
    assert [check.ok for check in checks] == [True, False]
    assert TOKEN not in remote.everything() + told + str(checks) + str(one.log())
    assert await two.bodies() == {"uv": "Use uv.", "logs": "Log to stderr.", "fine": "Nothing to hide."}


async def test_every_starter_pack_can_be_shared(pair):
    one, two = pair
    for pack in packs.available():
        packs.add(pack.name, one.vault)
    assert (await one.sync()).held == {}
    assert len((await two.sync()).received) == sum(len(pack.notes) for pack in packs.available())


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("password = 'fake-one-123'", None),
        ("a\nEXAMPLE_TOKEN=zq81mc03kd", 2),
        ("https://me:zq81mc03kd@example.org", 1),
        (f"password = 'fake-one-123' or {TOKEN}", 1),
        (f"{TOKEN} is not fake", 1),
        ("-----BEGIN RSA PRIVATE KEY-----\nfake", 1),
    ],
)
def test_only_the_secret_itself_can_say_that_it_is_fake(text, line):
    assert line_with_secret(text) == line


async def test_a_bom_and_crlf_are_no_edit(pair, remote):
    one, two = pair
    (one.vault / "uv.md").write_bytes(b"\xef\xbb\xbf" + note("Use uv.").replace("\n", "\r\n").encode())
    assert (await one.sync()).sent == []
    two.note("uv", "Use uv add.")
    remote.put({"windows.MD": "\ufeff" + note("Typed there.").replace("\n", "\r\n")})
    await sync(two)
    outcome = await one.sync()
    assert (outcome.sent, outcome.conflicts) == ([], [])
    assert (await one.bodies()).items() >= {"uv": "Use uv add.", "windows": "Typed there."}.items()


@pytest.mark.parametrize("name", ["migración ⚠️", '-a "b" $(c)', "a/b c/*", ":(glob)d"])
async def test_names_stay_text(pair, name):
    one, two = pair
    one.note(name, "Odd.")
    await sync(one, two)
    assert (two.vault / f"{name}.md").read_text() == note("Odd.")


async def test_nothing_is_read_or_written_through_a_link(pair, remote, tmp_path):
    one, two = pair
    outside = write(tmp_path / "outside" / "theirs.md", note("UNSEEN")).parent
    (one.vault / "linked").symlink_to(outside)
    two.note("linked/new", "From the team.")
    await sync(two)
    assert (await one.sync()).held.keys() == {"linked/new.md", "linked/theirs.md"}
    assert [path.name for path in outside.iterdir()] == ["theirs.md"]
    assert "UNSEEN" not in remote.everything()
    assert "linked/new.md" in remote.notes()


async def test_hostile_files_in_the_remote_are_ignored(pair, remote, tmp_path):
    one, _ = pair
    names = ["../out.md", "a/../../out.md", ".git/x.md", "BOARDS/shop.md", "a\\..\\x.md", "x\ny.md"]
    names += [".obsidian/x.md", "run.sh", "a" * 300 + ".md", b"\xff.md", "GIT~1/x.md", ".team/x.md"]
    remote.put({name: note("HOSTILE") for name in names})
    remote.put({"link.md": "../config.toml", "folder": ".."}, mode="120000")
    remote.put({"big.md": note("HOSTILE" * 200_000), "hidden.md": note("HOSTILE", private=True)})
    remote.put({"README.md": "HOSTILE", "twin.md": note("HOSTILE"), "Twin.md": note("HOSTILE")})
    remote.put({".team/members/x.json": '{"name": "x", "key": "no"}', "good.md": note("Fine.")})
    one.note("folder/mine", "Would replace the link.")

    outcome = await one.sync()

    assert (outcome.received, outcome.sent) == (["good.md"], [])
    assert {"link.md", "big.md", "folder/mine.md"} <= outcome.held.keys() and "README.md" not in outcome.held
    assert not [path for path in one.user_home.rglob("*") if path.is_symlink()]
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not [path for path in written if "objects" not in path.parts and b"HOSTILE" in path.read_bytes()]
    assert len((await one.status())["members"]) == 2


@pytest.mark.parametrize(
    "options", [["--initial-branch=trunk"], ["--initial-branch=trunk", "--object-format=sha256"]]
)
async def test_an_empty_remote_gets_its_own_default_branch(new_mate, tmp_path, options):
    remote, one = Remote(tmp_path, *options), await new_mate("one")
    if "--object-format=sha256" in options:  # an older git cannot tell an empty repository's format
        remote.put({"README.md": "Ours."}, branch="trunk")
    one.note("uv", "Use uv.")
    await one.app.team.join(remote.url)
    assert "uv.md" in remote.files("trunk")


async def test_a_renamed_branch_is_followed(pair, remote):
    one, two = pair
    remote.git("branch", "-m", "main", "trunk")
    one.note("new", "After.")
    await sync(one, two)
    assert "new" in await two.bodies() and "refs/heads/main" not in remote.tips()


@pytest.mark.parametrize(
    "url", ["", "--upload-pack=touch ran", "ext::touch ran", "a\nb", "nowhere; touch ran"]
)
async def test_a_bad_address_changes_nothing(new_mate, url):
    one = await new_mate("one")
    with pytest.raises(TimonelError):
        await one.app.team.join(url)
    assert not one.app.team.joined and not (one.path / "team").exists()
    assert not list(one.user_home.rglob("ran"))
