import threading
from contextlib import contextmanager
from itertools import count

import pytest

from sidewatch.pipeline.judging import tick as ticking
from sidewatch.records import Post
from sidewatch.storage.db.store import StoreError
from sidewatch.streams.live.backfill import Backfill
from sidewatch.streams.live.source import ANY_TOPIC, Feed
from tests.streams.live.rig import REPORT, START, FakeClock, after


class Ticker:
    """A source with a post for every second from START on, of which there are `posts`."""

    keep_text = True

    def __init__(self, name="ticker", posts=None, text=REPORT):
        self.name, self.posts, self.text = name, posts, text
        self.scope = {ANY_TOPIC: {name}}
        self.put = 0
        self.busy = threading.Event()

    def read(self, feed):
        for second in count((feed.reached - START).seconds if feed.reached else 0):
            if second == self.posts:
                feed.wait(float("inf"))
            feed.put([Post(str(second), self.text, START, str(second), self.name)], START)
            self.put += 1
            feed.observed(START, after(seconds=second))
            if self.put == 500:
                self.busy.set()


def test_a_batch_that_was_not_stored_is_read_again(rig):
    def fail_once_half_is_in(batch):
        if rig.tally.posts + batch.tally.posts > 600:
            raise StoreError("The disk is full.")
        rig.ingest(batch)

    source = Ticker(posts=1_200, text="hello")
    with pytest.raises(StoreError):
        rig.pump_from([source], sink=fail_once_half_is_in)
    stored = rig.tally.posts
    assert (rig.cursor("ticker") or START) < after(seconds=stored)

    assert rig.pump_from([source]).posts >= 1_200 - stored
    assert rig.cursor("ticker") == after(seconds=1_199)


def test_a_slow_sink_holds_the_source_back_and_stopping_drains_the_queue(rig):
    source = Ticker(text="hello")

    def stuck_until_stopped(_):
        if not rig.stop.is_set():
            source.busy.wait()
            rig.stop.wait(0.2)
            rig.stop.set()

    tally = rig.pump_from([source], sink=stuck_until_stopped)

    assert 500 <= tally.posts <= 1_001
    assert tally.posts == source.put


def test_a_collector_outlasts_the_database(rig, monkeypatch):
    @contextmanager
    def away():
        raise StoreError("The database is restarting.")
        yield

    def lose_the_database(_):
        monkeypatch.setattr(rig.store, "write", away)

    assert rig.pump_from([Ticker(posts=3)], sink=lose_the_database).posts == 3

    assert rig.cursor("ticker") is None


def test_any_process_judges_a_dataset_as_far_as_its_own_working_sources(rig, monkeypatch):
    judged = {}

    def judge_live(store, name, settings, now, until):
        judged[name] = until
        return []

    monkeypatch.setattr(ticking, "judge_live", judge_live)
    rig.clock.advance(hours=1)
    rig.pump_from([Ticker("slow", posts=3, text="hello")])
    rig.pump_from([Ticker("fast", posts=9, text="hello")])
    rig.pump_from([Ticker("apart", posts=6, text="hello")], "other")
    ticking.tick(rig.store, rig.settings, rig.clock.now())
    assert judged == {"live": after(seconds=2), "other": after(seconds=5)}

    rig.clock.advance(minutes=6)
    rig.pump_from([Ticker("fast", posts=12, text="hello")])
    ticking.tick(rig.store, rig.settings, rig.clock.now())
    assert judged["live"] == after(seconds=11)


def test_heartbeats_that_sat_in_a_buffer_are_no_proof_of_the_present():
    clock = FakeClock()

    def slow_sink(_):
        clock.advance(minutes=10)

    feed = Feed("x", START, slow_sink, None, clock, threading.Event())
    backfill = Backfill(feed, None, START)
    backfill.connected()
    backfill.take([Post("1", REPORT, START)], START)
    backfill.heartbeat()
    assert feed.reached == START

    clock.advance(hours=8)  # The machine slept.
    backfill.heartbeat()
    assert feed.reached == START

    clock.advance(seconds=20)
    backfill.heartbeat()
    assert feed.reached == after(hours=8, minutes=10, seconds=-10)
