"""The background loop, git's children, and being offline."""

import asyncio
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import anyio
import pytest

from tests.support.backends import eventually, is_running
from tests.support.homes import write
from tests.support.tools import TIMONEL
from tests.team.teams import sync
from timonel.lessons.files import vault_lock
from timonel.team import repository, schedule
from timonel.team.schedule import Schedule
from timonel.util.errors import TimonelError


@pytest.fixture
def quick_looks(monkeypatch):
    monkeypatch.setattr(schedule, "LOOK_SECONDS", 0.02)


def before_each_fetch(mate, commands):
    """Runs shell commands in the remote's place. `$NOTES` names the file that is returned."""
    notes = mate.user_home / "fetches"
    script = write(
        mate.user_home / "serve", f'#!/bin/sh\nNOTES={notes}\n{commands}\nexec git upload-pack "$@"\n'
    )
    script.chmod(0o755)
    with open(mate.user_home / ".gitconfig", "a") as settings:
        settings.write(f'[remote "origin"]\nuploadpack = {script}\n')
    return notes


def hang_remote(mate):
    """Returns a file that will hold the id of the process that git is waiting for."""
    return before_each_fetch(mate, "echo $$ > $NOTES.new; mv $NOTES.new $NOTES; exec sleep 600")


async def test_without_a_team_there_is_nothing_to_say(app):
    assert (app.team.joined, await app.team.status(), await app.team.check()) == (False, None, [])
    with pytest.raises(TimonelError, match="team join"):
        await app.team.sync()


async def test_the_loop_notices_a_join_and_outlasts_failures(pair, new_mate, remote, quick_looks):
    one, _ = pair
    three = await new_mate("three")
    write(three.path / "config.toml", "[broken")
    three.app.core.background.spawn(Schedule(three.app.core).keep())
    await anyio.sleep(0.1)
    three.settings("[team]\nsync_seconds = 1")
    await three.app.team.join(remote.url)
    one.note("new", "Added.")
    await sync(one)
    away = remote.path.rename(remote.path.with_name("away"))
    await eventually(lambda: any(entry["to"] == "SKIP" for entry in three.log("team_synced")))
    away.rename(remote.path)
    await eventually((three.vault / "new.md").exists)


@pytest.mark.parametrize(("seconds", "syncs"), [(3600, 1), (0, 0)])
async def test_processes_share_one_schedule(pair, quick_looks, seconds, syncs):
    one, _ = pair
    one.settings(f"[team]\nsync_seconds = {seconds}")
    progress, fetches = one.path / "team" / "progress.json", before_each_fetch(one, "printf x >> $NOTES")
    progress.unlink()
    fetches.touch()
    async with one.open() as second, one.open() as third:
        for app in (second, third):
            app.core.background.spawn(Schedule(app.core).keep())
        await eventually(lambda: progress.exists() or not syncs)
        await anyio.sleep(2)
    assert fetches.read_text() == "x" * syncs


async def test_offline_status_says_how_far_behind_it_is(pair, remote, clock):
    one, _ = pair
    away = remote.path.rename(remote.path.with_name("away"))
    clock.advance(hours=3)
    one.note("new", "Added.")
    for _ in range(2):
        with pytest.raises(TimonelError):
            await one.sync()
    status = json.loads(json.dumps(await one.status()))
    assert status["summary"].endswith("offline or failing, last synced 3 hours ago, 1 change to send")
    assert [check.ok for check in await one.app.team.check()] == [False]
    assert [entry["to"] for entry in one.log("team_synced")].count("SKIP") == 1
    away.rename(remote.path)
    await sync(one)
    assert (await one.status())["summary"].endswith("synced just now")


async def test_a_hung_remote_holds_no_vault_lock_and_is_given_up(pair, monkeypatch):
    one, _ = pair
    pid_file = hang_remote(one)
    monkeypatch.setattr(repository, "SECONDS", 3)
    syncing = asyncio.create_task(one.sync())
    await eventually(pid_file.exists)
    async with vault_lock(one.app.core.places):
        assert not syncing.done()
    with pytest.raises(TimonelError, match="no answer"):
        await syncing
    await eventually(lambda: not is_running(int(pid_file.read_text())))


@pytest.mark.parametrize("killed", [False, True])
async def test_git_does_not_outlive_the_server(pair, killed):
    one, _ = pair
    one.settings("[team]\nsync_seconds = 1")
    pid_file = hang_remote(one)
    with subprocess.Popen([TIMONEL, "serve"], env=one.env, stdin=subprocess.PIPE) as server:
        await eventually(pid_file.exists)
        if killed:
            server.kill()
        server.stdin.close()
        assert server.wait(60) == (-9 if killed else 0)
    await eventually(lambda: not is_running(int(pid_file.read_text())))


async def test_ssh_has_no_way_to_ask(new_mate, tmp_path):
    seen = tmp_path / "seen"
    ssh = write(
        tmp_path / "ssh",
        f"""
        #!/bin/sh
        (: </dev/tty) 2>/dev/null && echo terminal >> {seen}
        echo $SSH_ASKPASS_REQUIRE $SSH_AUTH_SOCK >> {seen}
        exit 255
        """,
    )
    ssh.chmod(0o755)
    one = await new_mate("one", GIT_SSH=str(ssh), SSH_AUTH_SOCK="the-users-agent")
    with pytest.raises(TimonelError, match="never asks"):
        await one.app.team.join("git@127.0.0.1:notes.git")
    assert seen.read_text() == "never the-users-agent\n"


@pytest.fixture
def refusing_port():
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server.server_port
        server.shutdown()


@pytest.mark.parametrize("login", ["", "UNSEEN@", "me:UNSEEN@", "me:UN@SEEN@"])
async def test_a_refused_login_neither_prompts_nor_shows(new_mate, tmp_path, refusing_port, login):
    asker = write(tmp_path / "ask", f"#!/bin/sh\ntouch {tmp_path}/asked\n")
    asker.chmod(0o755)
    one = await new_mate("one", GIT_ASKPASS=str(asker), SSH_ASKPASS=str(asker))
    url = f"http://{login}127.0.0.1:{refusing_port}/notes.git"
    with pytest.raises(TimonelError) as refusal:
        await one.app.team.join(url)
    assert "SEEN" not in f"{refusal.value} {await one.app.team.preview(url)}"
    assert not (tmp_path / "asked").exists()


async def test_status_shows_no_credential(new_mate, remote):
    one, url = await new_mate("one"), "http://me:UNSEEN@127.0.0.1/notes.git"
    write(one.user_home / ".gitconfig", f'[url "{remote.url}"]\ninsteadOf = {url}\n')
    await one.app.team.join(url)
    assert (await one.status())["url"] == "http://127.0.0.1/notes.git"
    assert "UNSEEN" not in f"{await one.status()} {await one.app.team.check()} {remote.everything()}"


async def test_a_git_hooks_variables_are_not_followed(new_mate, remote, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    one = await new_mate("one", GIT_DIR=str(elsewhere), GIT_OBJECT_DIRECTORY=str(elsewhere))
    one.note("uv", "Use uv.")
    await one.app.team.join(remote.url)
    assert remote.notes() == {"uv.md"} and not elsewhere.exists()


async def test_a_missing_git_is_named(new_mate, remote):
    one = await new_mate("one", PATH=os.devnull)
    with pytest.raises(TimonelError, match="installed"):
        await one.app.team.join(remote.url)
