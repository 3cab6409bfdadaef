"""How numbers, times and codes are written, on every page and in every report."""

from collections.abc import Callable
from datetime import datetime

from sidewatch.buckets import DAY, floor
from sidewatch.storage.counts.curves import Period


def number(value: float | None, decimals: int = 0) -> str:
    return "–" if value is None else f"{value:,.{decimals if abs(value) < 100 else 0}f}"


def expected(value: float | None) -> str:
    """Nothing is ever expected not to happen at all, so it never reads 0.0."""
    return "under 0.1" if value is not None and value < 0.1 else number(value, 1)


def percent(share: float) -> str:
    """Only all reads 100%, and only none 0%."""
    if 1e-9 < share < 0.01:
        return "under 1%"
    return f"{min(share, 0.99) if share < 1 - 1e-9 else 1:.0%}"


def brief(value: int) -> str:
    """Short enough for an axis."""
    if value >= 1_000_000:
        return f"{value / 1_000_000:g}M"
    return f"{value / 1_000:g}k" if value >= 1_000 else str(value)


def counted(count: int, plural: str) -> str:
    return f"{count:,} {plural.removesuffix('s') if count == 1 else plural}"


def words(code: str) -> str:
    return code.replace("_", " ")


def day(time: datetime) -> str:
    return f"{time.day} {time:%b %Y}"


def moment(time: datetime) -> str:
    return f"{day(time)}, {time:%H:%M}"


def dates(period: Period) -> str:
    first, last = period.since, period.last_day
    if first == last:
        return day(first)
    return f"{day(first).removesuffix(f' {last.year}')} to {day(last)}"


def window(start: datetime, end: datetime) -> str:
    """The stretch of time that a figure is of, to follow the figure."""
    if start == floor(start, DAY) and end == floor(end, DAY):
        return f"{'on' if end - start == DAY else 'from'} {dates(Period(start, end))}"
    hours = round((end - start).total_seconds() / 3600)
    length = counted(hours, "hours") if hours < 48 else f"{round(hours / 24)} days"
    return f"in the {length} to {moment(end)}"


FILTERS: tuple[Callable[..., str], ...] = (
    *(number, expected, percent, brief, counted, words),
    *(day, moment, dates, window),
)
