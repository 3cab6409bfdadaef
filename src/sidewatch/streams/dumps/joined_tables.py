"""Keep apart the rows of tables that each counted from 0 or 1, and were then joined into one."""

import zlib
from collections.abc import Iterator

from more_itertools import spy

from sidewatch.streams.dumps.columns import OWN_COLUMNS, TEXT_COLUMNS
from sidewatch.streams.dumps.table_rows import Row


def told_apart(rows: Iterator[Row]) -> Iterator[Row]:
    """Each time that the count starts again with another post, ids get another prefix."""
    top, rows = spy(rows, 2)
    opening = [values or {} for _, values in top]
    if [values.get("id") for values in opening] not in (["0", "1"], ["1", "2"]):
        return rows
    # There an id comes again on purpose, in an edit or a deletion.
    if "edited_at" in opening[0] or opening[0].keys() >= OWN_COLUMNS:
        return rows
    return _prefixed(rows, opening[0])


def _prefixed(rows: Iterator[Row], first: dict[str, str]) -> Iterator[Row]:
    prefix = ""
    for line, values in rows:
        if values and values["id"] == first["id"]:
            prefix = "" if _checksum(values) == _checksum(first) else f"{_checksum(values):08x}-"
        if prefix and values and values["id"]:
            values["id"] = prefix + values["id"]
        if prefix and values and values.get("thread"):
            values["thread"] = prefix + values["thread"]
        yield line, values


def _checksum(values: dict[str, str]) -> int:
    text = "".join(values.get(column, "").strip() for column in sorted(TEXT_COLUMNS))
    return zlib.crc32(text.encode(errors="replace"))
