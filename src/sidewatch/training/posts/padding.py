"""A batch of tokens as the rectangles that torch wants."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sidewatch.models.batching import Integers
from sidewatch.models.posts.reading import Tokens

Padded = tuple[Integers, NDArray[np.bool_], Integers, Integers]


def padded_tokens(tokens: Tokens) -> Padded:
    """The ids `[window, token]`, which of them are real, each window's post, and the rows.

    The rows are `[post, word]`, and give each word's first token among the padded ids.
    """
    ids, real = _padded(tokens.ids, tokens.window_lengths)
    posts = np.repeat(np.arange(len(tokens.windows)), tokens.windows)
    rows, _ = _padded(np.flatnonzero(real)[tokens.rows].astype(np.int32), tokens.words)
    return ids, real, posts, rows


def _padded(values: NDArray[Any], lengths: Integers) -> tuple[Integers, NDArray[np.bool_]]:
    real = np.arange(lengths.max()) < lengths[:, None]
    result = np.zeros(real.shape, values.dtype)
    result[real] = values
    return result, real
