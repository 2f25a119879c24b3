import pytest

from testkit.deck_server import DeckServer
from testkit.loopback import PASSWORD, McpOverHttp
from testkit.stand_in_mcp import StandIn
from tests.support.backends import as_toml


@pytest.fixture
def configure(home):
    """Writes the gates' tables. DECK_PASSWORD holds the loopback servers' password."""
    home.env["DECK_PASSWORD"] = PASSWORD
    return lambda gates, shop="": home.settings(as_toml(gates), shop)


@pytest.fixture
def deck():
    with DeckServer() as server:
        yield server


@pytest.fixture
def web():
    with McpOverHttp() as server:
        yield server


@pytest.fixture
def child(tmp_path):
    return StandIn(tmp_path / "child")
