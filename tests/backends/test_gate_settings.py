import re
import textwrap

import pytest

from tests.support.tools import ROOT
from timonel.backends.registry import BACKEND_CLASSES
from timonel.settings.gates import BACKENDS, CUSTOM_BACKENDS, GateSettings
from timonel.settings.layer import parse_layer
from timonel.util.errors import SettingsError

DECK = {"backend": "nextcloud", "url": "https://cloud.example.org", "user": "me", "password_env": "PW"}


@pytest.mark.parametrize(
    ("gates", "explanation"),
    [
        ({"1c": {"mandatory": False}}, "There is no gate 1c. Use one of: 1a, 1b, 1e, or give it"),
        (
            {"1a": {"backend": "nextcloud"}},
            "1a.backend cannot be 'nextcloud'. Use one of: vault, agentmemory",
        ),
        ({"1a": {"command": ["x"]}}, "1a.command means nothing to the back end vault. Remove it, or set"),
        ({"1a": {"backend": "agentmemory"}}, "Set exactly one of 1a.command, 1a.url and 1a.server"),
        ({"1b": {"backend": "agentcheckpoint", "command": "uvx x"}}, "gates.1b.command: No shell reads it"),
        ({"1b": {"backend": "agentcheckpoint", "command": "x", "headers": {"a": "b"}}}, "Use `env`"),
        ({"1e": DECK | {"user": ""}}, "1e.user is missing"),
        ({"1e": DECK | {"url": "cloud.example.org"}}, "gates.1e.url: Write a whole address"),
        ({"1e": DECK | {"url": "https://me:top-s3cret@example.org"}}, "gates.1e.url: Take the login out"),
        ({"1e": DECK | {"password_env": "top-s3cret"}}, "gates.1e.password_env: Give the name of a variable"),
        ({"find": {"server": "x"}}, "find.tool is missing"),
        ({"my gate": {"command": ["x"]}}, "Rename the gate 'my gate'"),
        ({"find": {"server": "x", "tool": "t", "arguments": {"q": "{mesage}"}}}, "Use {message}"),
        ({"run": {"command": ["{message}"]}}, "would be run as code"),
        ({"run": {"command": ["env", "/bin/bash", "-lc", "echo {topic}"]}}, "would be run as code"),
        ({"run": {"command": ["C:\\tools\\check.bat", "{topic}"]}}, "would be run as code"),
    ],
)
async def test_a_mistake_names_its_key_and_remedy(app, configure, gates, explanation):
    configure(gates)
    with pytest.raises(SettingsError) as raised:
        app.core.settings_source.load()
    assert explanation in str(raised.value) and "top-s3cret" not in str(raised.value)


async def test_every_variable_that_a_gate_uses_is_listed(app, configure):
    configure(
        {
            "1a": {"backend": "agentmemory", "command": ["${A}/x"], "env": {"X": "${B}"}},
            "1b": {"backend": "agentcheckpoint", "url": "${C}/mcp", "headers": {"X": "Bearer ${env:D}"}},
            "1e": DECK | {"user": "${E}"},
        }
    )
    assert app.core.settings.variable_names() == ["A", "B", "C", "D", "E", "PW"]
    assert "HERMES_KANBAN_DB" in GateSettings(backend="hermes-kanban").variable_names()


def test_the_settings_and_the_registry_name_the_same_back_ends():
    assert set(BACKEND_CLASSES) == {
        *CUSTOM_BACKENDS,
        *(name for names in BACKENDS.values() for name in names),
    }


@pytest.mark.parametrize("page", [ROOT / "docs/gates.md", ROOT / "docs/hosts.md"], ids=lambda it: it.name)
def test_the_docs_examples_are_valid_settings(page):
    examples = map(textwrap.dedent, re.findall(r"```toml\n(.*?) *```", page.read_text("utf-8"), re.DOTALL))
    layers = [parse_layer(text, page) for text in examples if text.startswith("[")]
    assert layers and all(layers)
