"""UTC hours and days, the buckets that everything is counted in."""

from datetime import UTC, date, datetime, timedelta
from typing import overload

Moment = datetime | date | str

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@overload
def to_utc(moment: Moment) -> datetime: ...
@overload
def to_utc(moment: None) -> None: ...
def to_utc(moment: Moment | None) -> datetime | None:
    """A time as a user gives it: a date or ISO 8601, in UTC unless it names a zone."""
    if moment is None:
        return None
    time = datetime.fromisoformat(str(moment))
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def hour_number(time: datetime) -> int:
    """Whole hours since 1970."""
    return int(time.timestamp() // 3600)


def day_number(time: datetime) -> int:
    """Whole days since 1970."""
    return hour_number(time) // 24


def hour_start(number: int) -> datetime:
    return _EPOCH + number * HOUR


def floor(time: datetime, width: timedelta) -> datetime:
    """The start of the bucket that holds `time`."""
    return _EPOCH + (time - _EPOCH) // width * width
