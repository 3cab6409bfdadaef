import stat
from datetime import UTC, datetime, timedelta

import pytest

from sidewatch import AccountRemoval, Deletion, Monitor, SidewatchError
from sidewatch.storage.db.schema import tombstones
from sidewatch.storage.db.store import Store
from tests.pipeline.intake.posts import PAIR, post, totals


def on_disk(db):
    return b"".join(file.read_bytes() for file in db.parent.glob(f"{db.name}*"))


def in_days(days):
    return datetime.now(UTC) + timedelta(days=days)


@pytest.fixture
def db(tmp_path):
    return tmp_path / "store.db"


def test_the_store_holds_no_id_handle_or_link(db):
    text = "@confidant Ozempic gave me nausea https://example.org/diary"
    with Monitor(db) as monitor:
        monitor.ingest([post(text, id="1234509876", author="annabel", link="https://x.example/1")])

    assert b"gave me nausea" in on_disk(db)
    for secret in (b"1234509876", b"annabel", b"confidant", b"diary", b"x.example"):
        assert secret not in on_disk(db)


def test_links_are_kept_only_when_asked_for(db):
    with Monitor(db, keep_links=True) as monitor:
        monitor.ingest([post(link="https://x.example/1")])

        assert monitor.evidence("ozempic", "nausea")[0].link == "https://x.example/1"


def test_text_expires_and_counts_outlive_it(db):
    with Monitor(db) as monitor:
        monitor.ingest([post()])
        monitor.tick(in_days(29))
        assert monitor.evidence("ozempic")

        monitor.tick(in_days(31))

        assert not monitor.evidence("ozempic")
        assert totals(monitor)[PAIR] == (1, 1)
    assert b"gave me nausea" not in on_disk(db)


def test_a_removed_account_takes_its_text_along(db):
    with Monitor(db) as monitor:
        monitor.ingest([post(author="ann")])
        monitor.ingest([AccountRemoval("ann")])

    assert b"gave me nausea" not in on_disk(db)


def test_a_changed_key_is_refused_and_nothing_counts_twice(db):
    report = post()
    with Monitor(db, key="one") as monitor:
        monitor.ingest([report])

    with Monitor(db, key="another") as monitor:
        with pytest.raises(SidewatchError, match="another hashing key"):
            monitor.ingest([report])
        assert totals(monitor)[PAIR] == (1, 1)


def test_the_key_is_made_once_and_kept_private(db, tmp_path, monkeypatch):
    monkeypatch.delenv("SIDEWATCH_KEY")
    key_file = tmp_path / "config" / "key"
    for _ in range(2):
        with Monitor(db, key_file=key_file) as monitor:
            monitor.ingest([post(id="same")])
            assert totals(monitor)[PAIR] == (1, 1)

    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert key_file.read_bytes().strip() not in on_disk(db)


@pytest.mark.parametrize(("live", "remembered"), [(True, 0), (False, 1)])
def test_a_live_streams_deletions_are_forgotten_in_the_end_and_a_dumps_never(db, live, remembered):
    with Monitor(db) as monitor:
        monitor.ingest([Deletion("1")], live=live)
        monitor.tick(in_days(91))

    with Store(str(db)) as store, store.read() as connection:
        assert len(connection.execute(tombstones.select()).all()) == remembered
