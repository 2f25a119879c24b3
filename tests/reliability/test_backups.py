"""A backup is whole, or it is not there."""

import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from timonel.util.files import back_up

# The system kills the process as soon as it has written more than this to one file.
KILLED_IN_MID_COPY = """
import resource, signal, sqlite3, sys
from pathlib import Path
from timonel.store import schema
from timonel.util import files

path = Path(sys.argv[1])
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
"""


@pytest.mark.parametrize(
    "copy", ["files.back_up(path)", "schema._back_up(sqlite3.connect(path), files.backup_path(path))"]
)
def test_a_kill_leaves_no_half_of_a_backup(tmp_path, copy):
    path = tmp_path / "timonel.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE large AS SELECT zeroblob(1000000)")
    ended = subprocess.run([sys.executable, "-c", KILLED_IN_MID_COPY + copy, path], env={})
    assert ended.returncode == -signal.SIGXFSZ
    assert list(tmp_path.glob("*.bak")) == []


@pytest.mark.parametrize("mode", [0o600, 0o444])
def test_a_backup_has_its_files_content_and_mode(tmp_path, mode):
    path = tmp_path / "settings.json"
    path.write_text("{}")
    path.chmod(mode)
    copy = back_up(path)
    assert (copy.read_text(), stat.S_IMODE(copy.stat().st_mode)) == ("{}", mode)
    assert set(tmp_path.glob("*.*")) == {path, copy}
