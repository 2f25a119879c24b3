import ast
import re
from pathlib import Path

import pytest

import timonel

PACKAGE = Path(timonel.__file__).parent
STATEMENT = re.compile(
    r"\bSELECT\s.*\bFROM\b|\b(?:INSERT|REPLACE|IGNORE) INTO\b|\bUPDATE \w+ SET\b|\bDELETE FROM\b|\bPRAGMA \w",
    re.S,
)
UNNAMED_COLUMNS = re.compile(r"\bSELECT (?:\w+\.)?\*|\bINTO \w+\s+(?:VALUES|SELECT)\b")


def strings(path):
    nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def reads_another_programs_database(path):
    """By itself, or through `read_rows`, which opens it read-only."""
    return any("mode=ro" in text for text in strings(path)) or "read_rows(" in path.read_text("utf-8")


def test_sql_stands_only_in_the_store():
    with_sql = [path for path in PACKAGE.rglob("*.py") if any(map(STATEMENT.search, strings(path)))]
    assert PACKAGE / "store" / "tickets.py" in with_sql
    outside = [path for path in with_sql if not path.is_relative_to(PACKAGE / "store")]
    assert [path for path in outside if not reads_another_programs_database(path)] == []


def test_every_statement_names_its_columns():
    texts = [text for path in (PACKAGE / "store").glob("*.py") for text in strings(path)]
    assert [text for text in texts if UNNAMED_COLUMNS.search(text)] == []


@pytest.mark.parametrize("statement", ["SELECT * FROM marks", "REPLACE INTO marks VALUES (?)"])
def test_the_checks_recognise_what_they_look_for(statement):
    assert STATEMENT.search(statement)
    assert UNNAMED_COLUMNS.search(statement)
