"""What a page, an API call or a report is looking at: one dataset over one period."""

from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import Connection

from sidewatch.buckets import DAY, HOUR, floor
from sidewatch.errors import SidewatchError
from sidewatch.storage.counts.curves import Period, read_extent
from sidewatch.storage.db.datasets import Dataset

LONGEST_DAYS = 3_660
_EARLIEST_YEAR, _LATEST_YEAR = 1970, 2999


@dataclass(frozen=True)
class Scope:
    connection: Connection
    dataset: Dataset
    period: Period
    extent: Period
    """From the dataset's first day to its "now": this hour if live, else its last day."""

    @property
    def simulated(self) -> bool:
        name = self.dataset.name
        return name == "demo" or name.startswith(("demo-", "simulated"))

    def next_end(self, days: int) -> date | None:
        """The day on which a period that many days later ends, or None if that is "now"."""
        end = self.period.end + days * DAY
        return end.date() if end < self.extent.until else None

    def around(self, since: datetime, until: datetime) -> Period:
        """The whole days that hold this stretch of time, less any that lie outside the dataset."""
        return _trimmed(Period(floor(since, DAY), _day_end(until)), self.extent)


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
    asked = Period(floor(since, DAY) if since else end - days * DAY, end)
    if asked.since >= asked.until:
        ending = "it ends" if until else f"the dataset {dataset.name} ends"
        raise SidewatchError(f"The period must start before {ending}, on {end:%Y-%m-%d}.")
    period = _trimmed(asked, extent)
    if period.days > LONGEST_DAYS:
        raise SidewatchError(f"A period is at most {LONGEST_DAYS:,} days long.")
    return Scope(connection, dataset, period, extent)


def _day_end(time: datetime) -> datetime:
    start = floor(time, DAY)
    return start if start == time else start + DAY


def _trimmed(period: Period, extent: Period) -> Period:
    """A period that misses the dataset altogether stays as it is, and shows as one gap."""
    since, until = max(period.since, extent.since), min(period.until, extent.until)
    return Period(since, until) if since < until else period
