"""The record of what was removed or weakened: what a person is told, and their two answers to it.

The caller holds the team's lock.
"""

import secrets
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from timonel.team import versions
from timonel.team.plan import Delivery, Write
from timonel.team.state import Base, Loss, Losses, TeamFolder
from timonel.team.vault_writes import apply, text_at
from timonel.team.weakening import how_weakened
from timonel.util.errors import TimonelError
from timonel.util.files import back_up
from timonel.util.text import fold, one_line
from timonel.util.translatable import gettext, joined, ngettext

_KEPT = 1000
_NAMED = 50


def settle(losses: Losses, base: Mapping[str, str], unsettled: Collection[str]) -> None:
    """Forget what no longer waits and what is back in force. `unsettled` files still differ somewhere."""

    def stands(key: str, loss: Loss) -> bool:
        if loss.is_waiting or loss.is_restored:
            return False
        is_as_left = loss.is_weaker and base.get(key) == loss.after
        return key not in base or is_as_left or bool(how_weakened(key, loss.text, base[key]))

    kept = [(key, loss) for key, loss in losses.files.items() if key in unsettled or stands(key, loss)]
    is_old = [key for key, loss in kept[:-_KEPT] if loss.code and not loss.is_waiting]
    losses.files = {key: loss for key, loss in kept if key not in is_old}


def tell(losses: Losses) -> list[str]:
    """Returns one message for each person's untold changes, and gives those changes a code."""
    groups: dict[tuple[str, bool], list[Loss]] = defaultdict(list)
    for loss in losses.files.values():
        if not loss.code:
            groups[loss.by, loss.is_waiting].append(loss)
    for group in groups.values():
        code = secrets.token_hex(3)
        for loss in group:
            loss.code = code
    return [_message(sorted(group, key=lambda loss: loss.name)) for group in groups.values()]


def _message(group: Sequence[Loss]) -> str:
    first, number = group[0], len(group)
    named = [f"{one_line(loss.name, 80)} ({loss.how})" for loss in group[:_NAMED]]
    if more := len(group[_NAMED:]):
        named.append(gettext("and {number} more, which `timonel team restore` lists", number=more))
    facts = {
        "what": ngettext("{number} team rule", "{number} team rules", number)
        if all(loss.is_weaker for loss in group)
        else ngettext("{number} team note", "{number} team notes", number),
        "who": first.by,
        "names": joined(", ", named),
        "restore": f"`timonel team restore {first.code}`",
        "confirm": f"`timonel team confirm {first.code}`",
    }
    if first.is_mine and first.is_waiting:
        said = gettext("your vault has lost or changed {what}, which the team still has as before: {names}.")
        remedy = ngettext(
            "Run {restore} to get it back, or {confirm} to make the change for everyone.",
            "Run {restore} to get them back, or {confirm} to make the change for everyone.",
            number,
            **facts,
        )
    elif first.is_waiting:
        said = gettext(
            "{who} removed or reverted {what} at once: {names}. That may be an accident, so nothing "
            "has changed here."
        )
        remedy = ngettext(
            "Run {restore} to put it back for everyone, or {confirm} to follow.",
            "Run {restore} to put them back for everyone, or {confirm} to follow.",
            number,
            **facts,
        )
    else:
        said = (
            gettext("{who} removed or weakened {what}: {names}.")
            if first.by
            else gettext("you removed or weakened {what}: {names}.")
        )
        remedy = ngettext(
            "Run {restore} to put it back for everyone.",
            "Run {restore} to put them back for everyone.",
            number,
            **facts,
        )
    return said.format_map(facts) + " " + remedy


def confirm(folder: TeamFolder, typed: Sequence[str]) -> list[Loss]:
    """Lets the next sync send or apply the named changes."""
    losses = folder.load(Losses)
    chosen = _chosen({key: loss for key, loss in losses.files.items() if loss.is_waiting}, typed)
    for loss in chosen.values():
        loss.is_waiting = False
    folder.save(losses)
    return list(chosen.values())


def restore(folder: TeamFolder, vault: Path, typed: Sequence[str]) -> list[Loss]:
    """Puts the named notes back for the next sync to send. Call it under the vault's lock too."""
    losses, base = folder.load(Losses), folder.load(Base)
    chosen = _chosen(losses.files, typed)
    kept_here = {key: loss.after for key, loss in chosen.items() if loss.is_waiting and not loss.is_mine}
    for loss in chosen.values():
        loss.is_restored = True
    folder.save(losses)
    for key, loss in chosen.items():
        if key not in kept_here:
            _put_back(vault, key, loss, base.texts.get(key))
    base.agree(kept_here)  # so that the text which was kept here counts as a change of mine
    folder.save(base)
    return list(chosen.values())


def _put_back(vault: Path, key: str, loss: Loss, shared: str | None) -> None:
    present = text_at(vault / loss.path)
    if versions.is_same_note(key, present, loss.text):
        return
    if present not in (None, shared):  # the team's history does not have it
        back_up(vault / loss.path)
    if not apply(vault, Delivery({}, (Write(loss.path, present, loss.text),))):
        raise TimonelError(f"{loss.path} cannot be restored: something else is in its place. Move that.")


def _chosen(losses: Mapping[str, Loss], typed: Sequence[str]) -> dict[str, Loss]:
    chosen: dict[str, Loss] = {}
    for word in typed:
        wanted = fold(word.strip())
        found = {
            key: loss
            for key, loss in losses.items()
            if wanted and wanted in (loss.code, fold(loss.name), fold(loss.path))
        }
        if not found:
            raise TimonelError(
                f"{one_line(word, 80)!r} names nothing that waits for this; a teammate may have settled it. "
                "`timonel team restore` lists what was removed or weakened."
            )
        chosen |= found
    return chosen
