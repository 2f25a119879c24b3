"""The real command, in Chromium."""

import re

import pytest
from playwright.async_api import async_playwright, expect

from tests.support import tools
from timonel.util.clock import local_now

expect.set_options(timeout=20_000)

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
REFUSED_FORM = re.compile("responded with a status of 40[039]|ERR_CONNECTION_REFUSED")


@pytest.fixture
def clock():
    return local_now  # as the dashboard's own process has it


@pytest.fixture
def dashboard(start_dashboard):
    return start_dashboard()


@pytest.fixture
async def page(home, dashboard):
    """On the overview. A script's error or a breach of the content security policy fails the test."""
    chromium, errors = tools.require("chromium"), []
    _, address = dashboard
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=OFFLINE, env=home.env)
        page = await (await browser.new_context()).new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        await page.goto(address)
        yield page
        await browser.close()
    assert not [error for error in errors if not REFUSED_FORM.search(error)]


@pytest.fixture
def go(page):
    root = page.url
    return lambda name: page.goto(root + name)


@pytest.fixture
def press(page):
    return lambda name: page.get_by_role("button", name=name, exact=True).first.click()


@pytest.fixture
def fill(page):
    return lambda label, text: page.get_by_label(label, exact=True).first.fill(text)


@pytest.fixture
def shows(page):
    return lambda text: expect(page.get_by_role("main")).to_contain_text(text)
