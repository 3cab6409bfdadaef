"""A store of format 0001 holds concepts that have since been merged or split."""

import json
from contextlib import nullcontext
from datetime import UTC, datetime
from importlib import import_module

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import create_engine, select

from sidewatch.storage.db.migrations.steps_0002 import concepts
from sidewatch.storage.db.types import Time
from tests.databases import SERVERS, database, service

FIRST = import_module("sidewatch.storage.db.migrations.versions.0001_first_schema")
NOON, LONG_AGO = datetime(2024, 3, 4, 12, tzinfo=UTC), datetime(2021, 3, 4, 12, tzinfo=UTC)
GONE, INSOMNIA = "symptom:sleep-abnormality", "symptom:insomnia"


class OldStore:
    def __init__(self, connection):
        self._connection = connection
        with Operations.context(MigrationContext.configure(connection)):
            FIRST.upgrade()
        self.add("datasets", id=1)

    def add(self, table, **given):
        """A row with the given values, and with any value in the other columns that need one."""
        table = FIRST.metadata.tables[table]
        needed = {
            column.name: NOON if isinstance(column.type, Time) else column.type.python_type()
            for column in table.c
            if not column.nullable
        }
        dataset = {"dataset_id": 1} if "dataset_id" in table.c else {}
        self._connection.execute(table.insert().values(needed | dataset | given))

    def rows(self, table, *columns):
        return sorted(self._connection.execute(select(*FIRST.metadata.tables[table].c[columns])))

    def upgrade(self):
        with Operations.context(MigrationContext.configure(self._connection)):
            concepts.upgrade()


@pytest.fixture(params=["sqlite", *SERVERS])
def old(request):
    on_server = request.param != "sqlite"
    with database(service(request.param)) if on_server else nullcontext("sqlite://") as url:
        engine = create_engine(url.replace("postgresql://", "postgresql+psycopg://"))
        with engine.begin() as connection:
            yield OldStore(connection)
        engine.dispose()


def test_a_merged_concepts_posts_counts_and_signals_join_the_one_that_took_it_in(old):
    old.add("series", id=1, kind="symptom", concept=INSOMNIA, name="insomnia")
    old.add("series", id=2, kind="symptom", concept=GONE, name="sleep abnormality")
    for series, post, report in ((1, 10, False), (2, 10, True), (2, 11, False)):
        old.add("mentions", series_id=series, post_key=post, report=report)
    for series, posts in ((1, 5), (2, 2)):
        old.add("hourly_counts", series_id=series, bucket=LONG_AGO, posts=posts)
        old.add("signals", id=f"s{series}", series_id=series, triage="validated")
    episodes = [{"series": 1, "signal": {"id": "s1"}}, {"series": 2, "signal": {"id": "s2"}}]
    old.add("detections", episodes=json.dumps(episodes))

    old.upgrade()

    assert old.rows("series", "id", "concept") == [(1, INSOMNIA)]
    assert old.rows("mentions", "series_id", "post_key", "report") == [(1, 10, 1), (1, 11, 0)]
    assert old.rows("stale_counts", "series_id", "hour") == [(1, NOON)]
    assert old.rows("hourly_counts", "series_id", "bucket", "posts") == [(1, LONG_AGO, 7)]
    assert old.rows("signals", "id", "series_id", "triage", "closed_at") == [
        ("s1", 1, "validated", None),
        ("s2", 1, "validated", NOON),
    ]
    assert json.loads(old.rows("detections", "episodes")[0][0]) == episodes[:1]


def test_a_pair_with_nothing_to_join_is_renamed_with_its_evidence_and_open_signal(old):
    pair = {"concept": f"drug:sertraline|{GONE}", "name": "sertraline → sleep abnormality"}
    old.add("series", id=1, kind="pair", drug="drug:sertraline", effect=GONE, **pair)
    old.add("mentions", series_id=1, post_key=10)
    old.add("evidence", id=1, post_key=10, analysis=json.dumps({"entities": [{"concept": GONE}]}))
    old.add("detections", episodes=json.dumps([{"series": 1, "signal": pair}]))

    old.upgrade()

    renamed = (f"drug:sertraline|{INSOMNIA}", "sertraline → insomnia", INSOMNIA)
    assert old.rows("series", "concept", "name", "effect") == [renamed]
    (entity,) = json.loads(old.rows("evidence", "analysis")[0][0])["entities"]
    assert entity == {"type": "symptom", "concept": INSOMNIA, "name": "insomnia"}
    (episode,) = json.loads(old.rows("detections", "episodes")[0][0])
    assert episode["signal"]["concept"] == renamed[0]


def test_a_subscription_still_hears_of_all_that_it_did(old):
    subjects = {
        GONE: "sleep abnormality",
        "drug:citalopram|disease:arrhythmia": "citalopram → arrhythmia",
        "drug:lithium": "lithium",
    }
    old.add("subscriptions", id="a", interest=json.dumps({"subjects": subjects, "serious": True}))

    old.upgrade()

    assert json.loads(old.rows("subscriptions", "interest")[0][0]) == {
        "subjects": {
            INSOMNIA: "insomnia",
            "drug:citalopram|disease:arrhythmia": "citalopram → arrhythmia",
            "drug:citalopram|disease:qt-prolongation": "citalopram → QT prolongation",
            "drug:lithium": "lithium",
        },
        "serious": True,
    }
