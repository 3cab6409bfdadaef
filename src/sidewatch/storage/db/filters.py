"""Conditions that several queries share."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement


def within(
    column: ColumnElement[Any], since: datetime | None, until: datetime | None
) -> list[ColumnElement[bool]]:
    """From `since` and before `until`; either end may be open."""
    return [*([column >= since] if since else []), *([column < until] if until else [])]
