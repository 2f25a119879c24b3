"""`.markdown` counts wherever `.md` does."""

from tests.lessons.chat import Chat
from tests.support.gates import ask, states
from tests.support.homes import write

NOTE = "---\ntype: standard\nrule: {command: ^npm}\n---\nUse pnpm.\n"


async def test_a_repositorys_note_is_offered_for_trust_and_guarded(home, app):
    path = write(home.shop / ".timonel" / "pnpm.MARKDOWN", NOTE)
    assert "Use pnpm." in home.run("trust", "--dry-run", cwd=home.shop).stdout
    assert await Chat(app, home.shop).call("Write", file_path=str(path), content="")


async def test_an_agent_cannot_write_a_note_under_that_suffix(home, app):
    assert await Chat(app, home.shop).call("Write", file_path=str(home.vault / "a.markdown"), content=NOTE)


async def test_of_two_notes_with_one_name_the_md_keeps_the_id(home, app):
    for name in ("a.markdown", "a.md"):
        write(home.vault / name, NOTE)
    notes = (await app.vault().refresh()).notes
    assert {name: note.path.name for name, note in notes.items()} == {"a": "a.md", "a+": "a.markdown"}


async def test_a_board_is_read(home, app):
    write(home.vault / "boards" / "shop.markdown", "## Doing\n- [ ] Pay @{2020-01-01}\n")
    assert states(await ask(app, "fix the shop", "new"))["1e"] == "BLOCK"
