"""The environment for a git that Timonel starts."""

from collections.abc import Mapping


def without_repository(env: Mapping[str, str]) -> dict[str, str]:
    """Inside a git hook, variables point at the repository that fired it.

    The user's settings stay: CI passes `safe.directory` in `GIT_CONFIG_*`.
    """
    return {
        name: value
        for name, value in env.items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG_")
    }


def with_config(env: Mapping[str, str], config: Mapping[str, str]) -> dict[str, str]:
    """Adds settings that override the user's. Unlike `-c` with a value, these carry any key."""
    given = env.get("GIT_CONFIG_COUNT", "")
    start = int(given) if given.isdecimal() else 0
    variables = {**env, "GIT_CONFIG_COUNT": str(start + len(config))}
    for number, (key, value) in enumerate(config.items(), start):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    if env.get("GIT_CONFIG_PARAMETERS"):  # an outer git's `-c`, which outranks the variables above
        ours = (f"{_quoted(key)}={_quoted(value)}" for key, value in config.items())
        variables["GIT_CONFIG_PARAMETERS"] = " ".join([env["GIT_CONFIG_PARAMETERS"], *ours])
    return variables


def _quoted(text: str) -> str:
    return "'" + text.replace("'", r"'\''") + "'"
