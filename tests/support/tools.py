"""What a test needs to start a program."""

from pathlib import Path

from testkit.forking import TIMONEL
from testkit.programs import INSTALLER_ENV, ROOT, node_tool, python_tool, require

__all__ = ["ROOT", "TIMONEL", "bare_env", "node_tool", "python_tool", "require"]


def bare_env(home, **extra):
    """An environment built from nothing, so that no test can reach the machine's own agent settings."""
    Path(home).mkdir(parents=True, exist_ok=True)
    # Offline, or a server with the semantic extra would fetch its default model.
    env = {"PATH": INSTALLER_ENV["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "HF_HUB_OFFLINE": "1"}
    return env | {name: str(value) for name, value in extra.items()}
