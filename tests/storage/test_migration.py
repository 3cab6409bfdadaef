"""A live store that 0.1.0 left in the middle of a signal opens whole, on every database."""

import gzip
import json
import secrets
import signal
import subprocess
import sys
from datetime import timedelta

import msgspec
import pytest
from sqlalchemy import select, text

from sidewatch import Monitor
from sidewatch.buckets import hour_number
from sidewatch.literature.database import search
from sidewatch.pipeline.judging.judge import decode_progress
from sidewatch.storage.alerts.subscriptions import subscriptions
from sidewatch.storage.db import migrate, schema
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.db.store import Store
from sidewatch.storage.db.views import VIEW_NAMES
from sidewatch.storage.signals.detection import read_detection
from sidewatch.storage.signals.episodes import read_signals, series_ids
from tests.alerts.receivers import WebhookReceiver
from tests.alerts.scene import START, Scene
from tests.databases import SERVERS
from tests.release.test_stored_formats import holds
from tests.storage.released import STORES, released_file, released_on

STORED = json.loads(gzip.decompress((STORES / "0.1.0-live.json.gz").read_bytes()))
KILLED_HALF_WAY = """
import os, signal, sys
from sidewatch.storage.db.migrations.steps_0002 import accounts
from sidewatch.storage.db.store import Store

accounts.upgrade = lambda: os.kill(os.getpid(), signal.SIGKILL)
Store(sys.argv[1])
"""


@pytest.fixture(params=["sqlite", *SERVERS])
def old_url(request, tmp_path):
    with released_on(request.param, released_file(tmp_path, "0.1.0-live")) as url:
        yield url


def lost_parts(url, stored=STORED):
    with Monitor(url, "live") as monitor:
        found = {
            "datasets": monitor.datasets(),
            "daily counts": monitor.counts(),
            "hourly counts": monitor.counts(bucket="hour"),
            "evidence": monitor.evidence("semaglutide", "nausea"),
            "rejected": monitor.rejected(),
            "signals": monitor.signals(),
            "subscriptions": monitor.subscriptions(),
        }
    found = msgspec.json.decode(msgspec.json.encode({k: list(v) for k, v in found.items()}))
    # Signals are now listed by priority.
    for signals in (found["signals"], stored["signals"]):
        signals.sort(key=lambda signal: signal["id"])
    assert all(stored.values())
    return [part for part in stored if not holds(found[part], stored[part])]


@pytest.mark.filterwarnings("ignore:Nothing posted after")
def test_a_migration_that_is_killed_loses_nothing_and_the_next_opens_whole(old_url):
    killed = subprocess.run([sys.executable, "-c", KILLED_HALF_WAY, old_url], check=False)

    assert killed.returncode == -signal.SIGKILL
    with Store(old_url, upgrade=False) as store, store.read() as connection:
        assert migrate.current_revision(connection) == "0001"
        assert connection.scalar(text("SELECT count(*) FROM sw_signals")) == 3

    assert lost_parts(old_url) == []
    with Store(old_url) as store, store.read() as connection:
        assert [hit.id for hit in search(connection, "cases", "chest")] == ["r1"]
        # The edit that left nothing medical has lost its author.
        assert len(connection.execute(select(schema.tombstones)).all()) == 2


def test_it_gains_classes_and_reactions_and_delivers_what_was_pending(old_url):
    with Monitor(old_url, "live") as monitor:
        drug, drug_class = (monitor.counts(name, top=1)[0] for name in ("Ozempic", "GLP-1"))
        pairs = monitor.disproportionality()
        assert pairs and pairs == monitor.disproportionality(since="2000-01-01")
    assert (drug_class.posts, drug_class.reactions) == (drug.posts, drug.reactions)
    assert drug.reactions == 31  # Thirty authors, and three who posted one text.

    with Scene(old_url) as scene, WebhookReceiver() as receiver:
        with scene.store.write() as connection:
            connection.execute(subscriptions.update().values(url=receiver.url))
        scene.now = START + timedelta(days=10, hours=12, minutes=10)
        scene.wait(timedelta(minutes=30))

        assert scene.leads_sent_to(scene.subscription().id) == ["semaglutide → nausea"]


def test_the_detector_still_knows_of_the_rises_that_are_over(old_url):
    with Store(old_url, upgrade=False) as store, store.write() as connection:
        connection.execute(text("UPDATE signals SET closed_at = ended_at"))
        connection.execute(text("UPDATE detections SET episodes = '[]'"))

    with Store(old_url) as store, store.read() as connection:
        dataset = find_dataset(connection, "live")
        ended = decode_progress(read_detection(connection, dataset).progress).memory.ended
        signals = read_signals(connection, dataset)
        series_of = series_ids(connection, dataset, signals)

    assert ended == {series_of[signal.id]: hour_number(signal.end) for signal in signals} != {}


@pytest.mark.parametrize("kind", SERVERS)
def test_grants_on_the_views_survive(kind, tmp_path):
    whole, narrow = (f'"{name} 100% {secrets.token_hex(4)}"' for name in ("Grafana", "analyst"))
    with released_on(kind, released_file(tmp_path)) as url:
        with Store(url, upgrade=False) as store, store.write() as connection:
            connection.execute(
                text(
                    f"CREATE ROLE {whole}; GRANT SELECT ON ALL TABLES IN SCHEMA public TO {whole};"
                    f"CREATE ROLE {narrow}; GRANT SELECT ON sw_signals TO {narrow}"
                )
            )

        with Store(url) as store, store.write() as connection:
            may_read = text("SELECT has_table_privilege(:role, :view, 'SELECT')")
            readable = [
                {v for v in VIEW_NAMES if connection.scalar(may_read, {"role": r[1:-1], "view": v})}
                for r in (whole, narrow)
            ]
            connection.execute(
                text(f"DROP OWNED BY {whole}, {narrow}; DROP ROLE {whole}, {narrow}")
            )

    assert readable == [set(VIEW_NAMES), {"sw_signals"}]
