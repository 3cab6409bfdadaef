from datetime import UTC, datetime, timedelta

from sidewatch.agents.cluster.watermark import Watermark


def at(minute):
    return datetime(2024, 3, 1, tzinfo=UTC) + timedelta(minutes=minute)


def test_a_sources_word_counts_only_once_every_partition_has_caught_up_with_it():
    mark = Watermark()
    mark.update(at(1), {0: range(9, 9), 1: range(2, 9)})
    mark.update(at(60), {0: range(20, 20), 1: range(8, 20)})
    assert mark.time is None

    mark.update(at(61), {0: range(21, 21), 1: range(9, 21)})
    assert mark.time == at(1)


def test_it_advances_under_a_load_that_never_lets_up():
    mark = Watermark()
    for minute in range(10):
        mark.update(at(minute), {0: range(minute, minute + 1)})
    assert mark.time == at(8)
