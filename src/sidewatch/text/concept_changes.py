"""What became of the concepts of 0.1.0. Stores and users' files still hold its ids."""

from functools import lru_cache
from importlib.resources import files

import msgspec


class Changes(msgspec.Struct, frozen=True):
    merged: dict[str, str]
    """For each id that is gone, the id of the concept that took it in."""
    split: dict[str, list[str]]
    """For each concept that was narrowed and kept its id, the ids of the parts that left it."""


@lru_cache(maxsize=1)
def concept_changes() -> Changes:
    encoded = files(__package__).joinpath("data/changed_since_0.1.json").read_bytes()
    return msgspec.json.decode(encoded, type=Changes)
