from functools import cache

import pytest

from sidewatch.dashboards.web import app
from tests.alerts.scene import Scene
from tests.dashboards.web import story
from tests.databases import SERVERS


@pytest.fixture(scope="package", autouse=True)
def _index_names_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(app, "Search", cache(app.Search))
        yield


@pytest.fixture(scope="package", params=["sqlite", SERVERS[0]])
def told(request, new_store):
    """The story on each database, for tests that only read."""
    with new_store(request.param) as url, Scene(url) as scene:
        story.tell(scene)
        yield scene


@pytest.fixture(scope="package")
def reader(told):
    return story.client_of(told)


@pytest.fixture
def scene(tmp_path):
    with Scene(str(tmp_path / "sidewatch.db")) as scene:
        yield scene
