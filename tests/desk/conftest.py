from contextlib import ExitStack, closing

import pytest
from click.testing import CliRunner

from sidewatch.cli import sidewatch
from tests.desk.clinic import Clinic


@pytest.fixture
def clinic(store_url):
    """On each database in turn."""
    with closing(Clinic(store_url)) as clinic:
        yield clinic


@pytest.fixture
def new_clinic(tmp_path):
    """On SQLite, with other settings."""
    with ExitStack() as stack:
        yield lambda **how: stack.enter_context(closing(Clinic(tmp_path / "cases.db", **how)))


@pytest.fixture
def run():
    def run(*arguments):
        return CliRunner().invoke(sidewatch, list(map(str, arguments)), catch_exceptions=False)

    return run
