from datetime import UTC, datetime, timedelta

from sidewatch.agents.cluster.watermark import Watermark

DRAINED = {0: range(0), 1: range(0)}


def at(minute):
    return datetime(2024, 3, 1, tzinfo=UTC) + timedelta(minutes=minute)


def test_a_sources_word_counts_only_once_every_partition_has_caught_up_with_it():
    mark = Watermark()
    mark.update(at(1), {"bluesky": at(1)}, {0: range(9, 9), 1: range(2, 9)})
    mark.update(at(60), {"bluesky": at(60)}, {0: range(20, 20), 1: range(8, 20)})
    assert mark.time is None

    mark.update(at(61), {"bluesky": at(61)}, {0: range(21, 21), 1: range(9, 21)})
    assert mark.time == at(1)


def test_it_advances_under_a_load_that_never_lets_up():
    mark = Watermark()
    for minute in range(10):
        mark.update(at(minute), {"bluesky": at(minute)}, {0: range(minute, minute + 1)})
    assert mark.time == at(8)


def test_a_source_that_is_filling_a_gap_holds_it_back():
    mark = Watermark()
    for minute in range(600, 620):
        mark.update(at(minute), {"bluesky": at(minute), "mastodon": at(minute - 600)}, DRAINED)
    assert mark.time == at(19)


def test_a_source_that_is_down_holds_it_for_five_minutes():
    mark, times = Watermark(), []
    for minute in range(7):
        mark.update(at(minute), {"bluesky": at(minute), "mastodon": at(0)}, DRAINED)
        times.append(mark.time)
    assert times == [at(0)] * 5 + [at(5), at(6)]


def test_with_every_source_down_it_stays_where_they_stopped():
    mark = Watermark()
    for minute in (10, 600):
        mark.update(at(minute), {"bluesky": at(10), "mastodon": at(3)}, DRAINED)
    assert mark.time == at(10)
