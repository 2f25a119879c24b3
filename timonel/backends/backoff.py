"""What a back end's refused login or Retry-After means for the next call."""

from timonel.backends.failures import BadLogin, Busy, Failure
from timonel.core import Core
from timonel.core.waits import Waits
from timonel.store.database import Transaction
from timonel.store.state import STRIKES
from timonel.util.translatable import gettext


class BackingOff(Failure):
    """An earlier answer forbids asking now."""


class Backoff:
    def __init__(self, core: Core) -> None:
        self._core, self._waits = core, Waits(core)

    async def check(self, identity: str) -> None:
        if not (wait := await self._waits.current(identity)):
            return
        if wait["until"] is None:
            raise BackingOff(wait["cause"], wait["remedy"])
        left = wait["until"] - self._core.clock().timestamp()
        raise BackingOff(
            wait["cause"], gettext("It is asked again in {seconds} s.", seconds=format(left, ".0f"))
        )

    async def place(self, identity: str, failure: BadLogin | Busy) -> None:
        until = self._waits.end_of(failure.retry_after) if isinstance(failure, Busy) else None
        await self._waits.put(identity, {"cause": failure.cause, "remedy": failure.remedy, "until": until})

    async def lift(self, identity: str) -> bool:
        """Whether there was one."""
        if is_waiting := bool(await self._waits.get(identity)):
            await self._waits.put(identity, None)
        return is_waiting

    async def strike(self, identity: str, seconds: float) -> int:
        """Note a failure, and count those of the last `seconds`."""

        def note(tx: Transaction) -> int:
            strikes, now = STRIKES.about(identity), tx.now.timestamp()
            recent = [at for at in strikes.get(tx.db) if now - at < seconds]
            strikes.set(tx, [*recent, now])
            return len(recent) + 1

        return await self._core.store.write(note)
