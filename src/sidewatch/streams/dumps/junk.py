"""Give up early on a source that is nearly all junk or blank lines."""

import logging
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NoReturn

from sidewatch.files.grids import UnreadableError
from sidewatch.records import Rejection
from sidewatch.streams.dumps.chunk import Part
from sidewatch.streams.dumps.options import ReadOptions

log = logging.getLogger(__name__)

# Parsing is the workers' job, so only the first records of a few parts are looked at here.
_LOOK_AT_EVERY = 32
_RECORDS_LOOKED_AT = 50
_FEWEST_JUNK_PARTS = 32
_JUNK_SHARE = 0.95
# A spreadsheet may save up to a million empty rows.
_MOST_BLANK_LINES = 1_100_000


def until_junk(source: str, parts: Iterable[Part], options: ReadOptions) -> Iterator[Part]:
    """A bad stretch does not end a source, unless it is as long as all that came before it."""
    junk_parts = 0
    for number, part in enumerate(parts, 1):
        yield part
        if junk_parts or number % _LOOK_AT_EVERY == 0:
            is_junk = _is_junk(part, source, options, _RECORDS_LOOKED_AT)
            junk_parts = junk_parts + 1 if is_junk and _is_junk(part, source, options) else 0
            if junk_parts >= max(_FEWEST_JUNK_PARTS, number / 2):
                give_up(source, "broken records")


def until_blank(source: str, lines: Iterable[str]) -> Iterator[str]:
    blank = 0
    for number, line in enumerate(lines, 1):
        blank += not line.strip(" \t\n,;|")
        if blank > _MOST_BLANK_LINES and blank > _JUNK_SHARE * number:
            give_up(source, "blank lines")
        yield line


def give_up(source: str, junk: str) -> NoReturn:
    cause = f"it is nearly all {junk}, so the rest was not read"
    log.warning("%s: %s", source, cause)  # Among so many rejections it would go unseen.
    raise UnreadableError(cause)


def _is_junk(part: Part, source: str, options: ReadOptions, most: int | None = None) -> bool:
    rejected = [type(event) is Rejection for event in islice(part.events(source, options), most)]
    return sum(rejected) >= _JUNK_SHARE * len(rejected)
