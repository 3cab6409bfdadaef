"""Count distinct posts without storing them all, by keeping only the smallest keys.

Merging such samples ignores order and repeats, so a redelivered post never adds to the volume.
The count is exact below `SIZE` posts, and within about 3% above.
"""

from collections.abc import Iterable

import numpy as np

SIZE = 1024
_KEY = np.dtype("<i8")
_KEY_RANGE = 2**63


def smallest(keys: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(set(keys))[:SIZE])


def merge(sample: bytes, keys: tuple[int, ...]) -> bytes:
    return np.union1d(np.frombuffer(sample, _KEY), np.array(keys, _KEY))[:SIZE].tobytes()


def estimate(sample: bytes) -> int:
    keys = np.frombuffer(sample, _KEY)
    if len(keys) < SIZE:
        return len(keys)
    return max(SIZE, round((SIZE - 1) * _KEY_RANGE / int(keys[-1])))
