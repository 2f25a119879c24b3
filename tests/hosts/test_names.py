"""A host's name, files and tools are known only in its own folder."""

import ast
import re
from pathlib import Path

import pytest

import timonel
from timonel.hosts.registry import HOSTS

SOURCE = Path(timonel.__file__).parent
MAY_NAME = {
    "hosts/registry.py": tuple(HOSTS),
    # Timonel's home lies in Hermes's, and some back ends read Hermes's files.
    "settings/places.py": ("hermes",),
    "settings/gates.py": ("hermes",),
    "store/schema.py": ("hermes",),
    "hosts/launch.py": ("hermes",),
    "hooks/entry.py": ("hermes",),
    "backends/": ("hermes",),
    # People name their instruction files when they correct an agent, and those files address it by name.
    "language/corrections.py": tuple(HOSTS),
    "learning/importing/plain_rules.py": tuple(HOSTS),
    # `apply_patch` is also a program, which models run in any shell.
    "actions/shell/programs.py": ("codex", "opencode"),
    # It shares a module that the Hermes plugin must carry with it.
    "hosts/outage.py": ("hermes",),
}


def code_of(text):
    """Without comments and docstrings, which may name a host to give a reason."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.unparse(tree)


def mentions(host, code):
    """A tool whose name is one plain word, such as `patch`, is too common a word to look for."""
    tools = "|".join(re.escape(tool) for tool in host.tools if not re.fullmatch("[a-z]+", tool)) or "(?!)"
    name = host.name.partition("-")[0]
    return re.findall(rf"(?i:(?<![a-z]){name}(?![a-z]))|(?<=['\"])(?:{tools})(?=['\"])", code)


@pytest.fixture(scope="module")
def sources():
    files = {path: code_of(path.read_text(encoding="utf-8")) for path in SOURCE.rglob("*.py")}
    files |= {path: path.read_text(encoding="utf-8") for path in SOURCE.rglob("*.html")}
    return {path.relative_to(SOURCE).as_posix(): code for path, code in files.items()}


@pytest.mark.parametrize("name", HOSTS)
def test_the_rest_of_timonel_does_not_know_the_host(sources, name):
    excused = tuple(place for place, names in MAY_NAME.items() if name in names)
    own = tuple(f"hosts/{each.replace('-', '_')}/" for each in HOSTS)  # hosts read each other's files
    outside = {path: code for path, code in sources.items() if not path.startswith((*excused, *own))}
    assert {path: found for path, code in outside.items() if (found := mentions(HOSTS[name], code))} == {}


def test_the_check_sees_a_name_and_a_tool_but_not_a_comment():
    code = code_of('"""Claude."""\nif host == "claude-code" and tool == "Bash":  # Claude\n    pass')
    assert mentions(HOSTS["claude-code"], code) == ["claude", "Bash"]
