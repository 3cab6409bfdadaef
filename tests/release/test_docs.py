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
from sidewatch.settings import Settings
from tests.release.sample import write_sample

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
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
    return [pytest.param(examples, id=name) for name, examples in pages if examples]


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    (folder / "labels.csv").write_text(LABELS)
    with Monitor(folder / "sidewatch.db") as monitor:
        monitor.replay(write_sample(folder / "posts.jsonl"))
    return folder


@pytest.mark.parametrize("examples", pages_with_examples())
def test_examples_run(examples, readers_files, tmp_path):
    shutil.copytree(readers_files, tmp_path, dirs_exist_ok=True)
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


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", PAGES[name].read_text())

    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []


def test_every_setting_and_command_is_described():
    settings = PAGES["settings.md"].read_text()
    manual = "".join(page.read_text() for page in PAGES.values())

    assert [name for name in Settings.__struct_fields__ if f"`{name}`" not in settings] == []
    assert [
        name for name in sidewatch.commands if not re.search(f"(sidewatch |`){name}", manual)
    ] == []
