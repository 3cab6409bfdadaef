"""A real `sidewatch serve`, with nothing else running on its store."""

from datetime import UTC, datetime

import httpx

from sidewatch.buckets import DAY
from sidewatch.storage.db.schema import evidence
from tests.alerts.scene import Scene
from tests.dashboards.web.browser.driving import serving


def test_it_prints_the_only_way_in_and_erases_text_that_has_expired(tmp_path):
    with Scene(str(tmp_path / "sidewatch.db")) as scene:
        scene.now = datetime.now(UTC) - 31 * DAY
        scene.ingest(scene.posts("I take sertraline", 3), live=False)
        with serving(scene.settings.db) as link, httpx.Client(trust_env=False) as client:
            datasets = httpx.URL(link).join("/api/datasets")
            assert client.get(datasets).status_code == 401
            client.get(link)
            assert client.get(datasets).status_code == 200
        with scene.store.read() as connection:
            assert connection.execute(evidence.select()).all() == []
