"""A rule, tried on its own examples and on pasted text. Nothing is run or recorded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import anyio.to_thread

from timonel.audit.findings import excerpt_of
from timonel.policy.compiler import ExampleResult, compile_rule, example_results, try_on
from timonel.policy.matchers.base import Hit
from timonel.util.errors import TimonelError

MAX_SAMPLE = 100_000
_SHOWN_HITS = 50


@dataclass(frozen=True)
class Trial:
    examples: Sequence[ExampleResult] = ()
    problem: str = ""
    verdict: str = ""  # empty when nothing was pasted
    hits: Sequence[Hit] = ()
    total: int = 0


async def try_rule(rule: Mapping[str, Any] | None, sample: str) -> Trial:
    if not rule:
        return Trial(problem="There is no rule to try. Choose what it matches.")
    if len(sample) > MAX_SAMPLE:
        return Trial(problem=f"That is over {MAX_SAMPLE:,} characters. Paste less.")
    return await anyio.to_thread.run_sync(_try, rule, sample)


def _try(mapping: Mapping[str, Any], sample: str) -> Trial:
    trial = Trial()
    try:
        trial = Trial(example_results(mapping))
        rule = compile_rule(mapping)
        hits = try_on(rule, sample)
    except TimonelError as error:
        return replace(trial, problem=str(error))
    if not sample.strip():
        return trial
    shown = [replace(hit, text=excerpt_of(hit.text)) for hit in hits[:_SHOWN_HITS]]
    return replace(trial, verdict=rule.action.upper() if hits else "PASS", hits=shown, total=len(hits))
