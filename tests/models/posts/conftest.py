import pytest
from click.testing import CliRunner

from sidewatch.cli import sidewatch
from sidewatch.models.loading import load_model
from sidewatch.settings import Settings
from sidewatch.training.posts import sources


@pytest.fixture(scope="session")
def model():
    return load_model(Settings(device="cpu"))


@pytest.fixture(scope="session")
def texts():
    """A spread of the model-written posts."""
    return [post.text for post in sources.written()[::20]]


@pytest.fixture(scope="session")
def cli():
    def run(*arguments, stdin=None):
        arguments = list(map(str, arguments))
        return CliRunner().invoke(sidewatch, arguments, input=stdin, catch_exceptions=False)

    return run
