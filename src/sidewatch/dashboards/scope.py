"""What a page, an API call or a report is looking at: one dataset over one period."""

from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection

from sidewatch.buckets import DAY, HOUR, floor
from sidewatch.errors import SidewatchError
from sidewatch.storage.counts.curves import Period, read_extent
from sidewatch.storage.db.datasets import Dataset

ALL_TIME = 36_600
"""The most days in a period."""
_EARLIEST_YEAR, _LATEST_YEAR = 1970, 2999


@dataclass(frozen=True)
class Scope:
    connection: Connection
    dataset: Dataset
    now: datetime
    asked: Period
    extent: Period
    """From the dataset's first day to its "now": this hour if live, else its last day."""
    last_days: int | None = None
    """The period's length, if it was asked for as the last so many days and moves with "now"."""

    @property
    def period(self) -> Period:
        """What was asked for, within the dataset. If it misses the dataset, it is one gap."""
        since = max(self.asked.since, self.extent.since)
        until = min(self.asked.until, self.extent.until)
        return Period(since, until) if since < until else self.asked

    @property
    def misses_dataset(self) -> bool:
        return self.asked.until <= self.extent.since or self.asked.since >= self.extent.until

    @property
    def parameters(self) -> dict[str, object]:
        """What an address needs to show the same dataset and period."""
        days = "all" if self.last_days == ALL_TIME else self.last_days
        since, until = (None, None) if days else (self.asked.since.date(), self.asked.end.date())
        return {"dataset": self.dataset.name, "days": days, "since": since, "until": until}

    def between(self, since: datetime, until: datetime) -> "Scope":
        """The same dataset, over the whole days that hold this stretch of time."""
        return replace(self, asked=Period(floor(since, DAY), _day_end(until)), last_days=None)

    def shifted(self, periods: int) -> "Scope":
        """So many periods later. The one that reaches "now" moves with it again."""
        step = periods * self.asked.days * DAY
        moved = self.between(self.asked.since + step, self.asked.until + step)
        ends_now = moved.asked.until == _day_end(self.extent.until)
        return replace(moved, last_days=self.asked.days) if ends_now else moved

    def all_time(self) -> "Scope":
        return replace(self, asked=self.extent, last_days=ALL_TIME)


def open_scope(
    connection: Connection,
    dataset: Dataset,
    now: datetime,
    days: int,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Scope:
    """Whole days: from `since`, or else the last `days`, up to `until` or the dataset's "now"."""
    if any(time and not _EARLIEST_YEAR <= time.year <= _LATEST_YEAR for time in (since, until)):
        raise SidewatchError(f"Give dates from {_EARLIEST_YEAR} to {_LATEST_YEAR}.")
    today = Period(floor(now, DAY), floor(now, HOUR) + HOUR)
    extent = read_extent(connection, dataset) or today
    if dataset.live:
        extent = Period(min(extent.since, today.since), today.until)
    end = _day_end(until or extent.until)
    start = floor(since, DAY) if since else end - days * DAY
    if not since and days == ALL_TIME:
        start = max(start, min(extent.since, end - DAY))
    if start >= end:
        ending = "it ends" if until else f"the dataset {dataset.name} ends"
        raise SidewatchError(f"The period must start before {ending}, on {end:%Y-%m-%d}.")
    last_days = None if since or until else days
    scope = Scope(connection, dataset, now, Period(start, end), extent, last_days)
    if scope.period.days > ALL_TIME:
        raise SidewatchError(f"A period is at most {ALL_TIME:,} days long.")
    return scope


def _day_end(time: datetime) -> datetime:
    start = floor(time, DAY)
    return start if start == time else start + DAY
