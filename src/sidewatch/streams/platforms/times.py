"""Times as machines write them: ISO 8601, Twitter's own spelling, and counts since 1970."""

from datetime import UTC, datetime

_MONTHS = {
    name: f"{number:02}"
    for number, name in enumerate(
        ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"), 1
    )
}
# Outside these years a time is a placeholder or a misreading, and would stretch every series.
_FIRST_YEAR, _LAST_YEAR = 1980, 2099
_SECONDS_AT_LAST_YEAR = 4.2e9


def exact_time(value: str | float) -> datetime:
    """Raises ValueError unless the value names one instant beyond doubt."""
    if not isinstance(value, str):
        return epoch_time(value)
    if len(value) == 30 and (month := _MONTHS.get(value[4:7])):
        # "Wed May 24 20:19:05 +0000 2017". Reordering it is ten times faster than strptime.
        zone = "Z" if value[20:25] == "+0000" else value[20:25]
        value = f"{value[26:]}-{month}-{value[8:10]}T{value[11:19]}{zone}"
    try:
        time = datetime.fromisoformat(value) if ":" in value else epoch_time(float(value))
    except ValueError:
        raise ValueError("its time is not readable") from None
    if time.tzinfo is None:
        raise ValueError("its time has no zone")
    return in_utc(time)


def epoch_time(count: float) -> datetime:
    """Seconds, or milli-, micro- or nanoseconds: only one of them gives a plausible year."""
    for per_second in (1, 10**3, 10**6, 10**9):
        if 0 <= count < _SECONDS_AT_LAST_YEAR * per_second:
            return in_utc(datetime.fromtimestamp(count / per_second, UTC))
    raise ValueError("its time is not readable")


def in_utc(time: datetime) -> datetime:
    if not _FIRST_YEAR <= time.year <= _LAST_YEAR:
        raise ValueError(f"its time is not within the years {_FIRST_YEAR} to {_LAST_YEAR}")
    return time if time.tzinfo is UTC else time.astimezone(UTC)
