"""Prints the table of docs/performance.md. With `--check`, it only loads each benchmark."""

import sys
from importlib import import_module

from benchmarks.harness import table

NAMES = (
    "preflight",
    "hooks",
    "recall",
    "audit",
    "catch_rate",
    "backends",
    "team",
    "dashboard",
    "crashes",
    "soak",
)

if sys.argv[1:] == ["--check"]:
    idle = [name for name in NAMES if not hasattr(import_module(f"benchmarks.{name}"), "measure")]
    sys.exit(f"These benchmarks have no measure(): {', '.join(idle)}." if idle else 0)
if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {unknown.pop()}. Choose from: {', '.join(NAMES)}.")
rows = []
for name in sys.argv[1:] or NAMES:
    print(f"Measuring {name} …", file=sys.stderr)
    rows += import_module(f"benchmarks.{name}").measure()
print(table(rows))
