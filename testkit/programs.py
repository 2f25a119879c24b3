"""Real programs. Each host and back end is installed once, into a folder of its own under .tools/."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from uv import find_uv_bin

ROOT = Path(__file__).resolve().parents[1]
TOOLS = ROOT / ".tools"
TIMONEL = Path(sys.executable).parent / "timonel"

# Installers need the machine's own registry and certificate settings, which tests hide from all else.
INSTALLER_ENV = dict(os.environ)


def require(program):
    """The path of a system program. Without it the test is skipped, except in CI, where it fails."""
    found = shutil.which(program)
    if not found:
        (pytest.fail if INSTALLER_ENV.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


def python_tool(name, *requirements, python=sys.executable):
    """The bin folder of a virtual environment that holds the requirements."""

    def install(folder):
        _run([find_uv_bin(), "venv", "--quiet", "--python", python, folder])
        _run([find_uv_bin(), "pip", "install", "--quiet", "--compile-bytecode", "-p", folder, *requirements])

    return _installed(name, requirements, install) / "bin"


def node_tool(name, *arguments):
    """The bin folder of `npm install ARGUMENTS`."""
    npm = require("npm")
    folder = _installed(
        name, arguments, lambda folder: _run([npm, "install", "--prefix", folder, *arguments])
    )
    return folder / "node_modules" / ".bin"


def _installed(name, wanted, install):
    folder = TOOLS / f"{name}-{hashlib.sha256(' '.join(wanted).encode()).hexdigest()[:8]}"
    TOOLS.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / ".ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            (folder / ".ready").touch()
    return folder


def _run(command):
    done = subprocess.run(command, env=INSTALLER_ENV, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
