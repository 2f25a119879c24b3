"""The rule language, as every model is told it: the agent that calls `remember`, and the one that reads."""

# A model that has read nothing else must be able to write a rule from this.
RULE_LANGUAGE = r"""One matcher:
- command: regex on each simple shell command, e.g. "^npm( |$)"
- regex: on lines added to files; removes: on lines taken out; pattern: ast-grep code such as "eval($A)", with language. paths: [globs] narrows these
- paths alone: files not to change; change: create|edit|delete; by_hand: true lets a build write them
- reads: [globs] not to read; staged: [globs] not to commit
- tool: glob on a tool's name, SERVER.TOOL for MCP; args: {name: regex}
- commit: regex on a commit message; answer: regex on the final answer
Regexes are RE2: no look-around, no back-references. For exceptions use unless: regex.
when: {branch: [globs]}, {changed: [globs]} or {subagent: false} limits it. needs: {ran: regex of a command}, {changed: [globs]}, {read: [globs]} or {on_branch: [globs]} must be met first; with no matcher, before the turn ends.
action: "block" (default) only if every match is the mistake; "ask" if the user wants to be asked; "judge" if a match only marks where a model should check the edit; "remind" if it only marks the moment to recall the lesson.
fix: what to do instead. bad, good: a few commands, lines, paths or tool names to catch and to let through; none with when or needs.
{"command":"^git commit( |$)","when":{"branch":["main"]},"fix":"Branch first."}
{"regex":"\\bprint\\(","paths":["*.py"],"fix":"Use logger.","bad":["print(x)"],"good":["logger.info(x)"]}
{"regex":"\\bcatch\\b","paths":["*.ts"],"action":"judge","fix":"Report the error."}"""  # noqa: E501
