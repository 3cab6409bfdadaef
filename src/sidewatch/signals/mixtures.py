"""Which days were analysed as the latest posts were, when several versions have been at work.

A mixture is a number of posts for each version.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from sidewatch.signals.history import Mask

Mixture = Counter[int]

# Under this difference in share, even a series that one version alone finds cannot come out at
# 1.5 times its baseline, the least that signals.
TOLERATED_SHARE = 0.3
_STRAY_POSTS = 2
_POSTS_TO_TELL = 20


def latest_mixture(earlier_days: Sequence[Mixture], hours_today: Sequence[Mixture]) -> Mixture:
    """Of the last few posts. Two days of a single version settle it, however few posts they had."""
    two_days = sum([*earlier_days[-1:], *hours_today], Counter())
    if len(two_days) == 1:
        return two_days
    latest: Mixture = Counter()
    for mixture in reversed([*earlier_days, *hours_today]):
        latest += mixture
        if latest.total() >= _POSTS_TO_TELL:
            break
    return latest


def days_alike(days: Sequence[Mixture], latest: Mixture, versions: Sequence[int]) -> Mask:
    """The days, oldest first, on which these versions had the share of the posts they have now."""
    share = sum(latest[version] for version in versions) / max(latest.total(), 1)
    alike = np.ones(len(days), bool)
    for at, day in enumerate(days):
        if not day:  # A day without posts goes with the day before.
            alike[at] = alike[at - 1]
            continue
        apart = abs(sum(day[version] for version in versions) - share * day.total())
        stray = _STRAY_POSTS if len(day) > 1 or at == len(days) - 1 else 0
        alike[at] = apart <= max(TOLERATED_SHARE * day.total(), stray)
        if not any(days[:at]):
            alike[:at] = alike[at]
    return alike
