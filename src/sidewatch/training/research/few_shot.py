"""Score a matcher on relations that it never learnt, given a description and a few examples."""

from collections.abc import Mapping, Sequence
from itertools import compress
from random import Random
from statistics import fmean, median_low
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sidewatch.errors import SidewatchError
from sidewatch.models.research.matcher import Definition, Judge, prototypes_of
from sidewatch.training.examples import Example
from sidewatch.training.research.relation_pairs import definition_of, labelled_pairs
from sidewatch.training.scoring import Score

SHOTS = 5
_DRAWS, DRAWS_TO_TUNE = 200, 20
_SHIFTS = np.arange(-4, 12.1, 0.25).tolist()


class Reading(NamedTuple):
    """A matcher's evidence on each relation's description and examples, and on the pairs asked."""

    described: Tensor
    offered: list[Tensor]
    asked: Tensor

    def draws(self, shots: int, count: int, random: Random) -> list[Tensor]:
        """The relations' prototypes, from that many draws of that many examples."""
        return [
            prototypes_of(
                self.described,
                [rows[random.sample(range(len(rows)), shots)] for rows in self.offered],
            )
            for _ in range(count)
        ]


class FewShot:
    """Examples are drawn from the texts of `supply`, and the pairs of `tested` are judged."""

    def __init__(
        self,
        descriptions: Mapping[str, str],
        supply: Sequence[Example],
        tested: Sequence[Example],
        reach: int,
    ) -> None:
        names = list(descriptions)
        self._definitions: list[Definition] = [
            definition_of(name, descriptions[name], supply) for name in names
        ]
        offered, asked = (labelled_pairs(some, names, reach) for some in (supply, tested))
        self._offered = [[p.marked for p in offered if p.relation == name] for name in names]
        self.asked = [pair.marked for pair in asked]
        self.gold = torch.tensor([names.index(p.relation) if p.relation else -1 for p in asked])
        admitted = [definition.admitted for definition in self._definitions]
        self.admitted = torch.tensor([[p.types in types for types in admitted] for p in asked])
        self._descriptions = list(descriptions.values())
        if min(map(len, self._offered)) < SHOTS or not (self.gold >= 0).any():
            raise SidewatchError(f"A held-out relation needs {SHOTS} examples, and more to test.")

    @torch.no_grad()
    def read(self, matcher: Judge) -> Reading:
        offers = zip(self._offered, self._descriptions, strict=True)
        return Reading(
            matcher.describe(self._descriptions),
            [matcher.read_examples(marked, description) for marked, description in offers],
            matcher.read(self.asked, self._descriptions, self.admitted),
        )

    @torch.no_grad()
    def report(self, matcher: Judge, data: str) -> list[Score]:
        """Each figure is the mean over draws of examples, with their middle 95%.

        Accuracy is of telling the relations apart, as in FewRel. F1 is of finding them, as a user
        must: among unrelated pairs too, and with each relation's entity types known.
        """
        reading, related, random = self.read(matcher), self.gold >= 0, Random(0)
        marked = list(compress(self.asked, related))
        untyped = matcher.read(marked, self._descriptions, torch.ones_like(self.admitted[related]))
        support, shift, scores = len(marked), matcher.novelty.shift, []
        for shots, count in {0: 1, 1: _DRAWS, SHOTS: _DRAWS}.items():
            draws = reading.draws(shots, count, random)
            measured = {
                "accuracy": [self._accuracy(matcher.weigh(untyped, draw)) for draw in draws],
                "F1": [self._f1(matcher.weigh(reading.asked, draw) + shift) for draw in draws],
            }
            for measure, values in measured.items():
                spread = np.mean(values), *np.quantile(values, [0.025, 0.975])
                mean, low, high = np.round(spread, 4).tolist()
                title = f"{len(self._offered)}-way {shots}-shot {measure}"
                scores.append(Score(title, mean, low, high, support, data=data))
        return scores

    @torch.no_grad()
    def best_shift(self, matcher: Judge, reading: Reading | None = None) -> tuple[float, float]:
        """The best F1 with five examples, and the shift of the log odds that gives it."""
        reading = reading or self.read(matcher)
        draws = reading.draws(SHOTS, DRAWS_TO_TUNE, Random(0))
        odds = [matcher.weigh(reading.asked, draw) for draw in draws]
        scores = {shift: fmean(self._f1(one + shift) for one in odds) for shift in _SHIFTS}
        best = max(scores.values())
        # Of equally good shifts, the middle one leaves room on both sides.
        return best, median_low(shift for shift, f1 in scores.items() if f1 == best)

    def _accuracy(self, odds: Tensor) -> float:
        return float((odds.argmax(dim=1) == self.gold[self.gold >= 0]).float().mean())

    def _f1(self, odds: Tensor) -> float:
        best, chosen = odds.masked_fill(~self.admitted, -torch.inf).max(dim=1)
        right = ((best > 0) & (chosen == self.gold)).sum()
        return float(2 * right / ((best > 0).sum() + (self.gold >= 0).sum()))
