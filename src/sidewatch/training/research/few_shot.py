"""Score a matcher on relations that it never learnt, given a description and a few examples."""

from collections.abc import Mapping, Sequence
from random import Random
from statistics import fmean

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sidewatch.errors import SidewatchError
from sidewatch.models.research.relations import Definition, Matcher
from sidewatch.training.examples import Example
from sidewatch.training.research.relation_pairs import definition_of, labelled_pairs
from sidewatch.training.scoring import Score

SHOTS = 5
_DRAWS, _DRAWS_TO_TUNE = 200, 20
_SHIFTS = np.arange(-4, 12.1, 0.5).tolist()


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
        self._asked = [pair.marked for pair in asked]
        self._gold = torch.tensor([names.index(p.relation) if p.relation else -1 for p in asked])
        admitted = [definition.admitted for definition in self._definitions]
        self._barred = torch.tensor([[p.types not in types for types in admitted] for p in asked])
        if min(map(len, self._offered)) < SHOTS or not (self._gold >= 0).any():
            raise SidewatchError(f"A held-out relation needs {SHOTS} examples, and more to test.")

    def report(self, matcher: Matcher, data: str) -> list[Score]:
        """Each figure is the mean over draws of examples, with their middle 95%.

        Accuracy is of telling the relations apart, as in FewRel. F1 is of finding them, as a user
        must: among unrelated pairs too, and with each relation's entity types known.
        """
        support, scores = int((self._gold >= 0).sum()), []
        for shots, draws in self._odds(matcher, {0: 1, 1: _DRAWS, SHOTS: _DRAWS}).items():
            measured = {
                "accuracy": [self._accuracy(odds) for odds in draws],
                "F1": [self._f1(odds + matcher.novelty.shift) for odds in draws],
            }
            for measure, values in measured.items():
                spread = np.mean(values), *np.quantile(values, [0.025, 0.975])
                mean, low, high = np.round(spread, 4).tolist()
                title = f"{len(self._offered)}-way {shots}-shot {measure}"
                scores.append(Score(title, mean, low, high, support, data=data))
        return scores

    def best_shift(self, matcher: Matcher) -> tuple[float, float]:
        """The best F1 with five examples, and the shift of the log odds that gives it."""
        draws = self._odds(matcher, {SHOTS: _DRAWS_TO_TUNE})[SHOTS]
        return max((fmean(self._f1(odds + shift) for odds in draws), shift) for shift in _SHIFTS)

    @torch.no_grad()
    def _odds(self, matcher: Matcher, draws: Mapping[int, int]) -> dict[int, list[Tensor]]:
        """By the number of examples: that many draws' `[pair, relation]`."""
        offered = [matcher.embed(marked) for marked in self._offered]
        described = matcher.embed(definition.description for definition in self._definitions)
        asked, random = matcher.embed(self._asked), Random(0)

        def draw(shots: int) -> Tensor:
            shown = [rows[random.sample(range(len(rows)), shots)].sum(dim=0) for rows in offered]
            return matcher.odds(asked, functional.normalize(described + torch.stack(shown)))

        return {shots: [draw(shots) for _ in range(count)] for shots, count in draws.items()}

    def _accuracy(self, odds: Tensor) -> float:
        return float((odds.argmax(dim=1) == self._gold).sum() / (self._gold >= 0).sum())

    def _f1(self, odds: Tensor) -> float:
        best, chosen = odds.masked_fill(self._barred, -torch.inf).max(dim=1)
        right = ((best > 0) & (chosen == self._gold)).sum()
        return float(2 * right / ((best > 0).sum() + (self._gold >= 0).sum()))
