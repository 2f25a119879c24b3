"""The sentences that the source marks for translation."""

import ast
from functools import cache

from tests.support.tools import ROOT


@cache
def marked():
    """Each as its English text and its plural, which is empty if it has none."""
    found = {}
    for path in sorted((ROOT / "timonel").rglob("*.py")):
        source = path.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source)) if "gettext(" in source else ():
            name = getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""
            if name in ("gettext", "ngettext"):
                plural = ast.literal_eval(node.args[1]) if name == "ngettext" else ""
                found[ast.literal_eval(node.args[0]), plural] = path.relative_to(ROOT)
    return found
