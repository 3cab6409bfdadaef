"""Lay rows out as a table for the terminal."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import zip_longest
from typing import Any

# A post must not be able to steer the terminal.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
_GUTTER = "   "
_WIDTH_IN_A_PIPE = 160
_NEVER_WRAPPED = 20
"""A column as narrow as this stays whole, and with it every id, time and number."""


def table_lines(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> Iterator[str]:
    """The widest columns wrap until the table fits."""
    cells = [[_readable(row.get(column)) for column in columns] for row in rows]
    widths = _fitted([max(map(_width, column)) for column in zip(columns, *cells, strict=True)])
    numeric = [any(type(row.get(column)) in (int, float) for row in rows) for column in columns]

    def lines_of(row: Sequence[str]) -> Iterator[str]:
        for line in zip_longest(*map(_wrapped, row, widths), fillvalue=""):
            yield _GUTTER.join(map(_padded, line, widths, numeric)).rstrip()

    yield from lines_of(columns)
    rule = "─" if "utf" in (sys.stdout.encoding or "").lower() else "-"
    yield rule * (sum(widths) + len(_GUTTER) * (len(widths) - 1))
    for row in cells:
        yield from lines_of(row)


def _fitted(widths: Sequence[int]) -> list[int]:
    screen = shutil.get_terminal_size().columns if sys.stdout.isatty() else _WIDTH_IN_A_PIPE
    room = screen - len(_GUTTER) * (len(widths) - 1)
    limits = range(screen, _NEVER_WRAPPED, -1)
    limit = next((n for n in limits if sum(min(n, w) for w in widths) <= room), _NEVER_WRAPPED)
    return [min(limit, width) for width in widths]


def _wrapped(cell: str, width: int) -> list[str]:
    if _width(cell) <= width:
        return [cell]
    # textwrap counts characters, and an emoji takes the room of two.
    attempts = (textwrap.wrap(cell, letters) for letters in range(width, 0, -1))
    return next(lines for lines in attempts if all(_width(line) <= width for line in lines))


def _padded(cell: str, width: int, right: bool) -> str:
    padding = " " * (width - _width(cell))
    return padding + cell if right else cell + padding


def _readable(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.2f}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
        case _:
            return CONTROL.sub(" ", str(value))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return int(wcswidth(text))
