"""Find the concept whose names mean most nearly what a phrase does."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sidewatch.models.linking.embedding import as_int8
from sidewatch.text.vocabulary import Concept

_PHRASES_AT_ONCE = 128
_CANDIDATES = 4
_SAME_PHRASE = 0.995

Candidates = list[tuple[Concept, float]]
"""The nearest concepts first, each with its likeness, which is at most 1."""


class Neighbours:
    """`owners[i]` is the concept of the name with `vectors[i]`. A concept's names are adjacent."""

    def __init__(self, owners: Sequence[Concept], vectors: NDArray[np.int8]) -> None:
        runs = [list(run) for _, run in groupby(range(len(owners)), lambda at: owners[at].id)]
        self._starts = [run[0] for run in runs]
        self._concepts = [owners[start] for start in self._starts]
        self._names = _Directions(vectors)
        units = self._names.vectors / self._names.lengths[:, None]
        self._centres = _Directions(as_int8(np.add.reduceat(units, self._starts)))

    def nearest(self, vectors: NDArray[np.int8]) -> list[Candidates]:
        found = []
        for start in range(0, len(vectors), _PHRASES_AT_ONCE):
            phrases = _Directions(vectors[start : start + _PHRASES_AT_ONCE])
            # The best name finds a rare sense, and the centre keeps one odd name from deciding.
            best_names = np.maximum.reduceat(phrases.cosines(self._names), self._starts, axis=1)
            likeness = (best_names + phrases.cosines(self._centres)) / 2
            likeness[best_names >= _SAME_PHRASE] = 1
            best = _greatest(likeness, min(_CANDIDATES, len(self._concepts)))
            nearness = np.take_along_axis(likeness, best, axis=1)
            for places, row in zip(best.tolist(), nearness.tolist(), strict=True):
                found.append(
                    [(self._concepts[at], near) for at, near in zip(places, row, strict=True)]
                )
        return found


def _greatest(values: NDArray[np.floating[Any]], count: int) -> NDArray[np.intp]:
    """The columns of each row's greatest values, in order. For so few, it beats sorting."""
    left, columns = values.copy(), []
    for _ in range(count):
        columns.append(left.argmax(axis=1))
        left[np.arange(len(left)), columns[-1]] = -np.inf
    return np.stack(columns, axis=1)


class _Directions:
    """Whole numbers held as floats. Their dot products are exact, and so the same in any batch."""

    def __init__(self, vectors: NDArray[np.int8]) -> None:
        self.vectors = vectors.astype(np.float32)
        self.lengths = np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors))

    def cosines(self, others: "_Directions") -> NDArray[np.float32]:
        products: NDArray[np.float32] = self.vectors @ others.vectors.T
        products /= others.lengths
        products /= self.lengths[:, None]
        return products
