"""The names of the files in which a project gives its agents their instructions, whatever the host."""

from fnmatch import fnmatchcase
from functools import cache

from timonel.hosts.registry import HOSTS

PAGES = (".md", ".mdc", ".markdown", ".txt")
# Those that no host of ours is known by. Each host adds its own.
_OTHERS = ("AGENTS.md", ".cursorrules", ".cursor/rules/**/*.mdc", ".cursor/rules/**/*.md")


@cache
def project_patterns() -> tuple[str, ...]:
    own = (each for host in HOSTS.values() for each in host.instruction_files if not each.startswith("~"))
    return tuple(dict.fromkeys(each.removeprefix("**/") for each in (*_OTHERS, *own)))


def is_instruction_file(name: str) -> bool:
    """Whether a path, in any folder, is an instruction file. Case counts: `agents.md` is just a page."""
    return name.endswith((*PAGES, "rules")) and any(
        fnmatchcase(f"/{name}", f"*/{each.replace('**/', '')}") for each in project_patterns()
    )
