"""Where this machine stands with its team, worked out without the network."""

from datetime import datetime
from typing import Any

from anyio.to_thread import run_sync

from timonel.core import Core
from timonel.lessons.library import Library
from timonel.team.git import without_credentials
from timonel.team.paths import key_of
from timonel.team.plan import Sides
from timonel.team.sides import File
from timonel.team.state import Base, Losses, Progress, TeamFolder
from timonel.team.vault_side import read_vault, relative
from timonel.team.withholding import never_shared
from timonel.util.clock import to_iso
from timonel.util.diagnosis import Diagnosis
from timonel.util.text import count, one_line
from timonel.vault.note import NoteStatus
from timonel.vault.service import Vault

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


async def preview(vault: Vault) -> dict[str, Any]:
    """What joining would share."""
    snapshot = await vault.refresh()
    sides = Sides({}, await run_sync(read_vault, vault.folder, snapshot, {}), {})
    withheld = {key_of(relative(note.path, vault.folder)) for note in never_shared(Library(snapshot))}
    return {
        "shared": [sides.mine[key].path for key in sides.departures() if key not in withheld],
        "private_or_pending": sum(note.is_personal for note in snapshot.notes.values()) + len(withheld),
        "held": sides.held(),
    }


async def status(core: Core, vault: Vault, folder: TeamFolder) -> dict[str, Any]:
    me, progress, snapshot = folder.membership(), folder.load(Progress), await vault.refresh()
    base = (await run_sync(folder.load, Base)).texts
    mine = await run_sync(read_vault, vault.folder, snapshot, base)
    sides = Sides(base, mine, {key: File(key, text) for key, text in base.items()})
    held, rivals = progress.held | sides.held(), snapshot.pending
    losses = (await run_sync(folder.load, Losses)).files
    unconfirmed = {key: loss for key, loss in losses.items() if loss.is_waiting and not loss.is_restored}
    waiting = sides.departures().keys() - set(sides.lost(losses)) - unconfirmed.keys()
    state = {
        "url": without_credentials(me.url),
        "member": me.member,
        "members": [
            {"id": each, "name": member.name, "admitted": member.key in (progress.admitted or ())}
            for each, member in sorted(progress.members.items())
        ],
        "synced_at": progress.synced_at and to_iso(progress.synced_at),
        "error": progress.error or None,
        "unsent": sum(key not in mine or mine[key].path not in held for key in waiting),
        "conflicts": [
            each.id for each in rivals if each.status is NoteStatus.PENDING and each.meta.get("replaces")
        ],
        "held": held,
        "unconfirmed": sorted(loss.name for loss in unconfirmed.values()),
        "judge_key": "unsent" if folder.unsent_key.exists() else progress.judge_key,
    }
    return {"summary": _summary(state, progress.synced_at, core.clock()), **state}


def checks(state: dict[str, Any]) -> list[Diagnosis]:
    failing = state["error"]
    remedy = "Check that `git ls-remote URL` works without a prompt, and run `timonel team sync`."
    found = [
        Diagnosis(
            "team", not failing, f"{state['summary']}. {failing or ''}".strip(), remedy if failing else ""
        )
    ]
    found += [
        Diagnosis(
            "team note", False, f"{path} is not synced: {cause}", "Mend it, and run `timonel team sync`."
        )
        for path, cause in state["held"].items()
    ]
    if state["conflicts"]:
        detail = f"Your versions await a choice: {', '.join(state['conflicts'])}."
        found.append(Diagnosis("team conflicts", False, detail, "Run `timonel lessons`."))
    if state["unconfirmed"]:  # no fault: a member may go without a pack that the team keeps
        detail = f"Your vault and the team differ in: {one_line(', '.join(state['unconfirmed']), 600)}."
        found.append(Diagnosis("team rules", True, detail, "`timonel team restore` shows your choices."))
    if state["judge_key"] == "waiting":
        remedy = f"Ask a member who has it to run `timonel team admit {state['member']}`, then sync."
        found.append(Diagnosis("team key", False, "You have not been given the team's judge key.", remedy))
    return found


def _summary(state: dict[str, Any], synced_at: datetime | None, now: datetime) -> str:
    last = f"synced {_ago((now - synced_at).total_seconds())}" if synced_at else "never synced"
    parts = [
        state["url"],
        f"offline or failing, {'last ' if synced_at else ''}{last}" if state["error"] else last,
        state["unsent"] and f"{count(state['unsent'], 'change')} to send",
        state["conflicts"] and f"{count(len(state['conflicts']), 'conflict')} to settle",
        state["unconfirmed"] and f"{count(len(state['unconfirmed']), 'change')} to confirm or restore",
        state["held"] and f"{count(len(state['held']), 'file')} held back",
    ]
    return ", ".join(filter(None, parts))


def _ago(seconds: float) -> str:
    return next(
        (f"{count(int(seconds // size), unit)} ago" for unit, size in _UNITS if seconds >= size), "just now"
    )
