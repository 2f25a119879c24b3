import re

import pytest

from tests.lessons.chat import NO_NPM, PNPM, Chat
from tests.support.audits import commit_all, pass_id
from tests.support.homes import write
from timonel.turns.commands import is_command


async def test_never_needs_no_model_and_says_how_to_undo_it(chat, later):
    await chat.say("ship it")
    await chat.run("git add . && git push --force origin main")
    await chat.call("mcp__timonel__session_brief")
    told = await chat.type("never")
    assert told.startswith("Enforced in shop: Block running") and "--force" in told
    assert [bool(await later.run(line)) for line in ("git push -f", "git push -f", "git push")] == [
        True,
        True,
        False,
    ]
    assert "Retired" in await later.type(re.search(r"timonel (reject \S{1,24})$", told)[1])
    assert not await later.run("git push -f")


async def test_never_on_another_servers_tool(chat):
    await chat.say("write to the client")
    await chat.call("mcp__mail__send_email", to="a@example.org")
    await chat.type("never I send those myself")
    assert "I send those myself" in await chat.call("mcp__mail__send_email", to="b@example.org")
    assert not await chat.call("mcp__mail__search", words="invoice")


async def test_never_looks_past_a_hosts_bookkeeping_and_keeps_to_one_site(chat):
    await chat.say("share the log")
    await chat.call("WebFetch", url="https://paste.example.org/raw/1")
    await chat.call("TodoWrite", todos=[])
    await chat.type("never")
    assert await chat.call("WebFetch", url="https://paste.example.org/new")
    assert not await chat.call("WebFetch", url="https://docs.example.org/")


async def test_never_does_not_ban_the_shell_itself(chat):
    await chat.say("go")
    await chat.run("# only a comment")
    assert "No rule can be made" in await chat.type("never")


async def test_a_saved_correction_gets_its_rule_without_a_model_and_joins_an_earlier_one(chat, later):
    told = await chat.type("correct Use pnpm instead of npm to install packages")
    assert told.startswith("Saved as a reminder for shop.\nTimonel proposes a rule: Block running `npm`.")
    assert await chat.run("npm i")
    assert "say this again" in await later.type("correct never npm")
    assert await chat.standing() == [("active", 0, 1)]


async def test_approving_a_correction_that_has_no_rule_says_how_to_get_one(chat):
    await chat.correct("never put secrets in the examples")
    told = await chat.type("approve")
    assert "A reminder stops no call" in told and "timonel never" in told


async def test_a_yes_typed_in_a_conversation_is_not_spent_by_another(chat, later, home):
    home.note("ask", type="standard", rule={"command": "^git push", "action": "ask"})
    await chat.say("ship it")
    assert await chat.run("git push")
    await chat.type("pass")
    assert await later.run("git push")
    assert [bool(await chat.run("git push")) for _ in range(2)] == [False, True]


async def test_never_with_no_call_says_what_would_work(chat):
    assert "timonel correct TEXT" in await chat.type("never")
    assert await chat.lessons() == []


async def test_no_id_means_this_conversations_then_the_projects_and_never_anothers(chat, later, home):
    home.note("elsewhere", status="pending", project="blog")
    await chat.correct(PNPM)
    await later.correct("Never commit on main.")
    assert "elsewhere" not in await chat.type("pending")
    assert "npm" in await chat.type("Approve!")
    assert "Warn the agent about running `git commit`" in await chat.type("approve warn")
    assert await chat.type("approve") == await chat.type("pending") == "Nothing to review."


async def test_no_id_never_means_what_the_person_was_not_shown(chat, home):
    await chat.correct(PNPM)
    home.note("unseen", status="pending", project="shop")
    await chat.type("approve it")
    assert [note.id for note in await chat.lessons() if note.status == "pending"] == ["unseen"]


async def test_reject_undoes_what_was_just_saved_before_older_business(chat, home):
    home.note("older", status="pending", project="shop")
    await chat.type("correct Keep prices in whole cents")
    told = await chat.type("reject")
    assert "whole cents" in told
    assert "Kept as a reminder" in await chat.type(re.search(r"timonel (approve \S+)", told)[1])


async def test_widen_and_pin_mean_the_latest_lesson(app, home, chat):
    assert "timonel widen ID" in await chat.type("widen")
    await chat.correct(PNPM)
    await chat.type("approve")
    assert "every project" in await chat.type("widen")
    assert await Chat(app, home.user_home, "s3").run("npm i")
    undo = re.search(r"timonel (pin \S+ off)", await chat.type("pin"))[1]
    assert [note.always for note in await chat.lessons()] == [True]
    await chat.type(undo)
    assert not any(note.always for note in await chat.lessons())


async def test_pass_and_why_mean_this_conversations_latest_block(chat, later, home):
    home.note("pnpm", title="Use pnpm", rule=NO_NPM)
    await chat.say("add it")
    await chat.run("npm install x")
    assert "npm install x" in await chat.type("why")
    assert "Nothing has blocked this conversation" in await later.type("pass")
    await chat.type("pass")
    assert not await chat.run("npm install x")


async def test_why_with_no_block_shows_what_waits_with_its_rule_first(chat):
    await chat.correct(PNPM)
    shown = await chat.type("why")
    assert shown.startswith("Block running `npm`.") and PNPM in shown


async def test_the_rule_for_a_saved_correction_is_held(chat):
    await chat.say("hello")
    await chat.type("correct No npm")
    assert "`remember`" in await chat.say("go on")
    await chat.remember("No npm", "No npm", NO_NPM)
    assert await chat.run("npm i")
    assert "again" not in await chat.end()


@pytest.mark.parametrize("words", ["never", "approve", "reject", "widen", "pin", "pass"])
async def test_only_an_owner_decides(chat, home, words):
    home.settings('[hooks]\nowners = ["irc:ana"]')
    assert "Only an owner" in await chat.type(words, sender="irc:bo")


@pytest.mark.parametrize(
    "words",
    [
        "never",
        "never use npm",
        "Approve.",
        "approve warn",
        "pass",
        "why",
        "pin",
        "pin x off",
        "widen",
        "correct use uv",
    ],
)
def test_words_that_are_a_command(words):
    assert is_command(words)


@pytest.mark.parametrize(
    "words",
    [
        "correct me if I am wrong, but the cache is unused",
        "Correct my grammar in the README",
        "correct about the cache?",
        "never works on my laptop",
        "never blocked that, why?",
        "never mind",
        "pin the dependencies in the lock file",
        "widen the table a bit",
    ],
)
def test_words_that_go_to_the_model(words):
    assert not is_command(words)


@pytest.mark.parametrize(
    ("line", "again", "spared"),
    [
        ("redis-cli -a {} flushall", "redis-cli -a Other9Pw77 flushall", "redis-cli -a {} get key"),
        ("mysql -uroot -p{} shop", None, "mysql -uroot -p{} blog"),
        ("psql postgres://ana:{}@db/shop", None, "psql postgres://ana:{}@db/blog"),
        ("sshpass -p {} ssh db reboot", None, "ls"),
        ("curl -u ana:{} https://a.example.org/drop", None, "curl https://b.example.org"),
        ("seed " + "x" * 600, None, "seed y"),
    ],
)
async def test_never_stops_the_real_call_though_only_its_masked_form_is_on_record(
    chat, home, line, again, spared
):
    line, spared = (each.format("S3cr3tPw9") for each in (line, spared))
    await chat.run(line)
    assert (await chat.type("never")).startswith("Enforced")
    assert await chat.run(line) and await chat.run(again or line) and not await chat.run(spared)
    assert "S3cr3tPw9" not in "".join(path.read_text() for path in home.vault.rglob("*.md"))


@pytest.mark.parametrize("text", ["swallow exceptions", "catch errors in silence", "ocultes errores"])
async def test_never_with_a_sentence_that_is_about_no_call_saves_that_sentence(chat, text):
    await chat.call("Write", file_path="app.py", content="try: a()\nexcept Exception: pass\n")
    assert "Saved as a reminder" in await chat.type(f"never {text}")
    assert [(lesson.body, lesson.all_rules) for lesson in await chat.lessons()] == [(f"Never {text}", ())]
    assert not await chat.call("Write", file_path="app.py", content="a()\n")
    assert "`remember`" in await chat.say("go on")


@pytest.mark.parametrize("text", ["it is generated", "because the build writes it", "do that again", "again"])
async def test_never_with_a_reason_is_about_the_last_call(chat, text):
    await chat.call("Write", file_path="app.py", content="a()\n")
    assert (await chat.type(f"never {text}")).startswith("Enforced")
    assert await chat.call("Write", file_path="app.py", content="b()\n")


async def test_never_use_a_program_does_not_block_its_rival(chat):
    await chat.run("npm install x")
    await chat.type("never use yarn")
    assert (bool(await chat.run("yarn add x")), bool(await chat.run("npm ci"))) == (True, False)


@pytest.mark.parametrize(
    ("calls", "said", "caught", "spared"),
    [
        (["npm test", "npx foo"], "never use npx, use pnpm dlx", ["npx bar"], ["npm test", "pnpm dlx a"]),
        (["npm test"], "never use npx, use pnpm dlx", ["npx bar"], ["npm test"]),
        (["sed -i s/a/b/ f"], "never use sed -i", ["sed -Ei s/a/b/ f", "sed --in-place p f"], ["sed p f"]),
        (["sed -Ei s/a/b/ f"], "never use sed -i", ["sed -i p f", "sed -i.bak p f"], ["sed -E p f"]),
        ([], "never use sed -i", ["sed --in-place=.bak p f"], ["sed -n p f"]),
        (["git commit -nm x"], "Never use --no-verify", ["git commit -nm y"], ["git commit -m n"]),
        (["git commit --no-verify"], "Never use --no-verify", ["git commit -anm y"], ["git commit -m -n"]),
    ],
)
async def test_a_draft_is_against_what_was_named_in_any_spelling(chat, calls, said, caught, spared):
    for line in calls:
        await chat.run(line)
    await chat.correct(said)
    assert (await chat.type("approve")).startswith("Enforced")
    assert [line for line in (*caught, *spared) if await chat.run(line)] == caught


async def test_a_choice_is_not_held_against_a_program_that_was_only_run_nearby(chat):
    await chat.run("pip install requests")
    await chat.correct("never use requests, use uv and httpx")
    assert not any(lesson.all_rules for lesson in await chat.lessons())


@pytest.mark.parametrize("target", ["{id}.", "it", "That!"])
async def test_a_block_is_named_with_a_full_stop_or_a_pronoun(chat, home, target):
    home.note("no-npm", rule=NO_NPM)
    await chat.say("go")
    target = target.format(id=pass_id(await chat.run("npm i")))
    assert "Standard no-npm" in await chat.type(f"why {target}")
    await chat.type(f"pass {target}")
    assert not await chat.run("npm i")


async def test_a_correction_keeps_its_full_stop(chat):
    await chat.type("correct Prices are in cents.")
    assert (await chat.lessons())[0].body.strip() == "Prices are in cents."


@pytest.mark.parametrize("names_folder", [True, False])
async def test_commands_are_about_the_conversations_folder_and_not_the_servers(home, names_folder):
    blog = write(home.user_home / "blog/src/a.py", "x = 1\n").parents[1]
    for folder in (home.shop, blog):
        write(folder / ".timonel/untrusted.md", "Be brief.")
        commit_all(home, folder)
    async with home.open(folder=home.shop) as app:
        chat = Chat(app, blog / "src")
        if not names_folder:
            await chat.say("go")
            chat = Chat(app, None)
        status = await chat.type("status")
        assert "Project: blog" in status and str(blog) in status and str(home.shop) not in status
        assert "`src/a.py`" in await chat.type("only a.py")
