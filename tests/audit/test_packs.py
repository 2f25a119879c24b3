import json

import pytest
from click.testing import CliRunner

from timonel.cli.main import cli
from timonel.policy import packs
from timonel.policy.compiler import compile_rule
from timonel.util.scrub import holds_secret
from timonel.vault.note import parse_note

NOTES = [note for pack in packs.available() for note in pack.notes]


@pytest.mark.parametrize("path", NOTES, ids=lambda path: path.stem)
def test_every_note_is_a_standard_whose_rule_passes_its_examples(path):
    text = path.read_text(encoding="utf-8")
    note = parse_note(text, path)
    assert note.type == "standard" and note.body
    assert compile_rule(note.rule).fix and note.rule["bad"] and note.rule["good"]
    assert not holds_secret(text)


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
        earlier.setattr(packs, "_SHIPPED", tmp_path / "earlier")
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
