"""How many examples a property test tries."""

import os


def examples(in_ci):
    """A run outside CI tries a quarter of them, so that it stays quick."""
    return in_ci if os.environ.get("CI") else -(-in_ci // 4)
