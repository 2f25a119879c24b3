"""Prints the figures behind docs/performance.md. With `--check`, it only loads each benchmark."""

import pkgutil
import sys
from importlib import import_module

import benchmarks
from benchmarks.harness import over_runs, table

NAMES = (
    "preflight",
    "large_vaults",
    "hooks",
    "recall",
    "corrections",
    "reading",
    "audit",
    "tool_calls",
    "judge",
    "real_rules",
    "catch_rate",
    "scrub",
    "real_commands",
    "replay",
    "importing",
    "backends",
    "team",
    "dashboard",
    "crashes",
    "soak",
)
REPEATED = ("preflight", "large_vaults", "hooks", "audit", "tool_calls")

if sys.argv[1:] == ["--check"]:
    modules = {module.name for module in pkgutil.iter_modules(benchmarks.__path__)} - {"__main__"}
    found = {name for name in modules if hasattr(import_module(f"benchmarks.{name}"), "measure")}
    odd = ", ".join(sorted(found ^ set(NAMES)))
    sys.exit(f"Each benchmark needs both a measure() and a place in NAMES: {odd}." if odd else 0)
if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {unknown.pop()}. Choose from: {', '.join(NAMES)}.")
rows = []
for name in sys.argv[1:] or NAMES:
    print(f"Measuring {name} …", file=sys.stderr)
    measure = import_module(f"benchmarks.{name}").measure
    rows += over_runs(measure) if name in REPEATED else measure()
print(table(rows))
