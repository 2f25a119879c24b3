"""Reads the repository's side of a sync, and trusts nothing in it."""

from collections.abc import Mapping

import anyio.to_thread

from timonel.team.paths import is_safe, is_vault_place, key_of
from timonel.team.repository import Repository, Tree
from timonel.team.sides import File, Side, incoming
from timonel.util.errors import TimonelError
from timonel.vault.note import MAX_NOTE_BYTES

MAX_FILES = 50_000
MAX_BYTES = 200_000_000


async def read_team(repository: Repository, tree: Tree, agreed: Mapping[str, str]) -> Side:
    side = await anyio.to_thread.run_sync(_survey, tree)
    paths = [file.path for file in side.values() if not file.held]
    if len(paths) > MAX_FILES or sum(tree[path].size or 0 for path in paths) > MAX_BYTES:
        raise TimonelError(
            f"The repository has over {MAX_FILES:,} pages or {MAX_BYTES // 10**6} MB of them. "
            "Give the team's notes a repository of their own."
        )
    return side | await anyio.to_thread.run_sync(_examine, await repository.read(tree, paths), agreed)


def _survey(tree: Tree) -> Side:
    side: Side = {}
    for path in filter(is_vault_place, tree):
        key, held = key_of(path), ""
        if not is_safe(path):
            held = "its name is not safe on this machine."
        elif not tree[path].fits(MAX_NOTE_BYTES):
            held = f"it is a link, or larger than {MAX_NOTE_BYTES:,} bytes."
        elif key in side:
            held = "another file's name differs only in letter case."
        side[key] = File(path, held=held)
    return side


def _examine(contents: Mapping[str, bytes], agreed: Mapping[str, str]) -> Side:
    keys = {path: key_of(path) for path in contents}
    return {key: incoming(path, contents[path], agreed.get(key)) for path, key in keys.items()}
