"""Confirm an alarm against the posts behind it, and say what drives the rise."""

import numpy as np
from msgspec import Struct

from sidewatch.records import Driver, Measure
from sidewatch.signals.history import POSTS, REPORTS, TEXTS, History
from sidewatch.signals.posts import Posts
from sidewatch.signals.verdicts import ByMeasure, Check

# Less than a half, because the model misses some personal reports.
_PERSONAL_SHARE = 1 / 3
_ONSET_SHARE = 1 / 4
_TERM_BASELINE_DAYS = range(4, 29)


class Rise(Struct, frozen=True):
    check: Check
    posts: Posts
    measure: Measure
    driver: Driver
    observed: int
    expected: float
    limit: float
    height: float

    @property
    def excess(self) -> float:
        return self.observed - self.expected


def confirm(check: Check, posts: Posts, authors: int, conversations: int) -> Rise | None:
    """The rise, if there is one when that many independent authors and conversations are needed."""
    counts = posts.evidence(authors, conversations)
    above = [count > limit for count, limit in zip(counts, check.limit, strict=True)]
    if not any(above):
        return None
    extra_authors = posts.figures.authors * (1 - check.expected[TEXTS] / max(counts[TEXTS], 1))
    extra_reports = counts[REPORTS] - check.expected[REPORTS]
    personal = not above[TEXTS] or extra_reports >= _PERSONAL_SHARE * extra_authors
    shown = REPORTS if personal and above[REPORTS] else TEXTS
    return Rise(
        check,
        posts,
        "reports" if shown == REPORTS else "posts",
        "reports" if personal else "news",
        counts[shown],
        check.expected[shown],
        check.limit[shown],
        height(counts, check),
    )


def height(counts: ByMeasure, check: Check) -> float:
    """How many times over the limit. Unlike a count, it is not moved by weekday or volume."""
    return max(count / (limit + 1) for count, limit in zip(counts, check.limit, strict=True))


def without_new_search_terms(rise: Rise, history: History) -> Posts:
    """A rise's posts, less those that name a drug that the dump has only begun to collect.

    Such a drug has had more posts in this window than in the baseline, so nothing says yet what
    else its posts usually speak of.
    """
    check, posts = rise.check, rise.posts
    today = (check.end - 1) // 24
    days = [history.day(today - ago) for ago in _TERM_BASELINE_DAYS]
    days = [day for ago, day in zip(_TERM_BASELINE_DAYS, days, strict=True) if ago >= check.days]
    for term in history.search_terms:
        theirs = history.posts(term, check.start, check.end)
        if theirs.figures.posts > sum(day.counts[POSTS, day.series == term].sum() for day in days):
            posts = posts.without(theirs)
    return posts


def onset_day(rise: Rise, history: History) -> int:
    """The day of the window on which the rise began."""
    check = rise.check
    first, last = check.start // 24, (check.end - 1) // 24
    edges = np.clip(np.arange(first, last + 2) * 24, check.start, check.end)
    parts = (
        history.posts(check.series, *map(int, edges[at : at + 2])) for at in range(last - first)
    )
    field = "reports" if rise.measure == "reports" else "posts"
    counts = np.array([getattr(part.figures, field) for part in parts])
    total, shares = getattr(rise.posts.figures, field), np.diff(edges)[:-1] / np.ptp(edges)
    if check.is_slow:
        # Page's estimate: the last low of the sum of counts above half way to the new level.
        climb = np.cumsum([0, *(counts - shares * (total + rise.expected) / 2)])
        return first + int(climb.argmin())
    fair_part = counts - shares * rise.expected >= _ONSET_SHARE * (total - rise.expected)
    return first + int(np.append((counts > 2) & fair_part, True).argmax())
