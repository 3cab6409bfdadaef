from functools import cache

import pytest

from sidewatch.dashboards.search import Search
from sidewatch.dashboards.web import app
from sidewatch.desk import passwords
from sidewatch.settings import Settings
from sidewatch.text.names import load_names
from tests.dashboards.web import story
from tests.databases import SERVERS


@pytest.fixture(scope="package", autouse=True)
def _quick():
    """Names are indexed once, and passwords hashed cheaply."""
    with pytest.MonkeyPatch.context() as patch:
        search = cache(lambda: Search(load_names(Settings())))
        patch.setattr(app, "Search", lambda _: search())
        patch.setattr(passwords, "_COST", (16, 1, 1))
        yield


@pytest.fixture(scope="package", params=["sqlite", SERVERS[0]])
def told(request, new_store):
    """The story on each database, for tests that only read."""
    with new_store(request.param) as url, story.open_scene(url) as scene:
        story.tell(scene)
        yield scene


@pytest.fixture(scope="package")
def reader(told):
    return story.client_of(told)


@pytest.fixture
def scene(tmp_path):
    with story.open_scene(tmp_path / "sidewatch.db") as scene:
        yield scene
