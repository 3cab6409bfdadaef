"""Carry all of a user's columns along with a post, for results that are to keep them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from msgspec.structs import astuple

from sidewatch.records import Event, Post

_MARK = "own:"


class PostWithColumns(Post, frozen=True):
    columns: dict[str, Any] = {}  # noqa: RUF012


def with_columns(event: Event, columns: Mapping[str, Any]) -> Event:
    if not isinstance(event, Post):
        return event
    return PostWithColumns(*astuple(event), columns=dict(columns))  # type: ignore[misc]


def marked_cells(names: Sequence[str], cells: Sequence[str]) -> dict[str, str]:
    """Under keys that no column of a post has. Columns with one name, or none, are numbered."""
    times = Counter(names)
    return {
        _MARK + (name if name and times[name] == 1 else f"{name or 'column'}_{number}"): cell
        for number, (name, cell) in enumerate(
            zip_longest(names, cells[: len(names)], fillvalue=""), 1
        )
    }


def unmarked(values: Mapping[str, str]) -> dict[str, str]:
    return {key.removeprefix(_MARK): values[key] for key in values if key.startswith(_MARK)}
