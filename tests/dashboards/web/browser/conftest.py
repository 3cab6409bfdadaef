"""The pages in a real browser. SIDEWATCH_TEST_SCREENSHOTS names a folder to keep pictures in."""

import os
import shutil

import pytest
from playwright.sync_api import expect

from sidewatch.desk.accounts import add_account
from tests.dashboards.web import story
from tests.dashboards.web.browser.driving import WIDE, chromium
from tests.databases import SERVERS

PATIENCE_MS = int(os.environ.get("SIDEWATCH_TEST_PATIENCE_MS", 90_000))
OWN = ("http://127.0.0.1:", "https://localhost:", "file:", "data:")
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """The test fails on any script error, breach of the policy or request to another host."""
    faults = []
    with browser.new_context(
        viewport=WIDE,
        permissions=["clipboard-read", "clipboard-write"],
        ignore_https_errors=True,  # The tests' own proxy signs its own certificate.
    ) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(OWN) or faults.append(sent.url))
        yield page
    assert faults == []


@pytest.fixture(params=["sqlite", SERVERS[1]])
def office(request, new_store):
    """An empty scene with an admin called ana, on SQLite and on PostgreSQL."""
    with new_store(request.param) as url, story.open_scene(url) as scene:
        add_account(scene.store, "ana", "admin", story.PASSWORD, scene.now)
        yield scene
