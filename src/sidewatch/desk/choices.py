"""Check the periods and choices that people give, so that a slip is not an empty result."""

from collections.abc import Collection
from datetime import datetime

from sidewatch.buckets import Moment, to_utc
from sidewatch.errors import SidewatchError


def check_choice(name: str, given: str | None, choices: Collection[str]) -> None:
    """None means that nothing was chosen."""
    if given is not None and given not in choices:
        raise SidewatchError(f"A {name} is one of {', '.join(choices)}, not {given!r}.")


def checked_time(moment: Moment | None) -> datetime | None:
    try:
        return to_utc(moment)
    except ValueError:
        raise SidewatchError(f"{moment!r} is not like 2024-03-01 or 2024-03-01T12:00Z.") from None


def checked_period(
    since: Moment | None, until: Moment | None
) -> tuple[datetime | None, datetime | None]:
    start, end = checked_time(since), checked_time(until)
    if start and end and start > end:
        raise SidewatchError("The period ends before it starts. Swap `since` and `until`.")
    return start, end
