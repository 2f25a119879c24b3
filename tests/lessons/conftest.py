import pytest

from tests.lessons.chat import Chat


@pytest.fixture
def chat(app, home):
    return Chat(app, home.shop)


@pytest.fixture
def later(app, home):
    """The project's next conversation."""
    return Chat(app, home.shop, "s2")
