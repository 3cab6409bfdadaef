"""BIO tags over words: their numbering, the best path through their scores, and its spans.

Tag 0 is outside any entity. Type `k` begins with tag `2k + 1` and goes on with `2k + 2`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sidewatch.models.batching import Integers

Floats = NDArray[np.float32]
OUTSIDE = 0
FORBIDDEN = -1e4


class WordSpan(NamedTuple):
    """Words `start` up to `end` are one entity of the type numbered `kind`."""

    start: int
    end: int
    kind: int


def tag_count(type_count: int) -> int:
    return 2 * type_count + 1


def begin_tag(kind: int) -> int:
    return 2 * kind + 1


def inside_tag(kind: int) -> int:
    return 2 * kind + 2


def legal_transitions(type_count: int) -> Floats:
    """Scores `[from, to]` that only forbid going on with an entity that has not begun.

    As in every transition matrix here, an extra last row is for the start of the text.
    """
    tags = tag_count(type_count)
    scores = np.zeros((tags + 1, tags), np.float32)
    for kind in range(type_count):
        scores[:, inside_tag(kind)] = FORBIDDEN
        scores[[begin_tag(kind), inside_tag(kind)], inside_tag(kind)] = 0
    return scores


def best_paths(emissions: Sequence[Floats], transitions: Floats) -> list[list[int]]:
    """Viterbi's path through each text's `[word, tag]` scores."""
    lengths = np.array([len(scores) for scores in emissions], np.intp)
    if not lengths.any():
        return [[] for _ in emissions]
    tags = best_tags(np.concatenate(emissions), lengths, transitions[-1], transitions[:-1])
    return [path.tolist() for path in np.split(tags, lengths.cumsum()[:-1])]


def best_tags(emissions: Floats, lengths: Integers, first: Floats, between: Floats) -> Integers:
    """Viterbi's paths through texts laid end to end. `first` scores the tag that each begins with.

    All texts step together, longest first, which is many times faster than one by one and gives
    the same paths.
    """
    ends = lengths.cumsum()
    order = np.argsort(-lengths, kind="stable")
    firsts = (ends - lengths)[order]
    unfinished = np.searchsorted(-lengths[order], -np.arange(lengths.max())).tolist()

    best = emissions.copy()
    best[firsts[: unfinished[0]]] += first
    for step, count in enumerate(unfinished[1:], 1):
        rows = firsts[:count] + step
        # With the texts along the last axis, numpy's inner loops are long.
        before = np.ascontiguousarray(best[rows - 1].T)
        best[rows] += (before[:, None, :] + between[:, :, None]).max(axis=0).T

    tags: Integers = best.argmax(axis=1)
    for step in range(len(unfinished) - 1, 0, -1):
        rows = firsts[: unfinished[step]] + step
        tags[rows - 1] = (best[rows - 1] + between.T[tags[rows]]).argmax(axis=1)
    return tags


def spans_of(path: Sequence[int]) -> list[WordSpan]:
    spans: list[WordSpan] = []
    for word, tag in enumerate(path):
        if tag == OUTSIDE:
            continue
        kind = (tag - 1) // 2
        if tag == inside_tag(kind) and spans and spans[-1][1:] == (word, kind):
            spans[-1] = WordSpan(spans[-1].start, word + 1, kind)
        else:
            spans.append(WordSpan(word, word + 1, kind))
    return spans
