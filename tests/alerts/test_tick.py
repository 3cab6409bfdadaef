import pytest
from sqlalchemy import event, func, select

from sidewatch.buckets import DAY, HOUR
from sidewatch.pipeline.judging import tick as ticking
from sidewatch.storage.db import schema
from sidewatch.storage.db.heartbeats import last_beats
from tests.alerts.scene import MINUTE, START


def scalar(scene, query):
    with scene.store.read() as connection:
        return connection.scalar(query)


def test_an_idle_tick_writes_nothing(scene, webhook):
    scene.subscribe(webhook)
    scene.settle()
    statements = []
    event.listen(scene.store.engine, "before_cursor_execute", lambda *a: statements.append(a[2]))

    scene.now += MINUTE / 60
    scene.tick()

    assert {statement.split()[0] for statement in statements} <= {"BEGIN", "SELECT"}
    assert sum(statement.startswith("SELECT") for statement in statements) <= 4


def test_nothing_is_judged_beyond_what_has_been_ingested(local):
    local.settle()
    ingested_until = local.now
    local.pass_time(2 * HOUR)
    local.surge()

    assert local.tick(judge_until={"live": ingested_until}) == []
    assert "raised" in {change.what for change in local.tick(force=True)}


def test_text_expires_and_its_counts_stay(scene):
    scene.wait(DAY)
    texts = select(func.count()).select_from(schema.evidence)
    assert scalar(scene, texts) == 12

    scene.pass_time(30 * DAY, observed=False)
    scene.tick()

    assert scalar(scene, texts) == 0
    assert scalar(scene, select(func.min(schema.daily_counts.c.posts))) == 4


def test_history_expires_from_live_datasets_and_not_from_replayed_ones(scene):
    scene.restart(history_days=3)
    scene.ingest(scene.posts("I take metformin", 2), "archive", live=False)
    scene.wait(5 * DAY)

    counts, datasets = schema.daily_counts, schema.datasets
    first_day = select(func.min(counts.c.bucket)).where(counts.c.dataset_id == datasets.c.id)
    assert scalar(scene, first_day.where(datasets.c.name == "live")) == START + 2 * DAY
    assert scalar(scene, first_day.where(datasets.c.name == "archive")) == START


def test_when_judging_fails_the_heartbeat_stops_and_delivery_goes_on(local, webhook, monkeypatch):
    local.subscribe(webhook)
    local.settle()
    webhook.stop()
    local.surge()
    local.tick()
    last_good = local.now
    webhook.start()
    monkeypatch.setattr(ticking, "judge_live", lambda *_: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        local.wait(5 * MINUTE)

    assert len(webhook.received) == 1
    with local.store.read() as connection:
        assert last_beats(connection)["tick"] == last_good
