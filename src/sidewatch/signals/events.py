"""Decide which signals are one event: those that rose from the same posts."""

from collections.abc import Mapping, Sequence

from sidewatch.buckets import HOUR
from sidewatch.records import Signal, Subject
from sidewatch.signals.history import History
from sidewatch.signals.rises import Rise

_OF_ITS_EXCESS = 1 / 2
_OF_THEIR_EXCESS = 1 / 4
_FAMILIES = {
    **dict.fromkeys(("drug", "class"), "drugs"),
    **dict.fromkeys(("symptom", "disease", "group", "syndrome"), "conditions"),
    **dict.fromkeys(("pair", "stopping"), "pairs"),
}


def events_behind(
    rise: Rise, subject: Subject, fresh: Sequence[tuple[int, Signal]], history: History
) -> list[str]:
    """The events that a new rise belongs to, the oldest first. If several, they are one.

    `fresh` is the series and signal of each episode that was lately raised or escalated.
    """
    check = rise.check
    with_pairs = {signal.event for _, signal in fresh if signal.drug}
    events: list[str] = []
    for series, signal in sorted(fresh, key=lambda one: _seniority(one[1])):
        # A drug shares posts with every pair that it is in, however unlike the pairs are. So two
        # events with pairs are joined only by a pair, through the posts of theirs.
        through_pairs = subject.drug and signal.drug
        has_pair = subject.drug or not with_pairs.isdisjoint(events)
        if signal.event in events or (
            signal.event in with_pairs and has_pair and not through_pairs
        ):
            continue
        shared = history.shared(rise.posts, series, check.start, check.end)
        ours, theirs = rise.excess, signal.observed - signal.expected
        if (
            shared >= max(_OF_ITS_EXCESS * ours, _OF_THEIR_EXCESS * theirs)
            or (shared >= _OF_ITS_EXCESS * ours and _may_hold(history.subject(series), subject))
            or (shared >= _OF_ITS_EXCESS * theirs and _may_hold(subject, history.subject(series)))
        ):
            events.append(signal.event)
    return events


def event_of_a_member(
    rise: Rise, subject: Subject, ongoing: Sequence[tuple[int, Signal]], history: History
) -> list[str]:
    """For a class or a group, the event of a member whose rise, however old, makes up most of it.

    A class that is new to a dataset finds at once what its members have long had signals for.
    """
    check = rise.check
    for series, signal in sorted(ongoing, key=lambda one: _seniority(one[1])):
        if _is_member(history.subject(series), subject):
            shared = history.shared(rise.posts, series, check.start, check.end)
            hours = (signal.window_end - signal.window_start) / HOUR
            usual = signal.expected * (check.end - check.start) / hours
            if shared - usual >= _OF_ITS_EXCESS * rise.excess:
                return [signal.event]
    return []


def is_over_in_a_member(
    rise: Rise, subject: Subject, ended: Mapping[int, int], history: History
) -> bool:
    """Whether a class's or a group's rise is mostly that of a member whose signal has closed."""
    check = rise.check
    for series, end in ended.items():
        if check.start < end < check.end and _is_member(history.subject(series), subject):
            during = history.shared(rise.posts, series, check.start, end)
            since = history.shared(rise.posts, series, end, check.end)
            usual = since * (end - check.start) / (check.end - end)
            if during - usual >= _OF_ITS_EXCESS * rise.excess:
                return True
    return False


def is_one_pairs_rise(rise: Rise, fresh: Sequence[tuple[int, Signal]], history: History) -> bool:
    """Whether the posts of a pair that has a signal make up most of it."""
    check = rise.check
    pairs = (series for series, signal in fresh if signal.drug)
    shares = (history.shared(rise.posts, series, check.start, check.end) for series in pairs)
    return any(shared >= _OF_ITS_EXCESS * rise.excess for shared in shares)


def _may_hold(whole: Subject, part: Subject) -> bool:
    """Whether one can be a part of the other, however small: a member, or one country's posts."""
    if whole.concept == part.concept:
        return not whole.country
    return whole.is_grouped and _FAMILIES.get(whole.kind) == _FAMILIES.get(part.kind)


def _is_member(part: Subject, whole: Subject) -> bool:
    """As far as their kinds tell. The posts that they share settle it."""
    return whole.is_grouped and _may_hold(whole, part)


def _seniority(signal: Signal) -> tuple[bool, float, str]:
    return not signal.drug, signal.raised_at.timestamp(), signal.id
