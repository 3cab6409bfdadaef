"""Backups, deleting a dataset, read-only stores, and clients that stall."""

import os
import stat

import pytest
from click.testing import CliRunner
from sqlalchemy import select

from sidewatch import Monitor, SidewatchError
from sidewatch.cli import sidewatch
from sidewatch.desk import upkeep
from sidewatch.storage.db import datasets, schema
from sidewatch.storage.db import store as opening
from sidewatch.storage.db.datasets import lock_dataset, update_dataset
from sidewatch.storage.db.store import Store, StoreError
from tests.storage.released import contents, released_file
from tests.storage.shelf import Shelf, post


def test_a_backup_of_a_running_store_restores_whole_on_any_database(store_url, tmp_path):
    old = released_file(tmp_path)
    untouched = old.read_bytes()
    if "://" not in store_url:
        store_url = str(tmp_path / "new.db")
    upkeep.restore(old, store_url)
    assert old.read_bytes() == untouched

    with Store(store_url) as running:
        Shelf(running, "later").add(post())
        CliRunner().invoke(
            sidewatch, ["backup", str(tmp_path / "b.db"), "--db", store_url], catch_exceptions=False
        )
        with Store(str(tmp_path / "b.db")) as backup:
            assert contents(backup) == contents(running)
            assert Shelf(backup, "later").posts()["semaglutide"] == 1

    assert stat.S_IMODE((tmp_path / "b.db").stat().st_mode) == 0o600
    with Monitor(store_url, "replay") as restored, Monitor(old, "replay") as original:
        assert restored.counts() == original.counts() != []


def test_neither_a_backup_nor_a_restore_overwrites_anything(shelf, store_url, tmp_path):
    shelf.add(post())
    upkeep.back_up(store_url, backup := tmp_path / "backup.db")

    with pytest.raises(SidewatchError, match="already exists"):
        upkeep.back_up(store_url, backup)
    with pytest.raises(SidewatchError, match=r"already exists|in use"):
        upkeep.restore(backup, store_url)


@pytest.mark.filterwarnings("ignore:Cannot judge")
def test_deleting_a_dataset_leaves_the_store_as_if_it_had_never_been(shelf, store_url):
    shelf.add(post())
    with Monitor(store_url, "replay") as monitor:
        monitor.signals()
    before = contents(shelf.store)
    Shelf(shelf.store, "other").add(post(), post("", edit=1), deleted_posts=(5,), seen={9: (1,)})
    with Monitor(store_url, "other") as monitor:
        monitor.signals()

    refused = CliRunner().invoke(sidewatch, ["delete-dataset", "other", "--db", store_url], "n")
    assert refused.exit_code == 1
    assert Shelf(shelf.store, "other").posts()
    CliRunner().invoke(sidewatch, ["delete-dataset", "other", "--db", store_url, "--yes"])

    assert contents(shelf.store) == before


def test_a_store_on_a_read_only_mount_can_be_queried(file_shelf, monkeypatch):
    file_shelf.add(post())
    file_shelf.counts()
    file_shelf.store.close()
    path = file_shelf.store.path
    monkeypatch.setattr(os, "access", lambda _, mode, **__: mode != os.W_OK)

    with Monitor(path) as monitor:
        assert monitor.counts("Ozempic")
        assert monitor.evidence("Ozempic")
        assert [pair.n for pair in monitor.disproportionality()] == [1]
        assert list(path.parent.iterdir()) == [path]
        with pytest.raises(SidewatchError, match="read-only"):
            upkeep.delete_dataset(Store(str(path)), "replay")


def test_a_stalled_reader_of_counts_does_not_hold_the_log(file_shelf):
    file_shelf.add(post(), post(hours=30))
    path = file_shelf.store.path
    with Monitor(path) as monitor:
        stalled = monitor.stream_counts()
        next(stalled)
        file_shelf.add(post())

        file_shelf.store.scrub()

        assert path.with_name("store.db-wal").stat().st_size == 0


@pytest.mark.parametrize("limit", ["idling", "holding the lock"])
def test_a_frozen_writer_loses_its_lock_and_harms_nothing_when_it_wakes(
    server_url, monkeypatch, limit
):
    with Store(server_url) as store:
        shelf = Shelf(store)
        shelf.add(post())
        idling = 0.3 if limit == "idling" else 0
        monkeypatch.setitem(opening._WRITER_LIMITS, "idle_in_transaction_session", idling)
        monkeypatch.setattr(datasets, "_LONGEST_HOLD", "0" if idling else "300ms")

        with pytest.raises(StoreError), store.write() as frozen:
            update_dataset(frozen, lock_dataset(frozen, "replay"), key_id="never committed")
            monkeypatch.undo()
            shelf.add(post())

        assert shelf.posts()["semaglutide"] == 2
        with store.read() as connection:
            assert connection.scalar(select(schema.datasets.c.key_id)) == "key"
