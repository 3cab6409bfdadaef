"""Batches with little padding."""

from collections.abc import Callable, Sequence
from itertools import chain
from random import Random
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")
Integers = NDArray[np.signedinteger[Any]]


def by_length(
    items: Sequence[Item], length: Callable[[Item], int], tokens: int, random: Random | None = None
) -> list[list[Item]]:
    """Batches of items about as long, of at most `tokens` when padded. `random` shuffles them."""
    lengths = np.array([length(item) for item in items])
    blur = [random.uniform(0, 2) for _ in items] if random else 0
    groups = groups_by_length(lengths, tokens, np.argsort(lengths + blur, kind="stable"))
    batches = [[items[index] for index in group.tolist()] for group in groups]
    if random:
        random.shuffle(batches)
    return batches


def groups_by_length(
    lengths: Integers, tokens: int, order: Integers | None = None
) -> list[Integers]:
    """Indices, taken in `order` or shortest first, in groups of at most `tokens` when padded."""
    order = np.argsort(lengths, kind="stable") if order is None else order
    longest = np.maximum.accumulate(lengths[order])
    groups: list[Integers] = []
    while len(order):
        ahead = longest[:tokens]
        count = max(int((ahead * np.arange(1, len(ahead) + 1) <= tokens).sum()), 1)
        groups.append(order[:count])
        order, longest = order[count:], longest[count:]
    return groups


def starts_of(lengths: Integers) -> Integers:
    """Where each part begins, when parts of these lengths are laid end to end."""
    starts: Integers = lengths.cumsum() - lengths
    return starts


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """`range(start, start + length)` for each, end to end."""
    result: Integers = np.repeat(starts - starts_of(lengths), lengths)
    return result + np.arange(len(result))


def padded(rows: Sequence[Sequence[int]]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """The rows as one array, and which of its places are not padding."""
    lengths = np.array([len(row) for row in rows])
    real = np.arange(lengths.max()) < lengths[:, None]
    values = np.zeros(real.shape, np.int64)
    values[real] = np.fromiter(chain.from_iterable(rows), np.int64)
    return values, real
