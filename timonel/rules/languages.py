"""The languages that ast-grep parses. It panics on any other name, so none may reach it."""

from pathlib import PurePath

LANGUAGES = {
    "bash": "sh bash zsh",
    "c": "c h",
    "cpp": "cpp cc cxx hpp hh",
    "csharp": "cs",
    "css": "css",
    "dart": "dart",
    "elixir": "ex exs",
    "go": "go",
    "haskell": "hs",
    "hcl": "hcl tf",
    "html": "html htm",
    "java": "java",
    "javascript": "js jsx mjs cjs",
    "json": "json",
    "kotlin": "kt kts",
    "lua": "lua",
    "markdown": "md",
    "nix": "nix",
    "php": "php",
    "python": "py pyi pyw ipynb",
    "ruby": "rb",
    "rust": "rs",
    "scala": "scala",
    "solidity": "sol",
    "swift": "swift",
    "typescript": "ts tsx mts cts",
    "yaml": "yaml yml",
}
_BY_SUFFIX = {suffix: language for language, suffixes in LANGUAGES.items() for suffix in suffixes.split()}
_ALIASES = {"c++": "cpp", "c#": "csharp", "golang": "go", "shell": "bash", "terraform": "hcl"}


def language_named(name: str) -> str:
    """The usual name of a language that was given by any of its names, or ""."""
    name = name.strip().lower()
    return name if name in LANGUAGES else (_BY_SUFFIX | _ALIASES).get(name, "")


def language_of_file(path: PurePath, text: str = "") -> str:
    """Returns the language of the file's suffix or else its `#!` line, or ""."""
    if path.suffix or not text.startswith("#!"):
        return _BY_SUFFIX.get(path.suffix[1:].lower(), "")
    first_line = text[:200].partition("\n")[0]
    interpreters = {"python": "python", "node": "javascript", "ruby": "ruby", "sh": "bash"}
    return next((language for word, language in interpreters.items() if word in first_line), "")
