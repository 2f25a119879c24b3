import pytest
from click.testing import CliRunner

from tests.support.scripted_model import ScriptedModel
from timonel.cli.install import install, uninstall
from timonel.hosts.hermes import soul

COMMANDS = {command.name: command for command in (install, uninstall, soul.command)}


@pytest.fixture
def cli():
    """Runs one of the hosts' commands in this process. A TimonelError comes through."""

    def run(name, *arguments):
        result = CliRunner().invoke(COMMANDS[name], arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    return run


@pytest.fixture
def hermes_home(user_home):
    folder = user_home / ".hermes"
    folder.mkdir()
    return folder


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted
