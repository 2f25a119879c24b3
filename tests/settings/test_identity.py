"""Which project a repository is, whatever its folder is called."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.audits import NO_PIP, Agent, commit_all, git
from tests.support.gates import ask, hook, turn
from tests.support.homes import write
from tests.support.repositories import NORTH, SOUTH, clone, make, names, projects_of, set_origin
from timonel.hosts.events import Moment
from timonel.settings.identity import address_of
from timonel.settings.projects import Project

TEMPLATE = "https://example.org/acme/starter.git"


@pytest.fixture
def north(app, home):
    folder = make(home, "north/api", NORTH)
    home.note("no-pip", rule=NO_PIP, project="api")
    assert names(app, folder) == ["api"]
    return folder


async def is_protected(app, folder):
    return bool((await Agent(app, folder, session_id=str(folder)[-150:]).shell("pip install x")).block)


@pytest.mark.parametrize(
    "spellings",
    [
        "github.com/acme/api git@github.com:Acme/api.git https://github.com/acme/api/ github.com:/acme/api "
        "ssh://git@ssh.github.com:443/acme/api.git git://www.github.com/acme/api.git/ "
        "https://ana:p@ss@github.com/acme/api.git?token=abc git+ssh://git@github.com/acme/api",
        "dev.azure.com/acme/web/api git@ssh.dev.azure.com:v3/acme/web/api "
        "https://acme@dev.azure.com/acme/web/_git/api",
        "git.example.org/web/api ssh://git@git.example.org:7999/web/api.git "
        "https://git.example.org/scm/web/api.git",
    ],
)
def test_an_address_has_one_spelling(spellings):
    address, *urls = spellings.split()
    assert {address_of(url, Path("/")) for url in urls} == {address}


@pytest.mark.parametrize("origin", [SOUTH, None])
async def test_an_unrelated_repository_of_the_same_name_is_another_project(app, home, north, origin):
    south, third = make(home, "south/api", origin), make(home, "old/south/api")
    assert names(app, south, third, north) == ["south-api", "south-api-2", "api"]
    assert [await is_protected(app, each) for each in (north, south)] == [True, False]


CLONES = {
    "https for ssh": lambda home, north: clone(home, north, "api2", "https://example.org/north/api"),
    "shallow": lambda home, north: clone(home, north, "api2", NORTH, "--depth=1"),
    "of the folder": lambda home, north: clone(home, north, "api2"),
    "of a clone": lambda home, north: clone(home, clone(home, north, "between"), "api2"),
    "through an ssh alias": lambda home, north: clone(home, north, "api2", "work:north/api.git"),
    "copied": lambda home, north: shutil.copytree(north, home.user_home / "api2"),
    "renamed": lambda home, north: north.rename(north.with_name("api2")),
}


@pytest.mark.parametrize("kind", CLONES)
async def test_a_clone_is_the_same_project(app, home, north, kind):
    folder = CLONES[kind](home, north)
    assert projects_of(app).holding(folder / "src") == Project("api", folder)
    assert await is_protected(app, folder)


@pytest.mark.parametrize("fork", ["git@example.org:ana/api.git", "git@example.org:ana/api-fork.git"])
async def test_a_fork_is_its_upstreams_project(app, home, north, fork):
    folder = clone(home, north, "mine", fork)
    git(home, "remote", "add", "upstream", "https://example.org/north/api.git", folder=folder)
    assert names(app, folder) == ["api"]


async def test_a_worktree_is_its_repository_even_after_either_is_moved_by_hand(app, home, north):
    south = make(home, "south/api", SOUTH)
    git(home, "worktree", "add", "-q", "../fix", folder=south)
    assert names(app, south.with_name("fix")) == ["south-api"]
    moved = south.with_name("fix").rename(home.user_home / "elsewhere")
    assert names(app, moved) == ["south-api"]
    assert names(app, south.rename(south.with_name("backend")), moved) == ["south-api", "south-api"]


@pytest.mark.parametrize("has_commit", [True, False])
async def test_a_repository_with_no_remote_keeps_its_project_as_it_grows(app, home, has_commit):
    folder = write(home.user_home / "notes" / "a.txt", "mine").parent
    commit_all(home, folder) if has_commit else git(home, "init", "-q", "-b", "main", folder=folder)
    assert names(app, folder) == ["notes"]
    folder = folder.rename(folder.with_name("journal"))
    assert names(app, folder) == ["notes"]
    commit_all(home, folder)
    git(home, "remote", "add", "origin", NORTH, folder=folder)  # Timonel next looks at the clone
    assert names(app, clone(home, folder, "second", NORTH), folder) == ["notes", "notes"]


async def test_a_repository_with_no_remote_is_followed_to_another_disk(app, home):
    folder = make(home, "notes")
    names(app, folder)
    copy = shutil.copytree(folder, home.user_home / "disk" / "journal")
    shutil.rmtree(folder)
    assert names(app, copy) == ["notes"]


async def test_a_project_follows_its_repository_to_a_new_address(app, home, north):
    second = clone(home, north, "api2", NORTH)
    names(app, second)
    for folder in (north, second):
        set_origin(home, folder, "git@example.org:acme/backend.git")
        assert names(app, north, second) == ["api", "api"]


async def test_clones_that_part_for_a_while_have_each_others_lessons_afterwards(app, home, north):
    second, moved = clone(home, north, "api2", NORTH), "git@example.org:acme/backend.git"
    names(app, second)
    set_origin(home, second, moved)
    assert names(app, second) == ["api2"]
    home.note("no-npm", "Install the webpack loaders with pnpm.", rule={"command": "^npm"}, project="api2")
    assert not (await Agent(app, north).shell("npm i")).block
    set_origin(home, north, moved)
    assert names(app, north, second) == ["api", "api"]
    assert (await Agent(app, north).shell("npm i")).block
    reply = await ask(app, "install the webpack loaders", folder=north)
    assert [each["id"] for each in reply["context_envelope"]["memory_snippets"]] == ["no-npm"]


@pytest.mark.parametrize("is_seen_early", [True, False])
@pytest.mark.parametrize("keeps_upstream", [True, False])
async def test_two_repositories_from_one_template_are_two(app, home, is_seen_early, keeps_upstream):
    template = make(home, "starter", TEMPLATE)
    blog, wiki = (clone(home, template, name, TEMPLATE) for name in ("blog", "wiki"))
    if is_seen_early:
        assert names(app, template, blog, wiki) == ["starter"] * 3
    for folder in (blog, wiki):
        set_origin(home, folder, f"git@example.org:ana/{folder.name}.git")
        if keeps_upstream:
            git(home, "remote", "add", "upstream", TEMPLATE, folder=folder)
    assert names(app, wiki, blog, template) == ["wiki", "blog", "starter"]


async def test_a_template_does_not_join_repositories_of_one_name_or_with_no_remote(app, home, north):
    south = clone(home, north, "south/api", SOUTH)
    template = make(home, "starter")
    copies = [shutil.copytree(template, home.user_home / name) for name in ("blog", "wiki")]
    assert names(app, south, template, *copies) == ["south-api", "starter", "blog", "wiki"]


async def test_a_folder_that_holds_another_repository_now_is_another_project(app, home, north):
    kept = shutil.copytree(north, home.user_home / "kept")
    shutil.rmtree(north)
    assert names(app, make(home, "north/api", SOUTH)) == ["north-api"]
    shutil.rmtree(north)
    assert names(app, clone(home, kept, "north/api", NORTH)) == ["api"]


async def test_no_address_is_stored(app, home):
    token = "ghp_" + "a1B2" * 9
    names(app, make(home, "api", f"https://ana:{token}@example.org/north/api.git"))
    stored = b"".join(path.read_bytes() for path in home.path.rglob("*") if path.is_file())
    assert b'"api"' in stored and token.encode() not in stored and b"example.org" not in stored


async def test_a_known_repository_starts_no_git_and_writes_nothing(app, home, north, monkeypatch):
    git(home, "commit", "-qm", "More", "--allow-empty", folder=north)
    git(home, "worktree", "add", "-q", "../fix", folder=north)
    written = (home.path / "projects.json").stat().st_mtime_ns
    monkeypatch.delattr(subprocess, "Popen")
    assert names(app, north / "src", north.with_name("fix")) == ["api", "api"]
    assert (home.path / "projects.json").stat().st_mtime_ns == written


@pytest.mark.parametrize("damage", ["{", "[]", '{"checkouts": [1]}', None])
async def test_a_damaged_registry_has_a_last_good_copy(app, home, north, damage):
    south = make(home, "south/api", SOUTH)
    names(app, south)
    write(home.path / "projects.json", damage) if damage else (home.path / "projects.json").unlink()
    assert names(app, south, north) == ["south-api", "api"]


async def test_rules_follow_a_rename_while_the_database_is_down(home):
    north = make(home, "api", NORTH)
    home.note("no-pip", rule=NO_PIP, project="api")
    write(home.path / "timonel.db", "not a database" * 100)
    async with home.open() as app:
        assert await is_protected(app, north)
        assert await is_protected(app, north.rename(north.with_name("api2")))


def test_processes_that_start_together_give_each_repository_its_own_name(home):
    folders = [make(home, f"{place}/api") for place in "abcd"]
    with ThreadPoolExecutor(4) as threads:
        outputs = list(threads.map(lambda it: home.run("preflight", "fix it", cwd=it).stdout, folders))
    found = {output.partition("(project: ")[2].partition(")")[0] for output in outputs}
    assert len(found) == 4 and "api" in found


async def test_a_configured_project_is_its_repository(app, home):
    home.settings("[projects.store]\npath = '~/web'\n[projects.ui]\npath = '~/web/ui'")
    web = make(home, "web", NORTH)
    second = clone(home, web, "second", NORTH)
    assert projects_of(app).holding(second / "ui" / "src") == Project("ui", second / "ui")
    assert projects_of(app).named("store", second).folder == second
    renamed = web.rename(web.with_name("renamed"))
    assert names(app, second, renamed, renamed / "ui") == ["store", "store", "ui"]


@pytest.mark.parametrize("name", ["shop", "Tienda"])
async def test_a_path_reserves_its_projects_name_and_aliases(app, home, name):
    assert names(app, make(home, f"south/{name}"), home.shop) == [f"south-{name}", "shop"]


async def test_a_table_with_no_path_takes_one_repository_for_each_of_its_names(app, home):
    home.settings("[projects.api]\naliases = ['backend']")
    folders = [make(home, place) for place in ("north/api", "backend", "south/api")]
    assert names(app, *folders) == ["api", "api", "south-api"]


async def test_a_path_that_is_set_later_takes_the_name(app, home, north):
    south = make(home, "south/api", SOUTH)
    home.settings("[projects.api]\npath = '~/south/api'")
    assert names(app, north, south) == ["north-api", "api"]


async def test_a_models_name_for_its_folder_means_that_repository(home):
    north, south = make(home, "north/api", NORTH), make(home, "south/api", SOUTH)
    second = clone(home, north, "api2", NORTH)
    for folder, version in ((north, 1), (south, 1), (second, 2)):
        async with home.open(folder=folder) as app:
            assert (await app.checkpoints.set(folder.name, str(folder), None))["version"] == version
    async with home.open(folder=south) as app:
        reply = await ask(app, project="api")
    assert reply["context"]["project"] == "south-api"
    assert reply["context_envelope"]["checkpoint_state"] == str(south)


async def test_trust_follows_a_rename_and_not_a_clone(app, home):
    north = make(home, "north/api", NORTH)
    write(north / ".timonel" / "no-eval.md", "---\ntype: standard\nrule: {regex: 'eval\\('}\n---\n")
    commit_all(home, north)
    assert home.run("trust", cwd=north).returncode == 0
    renamed = north.rename(north.with_name("api2"))
    decision = await Agent(app, renamed).write("a.py", "eval(x)")
    assert decision.block and not decision.notice
    decision = await Agent(app, clone(home, renamed, "north/api", NORTH)).write("a.py", "eval(x)")
    assert not decision.block and "not trusted" in decision.notice


async def test_the_second_api_gets_nothing_of_the_first_and_is_told_so_once(app, home, north):
    await turn(app, "rotate the payroll keys", folder=north)
    await hook(app, Moment.TURN_END, message="They are rotated.", folder=north)
    await app.checkpoints.set("api", {"next": "payroll"}, None)
    south = make(home, "south/api", SOUTH)
    first = await turn(app, "where were we?", "s2", folder=south)
    assert "payroll" not in first.context and "rotated" not in first.context
    assert "project is south-api" in first.notice and first.notice.endswith("timonel project bind api")
    assert (await turn(app, "go on", "s3", folder=south)).notice == ""
    assert "payroll keys" in (await turn(app, "go on", "s4", folder=clone(home, north, "api2"))).context


async def test_a_conversation_follows_its_clone_when_that_gets_an_origin_of_its_own(app, home, north):
    blog = clone(home, north, "blog", NORTH)
    await turn(app, "make this a blog", folder=blog)
    set_origin(home, blog, "git@example.org:ana/blog.git")
    assert (await turn(app, "go on", folder=blog)).notice.endswith("timonel project bind api")
    assert not (await Agent(app, blog).shell("pip install x")).block


async def test_the_status_counts_only_the_rules_that_hold_in_this_repository(home, north):
    south, renamed = make(home, "south/api", SOUTH), north.rename(north.with_name("api2"))
    found = [json.loads(home.run("status", "--json", cwd=each).stdout) for each in (renamed, south)]
    assert [(each["project"], each["notes"]["enforced"]) for each in found] == [("api", 1), ("south-api", 0)]


@pytest.mark.parametrize("is_known", [False, True])
async def test_a_path_in_another_letter_case_is_the_same_project(app, home, monkeypatch, is_known):
    """As on macOS, both spellings open one folder, and `realpath` keeps the one that it is given."""
    real, typed = make(home, "Code/api"), home.user_home / "code" / "api"
    if not typed.exists():
        typed.parent.symlink_to(real.parent)
        monkeypatch.setattr("os.path.realpath", lambda path, **_: os.path.abspath(path))
    if is_known:
        assert names(app, real) == ["api"]
    home.settings('[projects.api]\npath = "~/code/api"')
    home.note("no-pip", rule=NO_PIP, project="api")
    assert names(app, real, typed, real) == ["api"] * 3
    assert await is_protected(app, real)
    assert not projects_of(app).question_at(real, "timonel")
