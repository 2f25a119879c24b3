"""Timonel's hooks in settings of the form `{"hooks": {EVENT: [{"matcher": …, "hooks": [HOOK]}]}}`."""

from collections.abc import Iterable, Iterator
from typing import Any

from timonel.hosts.documents import Document
from timonel.hosts.guarded import as_list, as_mapping, at
from timonel.hosts.launch import SERVER, is_launch


def is_our_hook(hook: Any) -> bool:
    """Whichever Python it names, so that an earlier install is replaced and not doubled."""
    hook = as_mapping(hook)
    is_line = f" -m {SERVER} hook --host " in str(hook.get("command"))
    return is_line or (hook.get("server"), hook.get("tool")) == (SERVER, "hook") or is_launch(hook, "hook")


def every_hook(settings: Any) -> Iterator[tuple[str, int, int, Any]]:
    """Each hook, after its event, the index of its group and its index in that group."""
    for event, groups in sorted(as_mapping(at(settings, "hooks")).items()):
        for group_index, group in enumerate(as_list(groups)):
            for index, hook in enumerate(_hooks_in(group)):
                yield event, group_index, index, hook


def our_hooks(settings: Document, event: str) -> list[dict[str, Any]]:
    groups = settings.get("hooks", event, empty=[])
    return [hook for group in groups for hook in _hooks_in(group) if is_our_hook(hook)]


def put_group(settings: Document, event: str, ours: dict[str, Any]) -> None:
    """After the user's own, or where ours already stands: a host may know a hook by its position."""
    groups = settings.get("hooks", event, empty=[])
    if ours not in groups:
        only_ours = (index for index, group in enumerate(groups) if not _without_ours([group]))
        place = next(only_ours, len(groups))
        value = [*_without_ours(groups[:place]), ours, *_without_ours(groups[place:])]
        settings.put("hooks", event, value=value)


def take_out(settings: Document, events: Iterable[str], original: Document) -> None:
    for event in events:
        groups = settings.get("hooks", event, empty=[])
        if (kept := _without_ours(groups)) != groups:
            settings.put("hooks", event, value=kept)
            if not kept and not original.has("hooks", event):
                settings.drop("hooks", event, original=original)


def _hooks_in(group: Any) -> list[Any]:
    return as_list(at(group, "hooks"))


def _without_ours(groups: list[Any]) -> list[Any]:
    kept = []
    for group in groups:
        others = [hook for hook in _hooks_in(group) if not is_our_hook(hook)]
        if others == _hooks_in(group):
            kept.append(group)
        elif others:
            kept.append(group | {"hooks": others})
    return kept
