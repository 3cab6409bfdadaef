"""The `sh` and `python` examples run as they are written, today's and each released manual's."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
from more_itertools import chunked

from sidewatch import Monitor
from sidewatch.cli import sidewatch
from sidewatch.demo import open_monitor, write_posts
from sidewatch.settings import Settings
from tests.release.sample import write_sample

ROOT = Path(__file__).parents[2]
FILES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = {page.name: page for page in FILES}
RELEASED = sorted(Path(__file__).with_name("manuals").iterdir())
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
LABELS = "text,adr\n" + "".join(
    f"{drug} gave me a rash,1\n{drug} works well for me,0\n"
    for drug in ("aspirin", "metformin", "Lipitor", "Zoloft", "Humira", "codeine")
)


def blocks(text, languages="sh|python"):
    return re.findall(rf"^```({languages})\n(.*?)^```", text, re.M | re.S)


def pages_with_examples():
    """Today's, and those of released manuals whose examples today's page does not hold whole."""
    today = {name: blocks(page.read_text()) for name, page in PAGES.items()}
    released = {}
    for manual in RELEASED:
        for name, text in chunked(re.split(r"^## (.+)$", manual.read_text(), flags=re.M)[1:], 2):
            current = iter(today.get(name, ()))
            if not all(example in current for example in blocks(text)):  # In the same order.
                released[f"{name} of {manual.stem}"] = blocks(text)
    pages = (today | released).items()
    return [pytest.param(name, examples, id=name) for name, examples in pages if examples]


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    (folder / "labels.csv").write_text(LABELS)
    with Monitor(folder / "sidewatch.db") as monitor:
        monitor.replay(write_sample(folder / "posts.jsonl"))
    return folder


@pytest.fixture(scope="module")
def demo_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with open_monitor(folder) as monitor:
        monitor.replay(write_posts(folder))
    return folder


@pytest.mark.parametrize(("name", "examples"), pages_with_examples())
def test_examples_run(name, examples, request, tmp_path):
    files = request.getfixturevalue("demo_files" if name.startswith("tour-") else "readers_files")
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in examples:
        run = subprocess.run(
            [*RUNNERS[language], code],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, f"{code}\n{run.stderr}"


@pytest.mark.parametrize("manual", RELEASED, ids=lambda manual: manual.stem)
def test_released_examples_that_need_a_server_name_commands_and_options_that_exist(manual):
    sessions = "".join(code for _, code in blocks(manual.read_text(), "console"))
    lines = re.findall(r"^\$ sidewatch (.+)", sessions, re.M)
    assert lines
    for line in lines:
        command, words = sidewatch, shlex.split(line, comments=True)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        known = {option for parameter in command.params for option in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= known, line


def leads_somewhere(page, link):
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    if not anchor:
        return target.exists()
    headings = re.findall(r"^#+ (.+)", target.read_text().lower(), re.M)
    return anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    links = re.findall(r"\]\((?!https?:)([^)]+)", PAGES[name].read_text())

    assert [link for link in links if not leads_somewhere(PAGES[name], link)] == []


def test_the_readme_lists_every_page():
    readme = PAGES["README.md"].read_text()

    assert [page.name for page in ROOT.glob("docs/*.md") if f"{page.name})" not in readme] == []


def test_every_setting_and_command_is_described():
    settings = PAGES["settings.md"].read_text()
    manual = "".join(page.read_text() for name, page in PAGES.items() if name != "CHANGELOG.md")

    assert [name for name in Settings.__struct_fields__ if f"`{name}`" not in settings] == []
    assert [
        name for name in sidewatch.commands if not re.search(f"(sidewatch |`){name}", manual)
    ] == []
