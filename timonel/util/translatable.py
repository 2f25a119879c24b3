"""Text that is English everywhere, until the moment that it is shown to a person.

One message often goes to the log, to the model and to the person. So `gettext` translates nothing: it gives
the English string, which remembers how it was made. `catalogue.translated` makes it again in a language.
An f-string or `str.join` forgets that, so use `+`, `format`, `joined` and `one_line`.
"""

from collections.abc import Iterable, Mapping
from typing import Any

# Plain text, or a list that starts with one of the words below. It comes back from JSON as it went in.
Recipe = Any
MESSAGE, PLURAL, FILLED, JOINED = "message", "plural", "filled", "joined"
ONE_LINE, WITHOUT_SUFFIX = "one line", "without suffix"


class Translatable(str):
    recipe: Recipe

    def format(self, *_: object, **parameters: object) -> str:
        return self.format_map(parameters)

    def format_map(self, parameters: Mapping[str, object]) -> str:  # type: ignore[override]
        used = {name: recipe_of(value) for name, value in parameters.items() if f"{{{name}}}" in self}
        return made(super().format_map(parameters), [FILLED, self.recipe, used])

    def removesuffix(self, suffix: str, /) -> str:
        return made(super().removesuffix(suffix), [WITHOUT_SUFFIX, suffix, self.recipe])

    def __add__(self, other: str) -> str:
        return joined("", [self, other])

    def __radd__(self, other: str) -> str:
        return joined("", [other, self])


def gettext(message: str, /, **parameters: object) -> str:
    """Marks a sentence for the catalogues. With no parameters given, its `{names}` wait for `format`."""
    text = made(message, [MESSAGE, message])
    return text.format_map(parameters) if parameters else text


def ngettext(one: str, many: str, number: int, /, **parameters: object) -> str:
    """Either sentence may hold `{number}`."""
    return made(one if number == 1 else many, [PLURAL, one, many, number]).format(number=number, **parameters)


def joined(separator: str, parts: Iterable[str]) -> str:
    parts = list(parts)
    text = separator.join(parts)
    if not any(isinstance(part, Translatable) for part in (separator, *parts)):
        return text
    return made(text, [JOINED, *map(recipe_of, (separator, *parts))])


def made(english: str, recipe: Recipe) -> Translatable:
    text = Translatable(english)
    text.recipe = recipe
    return text


def recipe_of(value: object) -> Recipe:
    return value.recipe if isinstance(value, Translatable) else format(value)
