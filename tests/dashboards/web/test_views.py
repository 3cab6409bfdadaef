from itertools import product

import pytest
from sqlalchemy import select, text

from benchmarks import year
from sidewatch.buckets import DAY
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.storage.counts.curves import Period
from sidewatch.storage.counts.rankings import top_series
from sidewatch.storage.counts.reading import Selection, top_counts
from sidewatch.storage.counts.stale import log_recounts
from sidewatch.storage.db import schema, views
from sidewatch.storage.db.retention import expire_history
from sidewatch.storage.db.store import Store
from tests.alerts.receivers import PASSWORD, SECRET, WebhookReceiver
from tests.alerts.scene import Scene


def test_no_view_shows_a_post_a_hash_or_a_secret(store_url):
    with Scene(store_url) as scene, WebhookReceiver() as receiver:
        scene.subscribe(receiver)
        scene.settle()
        scene.surge()
        scene.tick()
        with scene.store.read() as connection:
            post = connection.execute(select(schema.posts.c["key", "author"])).first()
            shown = {
                name: str(connection.execute(text(f"SELECT * FROM {name}")).all())
                for name in views.VIEW_NAMES
            }
    assert "semaglutide → nausea" in shown["sw_signals"]
    assert "sent" in shown["sw_deliveries"]
    for hidden in ("I get nausea", PASSWORD, SECRET, *map(str, post)):
        assert hidden not in str(shown)


@pytest.fixture
def sparse_year(store_url, monkeypatch):
    monkeypatch.setattr(year, "refresh", lambda *_: None)
    monkeypatch.setattr(year, "OUTBREAK_POSTS", (1, 4))
    with Store(store_url) as store:
        yield store, year.fill(store, mentions=500, series=200)


def test_rankings_from_blocks_equal_the_sum_of_the_days_even_after_expiry(sparse_year):
    store, dataset = sparse_year
    assert expire_history(store, dataset, year.START + 50 * DAY)
    with store.read() as connection:
        for first, days in product(range(10, 66, 2), (1, 27, 28, 57, 300)):
            since, until = year.START + first * DAY, year.START + (first + days) * DAY
            ranked = top_series(connection, dataset, Period(since, until), "drug", limit=None)
            summed = top_counts(connection, dataset, Selection("day", "drug", (), since, until), 99)
            assert {(t.name, t.posts, t.reports) for t in ranked} == {
                (c.name, c.posts, c.reports) for c in summed
            }
    assert len(ranked) > 10


def test_the_simulated_year_has_the_counts_that_a_recount_gives(sparse_year):
    store, dataset = sparse_year
    counted = *views.COUNTS.values(), views.block_counts

    def counts():
        with store.read() as connection:
            return [set(connection.execute(select(view))) for view in counted]

    written = counts()
    with store.write() as connection:
        days = connection.execute(select(schema.daily_counts.c["series_id", "bucket"])).all()
        log_recounts(connection, dataset, days)
        for table in (*schema.COUNTS.values(), schema.block_counts):
            connection.execute(table.delete())
    roll_up(store, dataset.name)
    assert all(written)
    assert counts() == written
