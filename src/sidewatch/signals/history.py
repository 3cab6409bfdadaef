"""What a detector may look at. Days and hours are numbered from 1970."""

from collections.abc import Callable, Sequence, Set
from typing import Literal, Protocol

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from sidewatch.records import Subject
from sidewatch.signals.posts import Posts

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

# The first axis of an array of counts. The first two are judged; the last makes up the volume.
REPORTS, TEXTS, POSTS = range(3)
JUDGED = slice(2)

RECENT_DAYS = 4
"""How many days, today included, are also seen by the hour."""
LEAST_OBSERVED = 0.25
"""A period of which less was observed is an outage: it makes no baseline, and closes no signal."""
ALL_POSTS = 0
"""In place of a series id: the reference of a series that is judged against every post."""


class Day(Struct, frozen=True):
    """`counts` has a column for each of `series`, which lists only those with posts.

    A series with a negative id is a country's volume, and is never judged itself.
    """

    series: Integers
    counts: Integers
    volume: float
    observed: float
    medical: float = 0
    """The part of the volume that passed the gate."""


class Hours(Struct, frozen=True):
    """One day by the hour. `counts` has a column for each pair of `series` and `hour`."""

    series: Integers
    hour: Integers
    counts: Integers
    volume: Floats
    observed: Floats
    medical: Floats


class Break(Struct, frozen=True):
    """A change after which some series' earlier days cannot be compared with today."""

    cause: Literal["model", "vocabulary", "scope", "groups"]
    comparable: Mask
    """By day, with today last."""
    touches: Callable[[Integers], Mask]
    """Which of some series it concerns."""


class History(Protocol):
    """A dataset's counts. Days are asked for again and again, so keep the recent ones at hand."""

    @property
    def search_terms(self) -> Set[int]:
        """The series of the drugs that a dump was collected by, and of their classes."""

    @property
    def archive_end(self) -> int | None:
        """The hour before which a live dataset's posts came from a dump."""

    def day(self, number: int) -> Day: ...

    def hours(self, day: int) -> Hours: ...

    def breaks(self, days: range) -> Sequence[Break]: ...

    def references(self, series: Integers) -> Integers:
        """The series whose posts are each one's volume: a country, a drug, or `ALL_POSTS`."""

    def posts(self, series: int, start: int, end: int) -> Posts:
        """From the hour `start`, and before the hour `end`."""

    def shared(self, posts: Posts, series: int, start: int, end: int) -> int:
        """How many of these posts also count in that series, within those hours."""

    def serious_authors(self, series: int, start: int, end: int) -> int: ...

    def is_body_system(self, series: int) -> bool:
        """Or a pair whose effect is one."""

    def breadth(self, subject: Subject) -> int:
        """How many single concepts or pairs it stands for."""

    def subject(self, series: int) -> Subject: ...
