"""What a call's output says of the tests and linters that it ran, where its exit status does not."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property

from timonel.actions.model import Action, Command, RunResult
from timonel.util.immutable import immutable

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_TESTS, _LINT = "test|spec", "lint|fmt|format|type|tsc"  # in the names of tasks


@immutable(eq=False)
class _Runner:
    """Expressions for a program's command, and for the lines in which it sums up a run."""

    command: str
    kind: str
    passed: str
    failed: str
    empty: str = ""
    in_parts: bool = False  # a failure may be reported after a line that says that one part passed
    is_silent: bool = False  # it prints nothing when all is well

    def result(self, output: str) -> RunResult | None:
        if _found(self.failed, output):
            return RunResult.FAILED
        if _found(self.passed, output):
            return RunResult.OK
        return RunResult.EMPTY if _found(self.empty, output) else None


_PYTEST_TIME = r"\b.* in [\d.]+s"
_MAVEN_FAILED = r"\[INFO\] BUILD FAILURE|\[ERROR\] Failed to execute"
_NODE = "[#\N{INFORMATION SOURCE}]"
_CARGO_FAILED = r"error: (?:could not compile|test failed|doctest failed|\d+ targets? failed)"
_RUNNERS = (
    _Runner(
        r"py\.?test",
        _TESTS,
        rf"(?:=+ )?\d+ passed{_PYTEST_TIME}",
        rf"(?:=+ )?(?:\d+ \w+, )*\d+ (?:failed|errors?){_PYTEST_TIME}|!+ (?:KeyboardInterrupt|Interrupted)"
        r"|FAIL Required test coverage",
        rf"(?:=+ )?(?:no tests ran|\d+ (?:skipped|deselected|warnings?|tests? collected)){_PYTEST_TIME}",
    ),
    _Runner(
        r"unittest|python\S* manage\.py test",
        _TESTS,
        r"Ran ([1-9]\d*) tests? in .*\n\nOK(?! \(skipped=\1\))",
        r"FAILED \((?:failures|errors|unexpected)",
        r"Ran 0 tests in |Ran (\d+) tests? in .*\n\nOK \(skipped=\1\)",
    ),
    _Runner(
        "jest",
        _TESTS,
        r"Test Suites: .*passed.*\nTests: .*\d passed",
        r"(?:Test Suites|Tests): +\d+ failed|Jest: .* threshold .* not met",
        r"No tests found, exiting|Tests: +(?:\d+ (?:skipped|todo), )*\d+ total",
    ),
    _Runner(
        "vitest",
        _TESTS,
        r" +Tests +\d+ passed.*\n(?:Type Errors +no errors\n)? +Start at",
        r" *(?:Test Files|Tests) +\d+ failed| +Errors +\d+ error|ERROR: Coverage .* does not meet",
        r"No test files found, exiting| +Tests +(?:no tests|\d+ (?:skipped|todo))",
    ),
    _Runner(
        r"(?:node|tsx) (?:\S+ )*?--test",
        _TESTS,
        rf"{_NODE} pass [1-9]\d*\n{_NODE} fail 0\n{_NODE} cancelled 0",
        rf"{_NODE} (?:fail|cancelled) [1-9]",
        rf"{_NODE} pass 0$",
    ),
    _Runner("mocha", _TESTS, r" ++[1-9]\d* passing \(", r" ++\d+ failing$", r" +0 passing \(", in_parts=True),
    _Runner(
        "playwright test",
        _TESTS,
        r"\n(?: +\d+ skipped\n)? +\d+ passed \(\d",
        r" ++\d+ (?:failed|interrupted)$",
    ),
    _Runner(
        "go test",
        _TESTS,
        r"ok +\t(?!.*\[no tests to run\])",
        r"FAIL(?:$|\t)| *--- FAIL: ",
        r"\? +\t.*\[no test files\]|ok +\t.*\[no tests to run\]",
        in_parts=True,
    ),
    _Runner(
        r"cargo (?:\+\S+ )?test",
        _TESTS,
        r"test result: ok\. [1-9]",
        rf"test result: FAILED|{_CARGO_FAILED}",
        r"test result: ok\. 0 passed",
        in_parts=True,
    ),
    _Runner(
        r"mvnw? (?:\S+ )*?(?:test|verify)",
        _TESTS,
        r"\[\w+\] Tests run: [1-9]\d*, Failures: 0, Errors: 0, Skipped: \d+$",
        _MAVEN_FAILED,
        r"\[INFO\] (?:No tests to run|Tests are skipped)",
        in_parts=True,
    ),
    _Runner("mvnw?", _LINT, r"\[INFO\] BUILD SUCCESS", _MAVEN_FAILED),
    _Runner(
        r"cargo (?:\+\S+ )?(?:check|clippy|build)", _LINT, r" +Finished .* target\(s\) in ", _CARGO_FAILED
    ),
    _Runner(
        "ruff format",
        _LINT,
        r"\d+ files? (?:already formatted|reformatted|left unchanged)",
        r"\d+ files? would be reformatted",
    ),
    _Runner(
        "ruff",
        _LINT,
        r"All checks passed!|Found \d+ errors? \(\d+ fixed, 0 remaining\)",
        r"Found \d+ errors?(?:\.$| \(\d+ fixed, [1-9])",
    ),
    _Runner("mypy", _LINT, "Success: no issues found in ", r"Found \d+ errors? in \d+ files? \("),
    _Runner("pyright", _LINT, r"0 errors, \d+ warnings?, ", r"[1-9]\d* errors?, \d+ warnings?, "),
    _Runner(
        "eslint",
        _LINT,
        r"✖ \d+ problems? \(0 errors",
        r"✖ \d+ problems? \([1-9]|ESLint found too many warnings",
        in_parts=True,
        is_silent=True,
    ),
    _Runner("tsc|vue-tsc", _LINT, "", r".*error(?<!\werror) TS\d+: ", is_silent=True),
    _Runner("prettier", _LINT, "All matched files use Prettier", r"\[warn\] Code style issues"),
    _Runner("biome", _LINT, r"Checked [1-9]\d* files? in ", r"Found \d+ errors?\.$", in_parts=True),
    _Runner("golangci-lint", _LINT, r"0 issues\.$", r"[1-9]\d* issues:$"),
    _Runner("go (?:vet|build)|flake8|shellcheck", _LINT, "", "", is_silent=True),
)
_ANY_RUNNER = "|".join(rf"(?P<r{place}>{each.command})(?: |$)" for place, each in enumerate(_RUNNERS))
_TASK_FAILED = (
    r"g?make(?:\[\d+\])?: \*\*\* |npm (?:ERR!|error) |error Command failed|error: Recipe "
    r"|error: script .* exited|.*ELIFECYCLE(?<!\wELIFECYCLE)\b|.*ERROR(?<!\wERROR) task failed"
)
_TROUBLE = re.compile(r"(?i)(?<!\b0 )\b(?:error|fail(?:ed|ure)?)s?\b(?! 0\b|: 0\b)")
# These run no tests. Any other program that is no runner is a task, such as `npm test`, and may start one.
_ASIDE = re.compile(
    r"(?:cd|pushd|popd|set|source|echo|printf|true|false|:|exit|wait|sleep|ls|pwd|git|rm|mkdir|cp|mv"
    r"|cat|tee|head|tail|e?grep|rg|sed|awk|cut|sort|uniq|wc|tr|(?:ba|z)?sh -\w*c)(?: |$)"
)
_KEEPS_THE_END = re.compile(r"(?:tail|cat|tee)\b|(?:e?grep|rg)\b(?!.* -\w*[vcqlom]).*FAIL")
_KEEPS_SOME_LINES = re.compile(r"(?:head|tail)(?: -(?:n ?)?(?:[5-9]|[1-9]\d+))?|cat|tee .*")
_TRIMMED_LINES = 2  # a host may drop blank lines from the ends of the output
_HEAD = re.compile(r"head(?: -n ?| -| --lines[= ])?(\d{1,9})?")


def with_output(action: Action, output: str | None, *, failed: bool, in_background: bool = False) -> Action:
    """Returns the action of a call that has ended, with what its output settles about each command.

    The output is None if the host did not give it. None of its text is kept.
    """
    if in_background:
        results: Sequence[RunResult | None] = [RunResult.HIDDEN] * len(action.commands)
    elif output is None or not action.commands:
        return action
    else:
        reading = _Reading(action, _COLOUR.sub("", output).replace("\r\n", "\n"), failed)
        results = [reading.result(command) for command in action.commands]
    if all(each.reported is result for each, result in zip(action.commands, results, strict=True)):
        return action
    commands = (replace(each, reported=result) for each, result in zip(action.commands, results, strict=True))
    return replace(action, commands=tuple(commands))


def may_run_checks(command_text: str) -> bool:
    return not _ASIDE.match(command_text)


class _Reading:
    def __init__(self, action: Action, output: str, failed: bool) -> None:
        self._action, self._output, self._failed = action, f"\n{output}", failed
        self._results: dict[_Runner, RunResult | None] = {}

    @cached_property
    def _direct(self) -> Counter[_Runner]:
        return Counter(filter(None, map(_runner_of, self._action.commands)))

    @cached_property
    def _tasks(self) -> Counter[str]:
        return Counter(map(_kind_of, filter(_is_task, self._action.commands)))

    def result(self, command: Command) -> RunResult | None:
        """Returns what the output adds to the call's status, if anything."""
        runner = _runner_of(command)
        if not runner and not _is_task(command):
            return None
        if command.can_fail_call and not command.may_not_run and not self._failed:
            return RunResult.EMPTY if self._ran_no_tests(command, runner) else None
        found = self._of_runner(command, runner) if runner else self._of_task(command)
        is_suspect = self._failed and command.can_fail_call
        return None if found is RunResult.OK and (is_suspect or self._shows_other_text()) else found

    def _ran_no_tests(self, command: Command, runner: _Runner | None) -> bool:
        if runner:
            return self._of_runner(command, runner) is RunResult.EMPTY
        return _kind_of(command) == _TESTS and self._of_task(command) is RunResult.EMPTY

    def _of_runner(self, command: Command, runner: _Runner) -> RunResult | None:
        if runner.is_silent and not self._output.strip():
            return RunResult.OK if self._would_have_spoken(command) else None
        found = self._said_by(runner)
        if found is RunResult.EMPTY and runner.in_parts and command.filters:
            return None
        if found is RunResult.OK:
            is_each_reported = len(_found(runner.passed, self._output)) >= self._direct[runner]
            if not is_each_reported or (runner.in_parts and not self._shows_the_end(command)):
                return None
        return found

    def _of_task(self, command: Command) -> RunResult | None:
        """A task is judged by the summaries that no other command of the call can have printed."""
        kind = _kind_of(command)
        if (self._tasks[kind] if kind else self._tasks.total()) > 1:
            return None
        others = [runner for runner in _RUNNERS if runner not in self._direct]
        own = [runner for runner in others if kind in ("", runner.kind)]
        suspects = others if self._tasks.total() == 1 else own
        if RunResult.FAILED in map(self._said_by, suspects):
            return RunResult.FAILED
        if _found(_TASK_FAILED, self._output):
            return RunResult.FAILED if self._tasks.total() == 1 else None
        ends = [found.end() for runner in own for found in _found(runner.passed, self._output)]
        if not ends:
            is_empty = not command.filters and RunResult.EMPTY in map(self._said_by, own)
            return RunResult.EMPTY if is_empty else None
        afterwards = self._output[max(ends) :].partition("\n")[2]  # from a step that is not known here
        return RunResult.OK if self._shows_the_end(command) and not _TROUBLE.search(afterwards) else None

    def _said_by(self, runner: _Runner) -> RunResult | None:
        if runner not in self._results:
            self._results[runner] = runner.result(self._output)
        return self._results[runner]

    def _shows_the_end(self, command: Command) -> bool:
        """Whether a failure in the command's last lines would have got through its filters."""
        lines = len(self._output.splitlines()) - 1
        for index, text in enumerate(command.filters, 1):
            head = _HEAD.fullmatch(text)
            is_unfilled = (
                head and index == len(command.filters) and lines < int(head[1] or 10) - _TRIMMED_LINES
            )
            if not (is_unfilled or _KEEPS_THE_END.match(text)):
                return False
        return True

    def _would_have_spoken(self, command: Command) -> bool:
        """Whether the command surely ran to its end, and any complaint of it would be in the output."""
        last = command.order + len(command.filters)
        has_run = any(
            each.order == last and each.can_fail_call and not each.may_not_run
            for each in self._action.commands
        )
        is_unfiltered = all(map(_KEEPS_SOME_LINES.fullmatch, command.filters))
        is_timed = any(each.words[0].endswith("timeout") for each in command.variants)
        return has_run and is_unfiltered and not is_timed and not self._failed

    def _shows_other_text(self) -> bool:
        """Whether a summary may come from an old log, or from `echo`."""
        written = {change.path for change in self._action.changes}
        echoes = (each.words[1:] for each in self._action.commands if each.words[0] in ("echo", "printf"))
        echoed = "".join("\n" + " ".join(words) for words in echoes)
        is_echoed = any(_found(runner.passed, echoed) for runner in _RUNNERS)
        return is_echoed or any(read.path not in written for read in self._action.reads)


def _runner_of(command: Command) -> _Runner | None:
    found = re.match(_ANY_RUNNER, command.text)
    return _RUNNERS[int(found.lastgroup[1:])] if found and found.lastgroup else None


def _is_task(command: Command) -> bool:
    return may_run_checks(command.text) and not _runner_of(command)


def _kind_of(task: Command) -> str:
    """Returns the kind of runner that the task's name promises, or "" for any."""
    name = " ".join(word for word in task.words[:4] if not word.startswith("-"))
    kinds = [kind for kind in (_TESTS, _LINT) if re.search(kind, name)]
    return kinds[0] if len(kinds) == 1 else ""


def _found(lines: str, output: str) -> list[re.Match[str]]:
    """The output starts with a line end, since `re` finds those many times faster than a `^`."""
    return list(_after_line_end(lines).finditer(output)) if lines else []


@cache
def _after_line_end(lines: str) -> re.Pattern[str]:
    return re.compile(rf"\n(?:{lines})", re.M)
