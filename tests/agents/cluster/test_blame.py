"""A post is set aside for its own faults, and never for its neighbour's or the worker's."""

from contextlib import contextmanager
from threading import Event as Flag
from traceback import format_exception
from unittest.mock import Mock

import pytest
from msgspec.structs import replace
from sqlalchemy import select

from sidewatch.agents.cluster.retrying import StoppedError
from sidewatch.agents.cluster.steps import Steps
from sidewatch.agents.runtime.health import Health
from sidewatch.buckets import HOUR
from sidewatch.errors import SidewatchError
from sidewatch.pipeline.intake.screening import Screen
from sidewatch.records import Deletion, Observation, Post
from sidewatch.settings import Settings
from sidewatch.storage.db import schema
from sidewatch.storage.db.store import Store, StoreError
from sidewatch.streams.kafka.broker import Record
from sidewatch.streams.kafka.messages import FILLER, decode, encode
from sidewatch.streams.kafka.topics import Topics
from tests.agents.cluster.posts import START
from tests.signals.forum import Spotter

OUT_OF_MEMORY = RuntimeError("CUDA out of memory. Tried to allocate 20.00 MiB.")


class Bench:
    """A worker's steps on a real store. `trouble` gives the error for a pass's texts, or None."""

    def __init__(self, store):
        settings, self.store, self.passes, self.letters = Settings.load(), store, [], []
        self.trouble, self.seconds, self.stop = lambda texts: None, 0, Flag()
        self.screen = Screen(settings, "live", live=True)
        self.health = Health(lambda: self.seconds)
        broker = Mock(topics=Topics(settings), send=lambda *letter: self.letters.append(letter))
        analyser = Mock(version="spotter", side_effect=self._analyse)
        self.steps = Steps(settings, store, analyser, broker, self.stop, self.health)

    def _analyse(self, candidates):
        self.passes.append(texts := [candidate.text for candidate in candidates])
        if texts and (error := self.trouble(texts)):
            raise error
        return Spotter("spotter")(candidates)

    def message(self, *events):
        (value,) = encode(self.screen(events))
        return value

    def handle(self, *values):
        decoded = [self.steps.decode(Record("topic", 0, 0, 0, value)) for value in values]
        for message in self.steps.analyse(decoded):
            self.steps.commit(message)

    def rows(self, table):
        with self.store.read() as connection:
            return len(connection.execute(select(table)).all())


@pytest.fixture
def bench(tmp_path):
    with Store(str(tmp_path / "store.db")) as store:
        yield Bench(store)


def reports(numbers, drug="sertraline"):
    return [Post(f"{drug}{n}", f"I get nausea from {drug} {n}", START) for n in numbers]


def breaking_on(word):
    return lambda texts: any(word in text for text in texts) and RuntimeError(*texts)


def test_several_messages_go_through_the_model_in_one_pass(bench):
    bench.handle(bench.message(*reports(range(3))), FILLER, bench.message(*reports(range(3, 5))))

    assert [len(texts) for texts in bench.passes if texts] == [5]
    assert (bench.rows(schema.posts), bench.letters) == (5, [])


def test_only_the_poisonous_posts_are_set_aside_and_unquoted(bench):
    bench.handle(bench.message(*reports([99])))
    bench.trouble = breaking_on("metformin")
    others = Deletion("sertraline99"), Observation("bluesky", START, START + HOUR)

    bench.handle(
        bench.message(*reports(range(20)), *reports([1, 2], "metformin"), *others),
        bench.message(*reports(range(20, 23))),
    )

    assert (bench.rows(schema.posts), bench.rows(schema.observations)) == (23, 1)
    ((topic, message, notes),) = bench.letters
    assert (topic, notes["cause"]) == ("sidewatch.dead", b"Ingesting it raised RuntimeError.")
    letter = decode(message)
    assert sorted(post.text[-11:] for post in letter.candidates) == ["metformin 1", "metformin 2"]
    assert not letter.deleted_posts

    bench.trouble = lambda texts: None
    bench.handle(message)
    assert bench.rows(schema.posts) == 25


def test_a_message_for_a_dataset_with_another_key_is_set_aside_whole(bench):
    bench.handle(bench.message(*reports([0])))
    (foreign,) = encode(replace(bench.screen(reports(range(1, 9))), key_id="another"))

    bench.handle(foreign)

    ((_, message, notes),) = bench.letters
    assert message == foreign
    assert b"another hashing key" in notes["cause"]


def test_a_model_that_fails_on_everything_stops_the_worker(bench):
    bench.trouble = breaking_on("")

    with pytest.raises(RuntimeError) as failure:
        bench.handle(bench.message(*reports([1])))

    assert "sertraline" not in "".join(format_exception(failure.value))
    assert bench.letters == []


def test_a_gpu_that_is_short_of_memory_gets_smaller_passes(bench):
    bench.trouble = lambda texts: len(texts) > 3 and OUT_OF_MEMORY
    before = bench.steps.posts_in_a_pass

    bench.handle(bench.message(*reports(range(10))))

    assert (bench.rows(schema.posts), bench.letters) == (10, [])
    assert bench.steps.posts_in_a_pass == before // 2


@pytest.mark.parametrize("error", [OUT_OF_MEMORY, MemoryError()])
def test_no_memory_for_one_post_stops_the_worker_after_the_removals(bench, error):
    bench.handle(bench.message(*reports([0])))
    bench.trouble = lambda texts: "metformin" in texts[0] and error

    with pytest.raises(SidewatchError, match="no memory"):
        bench.handle(bench.message(*reports([1], "metformin"), Deletion("sertraline0")))

    assert (bench.rows(schema.posts), bench.letters) == (0, [])


def test_health_tells_of_a_write_that_has_waited_half_a_minute(bench, monkeypatch):
    seen = []

    @contextmanager
    def locked():
        seen.append(bench.health.problems())
        bench.seconds += 31
        if len(seen) == 2:
            bench.stop.set()
        raise StoreError("lock timeout")
        yield

    monkeypatch.setattr(bench.store, "write", locked)
    monkeypatch.setattr("sidewatch.agents.cluster.retrying._SECONDS_BETWEEN_TRIES", 0)

    with pytest.raises(StoppedError):
        bench.handle(bench.message(*reports([0])))

    assert seen == [{}, {"commit": "lock timeout"}]
    assert (bench.health.problems(), bench.letters) == ({}, [])
