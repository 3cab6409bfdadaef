"""Scores with 95% intervals, from a bootstrap over texts."""

from collections.abc import Callable, Hashable, Sequence, Set

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Counts = NDArray[np.float64]
_RESAMPLES = 1000


class Score(Struct, frozen=True):
    """One row of `sidewatch evaluate`. `support` is how many gold items lie behind it."""

    measure: str
    value: float
    low: float
    high: float
    support: int
    precision: float | None = None
    recall: float | None = None
    data: str = ""


def set_f1(measure: str, gold: Sequence[Set[Hashable]], found: Sequence[Set[Hashable]]) -> Score:
    """Micro F1 over each text's set of things, such as spans or relations."""
    rows = [(len(g & f), len(g), len(f)) for g, f in zip(gold, found, strict=True)]
    counts = np.array(rows, np.float64).reshape(-1, 3)
    right, wanted, given = counts.sum(axis=0).tolist()
    return Score(
        measure,
        *_with_interval(counts, _f1),
        support=int(wanted),
        precision=round(right / max(given, 1), 4),
        recall=round(right / max(wanted, 1), 4),
    )


def binary_f1(measure: str, gold: Sequence[bool], found: Sequence[bool]) -> Score:
    return set_f1(measure, *([{1} if yes else set() for yes in side] for side in (gold, found)))


def macro_f1(measure: str, gold: Sequence[Hashable], found: Sequence[Hashable]) -> Score:
    """The mean F1 of the classes that occur in `gold`."""
    classes = list(dict.fromkeys(gold))
    wanted, given = (np.array([[x == c for c in classes] for x in side]) for side in (gold, found))
    counts = np.stack([wanted & given, wanted, given], axis=2).astype(np.float64)
    # A resample may lack a rare class, and that is no failure to find it.
    interval = _with_interval(counts, lambda totals: _f1(totals[totals[:, 1] > 0]))
    return Score(measure, *interval, support=len(gold))


def share(measure: str, right: Sequence[bool]) -> Score:
    """Accuracy, top-k accuracy or recall: how often the answer was right."""
    counts = np.array([(hit, 1) for hit in right], np.float64).reshape(-1, 2)
    interval = _with_interval(counts, lambda totals: float(totals[0] / max(totals[1], 1)))
    return Score(measure, *interval, support=len(right))


def _f1(totals: Counts) -> float:
    return float(np.mean(2 * totals[..., 0] / np.maximum(totals[..., 1] + totals[..., 2], 1)))


def _with_interval(
    counts: Counts, statistic: Callable[[Counts], float]
) -> tuple[float, float, float]:
    random, texts = np.random.default_rng(0), len(counts)
    draws = (np.bincount(random.choice(texts, texts), minlength=texts) for _ in range(_RESAMPLES))
    values = [statistic(np.tensordot(times, counts, axes=1)) for times in draws]
    low, high = np.quantile(values, [0.025, 0.975]).tolist()
    return round(statistic(counts.sum(axis=0)), 4), round(low, 4), round(high, 4)
