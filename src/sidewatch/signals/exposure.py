"""The volume offset: how much was collected in a period, counted in usual days.

A series' volume is the whole collection's, its country's, or its drug's own posts. A rise can
itself be much of that, and dividing by the total would cancel it. So each series is set against
the rest of its volume.
"""

import numpy as np

from sidewatch.signals.baseline import median
from sidewatch.signals.history import POSTS, Floats, Mask
from sidewatch.signals.table import Periods, SeriesTable, stands_out

# Imagined posts a day, so that a rest of next to nothing measures only the time observed.
_STEADYING_POSTS = 3.0
_CHANCE_DEVIATIONS = 1.5


class Offset:
    def __init__(self, table: SeriesTable, days: Periods, usable: Mask) -> None:
        """What is usual is the median of the `usable` days."""
        self._table = table
        posts, observed = days.counts[POSTS][:, usable], days.observed[usable]
        self._usual_posts = median(posts / observed)
        self._usual_volume = self._volumes(
            self._usual_posts, median(days.volume[usable] / observed)
        )

    def exposure(self, periods: Periods) -> Floats:
        """By series and period."""
        posts, days = periods.counts[POSTS], periods.observed
        volume = self._volumes(posts, periods.volume)
        steadied = volume + _STEADYING_POSTS * days
        usual_rest = np.maximum(self._usual_volume - self._usual_posts, 0) + _STEADYING_POSTS
        rest = np.maximum(steadied - posts, _STEADYING_POSTS * days) / usual_rest

        # Nor is a surge in one other series, such as a campaign, a change in the collection.
        # A series that is most of the collection is its topic, and does move with it.
        minor = (2 * self._usual_posts <= self._usual_volume) & ~self._table.is_volume[:, None]
        rows, columns = np.nonzero(stands_out(posts, volume) & minor)
        references = self._table.reference_rows
        least_rest = np.full((len(posts) + 1, posts.shape[1]), np.inf)
        np.minimum.at(least_rest, (references[rows], columns), rest[rows, columns])
        without_surge = least_rest[references]
        usual = self._usual_volume + _STEADYING_POSTS
        surge = np.maximum(steadied - without_surge * usual, 0) * (rest > without_surge)
        change = np.maximum(rest - surge / usual_rest, np.minimum(rest, days)) - days

        # A few posts more or fewer are chance. Beyond that, a change soon counts in full.
        chance = _CHANCE_DEVIATIONS**2 * days / usual_rest
        return np.asarray(days + change * np.maximum(1 - chance / (change**2 + 1e-12), 0))

    def _volumes(self, posts: Floats, whole: Floats) -> Floats:
        return np.asarray(np.vstack([posts, whole])[self._table.reference_rows])
