"""The editor's field for each key of a rule."""

from timonel.dashboard.field_kinds import Choice, Globs, Kind, Lines, Names, Pairs, Text
from timonel.rules.example import EXAMPLE_KEYS
from timonel.rules.matchers.pattern import OBJECT_KEYS
from timonel.util.immutable import immutable

UNKNOWN = "other"  # stands for the matcher of a rule that has none
MATCHERS = {
    "": "Nothing: this note is a reminder",
    "command": "Commands, by regular expression",
    "regex": "Added lines, by regular expression",
    "pattern": "Added code, by ast-grep pattern or rule object",
    "removes": "Removed lines, by regular expression",
    "paths": "Any change to some files",
    "tool": "Calls of a tool, by a glob on its name",
    "reads": "Reads of some files, by glob",
    "commit": "A commit's message, by regular expression",
    "staged": "Files in a commit, by glob",
    "answer": "The final answer, by regular expression",
    "needs": "The stop, while something is missing",
}
_WITH_EXPRESSION = ("command", "regex", "pattern", "removes", "tool", "reads", "commit", "staged", "answer")
_ON_FILES = ("regex", "pattern", "removes", "paths")
_EXAMPLES = Lines(EXAMPLE_KEYS, is_always_list=True)
_EXPRESSIONS = {
    "pattern": Lines((*OBJECT_KEYS, "rule", "constraints")),
    **dict.fromkeys(("tool", "reads", "staged"), Globs()),
}
_YES_OR_NO = Choice({"": "Either way", "true": "Yes", "false": "No"})
_ACTIONS = {
    "block": "Block",
    "ask": "Ask me",
    "judge": "Have a model check",
    "remind": "Remind the agent once",
    "warn": "Warn",
}
_GLOBS = "One a line, as in `.gitignore`."


@immutable
class Field:
    name: str  # the rule's key. A dot reaches into `when` and `needs`
    label: str
    kind: Kind
    hint: str = ""
    matchers: tuple[str, ...] = ()  # those that take it. Empty: all
    default: str = ""


_ALL = (
    Field("expression", "Expression", Lines(), "One a line. Any of them may match.", _WITH_EXPRESSION),
    Field("args", "Arguments", Pairs(), "`NAME=REGEX`, one a line. All must match.", ("tool",)),
    Field("paths", "Paths", Globs(is_always_list=True), _GLOBS, _ON_FILES),
    Field("language", "Languages", Names(), "Such as `python, go`.", ("regex", "pattern", "removes")),
    Field("change", "Kinds of change", Names(), "Any of `create, edit, delete`.", _ON_FILES),
    Field("by_hand", "Made by", Choice({"": "Anything", "true": "The agent's own edits"}), "", _ON_FILES),
    Field(
        "net",
        "A rewritten line",
        Choice({"": "Counts as removed", "true": "Does not count"}),
        "",
        ("removes",),
    ),
    Field("unless", "Unless it matches", Lines(), r"A regular expression, such as `\bview\b`."),
    Field("action", "On a match", Choice(_ACTIONS), default="block"),
    Field("fix", "What the agent should do instead", Text()),
    Field("when.branch", "The branch is", Globs(), "Globs, such as `main, release/*`."),
    Field("when.folder", "The folder is", Globs(), "Globs. `.` is the top."),
    Field("when.changed", "These files were changed", Globs(), _GLOBS),
    Field("when.env", "The command sets", Pairs(), "`NAME=REGEX`, one a line."),
    Field("when.dirty", "There are uncommitted changes", _YES_OR_NO),
    Field("when.loses_work", "Someone's work would be lost", _YES_OR_NO),
    Field("when.loses_data", "A file that git does not keep would be lost", _YES_OR_NO),
    Field("when.empty_variable", "An empty variable would widen a path", _YES_OR_NO),
    Field("when.subagent", "A subagent makes the call", _YES_OR_NO),
    Field("needs.ran", "This command has run", Lines(), "Regular expressions."),
    Field("needs.check", "This check passes", Globs(), "A name from the project's `checks`."),
    Field("needs.read", "This file was read", Globs(), _GLOBS),
    Field("needs.changed", "This file was changed", Globs(), _GLOBS),
    Field("needs.on_branch", "The branch has changed this file", Globs(), _GLOBS),
    Field("needs.exists", "This file exists", Globs(), "Paths from the command's folder."),
    Field("bad", "It must catch", _EXAMPLES),
    Field("good", "It must allow", _EXAMPLES),
)
FIELDS = {field.name: field for field in _ALL}


def fields_of(matcher: str) -> dict[str, Field]:
    """Returns the fields that this matcher takes, by the rule's key that each holds."""
    fields = {name: each for name, each in FIELDS.items() if not each.matchers or matcher in each.matchers}
    if expression := fields.pop("expression", None):
        kind = _EXPRESSIONS.get(matcher, expression.kind)
        return {matcher: Field(expression.name, expression.label, kind), **fields}
    return fields
