"""Chromium, servers on loopback for it to visit, and what a person does on every page."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import uvicorn
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from tests.dashboards.web import story

WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 360, "height": 740}

# Without these, Chromium calls home as it starts.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@contextmanager
def serving(db, **settings):
    """The link that a real `sidewatch serve` prints."""
    command = [sys.executable, "-m", "sidewatch", "serve", "--db", str(db), "--port", "0"]
    environment = os.environ | {f"SIDEWATCH_{k.upper()}": str(v) for k, v in settings.items()}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            announcement = server.stderr.readline()
            assert "http://" in announcement, announcement + server.stderr.read()
            yield re.search(r"http://\S+", announcement)[0]
        finally:
            server.terminate()
        assert not (log := server.stderr.read()), log


@contextmanager
def running(scene, port=0):
    """The address of a server in this process, which goes by the scene's clock."""
    config = uvicorn.Config(story.stranger_of(scene).app, log_config=None, access_log=False)
    with socket.create_server(("127.0.0.1", port)) as listener:
        server, url = uvicorn.Server(config), f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def sign_in(page, url=None):
    if url:
        page.goto(url)
    page.get_by_label("Name").fill("ana")
    page.get_by_label("Password").fill(story.PASSWORD)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).first.click()


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).first.click()
    return Path(download.value.path()).read_bytes()


def look_over(page, name):
    """Narrow and dark, then wide and light: accessible, and no wider than the window."""
    for size, scheme in ((NARROW, "dark"), (WIDE, "light")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        if folder := os.environ.get("SIDEWATCH_TEST_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{size['width']}.png"), full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], name
        results = Axe().run(page)
        assert results.violations_count == 0, results.generate_report()
