import json

import pytest

from timonel.store import notices, state
from timonel.store.state import ConversationValue, HomeValue

WAIT = {"cause": "401", "remedy": "Mend the password.", "until": None}
# Each kind of row that release 1.0 wrote, and the value that reads it now.
WRITTEN_BY_1_0 = [
    ("s1", "open turn", {"status": "BLOCK", "gates": []}, state.OPEN_TURN),
    ("s1", "remote", True, state.REMOTE),
    ("s1", "audit-sent-back", 2, state.SENT_BACK),
    ("s1", "audit-acted-since", True, state.ACTED_SINCE_SENT_BACK),
    ("s1", "audit-judged", ["a1"], state.JUDGED),
    ("s1", "audit-left-over", "Mend it first.", state.LEFT_OVER),
    ("s1", "briefed", {"CARD": ["a1", 3]}, state.BRIEFED),
    ("s1", "rule wanted", "The user saved a correction.", state.RULE_WANTED),
    ("s1", "notices", {"use-uv": "Timonel saved a correction."}, state.NOTICES),
    ("", "hold deck", WAIT, state.BACK_OFF.about("deck")),
    ("", "strikes deck", [1.5], state.STRIKES.about("deck")),
    ("", "judge-calls", {"2026-03-02": 4}, state.JUDGE_CALLS),
    ("", "pruned", "2026-03-02", state.PRUNED_ON),
    ("", "team activity", "a1", state.TEAM_ACTIVITY),
]


async def test_what_release_1_0_stored_is_still_read(app):
    rows = [(scope, name, json.dumps(stored)) for scope, name, stored, _ in WRITTEN_BY_1_0]
    await app.core.store.write(lambda tx: tx.db.executemany("INSERT INTO marks VALUES (?, ?, ?, '')", rows))

    def read(db):
        return [value.get(db, scope) if scope else value.get(db) for scope, _, _, value in WRITTEN_BY_1_0]

    assert await app.core.store.read(read) == [stored for _, _, stored, _ in WRITTEN_BY_1_0]


def test_no_two_values_share_a_name():
    names = [each.name for each in vars(state).values() if isinstance(each, ConversationValue | HomeValue)]
    assert len(names) == len(set(names)) >= len(WRITTEN_BY_1_0)


async def test_a_value_belongs_to_one_conversation_and_its_default_takes_no_row(app, home):
    def work(tx):
        news = [state.SENT_BACK.change(tx, "s1", times) for times in (0, 1, 1)]
        return news, state.SENT_BACK.get(tx.db, "s2"), state.SENT_BACK.take(tx, "s1")

    assert await app.core.store.write(work) == ([False, True, False], 0, 1)
    assert home.rows("SELECT name FROM marks") == []


@pytest.mark.parametrize("prefix", ["timonel", "/timonel"])
async def test_a_notice_gets_the_prefix_of_the_host_that_shows_it_and_quoted_words_stay(app, prefix):
    def work(tx):
        notices.post(tx, notices.ANYONE, f'You said "run timonel status". Undo: {notices.PREFIX} reject x')
        return notices.take(tx, "s1", prefix), notices.take(tx, "s1", prefix)

    assert await app.core.store.write(work) == (
        [f'You said "run timonel status". Undo: {prefix} reject x'],
        [],
    )
