from contextlib import aclosing

import pytest

from timonel.vault.note import NoteType
from timonel.vault.service import Vault

CLAUDE_CODE = """---
name: Real database in tests
description: Integration tests must hit postgres
type: feedback
---
Mocks hid a broken migration.
"""


@pytest.fixture
def memory(tmp_path):
    (tmp_path / "memory").mkdir()
    (tmp_path / "vault").mkdir()
    return tmp_path / "memory"


@pytest.fixture
async def vault(tmp_path, memory):
    async with aclosing(Vault(tmp_path / "vault", tmp_path / "cache", legacy=memory)) as vault:
        yield vault


@pytest.mark.parametrize(
    "text",
    [
        CLAUDE_CODE,
        CLAUDE_CODE.replace("must hit", "use: "),
        CLAUDE_CODE.replace("type:", "metadata:\n type:"),
    ],
)
async def test_claude_code_memory_is_recalled_as_unverified(vault, memory, text):
    (memory / "testing.md").write_text(text)
    (memory / "MEMORY.md").write_text("# Memory\n\n- [Real database](testing.md) - postgres\n")
    found = await vault.recall("postgres")
    (note,) = found.notes
    assert (note.id, note.title, note.type) == ("legacy/testing", "Real database in tests", NoteType.ERROR)
    assert note.unverified
    assert "Mocks hid" in note.body
    assert (found.snapshot.legacy, dict(found.snapshot.notes), found.snapshot.problems) == ((note,), {}, ())
    assert (memory / "testing.md").read_text() == text


async def test_a_page_without_front_matter_counts_and_follows_edits(vault, memory):
    (memory / "a.md").write_text("# Proxy\nWe run nginx.")
    assert [note.title for note in (await vault.recall("nginx")).notes] == ["Proxy"]
    (memory / "a.md").write_text("# Proxy\nWe run caddy.")
    assert not (await vault.recall("nginx")).notes


async def test_legacy_memory_has_no_rules_and_ranks_below_a_note(vault, memory):
    text = "---\ntype: standard\ntitle: No pip\nrule: {command: pip}\n---\nUse uv."
    for folder in (memory, vault.folder):
        (folder / "pip.md").write_text(text)
    (memory / "retired.md").write_text(text.replace("title", "status: retired\ntitle"))
    note, remembered = (await vault.recall("pip")).notes
    assert (note.unverified, note.meta["rule"]) == (False, {"command": "pip"})
    assert (remembered.unverified, remembered.has_rule, remembered.type) == (True, False, NoteType.ERROR)


async def test_memory_that_is_also_the_vault_gives_each_page_once(tmp_path, memory):
    (memory / "note.md").write_text("---\ntype: standard\n---\nnginx")
    (memory / "page.md").write_text("nginx")
    async with aclosing(Vault(memory, tmp_path / "cache", legacy=memory)) as vault:
        assert [note.id for note in (await vault.recall("nginx")).notes] == ["note", "legacy/page"]
