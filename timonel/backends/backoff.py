"""A refused login and a Retry-After, remembered for every Timonel process that shares the home."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from timonel.backends.failures import BadLogin, Busy, Failure
from timonel.core import Core
from timonel.store.database import Transaction
from timonel.store.state import BACK_OFF, STRIKES, Wait
from timonel.util.errors import StoreError

_MAX_WAIT_SECONDS = 24 * 3600
_UNREADABLE_WAIT_SECONDS = 30


class BackingOff(Failure):
    """An earlier answer forbids asking now."""


class Backoff:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._unstored: dict[str, Wait | None] = {}  # waits that the database could not take

    async def check(self, identity: str) -> None:
        wait = await self._read(identity)
        if not wait:
            return
        if wait["until"] is None:
            raise BackingOff(wait["cause"], wait["remedy"])
        if (left := wait["until"] - self._core.clock().timestamp()) > 0:
            raise BackingOff(wait["cause"], f"It is asked again in {left:.0f} s.")

    async def place(self, identity: str, failure: BadLogin | Busy) -> None:
        now = self._core.clock()
        until = now.timestamp() + _seconds(failure.retry_after, now) if isinstance(failure, Busy) else None
        await self._write(identity, {"cause": failure.cause, "remedy": failure.remedy, "until": until})

    async def lift(self, identity: str) -> bool:
        """Whether there was one."""
        if is_waiting := bool(await self._read(identity)):
            await self._write(identity, None)
        return is_waiting

    async def strike(self, identity: str, seconds: float) -> int:
        """Note a failure, and count those of the last `seconds`."""

        def note(tx: Transaction) -> int:
            strikes, now = STRIKES.about(identity), tx.now.timestamp()
            recent = [at for at in strikes.get(tx.db) if now - at < seconds]
            strikes.set(tx, [*recent, now])
            return len(recent) + 1

        return await self._core.store.write(note)

    async def _read(self, identity: str) -> Wait | None:
        try:
            return self._unstored.get(identity) or await self._core.store.read(BACK_OFF.about(identity).get)
        except StoreError:
            return None

    async def _write(self, identity: str, wait: Wait | None) -> None:
        self._unstored[identity] = wait
        try:
            await self._core.store.write(lambda tx: BACK_OFF.about(identity).set(tx, wait))
        except StoreError:
            return
        self._unstored.pop(identity, None)


def _seconds(retry_after: str, now: datetime) -> float:
    """The header holds seconds or a date."""
    try:
        if retry_after.strip().isdigit():
            return min(int(retry_after), _MAX_WAIT_SECONDS)
        moment = parsedate_to_datetime(retry_after)
    except ValueError:
        return _UNREADABLE_WAIT_SECONDS
    return min((moment.replace(tzinfo=moment.tzinfo or UTC) - now).total_seconds(), _MAX_WAIT_SECONDS)
