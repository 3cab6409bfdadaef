"""Say what was taken, where a file left the reader to guess."""

import logging
from multiprocessing import current_process

log = logging.getLogger(__name__)

_MOST_REMEMBERED = 1_000
_told: set[str] = set()


def tell(source: str, guess: str) -> None:
    """Once, however many files and processes come to the same guess."""
    if guess not in _told and len(_told) < _MOST_REMEMBERED:
        _told.add(guess)
        if current_process().name == "MainProcess":
            log.warning("%s: %s", source, guess)


def is_prose(value: object) -> bool:
    return isinstance(value, str) and len(value.split(None, 4)) > 3
