"""How much of a call is looked at. Whatever lies past a limit is reported in `Action.skipped`."""

MAX_FILE_CHARS = 2_000_000
MAX_SCRIPT_CHARS = 200_000  # of shell or Python; a heredoc's body counts as a file
MAX_OPERATORS = 1_000  # unquoted `|`, `<`, `>` and `)` in one script
MAX_PARSE_SECONDS = 2
MAX_UNTRIED_CHARS = 4_000  # a longer script is first parsed in a process that can be stopped
MAX_NESTING = 60
MAX_STEPS = 5_000  # commands, edits and hunks in one call
MAX_PLAIN_CHARS = 1_000_000  # past another limit, still searched for plain commands
MAX_PLAIN_COMMANDS = 20_000
MAX_LOOP_ROUNDS = 200
MAX_CHAINED = 50  # earlier commands of an `&&` chain that each one remembers
MAX_LISTED = 2_000  # files under one folder, names tried for one glob, and words from one pair of braces
MAX_FOLDER_CHARS = 4_000_000  # read from one copied or moved folder
MAX_DELETED = 5_000  # files listed under all the folders that one call deletes
MAX_CHANGES = 20_000
MAX_WORK_CHARS = 40_000_000  # all the text that one call reads, builds and writes


class PastLimit(Exception):
    """Ends the analysis. What was found until then still counts."""


def check_size(size: int) -> None:
    if size > MAX_FILE_CHARS:
        raise PastLimit(f"it builds a text of more than {MAX_FILE_CHARS:,} characters")
