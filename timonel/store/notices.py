"""What to tell the person: the notices that wait for them, and what they have already been told."""

import json
from collections import deque
from collections.abc import Sequence

from timonel.store import shown
from timonel.store.database import Store, Transaction
from timonel.store.state import HOME, NOTICE_VERSIONS, NOTICES, TOLD
from timonel.util.catalogue import restored
from timonel.util.errors import StoreError
from timonel.util.text import digest, to_json
from timonel.util.translatable import Recipe, recipe_of

ANYONE = HOME  # in place of a conversation's id: the next person who speaks
PREFIX = "<command prefix>"  # starts a command in a notice, whose host is known only when it is taken
_KEPT = 10


def post(tx: Transaction, session_id: str, text: str, about: str = "", version: str = "") -> None:
    """Leaves a notice for whichever process next speaks to the person. It replaces one on that topic.

    With a `version`, it shows that version of the lesson whose id is `about`.
    """
    waiting = {**NOTICES.get(tx.db, session_id), about or text: recipe_of(text)}
    NOTICES.set(tx, session_id, dict(list(waiting.items())[-_KEPT:]))
    if version:
        versions = {**NOTICE_VERSIONS.get(tx.db, session_id), about: version}
        NOTICE_VERSIONS.set(tx, session_id, {key: versions[key] for key in waiting if key in versions})


def waiting_about(tx: Transaction, session_id: str, about: str) -> str:
    return restored(NOTICES.get(tx.db, session_id).get(about, ""))


def withdraw(tx: Transaction, session_id: str, about: str) -> None:
    for scope in (ANYONE, session_id):
        waiting = NOTICES.get(tx.db, scope)
        NOTICES.change(tx, scope, {key: text for key, text in waiting.items() if key != about})


def take(tx: Transaction, session_id: str, prefix: str) -> list[str]:
    waiting: list[Recipe] = []
    for scope in (ANYONE, session_id):
        taken = NOTICES.take(tx, scope)
        waiting += taken.values()
        for about, version in NOTICE_VERSIONS.take(tx, scope).items() if taken else ():
            if about in taken:
                shown.add(tx, session_id, shown.Shown(about, version))
    return [restored(each) for each in json.loads(to_json(waiting).replace(PREFIX, prefix))]


def is_news(tx: Transaction, session_id: str, topic: str, state: str) -> bool:
    """Records that the person is told this state of a topic, and returns whether they last heard another."""
    return TOLD.about(topic).change(tx, session_id, state)


def new_today(tx: Transaction, session_id: str, texts: Sequence[str]) -> list[str]:
    """Returns the texts not yet told today. Some conversations never end, so each day they are news again."""
    return [text for text in texts if is_news(tx, session_id, digest(text), str(tx.now.date()))]


class Once:
    """Tells a conversation each text once, and goes by this process's memory while the store is down."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._told: deque[tuple[str, str]] = deque(maxlen=1000)

    async def tell(self, session_id: str, text: str) -> str:
        """Returns the text the first time, and then nothing."""
        try:
            is_new = await self._store.write(lambda tx: is_news(tx, session_id, digest(text), "told"))
        except StoreError:
            is_new = bool(self.news_without_store(session_id, [text]))
        return text if is_new else ""

    async def news(self, session_id: str, texts: Sequence[str]) -> list[str]:
        """Returns the texts not yet told today."""
        try:
            return await self._store.write(lambda tx: new_today(tx, session_id, texts)) if texts else []
        except StoreError:
            return self.news_without_store(session_id, texts)

    def news_without_store(self, session_id: str, texts: Sequence[str]) -> list[str]:
        news = [text for text in texts if (session_id, text) not in self._told]
        self._told.extend((session_id, text) for text in news)
        return news
