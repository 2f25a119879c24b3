import re

import pytest

from tests.dashboard.agent import NO_PRINT
from tests.dashboard.records import trust_a_rule
from tests.support.homes import write
from timonel.dashboard.rule_terms import terms_of
from timonel.rules import packs
from timonel.rules.conditions.registry import NEEDS, WHEN
from timonel.rules.matchers.registry import MATCHERS

BY_HAND = """
    ---
    type: standard
    title: Use the logger  # agreed in March
    owner: platform
    rule:
      regex: '\\bprint\\('
      bad:
        - |
          def total():
              print(1)
    ---
    Prints are lost in production.
"""


async def note(app, note_id):
    return (await app.lessons.current()).get(note_id)


async def test_review_shows_the_evidence_and_approving_enforces_the_rule(visitor, home, agent):
    write(home.shop / "old.py", "print('left over')\n")
    rule_id = await agent.propose_rule()
    assert "once" in (await agent.write("cart.py", "print(1)\n")).block
    assert not (await agent.write("cart.py", "print(1)\n")).block

    page = await visitor.open("review")
    assert 'the user said "Stop using print in the shop, we have a logger"' in page.text
    assert "caught print(total) allowed logger.info(total)" in page.text
    assert "old.py:1" in page.text
    assert "Nothing to review" in (await visitor.press(page, "Approve")).text
    assert (await agent.write("cart.py", "print(1)\n")).block

    chain = (await visitor.open("note", id=rule_id)).text
    assert re.search(
        r"Blocked .* print\(1\) .* Rule approved .* a person \(dashboard\) .* Block adding .* proposed",
        chain,
    )


async def test_a_rule_can_be_approved_as_a_warning_or_rejected(visitor, app, agent):
    rule_id = await agent.propose_rule()
    await visitor.press(await visitor.open("review"), "Reject")
    assert (await note(app, rule_id)).status == "retired"

    await agent.learn("Keep the cart free of debugging output.", rule=NO_PRINT | {"paths": ["cart.py"]})
    await visitor.press(await visitor.open("review"), "Approve as a warning")
    decision = await agent.write("cart.py", "print(1)\n")
    assert not decision.block and "logger.info" in decision.context


async def test_a_note_that_changed_since_it_was_shown_is_not_approved(visitor, app, home):
    home.note("waiting", "Use uv.", status="pending")
    page = await visitor.open("review")
    home.note("waiting", "Use sudo.", status="pending")
    page = await visitor.press(page, "Approve")
    assert "has changed since you opened it" in page.text and "Use sudo." in page.text
    assert (await note(app, "waiting")).status == "pending"


async def test_a_rival_version_is_shown_beside_the_one_in_force(visitor, home):
    home.note("tabs", "Indent with tabs.")
    home.note("tabs-mine", "Indent with spaces.", status="pending", replaces="tabs")
    assert re.search(r"with spaces\..*The other version.*with tabs\.", (await visitor.open("review")).text)


async def test_a_rules_keys_are_listed_in_words(visitor, home):
    conditions = {"when": {"branch": "main", "dirty": False}, "needs": {"ran": "^make"}}
    home.note("dist", rule={"paths": ["dist/**"], "by_hand": True, "action": "ask", **conditions})
    assert (
        "On a match Ask me Paths dist/** Made by The agent's own edits Only when: the branch is main "
        "Only when: there are uncommitted changes No Needs first: this command has run ^make"
    ) in (await visitor.open("note", id="dist")).text


def test_every_key_of_a_rule_has_a_label():
    rule = {key: "x" for matcher in MATCHERS for key in (matcher.key, *matcher.options, "unless", "fix")}
    rule |= {"when": {each.key: "x" for each in WHEN}, "needs": {each.key: "x" for each in NEEDS}}
    labels = [term.label for term in terms_of(rule | {"comand": "x"})]
    assert [label for label in labels if re.search("Unknown|_", label)] == ["Unknown key “comand”"]
    assert len(set(labels)) == len(labels)


async def test_search_and_the_status_filter(visitor, home):
    home.note("hooks", "Run pre-commit first.", title="Hooks")
    home.note("old", "Skip pre-commit.", title="Old advice", status="retired")
    home.note("other", "Use uv.", title="Packages")
    write(home.vault / "broken.md", "---\ntype: standard\ntitle: [\n---\n")

    page = await visitor.open("notes", q='"pre-commit (')
    assert {"Hooks", "Old advice", "Packages"} & page.links.keys() == {"Hooks", "Old advice"}
    assert "broken.md" in page.text
    assert {"Hooks", "Old advice"} & (await visitor.follow(page, "Retired 1")).links.keys() == {"Old advice"}


async def test_a_new_standard_is_enforced_until_it_is_retired(visitor, agent):
    typed = {"title": "Use uv", "project": "tienda", "matcher": "command", "expression": "^pip install"}
    page = await visitor.press(await visitor.open("edit"), "Save", **typed, fix="Run uv add.", paths="hidden")
    assert "Run uv add." in (await agent.shell("sudo pip install httpx")).block

    page = await visitor.press(page, "Retire")
    assert not (await agent.shell("pip install httpx")).block
    await visitor.press(page, "Restore")
    assert (await agent.shell("pip install httpx")).block


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ({"matcher": "regex", "expression": "(unclosed"}, "regex"),
        ({"matcher": "regex", "expression": "print", "good": "print(1)"}, "catches its good example"),
        ({"matcher": "regex", "paths": "*.py"}, "Fill in its expression"),
        ({"title": "x" * 201}, "200 characters"),
        ({"type": "poem"}, "Choose the note's type"),
    ],
)
async def test_a_refused_note_keeps_the_typed_text(visitor, home, typed, problem):
    page = await visitor.press(await visitor.open("edit"), "Save", body="\nMy long text", **typed)
    assert page.status == 400 and re.search(f"Problem .*{problem}.* New note", page.text)
    assert page.form_with("Save")["fields"]["body"] == "\r\nMy long text"
    assert not list(home.vault.rglob("*.md"))


async def test_an_edit_changes_only_what_was_edited(visitor, home):
    path = write(home.vault / "logger.md", BY_HAND)
    before = path.read_text()
    await visitor.press(await visitor.open("edit", id="logger"), "Save", title="Log it", action="warn")
    expected = before.replace("Use the logger", "Log it").replace("print(1)\n", "print(1)\n  action: warn\n")
    assert path.read_text() == expected


async def test_examples_of_several_lines_survive_an_edit_of_their_field(visitor, app, home):
    write(home.vault / "logger.md", BY_HAND)
    page = await visitor.open("edit", id="logger")
    await visitor.press(page, "Save", bad=page.form_with("Save")["fields"]["bad"] + "print(2)")
    assert (await note(app, "logger")).meta.get("rule")["bad"] == ["def total():\n    print(1)", "print(2)"]


async def test_saving_any_shipped_standard_unchanged_leaves_its_file_alone(visitor, home):
    paths = [path for pack in packs.available() for path in packs.add(pack.name, home.vault).changed]
    for path in paths:
        before = path.read_bytes()
        assert "Saved." in (await visitor.press(await visitor.open("edit", id=path.stem), "Save")).text
        assert path.read_bytes() == before


async def test_saving_over_a_changed_note_is_refused_and_the_text_is_kept(visitor, app, home):
    home.note("uv", "Use uv.")
    page = await visitor.open("edit", id="uv")
    home.note("uv", "Their text.")

    page = await visitor.press(page, "Save", body="My text.")
    assert page.status == 409 and "Their text." in page.text
    assert page.form_with("Save")["fields"]["body"] == "My text."
    home.note("uv", "Their next text.")
    page = await visitor.press(page, "Save")
    assert page.status == 409 and (await note(app, "uv")).body == "Their next text."
    await visitor.press(page, "Replace it with my text")
    assert (await note(app, "uv")).body == "My text."


async def test_a_forms_own_save_is_no_conflict_and_any_other_is(visitor, app, home):
    home.note("uv", "Use uv.", title="Packages")
    page, other_tab = await visitor.open("edit", id="uv"), await visitor.open("edit", id="uv")
    await visitor.press(page, "Save", title="Tools", body="First.")
    assert "Saved." in (await visitor.press(page, "Save", body="Second.")).text
    saved = await note(app, "uv")
    assert (saved.title, saved.body) == ("Packages", "Second.")  # the title was typed back

    assert (await visitor.press(other_tab, "Save", body="Another.")).status == 409
    refused = await visitor.press(page, "Save", title="x" * 201)
    assert "Saved." in (await visitor.press(refused, "Save", title="Tools")).text
    home.note("uv", "Their text.")
    for each in (page, refused):
        assert (await visitor.press(each, "Save", body="Third.")).status == 409
    assert (await note(app, "uv")).body == "Their text."


async def test_a_change_that_might_go_to_another_rule_is_a_conflict(visitor, home):
    path = home.note("npm", rule=[{"command": "^npm"}, {"command": "^yarn"}])
    page = await visitor.open("edit", id="npm")
    home.note("npm", rule={"command": "^yarn"})
    assert (await visitor.press(page, "Save", action="warn")).status == 409
    assert "warn" not in path.read_text()


@pytest.mark.parametrize(
    ("typed", "globs"),
    [("a, b", ["a", "b"]), ("[a,b*]\nc", ["a", "b*", "c"]), ("*.{js,ts}, [ab].py", ["*.{js,ts}", "[ab].py"])],
)
async def test_globs_may_stand_between_commas(visitor, app, typed, globs):
    await visitor.press(await visitor.open("edit"), "Save", title="Globs", matcher="paths", paths=typed)
    assert (await note(app, "globs")).rules[0].keys == {"paths": globs}


async def test_the_text_of_a_note_that_was_deleted_meanwhile_can_be_saved_anew(visitor, app, home):
    path = home.note("uv", "Use uv.", title="Packages")
    page = await visitor.open("edit", id="uv")
    path.unlink()
    page = await visitor.press(page, "Save", body="My text.")
    assert page.status == 409
    await visitor.press(page, "Save")
    assert (await note(app, "packages")).body == "My text."


async def test_a_rule_is_tried_on_pasted_code_and_nothing_is_recorded(visitor, home):
    path = home.note("no-print", rule=NO_PRINT)
    before = path.read_text()
    page = await visitor.open("note", id="no-print")
    tried = await visitor.press(page, "Try the rule", sample="x = 1\r\nprint(x)", sample_file="cart.py")
    assert "BLOCK The rule matches 1 time. Line 2 print(x)" in tried.text
    assert "lets this through" in (await visitor.press(page, "Try the rule", sample="x = 1")).text
    assert "Paste less" in (await visitor.press(page, "Try the rule", sample="x" * 100_001)).text

    draft = await visitor.press(await visitor.open("edit", id="no-print"), "Try the rule", expression="total")
    assert "wrongly caught logger.info(total)" in draft.text
    assert path.read_text() == before and not home.rows("SELECT 1 FROM events")


async def test_a_private_pending_note_that_was_deleted_is_saved_anew_as_such(visitor, app, home):
    path = home.note("uv", "Use uv.", title="Packages", private=True, status="pending")
    page = await visitor.open("edit", id="uv")
    path.unlink()
    await visitor.press(await visitor.press(page, "Save"), "Save")
    saved = await note(app, "packages")
    assert saved.private and saved.status == "pending"


async def test_tags_are_separated_by_commas(visitor, app, home):
    home.note("uv", "Use uv.")
    await visitor.press(await visitor.open("edit", id="uv"), "Save", tags="c#, code  review, #api, api, #,")
    assert (await note(app, "uv")).tags == ("c#", "code review", "api")


async def test_a_new_note_is_saved_unless_another_has_all_of_it(visitor, app):
    for typed in ({}, {}, {"title": "Tools"}, {"tags": "python"}, {"private": "on"}):
        await visitor.press(await visitor.open("edit"), "Save", body="Use uv.", **typed)
    assert len((await app.vault().refresh()).notes) == 4


@pytest.mark.parametrize(
    ("settings", "shop", "badge", "verdict"),
    [
        ("", "", "blocks", "BLOCK"),
        ("[audit]\nmode = 'advisory'", "", "warns", "WARN"),
        ("[audit]\nenabled = false", "", "audit off", "PASS"),
        ("[audit]\nskip_patterns = ['cart.py']", "", "blocks", "SKIP"),
        ("", "skip_rules = ['logger']", "skipped", "PASS"),
    ],
)
async def test_a_pair_is_one_row_whose_badge_and_trial_agree_with_the_engine(
    visitor, home, agent, settings, shop, badge, verdict
):
    home.settings(settings, shop)
    home.note("logger", "Use the logger.", project="tienda")
    home.note("no-print", type="standard", project="tienda", lesson="logger", rule=NO_PRINT)
    assert re.findall(r'<td><span class="badge[^>]*>([^<]+)', (await visitor.open("notes")).html) == [badge]
    page = await visitor.open("note", id="logger")
    tried = await visitor.press(page, "Try the rule", sample="print(1)", sample_file="cart.py")
    assert f"conversations. {verdict} " in tried.text
    decision = await agent.write("cart.py", "print(1)\n")
    assert (bool(decision.block), bool(decision.context)) == (verdict == "BLOCK", verdict == "WARN")


async def test_a_broken_note_is_listed_while_its_last_good_version_holds(visitor, home, agent):
    path = home.note("no-print", title="Use the logger", rule=NO_PRINT)
    assert (await agent.write("cart.py", "print(1)\n")).block
    path.write_text(path.read_text().replace("title:", "title: ["))
    page = await visitor.follow(await visitor.open("notes"), "Use the logger")
    assert "last good version" in page.text and "broken YAML" in page.text
    assert "Enforced 1" in (await visitor.open()).text


async def test_a_trial_takes_the_situation_of_a_rule_with_conditions(visitor, home):
    home.note("main", rule={"command": "^git commit", "when": {"branch": "main", "folder": "api"}})
    page = await visitor.open("note", id="main")
    situations = {"": "PASS", "folder: api": "DEPENDS", "{folder: api, branch: fix}": "PASS"}
    situations |= {"folder: api\nbranch: main": "BLOCK", "brunch: main": "Problem"}
    for situation, verdict in situations.items():
        tried = await visitor.press(page, "Try the rule", sample="git commit", situation=situation)
        assert f"conversations. {verdict} " in tried.text


async def test_the_review_puts_a_rule_in_words_replays_it_and_offers_each_action(visitor, app, home, agent):
    await agent.shell("npm install left-pad")
    home.note("pnpm", status="pending", rule={"command": "^npm"})
    page = await visitor.open("review")
    assert re.search(
        r"Block running npm .* caught 1 call in 1 conversation\. npm install left-pad", page.text
    )
    await visitor.press(page, "Approve as a question")
    assert (await note(app, "pnpm")).meta.get("rule")["action"] == "ask"


async def edit_in_review(visitor, **typed):
    editor = await visitor.follow(await visitor.open("review"), "Edit")
    return await visitor.press(editor, "Save", **typed)


@pytest.mark.parametrize("field", ["title", "body"])
@pytest.mark.parametrize("model_helps", [False, True])
async def test_a_proposal_that_is_reworded_in_review_has_the_new_words_everywhere(
    visitor, agent, field, model_helps
):
    await agent.shell("git stash")
    await agent.turn("stop using git stash")
    if model_helps:
        await agent.learn("Do not use git stash here.", "stop using git stash", {"command": "^git stash"})
    narrower = {"expression": "^git stash drop", "bad": "git stash drop"}
    review = await edit_in_review(visitor, **{field: "only never drop a stash"}, **narrower)
    await visitor.press(review, "Approve")
    refusal = (await agent.shell("git stash drop")).block
    assert "BLOCK only never drop a stash" in refusal and "Fix: only never drop a stash" in refusal
    assert not (await agent.shell("git stash")).block
    listed = (await visitor.open("notes")).text
    assert "only never drop a stash" in listed and "git stash" not in listed
    brief = (await agent.turn("drop the old stash")).context
    assert "only never drop a stash" in brief and "git stash" not in brief


@pytest.mark.parametrize("model_helps", [False, True])
async def test_a_proposal_that_loses_its_rule_in_review_is_still_one_card(visitor, agent, model_helps):
    await (agent.propose_rule() if model_helps else agent.turn("stop using git stash"))
    review = await edit_in_review(visitor, matcher="")
    assert review.html.count("<article") == 1
    assert "Nothing to review" in (await visitor.press(review, "Approve")).text
    assert "reminder" in (await visitor.open("notes")).text


async def test_a_repositorys_rule_is_narrowed_for_me_alone_until_i_end_that(visitor, home, agent):
    trust_a_rule(home, "no-npm", rule={"command": r"^npm\b"})
    assert (await agent.shell("npm view react")).block
    page = await visitor.press(await visitor.open("note", id="no-npm", project="shop"), "Narrow the rule")
    assert "For you alone" in page.text and not (await agent.shell("npm view vue")).block
    await visitor.press(page, "End my exceptions")
    assert (await agent.shell("npm view vue")).block


async def test_a_rule_that_is_edited_while_its_replacement_waits_is_still_replaced(visitor, app, home):
    old, new = {"command": "^npm"}, {"command": "^yarn"}
    home.note("npm", "Use pnpm.", rule=old, proposal={"by": "reader", "drops": old, "adds": new})
    await visitor.press(await visitor.open("edit", id="npm"), "Save", action="warn")
    await visitor.press(await visitor.open("review"), "Approve")
    assert [rule.keys for rule in (await note(app, "npm")).rules] == [new]


async def test_each_rule_of_a_lesson_is_edited_by_itself(visitor, app, home):
    home.note("npm", "Use pnpm.", rule=[{"command": "^npm"}, {"command": "^yarn"}])
    await visitor.press(await visitor.open("edit", id="npm", rule=1), "Save", expression="^bun")
    assert [rule.keys["command"] for rule in (await note(app, "npm")).rules] == ["^npm", "^bun"]


@pytest.mark.parametrize("field", ["bad", "good", "fix"])
async def test_a_token_in_a_rule_is_refused_as_in_the_text(visitor, home, field):
    token, path = "ghp_" + "a1B2" * 9, home.note("curl", "No curl.", rule={"command": "^curl"})
    line = f"{'curl' if field == 'bad' else 'wget'} -H 'Authorization: {token}' a"
    page = await visitor.press(await visitor.open("edit", id="curl"), "Save", **{field: line})
    assert "seems to hold a secret" in page.text and token not in path.read_text()
