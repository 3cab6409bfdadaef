"""Work out when anyone was looking. Hours are numbered from 1970."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import groupby, pairwise

import numpy as np

from sidewatch.records import Observation

NEARBY_DAYS = 7
# A silence is an outage, not a lull, when this many posts would usually have come in it.
_MISSED_IN_WHOLE_DAYS = 10
_MISSED_IN_HOURS = 30


def declared_coverage(observations: Iterable[Observation]) -> dict[int, float]:
    """The share of each hour that at least one live source observed."""
    seconds: defaultdict[int, float] = defaultdict(float)
    reached = 0.0
    for start, end in sorted((o.start.timestamp(), o.end.timestamp()) for o in observations):
        reached = max(reached, start)
        while reached < end:
            hour = int(reached // 3600)
            step = min(end, (hour + 1) * 3600) - reached
            seconds[hour] += step
            reached += step
    return {hour: observed / 3600 for hour, observed in seconds.items()}


def inferred_coverage(posts_by_hour: Mapping[int, int]) -> set[int]:
    """The hours that a dump observed. It does not say, so its silences are judged by its pace."""
    days = sorted({hour // 24 for hour in posts_by_hour})
    posts = np.array([[posts_by_hour.get(day * 24 + h, 0) for h in range(24)] for day in days])
    observed: set[int] = set()
    pace = {}
    for index, day in enumerate(days):
        nearby = posts[max(index - NEARBY_DAYS, 0) : index + NEARBY_DAYS + 1]
        pace[day] = np.sort(nearby.sum(axis=1))[len(nearby) // 2]
        usual = _usual_by_hour(nearby)
        for silent, run in groupby(range(24), (posts[index] == 0).tolist().__getitem__):
            hours = list(run)
            if not silent or sum(usual[hour] for hour in hours) < _MISSED_IN_HOURS:
                observed.update(day * 24 + hour for hour in hours)
    for before, after in pairwise(days):
        if (after - before - 1) * min(pace[before], pace[after]) < _MISSED_IN_WHOLE_DAYS:
            observed.update(range((before + 1) * 24, after * 24))
    return observed


def _usual_by_hour(posts: np.ndarray) -> list[float]:
    """What a quiet day brings in each hour, so that nights and weekends are not outages."""
    if len(posts) < 3:
        return [posts[posts > 0].mean()] * 24
    usual: list[float] = np.sort(posts, axis=0)[len(posts) // 4].tolist()
    return usual
