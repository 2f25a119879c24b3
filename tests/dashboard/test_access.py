import signal
import socket
from urllib.parse import urlsplit

import httpx
import pytest

from tests.dashboard.agent import NO_PRINT
from tests.dashboard.pages import ORIGIN, Page
from timonel.dashboard.access import MAX_FORM_BYTES
from timonel.dashboard.site import ROUTES

MARKUP = '"><img src=x onerror=alert(1)></textarea><script>alert(1)</script>'


@pytest.fixture
async def approval(visitor, home):
    """The address and the fields of a form that would approve a note."""
    home.note("waiting", "Use uv.", status="pending")
    form = (await visitor.open("review")).form_with("Approve")
    return form["action"], form["fields"] | form["buttons"]["Approve"]


def is_approved(home):
    return "status: active" in (home.vault / "waiting.md").read_text()


@pytest.mark.parametrize("token", ["", "wrong", "é"])
async def test_every_route_needs_the_token(visitor, token):
    visitor.client.cookies.clear()
    for method, name, _ in ROUTES:
        reply = await visitor.client.request(method, f"{visitor.access.root}/{name}", params={"token": token})
        assert reply.status_code == 403
        assert "timonel dashboard" in reply.text
        assert visitor.access.root not in reply.text


async def test_the_token_is_traded_for_a_cookie_that_other_ports_never_get(visitor):
    token = urlsplit(visitor.access.address).query.removeprefix("token=")
    reply = await visitor.client.get(visitor.access.address)

    cookie = reply.history[0].headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie
    assert token not in f"{cookie} {reply.url} {reply.text}"
    assert "cookie" not in visitor.client.build_request("GET", "http://127.0.0.1:3000/").headers


@pytest.mark.parametrize("host", ["example.org", "example.org:8123", "127.0.0.1:8124", "127.0.0.1"])
async def test_another_host_is_refused_even_with_the_token(visitor, host):
    reply = await visitor.client.get(visitor.access.address, headers={"Host": host})
    assert reply.status_code == 403 and not reply.history


@pytest.mark.parametrize("origin", ["http://example.org", "http://127.0.0.1:3000", "null"])
async def test_a_form_from_another_origin_changes_nothing(visitor, home, approval, origin):
    address, fields = approval
    assert (await visitor.client.post(address, data=fields, headers={"Origin": origin})).status_code == 403
    assert not is_approved(home)
    await visitor.client.post(address, data=fields, headers={"Origin": ORIGIN})
    assert is_approved(home)


async def test_a_change_needs_a_post_with_the_csrf_token(visitor, home, approval):
    address, fields = approval
    assert (await visitor.client.get(address, params=fields)).status_code == 405
    for name in (name for method, name, _ in ROUTES if method == "POST"):
        reply = await visitor.client.post(f"{visitor.access.root}/{name}", data=fields | {"csrf": ""})
        assert reply.status_code == 403
    assert not is_approved(home)


async def test_forms_are_bounded(visitor, home, approval):
    address, fields = approval

    async def endless():
        while True:
            yield b"a=b&"

    post = visitor.client.post
    assert (await post(address, data=fields | {"body": "x" * MAX_FORM_BYTES})).status_code == 413
    assert (await post(address, content=endless())).status_code == 411
    assert (await post(address, data=fields | {f"f{n}": "x" for n in range(100)})).status_code == 400
    assert (await post(address, data=fields, files={"file": b"x"})).status_code == 400
    assert not is_approved(home)


async def test_users_text_stays_text_on_every_page(visitor, home, agent):
    rule = {"regex": "onerror", "fix": MARKUP, "bad": [MARKUP]}
    home.note("live", MARKUP, id=MARKUP, title=MARKUP, tags=[MARKUP], rule=rule)
    home.note("waiting", f"`{MARKUP}`", title=MARKUP, status="pending", project=MARKUP, rule=NO_PRINT)
    await agent.write("page.html", MARKUP)
    home.board(f"## {MARKUP}\n- [ ] {MARKUP} due:2020-01-01\n")
    await agent.turn(MARKUP)

    pages = [await visitor.open(name) for name in ("", "conversations", "review")]
    pages += [await visitor.open(name, id=MARKUP, q=MARKUP) for name in ("notes", "note", "edit")]
    pages += [await visitor.open("conversation", id="s1"), await visitor.open("note", id=f"no {MARKUP}")]
    for page in pages:
        assert "&lt;img src=x" in page.html
        scripts = [attributes["src"].rpartition("/")[2] for tag, attributes in page.tags if tag == "script"]
        assert scripts == ["idiomorph.min.js", "dashboard.js"]
        assert not [
            name for _, attributes in page.tags for name in attributes if name in ("onerror", "style")
        ]
        assert page.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")


def test_the_command_serves_on_loopback_and_ends_quietly_on_ctrl_c(start_dashboard):
    process, address = start_dashboard()
    with httpx.Client(follow_redirects=True, trust_env=False) as client:
        assert "Turns today" in Page(client.get(address)).text
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=30)

    assert address.startswith("http://127.0.0.1:")
    assert (process.returncode, output) == (0, "")
    assert errors == "Open that address, and keep it to yourself. Ctrl-C ends the dashboard.\n"


def test_a_taken_port_is_a_clear_error(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = home.run("dashboard", "--port", port)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith(f"Error: Port {port} is taken.")
