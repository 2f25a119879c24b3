from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.examples import examples
from tests.support.gates import parse_board

KANBAN = """\
---

kanban-plugin: board

---

## Doing (3)

- [ ] Renew the certificate @{2027-01-15} @@{09:30} #ops
- [ ] Two lines<br>and the second #web
\tand a third @[[2027-02-01]]

## Shipped

**Complete**
- [ ] Dragged here @{2020-01-01}

***

## Archive

- [ ] Old @{2020-01-01}

%% kanban:settings
```
{"kanban-plugin":"board"}
```
%%
"""


def summary(text):
    cards, problems = parse_board(text)
    assert not problems
    return [(card.stack, card.title, card.due, card.labels) for card in cards]


def test_obsidian_kanban():
    assert summary(KANBAN) == [
        ("Doing", "Renew the certificate", datetime(2027, 1, 15, 9, 30), ("ops",)),
        ("Doing", "Two lines", date(2027, 2, 1), ("web",)),
    ]


def test_obsidian_tasks():
    text = """
- [/] Begun ⏫ 🔁 every week 🛫 2020-01-01 📅 2027-01-15 ^a1b2
- [-] Cancelled 📅 2020-01-01
- [X] Finished 📅 2020-01-01 ✅ 2020-01-02
    - [ ] Left under a finished card 📅 2020-01-01
- [ ] Only scheduled ⏳ 2020-01-01
- [ ] Dataview [due:: 2027-01-16]
"""
    assert summary(text) == [
        ("", "Begun", date(2027, 1, 15), ()),
        ("", "Only scheduled", None, ()),
        ("", "Dataview", date(2027, 1, 16), ()),
    ]


def test_a_plain_todo_file():
    text = """
My list
=======
* [ ] Fix #12, payment due: ask the bank
   1. [ ] Nested due:2027-01-15
+ not a task
- [link](https://example.org)

```
- [ ] An example due:2020-01-01
```
<!--
- [ ] Commented out due:2020-01-01
-->
### Done ✓
#### Last year
- [ ] Unticked due:2020-01-01
### Later
      - [ ] Indented freely
"""
    assert summary(text) == [
        ("My list", "Fix #12, payment due: ask the bank", None, ()),
        ("My list", "Nested", date(2027, 1, 15), ()),
        ("Later", "Indented freely", None, ()),
    ]


@pytest.mark.parametrize("mark", ["📅 {}", "📅\ufe0f{}", "@{{{}}}", "due:{}", "Due: {}", "(due: {})"])
@pytest.mark.parametrize(
    "typed",
    [
        "2027-01-15",
        "2027/1/15",
        "20270115",
        "15.01.2027",
        "1/15/2027",
        "15 Jan 2027",
        "January 15th, 2027",
        "15 de enero de 2027",
        "15-jan-2027",
    ],
)
def test_a_date_in_any_clear_spelling(mark, typed):
    assert summary(f"- [ ] Pay {mark.format(typed)}") == [("", "Pay", date(2027, 1, 15), ())]


@pytest.mark.parametrize(
    "words",
    [
        *(
            "due {}",
            "due on {}",
            "Due by {}",
            "due date: {}",
            "due_date={}",
            "(due {})",
            "due - {}",
            "@due {}",
        ),
        *("**Due:** {}", "**Due**: {}", "due: [[{}]]", "due: `{}`", "due Friday, {}", "📅 Due: {}", "by {}"),
        *("deadline: {}", "deadline is {}", "[deadline:: {}]", "@deadline({})", "DEADLINE: <{} Fri>"),
        *("vence: {}", "vence el {}", "Vencimiento: {}", "fecha límite: {}", "Fecha limite {}", "plazo: {}"),
        *("fecha de entrega: {}", "entrega: {}", "para el {}", "a más tardar el {}"),
        *("vence em {}", "vencimento: {}", "Prazo: {}", "prazo final {}", "data-limite: {}", "até {}"),
    ],
)
@pytest.mark.parametrize("typed", ["2027-01-15", "15/01/2027", "Jan 15, 2027", "15 de janeiro de 2027"])
def test_a_date_after_any_word_for_due(words, typed):
    assert summary(f"- [ ] Pay {words.format(typed)} #tax") == [("", "Pay", date(2027, 1, 15), ("tax",))]


@pytest.mark.parametrize(
    "words",
    ["due 15/01", "due Jan 15", "due Friday", "deadline: tomorrow", "vence el 15 de enero", "prazo: hoje"],
)
def test_a_due_date_that_names_no_one_day_is_reported(words):
    [card], [problem] = parse_board(f"- [ ] Pay {words}")
    assert (card.title, card.due) == ("Pay", None) and "unreadable" in problem


@pytest.mark.parametrize(
    "title",
    [
        "Retry the jobs that failed due to 2026-01-15's outage",
        "Pay the amount due 500 EUR",
        "List the tasks due today",
        "Add a deadline field",
        "deadline: ask Ana",
        "Archive the orders made before 2020-01-01",
        "Move those who joined by 2020-01-01 to the old plan",
        "Fix overdue 2020-01-01",
        "Revisar el plazo de 30 días",
    ],
)
def test_other_dates_and_other_uses_of_those_words_stay_in_the_title(title):
    assert summary(f"- [ ] {title}") == [("", title, None, ())]


def test_a_due_date_as_a_field_under_its_card():
    text = "- [ ] Pay\n  - [ ] Ask\n  - Owner: Ana\n  - Due: 2027-01-15\n- [ ] Next\n- Due: 2020-01-01"
    dates = [(title, due) for _, title, due, _ in summary(text)]
    assert dates == [("Pay", date(2027, 1, 15)), ("Ask", None), ("Next", None)]


@pytest.mark.parametrize("title", ["Rotate STRIPE_API_KEY", "Change DB_PASSWORD:", "Drop --password"])
@pytest.mark.parametrize(
    "mark",
    ["due:{}", "📅{}", "📅 {}", "@{{{}}}", "due {}", "deadline={}", "vence: {}", "**Due:**{}", "@due({})"],
)
def test_a_due_date_is_not_taken_for_a_secret(title, mark):
    assert summary(f"- [ ] {title} {mark.format('2027-01-20')}") == [("", title, date(2027, 1, 20), ())]


def test_a_label_is_not_taken_for_a_secret_nor_a_secret_for_a_label_or_a_date():
    assert summary("- [ ] Rotate STRIPE_API_KEY #sprint12")[0][1:] == (
        "Rotate STRIPE_API_KEY",
        None,
        ("sprint12",),
    )
    for secret in ("#hunter22", "a📅hunter22", "hunter22"):
        [card] = summary(f"- [ ] The password is {secret} due:2027-01-20")
        assert card == ("", "The password is [secret]", date(2027, 1, 20), ())
    assert "unreadable" in parse_board("- [ ] Rotate STRIPE_API_KEY due:2027-02-30")[1][0]


@pytest.mark.parametrize(
    ("typed", "due"),
    [
        ("2027-01-15T23:30:00Z", datetime(2027, 1, 15, 23, 30, tzinfo=UTC)),
        ("2027-01-15 5:30 pm", datetime(2027, 1, 15, 17, 30)),
        *(
            (f"2027-01-15 {it}", datetime(2027, 1, 15, 17, 30))
            for it in ("5:30 p.m.", "5:30 p. m.", "17:30 P.M.")
        ),
        *((f"2027-01-15 {it}", datetime(2027, 1, 15, 14)) for it in ("14:00-15:00", "2:00 – 3:00 pm")),
        *(
            (f"2027-01-15 {it}", datetime(2027, 1, 15, 9))
            for it in ("9:00-10:00", "9:00-1:00 pm", "9:00am-1:00pm")
        ),
        ("2027-01-15 12:30 a.m.", datetime(2027, 1, 15, 0, 30)),
        *(
            (f"2027-01-15{it}", datetime(2027, 1, 15, 19, tzinfo=UTC))
            for it in (" 14:00-05:00", "T09:00-10:00", " 09:00:00.0-10:00", " 09:00-1000", " 21:00+02:00")
        ),
    ],
)
def test_a_time_of_day(typed, due):
    assert summary(f"- [ ] Pay due:{typed}") == [("", "Pay", due, ())]


@pytest.mark.parametrize(
    ("typed", "fault"),
    [
        ("01/02/2027", "ambiguous"),
        ("2027-02-30", "unreadable"),
        ("tomorrow", "unreadable"),
        ("15/01/27", "unreadable"),
    ],
)
def test_a_doubtful_date_is_named_and_not_guessed(typed, fault):
    cards, [problem] = parse_board(f"- [ ] Pay 📅 {typed}\n- [ ] Next")
    assert [(card.title, card.due) for card in cards] == [("Pay", None), ("Next", None)]
    assert fault in problem and typed in problem and "Pay" in problem


def test_pasted_spaces_and_a_calendar_as_decoration():
    assert summary("-\xa0[\xa0]\xa0📅 Plan the week") == [("", "📅 Plan the week", None, ())]


def test_colour_codes_and_direction_controls_hide_no_card_or_date():
    text = "\x1b[1;32m- [ ] One due 2027-01-15\x1b[0m\n\u200f- [ ] שלום due: \u200e2027-01-15"
    assert summary(text) == [("", title, date(2027, 1, 15), ()) for title in ("One", "שלום")]


def test_html_above_a_list_hides_no_card():
    text = "<details>\n<summary>Sprint</summary>\n- [ ] One\n\n<br>\n- [ ] Two\n\n</details>"
    assert [title for _, title, _, _ in summary(text)] == ["One", "Two"]


def test_a_card_keeps_its_id_when_its_namesake_is_ticked():
    board = "- [{}] Pay due:2027-01-01\n- [ ] Pay due:2027-01-02"
    assert parse_board(board.format(" "))[0][1].id == parse_board(board.format("x"))[0][0].id


def test_cards_with_one_title_have_different_ids():
    first, second = parse_board("- [ ] Call\n- [ ] Call")[0]
    assert first.id != second.id


PIECES = [
    "- [ ] ",
    "- [x] ",
    "\n",
    "    ",
    "# ",
    "📅 ",
    "@{",
    "}",
    "due:",
    "2027-01-15",
    "99",
    "-",
    "/",
    " 25:61",
    "%%",
    "---",
    "```",
    "> ",
]


@settings(derandomize=True, deadline=None, max_examples=examples(300))
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30))
def test_any_text_is_read_without_failing(pieces):
    cards, _ = parse_board("".join(pieces))
    assert len({card.id for card in cards}) == len(cards)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.from_regex(r"[a-z]{1,8}( [a-z]{1,8})?", fullmatch=True),
            st.dates(min_value=date(1000, 1, 1)),
            st.booleans(),
        )
    )
)
def test_exactly_the_unticked_cards_are_open(cards):
    text = "".join(f"- [{'x' if done else ' '}] {title} 📅 {due}\n" for title, due, done in cards)
    assert summary(text) == [("", title, due, ()) for title, due, done in cards if not done]
