"""Find the changes of model, vocabulary or watch list that cut some series' baselines short."""

import re
from collections.abc import Sequence, Set
from functools import cache, partial

import numpy as np
from more_itertools import map_reduce
from sqlalchemy import Connection

from sidewatch.buckets import day_number
from sidewatch.pipeline.intake.regroup import groupings_of
from sidewatch.settings import Settings
from sidewatch.signals.history import Break, Integers, Mask
from sidewatch.signals.mixtures import TOLERATED_SHARE, Mixture, days_alike
from sidewatch.storage.counts.scopes import scope_changes, series_about
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.posts.epochs import renamed_concepts
from sidewatch.storage.signals.history import read_epochs, regrouped_series

# In an analyser's version, each model's own is followed by that of its vocabulary.
_VOCABULARY = re.compile(r"/([^+]+)")


class Breaks:
    """Good for one transaction."""

    def __init__(self, connection: Connection, dataset: Dataset, settings: Settings) -> None:
        self._connection, self._dataset, self._settings = connection, dataset, settings
        self._epochs = read_epochs(connection, dataset)
        self._scopes = [(day_number(c.at), c.unchanged) for c in scope_changes(connection, dataset)]
        self._series_about = cache(partial(series_about, connection, dataset))
        self._touched = cache(self._touched_between)

    def within(self, days: range, mixtures: Sequence[Mixture], latest: Mixture) -> list[Break]:
        """`mixtures` has the epochs of each of the days."""
        # A name added to a watch list brings its own posts, and more about whatever is mentioned
        # with it. So every series starts anew, except those that were asked for all along.
        found = [
            Break(
                "scope",
                np.array(days) > day,
                partial(_among, self._series_about(kept), invert=True),
            )
            for day, kept in self._scopes
            if day in days
        ]
        if self._dataset.regrouped_to is not None:
            derived = regrouped_series(self._connection, self._dataset)
            found.append(Break("groups", np.zeros(len(days), bool), partial(_among, derived)))
        if not latest:
            return found
        current = _commonest(latest)
        others = {epoch for mixture in mixtures for epoch in mixture} - {current}
        by_change = map_reduce(sorted(others), lambda epoch: self._touched(epoch, current))
        for touched, epochs in by_change.items():
            alike = days_alike(mixtures, latest, epochs)
            if not alike.all() and touched != frozenset():
                same_model = all(self._model(e) == self._model(current) for e in epochs)
                touches = partial(_among, touched or frozenset(), invert=touched is None)
                found.append(Break("vocabulary" if same_model else "model", alike, touches))
        return found

    def stray_epochs(self, series: int, day: Mixture) -> set[int]:
        """Those with too few of a day's posts to restart the series, which they count otherwise.

        The baseline knows nothing of them, so their posts are no evidence of a rise.
        """
        few = [epoch for epoch, posts in day.items() if posts <= TOLERATED_SHARE * day.total()]
        touched = {epoch: self._touched(epoch, _commonest(day)) for epoch in few}
        return {epoch for epoch, its in touched.items() if its is None or series in its}

    def _touched_between(self, one: int, other: int) -> frozenset[int] | None:
        """The series that two epochs count differently, or None for all of them."""
        if self._model(one) != self._model(other):
            return None
        first, second = self._epochs[one], self._epochs[other]
        linked = (_VOCABULARY.findall(epoch.analyser) for epoch in (first, second))
        concepts: set[str] = set()
        for before, after in {(first.gate, second.gate), *zip(*linked, strict=False)}:
            renamed = (
                renamed_concepts(self._connection, before, after) if before != after else set()
            )
            if renamed is None:
                return None
            concepts |= renamed
        if concepts:
            groupings = groupings_of(self._settings).by_id.values()
            concepts |= {g.id for g in groupings if not g.members.isdisjoint(concepts)}
        return frozenset(series_about(self._connection, self._dataset, concepts))

    def _model(self, epoch: int) -> str:
        return _VOCABULARY.sub("", self._epochs[epoch].analyser)


def _commonest(mixture: Mixture) -> int:
    return max(mixture, key=lambda epoch: (mixture[epoch], epoch))


def _among(members: Set[int], series: Integers, *, invert: bool = False) -> Mask:
    return np.isin(series, list(members), invert=invert)
