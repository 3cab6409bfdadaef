from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from sidewatch import Monitor
from sidewatch.storage.db.schema import daily_posts
from sidewatch.storage.db.store import Store
from tests.pipeline.intake.posts import NOON, post, totals


@pytest.fixture
def renamed(tmp_path):
    path = tmp_path / "names.csv"
    path.write_text("name,type,concept\nwegovy,drug,high-dose semaglutide\n")
    return path


def test_rescoring_moves_counts_to_the_new_vocabulary(monitor, store_url, renamed):
    monitor.ingest([post("Wegovy gave me nausea"), post("Ozempic gave me nausea")])

    with Monitor(store_url, vocabulary=renamed) as changed:
        assert changed.rescore().rescored == 2
        assert changed.rescore().rescored == 0

    assert totals(monitor, kind="drug") == {"semaglutide": (1, 1), "high-dose semaglutide": (1, 1)}
    assert monitor.counts("high-dose semaglutide")


def test_rescoring_keeps_no_text_for_longer(tmp_path, renamed):
    with Monitor(tmp_path / "store.db", evidence_days=1) as monitor:
        monitor.ingest([post()])

    with Monitor(tmp_path / "store.db", vocabulary=renamed) as changed:
        changed.rescore()
        changed.tick(datetime.now(UTC) + timedelta(days=2))

        assert not changed.evidence("ozempic")


def test_posts_without_text_keep_their_counts_and_are_told_of(tmp_path, renamed):
    with Monitor(tmp_path / "store.db", evidence_days=0) as monitor:
        monitor.ingest([post("Wegovy gave me nausea")])

    with Monitor(tmp_path / "store.db", vocabulary=renamed) as changed:
        done = changed.rescore()

        assert (done.rescored, done.without_text) == (0, 1)
        assert totals(changed, kind="drug") == {"semaglutide": (1, 1)}


def test_a_drug_that_the_vocabulary_lacks_stays_visible(monitor):
    monitor.ingest([post("Started taking Quaxatide and it gave me nausea") for _ in range(2)])

    assert [(u.name, u.type, u.posts) for u in monitor.unlinked()] == [("quaxatide", "drug", 2)]


def test_an_edit_that_says_nothing_medical_keeps_no_old_version_alive(monitor, store_url, renamed):
    edit = post("Lovely day", edited_at=NOON)
    monitor.ingest([post(), edit, edit])

    with Monitor(store_url, vocabulary=renamed) as changed:
        done = changed.rescore()

    assert (done.rescored, done.without_text) == (1, 0)
    with Store(store_url) as store, store.read() as connection:
        assert connection.scalars(select(daily_posts.c.posts)).all() == [1]
