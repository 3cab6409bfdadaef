"""Coverage of a dataset with several live sources. Hours and days are numbered from 1970."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

from more_itertools import map_reduce

from sidewatch.records import Observation
from sidewatch.signals.coverage import declared_coverage

USUAL_DAYS = 7
"""A source is weighed by this many days before. One that was silent in them all is retired."""


def weighed_coverage(
    observations: Iterable[Observation], posts: Mapping[tuple[str, int], int]
) -> dict[int, float]:
    """The share of each hour's usual posts that the sources were there to see.

    `posts` holds what each source brought on each day. A source weighs as its posts for each hour
    that it observed, so a firehose's outage is a gap even while a small source keeps running.
    Until some source has a past to be weighed by, whatever any of them observed counts.
    """
    by_source = map_reduce(observations, lambda observation: observation.source)
    shares = {source: declared_coverage(its) for source, its in by_source.items()}
    if len(shares) == 1:
        return shares.popitem()[1]
    hours_observed: defaultdict[tuple[str, int], float] = defaultdict(float)
    for source, its_hours in shares.items():
        for hour, share in its_hours.items():
            hours_observed[source, hour // 24] += share

    @cache
    def weights(day: int) -> dict[str, float]:
        before = range(day - USUAL_DAYS, day)
        return {
            source: sum(posts.get((source, earlier), 0) for earlier in before) / hours
            for source in shares
            if (hours := sum(hours_observed[source, earlier] for earlier in before))
        }

    weighed = declared_coverage(o for its in by_source.values() for o in its)
    for hour in weighed:
        usual = weights(hour // 24)
        if total := sum(usual.values()):
            weighed[hour] = sum(usual[s] * shares[s].get(hour, 0.0) for s in usual) / total
    return weighed
