"""Says a translatable text in a language, from the gettext catalogues in timonel/locales."""

import gettext
import io
from functools import cache
from pathlib import Path

from timonel.util import translatable
from timonel.util.text import one_line
from timonel.util.translatable import Recipe, Translatable

ENGLISH = "en"
LOCALES = Path(__file__).parents[1] / "locales"


def translated(text: str, language: str) -> str:
    """Translates the parts made by `gettext`. The rest, such as a person's own words, stays as it is."""
    if language == ENGLISH or not isinstance(text, Translatable):
        return text
    return _said(text.recipe, _translations(language))


def restored(recipe: Recipe) -> str:
    """Rebuilds a translatable text from its recipe."""
    english = _said(recipe, gettext.NullTranslations())
    return english if isinstance(recipe, str) else translatable.made(english, recipe)


def split_at_joins(text: str) -> list[str]:
    """Splits a text that was joined by line breaks into its parts, each still translatable."""
    match translatable.recipe_of(text):
        case [translatable.JOINED, "\n", *parts]:
            return [*map(restored, parts)]
    return [text]


def _said(recipe: Recipe, catalogue: gettext.NullTranslations) -> str:
    match recipe:
        case [translatable.MESSAGE, message]:
            return catalogue.gettext(message)
        case [translatable.PLURAL, one, many, number]:
            return catalogue.ngettext(one, many, number)
        case [translatable.FILLED, text, parameters]:
            values = {name: _said(value, catalogue) for name, value in parameters.items()}
            return _said(text, catalogue).format_map(values)
        case [translatable.JOINED, separator, *parts]:
            return _said(separator, catalogue).join(_said(part, catalogue) for part in parts)
        case [translatable.ONE_LINE, limit, text]:
            return one_line(_said(text, catalogue), limit)
        case [translatable.WITHOUT_SUFFIX, suffix, text]:
            return _said(text, catalogue).removesuffix(suffix)
    return str(recipe)


@cache
def _translations(language: str) -> gettext.NullTranslations:
    """Compiled in memory, so that no compiled file can fall behind its source."""
    import polib  # only a process that says something in another language pays for it

    return gettext.GNUTranslations(io.BytesIO(polib.pofile(str(LOCALES / f"{language}.po")).to_binary()))
