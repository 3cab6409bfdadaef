"""Check what a user typed for a trail, which is kept for good."""

from typing import Literal

from sidewatch.errors import SidewatchError

_LONGEST = {"who": 200, "why": 10_000}


def checked_words(field: Literal["who", "why"], words: str) -> str:
    # PostgreSQL takes no NUL, and neither database takes a lone surrogate.
    words = words.replace("\0", "").encode(errors="replace").decode().strip()
    if not words:
        raise SidewatchError(f"The trail must say {field}.")
    if len(words) > _LONGEST[field]:
        raise SidewatchError(f"Say {field} in at most {_LONGEST[field]:,} characters.")
    return words
