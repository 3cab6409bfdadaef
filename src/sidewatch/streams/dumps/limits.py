"""Bounds far above any real dump. The limit on a record's size is in `files.grids`."""

from sidewatch.records import Event, Post, Rejection, Repost

MAX_TEXT = 100_000
MAX_ARCHIVE_DEPTH = 6
MAX_IN_MEMORY_MIB = 256
"""A zip, workbook or Parquet file needs seeking, so in a pipe or an archive it is held whole."""
MAX_SKIPPED = 128 << 20
"""How far to look for the end of an oversized line."""
MAX_REJECTED_AT_START = 10_000

TOO_DEEP = "it is nested deeper than the limit, Python's recursion limit"


def within_limit(event: Event, source: str, line: int) -> Event:
    if isinstance(event, Post | Repost) and len(event.text) > MAX_TEXT:
        return Rejection(
            source, line, f"its text is longer than the limit of {MAX_TEXT:,} characters"
        )
    return event
