import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from timonel.cli.main import cli
from timonel.rules import packs
from timonel.rules.compiler import compile_rule
from timonel.rules.drafts import check_draft
from timonel.util.scrub import holds_secret
from timonel.vault.note import parse_note

NOTES = [note for pack in packs.available() for note in pack.notes]


@pytest.mark.parametrize("path", NOTES, ids=lambda path: path.stem)
def test_every_note_is_a_standard_whose_rule_passes_its_examples(path):
    text = path.read_text(encoding="utf-8")
    note = parse_note(text, path)
    assert note.type == "standard" and note.body
    assert compile_rule(note.meta["rule"]).fix and note.meta["rule"]["bad"] and note.meta["rule"]["good"]
    assert not holds_secret(text)
    check_draft(compile_rule(note.meta["rule"]))  # as the dashboard does at an edit


def test_adding_and_removing_are_idempotent_and_leave_nothing(tmp_path):
    vault = tmp_path / "vault"
    assert packs.add("Secrets", vault).changed
    assert packs.add("secrets", vault) == packs.PackUpdate()
    assert packs.installed(vault) == {"secrets"}
    assert packs.remove("secrets", vault).changed
    assert packs.remove("secrets", vault) == packs.PackUpdate()
    assert list(vault.iterdir()) == []


def test_an_edited_note_is_kept_and_a_resaved_one_is_not_an_edit(tmp_path):
    edited, resaved, *_ = packs.add("security", tmp_path).changed
    edited.write_text("mine")
    resaved.write_bytes(b"\xef\xbb\xbf" + resaved.read_bytes().replace(b"\n", b"\r\n"))
    assert packs.add("security", tmp_path) == packs.PackUpdate(kept=[edited])
    assert packs.remove("security", tmp_path).kept == [edited]
    assert [path.read_text() for path in edited.parent.iterdir()] == ["mine"]


def test_a_note_from_an_earlier_release_is_updated(tmp_path, monkeypatch):
    name = packs.available()[0].notes[0].name
    (tmp_path / "earlier" / "secrets").mkdir(parents=True)
    (tmp_path / "earlier" / "secrets" / name).write_text("an earlier text")
    with monkeypatch.context() as earlier:
        earlier.setattr(packs, "SHIPPED", tmp_path / "earlier")
        (note,) = packs.add("secrets", tmp_path).changed
    assert note in packs.add("secrets", tmp_path).changed


def test_the_commands_list_add_and_remove():
    def run(*words):
        return CliRunner().invoke(cli, ["packs", *words])

    assert "Added" in run("add", "secrets").output
    assert [row["name"] for row in json.loads(run("list", "--json").output) if row["installed"]] == [
        "secrets"
    ]
    assert "Removed" in run("remove", "secrets").output
    unknown = run("add", "../x")
    assert unknown.exit_code == 1 and "Choose from: secrets" in unknown.output


@pytest.fixture
def copied_by_first_release(home):
    folder = home.vault / "packs" / "destructive-commands"
    folder.mkdir(parents=True)
    return Path(shutil.copy(Path(__file__).with_name("packs-1.0") / "no-discarding-work.md", folder))


def test_a_note_of_the_first_release_is_upgraded_without_its_receipt(home, copied_by_first_release):
    assert "timonel packs add destructive-commands" in home.run("status").stdout
    assert "Updated 1 standard" in home.run("packs", "add", "destructive-commands").stdout
    assert "loses_work" in copied_by_first_release.read_text()
    assert "packs add" not in home.run("status").stdout


def test_no_upgrade_is_due_for_a_note_that_was_edited_or_deleted(home, copied_by_first_release):
    copied_by_first_release.write_text(copied_by_first_release.read_text() + "Ours.")
    assert packs.outdated(home.vault) == []
    update = packs.add("destructive-commands", home.vault)
    assert update.kept == [copied_by_first_release]
    for note in update.changed[1:]:
        note.unlink()
    assert packs.outdated(home.vault) == []


def test_a_note_that_is_no_longer_shipped_goes_unless_it_was_edited(tmp_path, monkeypatch):
    (tmp_path / "earlier" / "secrets").mkdir(parents=True)
    for name in ("edited.md", "withdrawn.md"):
        (tmp_path / "earlier" / "secrets" / name).write_text(name)
    with monkeypatch.context() as earlier:
        earlier.setattr(packs, "SHIPPED", tmp_path / "earlier")
        edited, withdrawn = packs.add("secrets", tmp_path).changed
    edited.write_text("mine")
    assert packs.outdated(tmp_path) == ["secrets"]
    assert packs.add("secrets", tmp_path).withdrawn == [withdrawn]
    assert edited.exists() and not withdrawn.exists() and packs.outdated(tmp_path) == []


@pytest.mark.parametrize("has_receipt", [True, False])
def test_a_pack_of_release_1_1_is_offered_its_new_notes_and_gets_them(home, has_receipt):
    folder = home.vault / "packs" / "destructive-commands"
    shutil.copytree(Path(__file__).with_name("packs-1.1"), folder)
    if has_receipt:
        shutil.copy(packs._RELEASES[1], folder / ".shipped")
    assert "timonel packs add destructive-commands" in home.run("status").stdout
    update = packs.add("destructive-commands", home.vault)
    assert update.updated == [folder / "no-resetting-databases.md"] and not update.kept
    assert folder / "no-deleting-data.md" in update.changed and packs.outdated(home.vault) == []
