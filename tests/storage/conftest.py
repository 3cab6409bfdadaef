import pytest

from sidewatch.storage.db.store import Store
from tests.storage.shelf import Shelf


@pytest.fixture
def store(store_url):
    with Store(store_url) as store:
        yield store


@pytest.fixture
def shelf(store):
    return Shelf(store)


@pytest.fixture
def file_shelf(tmp_path):
    """On SQLite alone."""
    with Store(str(tmp_path / "store.db")) as store:
        yield Shelf(store)
