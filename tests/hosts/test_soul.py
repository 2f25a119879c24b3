import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from timonel.hosts.hermes import soul
from timonel.util.errors import TimonelError

HEADING = "## Protocolo Pre-flight (OBLIGATORIO)"


@pytest.fixture
def file(hermes_home):
    path = hermes_home / "SOUL.md"
    path.write_text("You are Ada.\n")
    return path


def test_the_section_is_appended_once_after_a_backup(cli, file):
    cli("soul")
    deployed = file.read_bytes()
    assert "up to date" in cli("soul")
    assert file.read_bytes() == deployed
    assert deployed.decode().startswith(f"You are Ada.\n\n{HEADING}\n")
    assert all(word in deployed.decode() for word in ("assert_gates", "PASS", "SKIP", "WARN", "BLOCK"))
    assert [backup.read_text() for backup in file.parent.glob("*.bak")] == ["You are Ada.\n"]


@pytest.mark.parametrize("heading", [HEADING, HEADING.lower(), f"{HEADING}  ##"])
@pytest.mark.parametrize("following", ["## Tone\nDry.\n", "\n# Tone\nDry.", "\nTone\n----\nDry.\n"])
def test_another_tools_section_is_replaced_in_place(cli, file, heading, following):
    old = "Call ultratimonel.\n### Gates\n```sh\n# not a heading\nold-command\n```\n"
    file.write_text(f"Ada.\n\n{heading}\n{old}{following}")
    cli("soul")
    text = file.read_text()
    assert text.startswith(f"Ada.\n\n{HEADING}\n")
    assert text.endswith(f"-->\n{following}")
    assert "ultratimonel" not in text
    assert "old-command" not in text


def test_the_heading_quoted_in_a_code_block_is_not_the_section():
    text = f"Ada.\n\n```\n{HEADING}\nan example\n```\n"
    assert soul.deploy(text, with_plugin=False).startswith(text)


def test_a_doubled_section_becomes_one():
    text = soul.deploy(f"{HEADING}\none\n\n## Tone\nDry.\n\n{HEADING}\ntwo\n", with_plugin=False)
    assert text.count(HEADING) == 1
    assert text.endswith("-->\n\n## Tone\nDry.\n")


@pytest.mark.parametrize("edit", [("WARN: continúa", "WARN: para"), ("<!-- timonel", "")])
@pytest.mark.parametrize("flags", [[], ["--remove"]])
def test_an_edit_to_our_text_needs_force(cli, file, edit, flags):
    cli("soul")
    edited = file.read_text().replace(*edit)
    file.write_text(edited)
    with pytest.raises(TimonelError, match="--force"):
        cli("soul", *flags)
    assert file.read_text() == edited
    cli("soul", "--force", *flags)
    assert file.read_text() != edited


def test_text_added_below_the_section_is_the_users(cli, file):
    cli("soul")
    file.write_text(file.read_text() + "Be brief.\n")
    cli("soul", "--language", "en")
    assert file.read_text().endswith("-->\nBe brief.\n")
    assert "up to date" in cli("soul")
    assert "do not change your language" in file.read_text()


def test_saving_with_other_line_ends_is_no_edit(cli, file):
    cli("soul")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert "up to date" in cli("soul")


LINES = ["Ada ⚓", "", "# Me", "## Tone", "```", "~~~", "---", "  ", "<!-- a note -->", "- item"]


@given(st.sampled_from(["", "\ufeff"]), st.lists(st.sampled_from(LINES)), st.sampled_from(["\n", "\r\n"]))
def test_every_other_character_is_kept(bom, lines, newline):
    text = bom + newline.join(["I am", *lines])
    deployed = soul.deploy(text, with_plugin=True)
    assert deployed.startswith(text)
    assert soul.deploy(deployed, with_plugin=True) == deployed
    assert soul.remove(deployed) == text


def test_a_symlink_and_the_mode_survive(cli, file, tmp_path):
    target = file.rename(tmp_path / "dotfiles.md")
    target.chmod(0o640)
    file.symlink_to(target)
    cli("soul")
    assert file.is_symlink()
    assert HEADING in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o640


def test_a_dry_run_shows_the_diff_and_writes_nothing(cli, file):
    assert f"+{HEADING}" in cli("soul", "--dry-run")
    assert list(file.parent.iterdir()) == [file]
    assert file.read_text() == "You are Ada.\n"


def test_a_new_file_starts_with_a_persona(cli, user_home):
    assert "has no pre-flight section" in cli("soul", "--remove")
    assert "had no persona" in cli("soul")
    assert (user_home / ".hermes" / "SOUL.md").read_text().startswith("You are Hermes Agent")


def test_a_file_that_hermes_may_cut_is_pointed_out(cli, file):
    file.write_text("Ada. " * 4000)
    assert "20,000" in cli("soul")


def test_a_file_in_another_encoding_is_left_alone(cli, file):
    file.write_bytes("Señora".encode("cp1252"))
    with pytest.raises(TimonelError, match="UTF-8"):
        cli("soul")
    assert file.read_bytes() == b"Se\xf1ora"


@pytest.mark.parametrize("last", ["- Si un gate devuelve SKIP, sigue.\n", ""])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_what_the_person_added_to_ultratimonels_section_stays(cli, file, last, newline):
    own = "Saluda primero.\n" * bool(last) + "\n### Mis reglas\nNo compres nada.\n"
    file.write_text(f"Ada.\n\n{HEADING}\n\nLlama a `assert_gates()`.\n{last}{own}", newline=newline)
    assert "other pre-flight rules" in cli("soul")
    assert file.read_text().endswith(f"-->\n{own}") and "`assert_gates()`" not in file.read_text()
    assert "up to date" in cli("soul")


def test_the_script_uses_an_installed_timonel(tmp_path):
    script, venv = Path(__file__).parents[2] / "scripts" / "deploy_soul.sh", tmp_path / "venv"
    path = f"{Path(sys.executable).parent}:{os.defpath}"
    env = {"HOME": str(tmp_path), "PATH": path, "TIMONEL_VENV": str(venv), "PIP_NO_INDEX": "1"}
    done = subprocess.run([script, "--dry-run"], env=env, capture_output=True, text=True, check=True)
    assert HEADING in done.stdout and not venv.exists()
