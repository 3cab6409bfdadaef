"""What a user may have to say about a dump. Most dumps need none of it."""

import io
from datetime import UTC, datetime, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo

from msgspec import Struct

from sidewatch.errors import SidewatchError

DayOrder = Literal["day-first", "month-first"]

MORE_TEXTS = tuple(f"text {number}" for number in range(2, 11))
_NAMEABLE = "time", "id", "author", "thread", "drug"


class ReadOptions(Struct, frozen=True, kw_only=True):
    """A column is given by its name or, in a table without a header, by its number from 1."""

    text_column: str | tuple[str, ...] | None = None
    """Several are read as one text, in their order."""
    time_column: str | None = None
    id_column: str | None = None
    author_column: str | None = None
    thread_column: str | None = None
    drug_column: str | None = None
    """The drug that a review is about."""
    timezone: str | None = None
    """For times that name no zone. By default they are in UTC."""
    day_order: DayOrder | None = None
    encoding: str | None = None
    assume_time: datetime | None = None
    """For records that have no time. By default they are set aside."""
    since: datetime | None = None
    until: datetime | None = None
    text_only: bool = False
    """For analysis: a record needs no time, and a text file is a post a line."""
    keep_columns: bool = False
    """For analysis too: posts come with their times, if they have any, and all their columns."""

    def __post_init__(self) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise SidewatchError(f"No encoding is named {self.encoding}. Try cp1252.") from None
        try:
            _ = self.zone
        except (LookupError, ValueError, OSError):
            raise SidewatchError(
                f"No time zone is named {self.timezone}. Try Asia/Tokyo."
            ) from None
        if len(self._text_columns) > 1 + len(MORE_TEXTS):
            raise SidewatchError(f"At most {1 + len(MORE_TEXTS)} text columns can be named.")
        if self.day_order not in (None, "day-first", "month-first"):
            raise SidewatchError("The day order must be day-first or month-first.")
        if any(time and time.tzinfo is None for time in (self.since, self.until, self.assume_time)):
            raise SidewatchError("`since`, `until` and `assume_time` need a time zone.")
        if self.since and self.until and self.since >= self.until:
            raise SidewatchError("The period must start before it ends.")

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.timezone) if self.timezone else UTC

    @property
    def needs_time(self) -> bool:
        return not (self.text_only or self.assume_time)

    @property
    def named_columns(self) -> dict[str, str]:
        given = [(column, getattr(self, f"{column}_column")) for column in _NAMEABLE]
        given += zip(("text", *MORE_TEXTS), self._text_columns, strict=False)
        return {column: str(name) for column, name in given if name}

    @property
    def _text_columns(self) -> tuple[str | None, ...]:
        return self.text_column if isinstance(self.text_column, tuple) else (self.text_column,)

    def includes(self, time: datetime) -> bool:
        return not (self.since and time < self.since) and not (self.until and time >= self.until)
