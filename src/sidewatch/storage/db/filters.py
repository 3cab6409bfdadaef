"""Conditions that several queries share."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, FromClause, or_

from sidewatch.records import GROUPING_PREFIXES


def within(
    column: ColumnElement[Any], since: datetime | None, until: datetime | None
) -> list[ColumnElement[bool]]:
    """From `since` and before `until`; either end may be open."""
    return [*([column >= since] if since else []), *([column < until] if until else [])]


def is_grouping(concept: ColumnElement[Any]) -> ColumnElement[bool]:
    """Whether an id is a class's, a group's or a syndrome's."""
    return or_(*(concept.startswith(prefix) for prefix in GROUPING_PREFIXES))


def repeats_no_pair(series: FromClause, named: Collection[str] = ()) -> ColumnElement[bool]:
    """Leaves out the pairs of classes and groups, unless those or the pairs themselves are named.

    They repeat their members' pairs, so whoever summed the rows would count posts twice.
    """

    def is_plain(side: ColumnElement[Any]) -> ColumnElement[bool]:
        return or_(side.is_(None), ~is_grouping(side), *[side.in_(named)] * bool(named))

    plain = is_plain(series.c.drug) & is_plain(series.c.effect)
    return plain | series.c.concept.in_(named) if named else plain
