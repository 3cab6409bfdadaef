"""A message is set aside for its own faults, and never for the worker's."""

from threading import Event as Flag
from traceback import format_exception
from types import SimpleNamespace

import pytest

from sidewatch.agents.cluster.worker import Worker
from sidewatch.pipeline.intake.screening import Screen
from sidewatch.records import Post
from sidewatch.settings import Settings
from sidewatch.storage.db.store import Store
from sidewatch.streams.kafka.broker import Record
from sidewatch.streams.kafka.messages import encode
from sidewatch.streams.kafka.topics import Topics
from tests.agents.cluster.posts import START


def dead_letters_with_a_model_that_fails_on(word, folder):
    def analyser(candidates):
        for candidate in candidates:
            if word in candidate.text:
                raise RuntimeError(candidate.text)
        return []

    analyser.version = "failing"
    settings, sent = Settings.load(), []
    broker = SimpleNamespace(topics=Topics(settings), send=lambda *letter: sent.append(letter))
    batch = Screen(settings, "replay", live=False)([Post("1", "Zoloft gave me nausea.", START)])
    with Store(str(folder / "store.db")) as store:
        worker = Worker(settings, store, analyser, broker, Flag())
        worker.handle(Record("topic", 0, 0, 0, *encode(batch)))
    return sent


def test_a_post_that_breaks_the_model_is_set_aside_unquoted(tmp_path):
    ((topic, message, notes),) = dead_letters_with_a_model_that_fails_on("Zoloft", tmp_path)

    assert (topic, notes["cause"]) == ("sidewatch.dead", b"Ingesting it raised RuntimeError.")
    assert b"Zoloft" in message


def test_a_model_that_fails_on_everything_stops_the_worker(tmp_path):
    with pytest.raises(RuntimeError) as failure:
        dead_letters_with_a_model_that_fails_on("", tmp_path)

    assert "Zoloft" not in "".join(format_exception(failure.value))
