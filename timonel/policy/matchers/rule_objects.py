"""An ast-grep rule object, checked key by key: ast-grep ignores some keys that it does not know."""

from collections.abc import Mapping
from typing import Any

from timonel.policy.fields import RuleError
from timonel.policy.syntax import Query
from timonel.util.text import one_line

MAX_DEPTH = 20

_RELATIONS = ("inside", "has", "precedes", "follows")
# Not `matches`: it needs `utils`, and a cycle among those crashes ast-grep.
OBJECT_KEYS = ("pattern", "kind", "regex", "nthChild", "range", *_RELATIONS, "all", "any", "not")
_RELATION_KEYS = (*OBJECT_KEYS, "stopBy", "field")


def read_query(mapping: Mapping[str, Any]) -> Query:
    """A rule object alone, or under `rule` with `constraints` beside it."""
    if not any(str(key).lower() == "rule" for key in mapping):
        return {"rule": _rule(mapping, "pattern", OBJECT_KEYS)}
    parts = _by_key(mapping, "pattern", ("rule", "constraints"))
    constraints = parts.get("constraints") or {}
    if not isinstance(constraints, Mapping):
        raise RuleError("The rule's `pattern.constraints` must map each metavariable to a rule object.")
    return {
        "rule": _rule(parts["rule"], "pattern.rule", OBJECT_KEYS),
        "constraints": {
            str(name).lstrip("$"): _rule(each, f"pattern.constraints.{name}", OBJECT_KEYS)
            for name, each in constraints.items()
        },
    }


def _rule(value: object, where: str, keys: tuple[str, ...]) -> dict[str, Any]:
    if where.count(".") > MAX_DEPTH:
        raise RuleError(f"The rule's `pattern` is nested more than {MAX_DEPTH} levels deep. Flatten it.")
    return {key: _part(key, part, f"{where}.{key}") for key, part in _by_key(value, where, keys).items()}


def _part(key: str, value: Any, where: str) -> Any:
    if key in ("all", "any"):
        return [_rule(each, where, OBJECT_KEYS) for each in (value if isinstance(value, list) else [value])]
    if key in _RELATIONS:
        return _rule(value, where, _RELATION_KEYS)
    if key == "not" or (key == "stopBy" and not isinstance(value, str)):
        return _rule(value, where, OBJECT_KEYS)
    if key == "regex" and "\b" in str(value):
        raise RuleError(f"The rule's `{where}` holds a backspace. Put the expression in single quotes.")
    return value.strip("\r\n") if isinstance(value, str) else value


def _by_key(value: object, where: str, keys: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(value, Mapping) or not value:
        raise RuleError(f"The rule's `{where}` must be an ast-grep rule object, such as `{{kind: call}}`.")
    spelled = {key.lower(): key for key in keys}
    found = {}
    for key, part in value.items():
        if not (known := spelled.get(str(key).lower().replace("_", ""))):
            raise RuleError(
                f"The rule's `{where}` has an unknown key, `{one_line(str(key), 40)}`. "
                f"Use: {', '.join(keys)}."
            )
        found[known] = part
    return found
