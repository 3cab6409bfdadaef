"""When anyone was looking."""

import random

import pytest

from sidewatch import SidewatchError
from sidewatch.buckets import DAY, HOUR, floor, hour_number
from sidewatch.records import Observation
from sidewatch.storage.counts.volume import read_volume
from tests.storage.shelf import NOON, Shelf, post

MIDNIGHT = floor(NOON, DAY)


def volumes(shelf, span):
    shelf.counts()
    dataset = shelf.dataset
    with shelf.store.read() as connection:
        return read_volume(connection, dataset, span)


def test_a_dump_that_grows_day_by_day_has_the_coverage_of_one_read_at_once(file_shelf):
    chance, whole = random.Random(0), {}
    for day in sorted(chance.sample(range(70), 45)):
        first, pace = hour_number(MIDNIGHT) + 24 * day, 1 + day // 10
        hours = range(first + (chance.randrange(24) if chance.random() < 0.2 else 0), first + 24)
        seen = {hour: tuple(range(chance.randint(pace, 2 * pace))) for hour in hours}
        file_shelf.add(seen=seen)
        file_shelf.counts()
        whole |= seen
    (at_once := Shelf(file_shelf.store, "at once")).add(seen=whole)

    assert volumes(file_shelf, "hour") == volumes(at_once, "hour")
    assert {day.observed == 1 for day in volumes(at_once, "day")} == {True, False}


def test_a_sources_outage_counts_by_its_usual_volume_until_it_is_retired(shelf):
    posts = [post(platform="bluesky") for _ in range(9)] + [post(platform="mastodon")]
    observations = (
        Observation("bluesky", MIDNIGHT, MIDNIGHT + DAY),
        Observation("mastodon", MIDNIGHT, MIDNIGHT + 10 * DAY),
    )
    shelf.add(*posts, observations=observations, live=True)
    for day in range(1, 10):
        shelf.add(post(platform="mastodon", hours=24 * day), live=True)

    observed = [day.observed for day in volumes(shelf, "day")]

    assert observed == pytest.approx([1, *[0.1] * 7, 1, 1])


def test_a_dump_may_give_a_live_dataset_its_baseline_and_nothing_later(shelf):
    shelf.add(observations=(Observation("bluesky", NOON, NOON + HOUR),), live=True)

    shelf.add(post(hours=-1), seen={hour_number(NOON) - 1: (1,)})
    with pytest.raises(SidewatchError, match="--until 2024-03-01T12:00"):
        shelf.add(post(), seen={hour_number(NOON): (2,)})

    assert shelf.posts()["semaglutide"] == 1
