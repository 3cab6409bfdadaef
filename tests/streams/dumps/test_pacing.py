from datetime import timedelta

from benchmarks.dump_files import posts_of
from sidewatch.streams.dumps.pacing import paced


def arrivals(posts, speed):
    waits = []
    batches = paced(posts, speed, clock=lambda: sum(waits), sleep=waits.append)
    return [sum(waits) for batch in batches for _ in batch]


def test_at_sixty_times_a_minute_takes_a_second():
    assert arrivals(posts_of("abc", apart=timedelta(minutes=1)), 60) == [0, 1, 2]


def test_a_late_post_is_due_at_once_and_a_hole_is_not_waited_out():
    first, second = posts_of("ab", apart=timedelta(days=100))
    assert arrivals([first, second, first], 1) == [0, 60, 60]
