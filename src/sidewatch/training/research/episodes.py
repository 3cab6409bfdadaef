"""Batches that look like few-shot use (Snell et al., 2017)."""

from collections.abc import Mapping, Sequence
from random import Random

from more_itertools import map_reduce

from sidewatch.models.research.architecture import Table
from sidewatch.settings import Positive
from sidewatch.training.research.few_shot import SHOTS
from sidewatch.training.research.relation_pairs import Labelled


class Episodes(Table, frozen=True, kw_only=True):
    each_epoch: Positive = 50
    ways: Positive = 5
    """How many relations an episode has."""


class EpisodeSampler:
    """Relations that `numbers` gives the same number are one."""

    def __init__(self, pairs: Sequence[Labelled], numbers: Mapping[str | None, int]) -> None:
        related = map_reduce((p for p in pairs if p.relation), lambda p: numbers[p.relation])
        self._related = list(related.values())
        self._unrelated = map_reduce((p for p in pairs if not p.relation), lambda p: p.types)

    def episode(self, ways: int, random: Random) -> list[Labelled]:
        """Six pairs of each relation, so that each has five as its examples, and unrelated ones.

        Those have the same entity types, or the types alone would tell the two apart.
        """
        groups = random.sample(self._related, min(ways, len(self._related)))
        related = [p for some in groups for p in random.sample(some, min(SHOTS + 1, len(some)))]
        alike = (self._unrelated.get(pair.types) for pair in related)
        return related + [random.choice(some) for some in alike if some]
