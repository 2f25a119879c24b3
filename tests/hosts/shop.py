"""A project with a lesson and a board, for the tests that drive real hosts."""

import re

LESSON = "Sessions expire when the login cookie lacks SameSite."
MESSAGE = "fix the login cookie of the shop"
BOARD = "## Doing\n- [ ] Polish the basket\n"
BY_WORDS = "[lessons]\nembedding_model = ''\n"  # or `doctor` tries to fetch a model


def open_shop(host, settings=""):
    host.write("config.toml", f"[projects.shop]\npath = '{host.folder}'\n{settings}")
    host.write("vault/login.md", f"---\ntype: lesson-error\ntitle: The login cookie\n---\n{LESSON}\n")
    host.write("vault/boards/shop.md", BOARD)


def fall_behind(host, card="Pay the invoice"):
    host.write("vault/boards/shop.md", f"{BOARD}- [ ] {card} due:2020-01-01\n")


def add_rule(host, action, **match):
    lines = "".join(f"  {key}: '{value}'\n" for key, value in match.items())
    text = f"---\ntype: standard\ntitle: Rule to {action}\nrule:\n  action: {action}\n{lines}---\nMind it.\n"
    host.write(f"vault/{action}.md", text)


def ticket(text):
    return re.search(r"timonel pass (\w+)", text)[1]
