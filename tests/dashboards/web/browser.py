"""Chromium, and a real `sidewatch serve` for it to visit."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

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
def serving(db, port=0, **settings):
    """The link that a server on a loopback port prints."""
    command = [sys.executable, "-m", "sidewatch", "serve", "--db", str(db), "--port", str(port)]
    environment = os.environ | {f"SIDEWATCH_{k.upper()}": str(v) for k, v in settings.items()}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            announcement = server.stderr.readline()
            assert "http://" in announcement, announcement + server.stderr.read()
            yield re.search(r"http://\S+", announcement)[0]
        finally:
            server.terminate()
        assert server.stderr.read() == ""
