"""Turn a detector's alarms into signals: one for each rise, which may escalate and then closes."""

import hashlib
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace

from sidewatch.buckets import hour_number, hour_start
from sidewatch.records import BusyConversation, Milestone, Signal, SignalChange
from sidewatch.signals.conversations import busy_conversation, merged
from sidewatch.signals.events import (
    event_of_a_member,
    events_behind,
    is_one_pairs_rise,
    is_over_in_a_member,
)
from sidewatch.signals.history import REPORTS, TEXTS, History
from sidewatch.signals.posts import Posts
from sidewatch.signals.rises import Rise, confirm, height, onset_day, without_new_search_terms
from sidewatch.signals.rule import Rule
from sidewatch.signals.verdicts import Check

_QUIET_DAYS_TO_CLOSE = 3
_JUMP = 2
# A rise is caught early and goes on growing. For a day, only a far greater one is news again.
_SETTLING_HOURS = 24
_JUMP_WHILE_SETTLING = 10
_DAYS_REMEMBERED = 7
_EVENT_HOURS = 48
_LONGEST_WINDOW_HOURS = 28 * 24


class Episode(Struct):
    """An open signal, and what it takes to escalate or close it."""

    signal: Signal
    series: int
    told_at: int
    told_height: float
    """At the hour `told_at`, when it was raised or last escalated."""
    level: float
    """The height that it has settled at since."""
    recent_heights: list[float] = []
    quiet_days: int = 0
    concluded_until: int = 0


class Memory(Struct):
    """All that judging carries from one hour to the next."""

    open: dict[int, Episode] = {}
    """By series."""
    ended: dict[int, int] = {}
    """By series, the hour at which a lately closed signal's rise ended."""
    busy: dict[str, BusyConversation] = {}

    def forget_before(self, hour: int) -> None:
        """What no window that ends at this hour reaches back to."""
        oldest = hour - _LONGEST_WINDOW_HOURS
        self.ended = {series: end for series, end in self.ended.items() if end > oldest}
        self.busy = {id: c for id, c in self.busy.items() if hour_number(c.ended_at) > oldest}


class Episodes:
    """Feed it alarms in time order. Feeding it the same hour again repeats nothing."""

    def __init__(
        self, dataset: str, history: History, rule: Rule, period: int, memory: Memory
    ) -> None:
        self.conversations: dict[str, BusyConversation] = {}
        """The busy conversations that are new or have changed."""
        self._memory = memory
        self._open = memory.open
        self._dataset = dataset
        self._history = history
        self._rule = rule
        self._period = period

    def take_alarms(self, alarms: Sequence[Check], now: datetime) -> Iterator[SignalChange]:
        """Those of one hour."""
        for alarm in sorted(alarms, key=self._precedence):
            if episode := self._open.get(alarm.series):
                yield from self._follow(episode, alarm, now)
            elif alarm.start < self._memory.ended.get(alarm.series, 0):
                continue  # The window still holds a rise that has had its signal.
            elif alarm.is_slow and self._history.is_body_system(alarm.series):
                continue  # Its conditions are unrelated, so their sum drifts to no purpose.
            elif rise := self._confirm(alarm):
                yield from self._raise(rise, now)
            elif not alarm.is_slow:
                self._note_conversation(alarm, now)

    def review(self, period: Check, now: datetime) -> Iterator[SignalChange]:
        """Bring an open signal up to date with the period so far."""
        episode = self._open[period.series]
        before = episode.signal
        if self._is_elevated(period):
            rise = self._confirm(period)
            peak = _figures(rise) if rise and rise.posts.figures.posts >= before.posts else {}
            self._update(episode, period.end, end=max(before.end, now), **peak)
        if episode.signal != before:
            yield SignalChange("updated", now, episode.signal)

    def conclude(self, period: Check, alarms: Sequence[Check]) -> Iterator[SignalChange]:
        """Count a whole, observed period towards closing. `alarms` are those of its last hour."""
        episode, now = self._open[period.series], hour_start(period.end)
        if period.end <= episode.concluded_until:
            return
        episode.concluded_until = period.end
        recent = [*episode.recent_heights, height(period.counted, period)][-_DAYS_REMEMBERED:]
        episode.recent_heights = recent
        if len(recent) == _DAYS_REMEMBERED and period.end > episode.told_at + _SETTLING_HOURS:
            episode.level = min(episode.level, max(*recent, 1))

        own = [alarm for alarm in alarms if alarm.series == period.series]
        if episode.signal.end < now and self._still_creeps(episode.signal, period, own):
            self._update(episode, period.end, end=now)
            yield SignalChange("updated", now, episode.signal)
        quiet = episode.signal.end <= hour_start(period.start)
        episode.quiet_days = episode.quiet_days + self._period if quiet else 0
        # A window that is still above its limit would raise the same rise again at once.
        still_high = (self._confirm(alarm) for alarm in own if not alarm.is_slow)
        if episode.quiet_days >= _QUIET_DAYS_TO_CLOSE and not any(still_high):
            del self._open[period.series]
            self._memory.ended[period.series] = hour_number(episode.signal.end)
            yield _turn(episode, "closed", now, closed_at=now)

    def _raise(self, rise: Rise, now: datetime) -> Iterator[SignalChange]:
        check = rise.check
        subject = self._history.subject(check.series)
        fresh = [
            (episode.series, episode.signal)
            for episode in self._open.values()
            if check.end <= episode.told_at + _EVENT_HOURS
            or check.start < episode.told_at
            or self._history.subject(episode.series).concept == subject.concept
        ]
        if self._comes_of_collecting(rise) and not is_one_pairs_rise(rise, fresh, self._history):
            return
        if is_over_in_a_member(rise, subject, self._memory.ended, self._history):
            return
        events = events_behind(rise, subject, fresh, self._history)
        if not events:
            ongoing = [(episode.series, episode.signal) for episode in self._open.values()]
            events = event_of_a_member(rise, subject, ongoing, self._history)
        start = hour_start(onset_day(rise, self._history) * 24)
        name = f"{self._dataset}\n{subject.concept}{subject.country}\n{start:%Y-%m-%d}"
        signal_id = hashlib.sha256(name.encode()).hexdigest()[:12]
        series: dict[str, Any] = asdict(subject) | {"country": subject.country or None}
        signal = Signal(
            id=signal_id,
            event=events[0] if events else signal_id,
            start=start,
            end=now,
            raised_at=now,
            detector=self._rule.detector,
            serious=0,
            breadth=self._history.breadth(subject),
            **series,
            **_figures(rise),
        )
        for other in self._open.values():
            if other.signal.event in events[1:]:
                other.signal = replace(other.signal, event=signal.event)
                yield SignalChange("updated", now, other.signal)
        episode = Episode(signal, check.series, check.end, rise.height, rise.height)
        self._open[check.series] = episode
        self._update(episode, check.end)
        yield _turn(episode, "raised", now)

    def _follow(self, episode: Episode, alarm: Check, now: datetime) -> Iterator[SignalChange]:
        # A longer window stands higher above its limit even when nothing has changed.
        if alarm.days > self._period:
            return
        settling = alarm.end < episode.told_at + _SETTLING_HOURS
        jump = _JUMP_WHILE_SETTLING * episode.told_height if settling else _JUMP * episode.level
        at_most = height(alarm.counted, alarm)
        only_news = all(milestone.driver == "news" for milestone in episode.signal.history)
        may_turn = only_news and alarm.counted[REPORTS] > alarm.limit[REPORTS]
        rise = self._confirm(alarm) if at_most >= jump or may_turn else None
        if rise and (rise.height >= jump or (only_news and rise.measure == "reports")):
            episode.told_at, episode.told_height = alarm.end, rise.height
            episode.level = max(episode.level, rise.height)
            self._update(episode, alarm.end, escalated_at=now, end=now, **_figures(rise))
            yield _turn(episode, "escalated", now)
        elif settling:
            episode.level = max(episode.level, at_most)

    def _update(self, episode: Episode, until: int, **fields: Any) -> None:
        """With the serious harm of the whole episode, up to the hour `until`."""
        signal = replace(episode.signal, **fields)
        serious = self._history.serious_authors(episode.series, hour_number(signal.start), until)
        episode.signal = replace(signal, serious=serious)

    def _note_conversation(self, alarm: Check, now: datetime) -> None:
        subject, posts = self._history.subject(alarm.series), self._posts(alarm)
        if subject.country or not confirm(alarm, posts, self._rule.min_authors, conversations=1):
            return
        found = busy_conversation(self._dataset, subject, posts, now)
        if found.authors >= self._rule.min_authors:
            known = self._memory.busy.get(found.id)
            if (found := merged(known or found, found)) != known:
                self._memory.busy[found.id] = self.conversations[found.id] = found

    def _comes_of_collecting(self, rise: Rise) -> bool:
        """Whether more of a search term explains it. If so, it only ever joins a pair's event."""
        series, terms = rise.check.series, self._history.search_terms
        if not terms or self._history.references(np.array([series]))[0] in terms:
            return False
        # Over weeks, the mix of posts that a search brings drifts, and all else with it.
        if series in terms or rise.check.is_slow:
            return True
        return not self._confirm(rise.check, without_new_search_terms(rise, self._history))

    def _is_elevated(self, period: Check) -> bool:
        """Half way to the limit is enough to go on, so that a signal does not flicker."""
        halfway = [(e + limit) / 2 for e, limit in zip(period.expected, period.limit, strict=True)]

        def passes(counts: Sequence[float]) -> bool:
            return any(count > mark for count, mark in zip(counts, halfway, strict=True))

        needed = ((n + 1) // 2 for n in (self._rule.min_authors, self._rule.min_conversations))
        return passes(period.counted) and passes(self._posts(period).evidence(*needed))

    def _still_creeps(self, signal: Signal, period: Check, alarms: Sequence[Check]) -> bool:
        """A slow rise goes on through any day well above the expected, while its window is high."""
        slow = (signal.window_end - signal.window_start).days > max(self._period, 3)
        above = period.counted[TEXTS] >= self._rule.min_ratio * period.expected[TEXTS]
        return slow and above and any(self._confirm(alarm) for alarm in alarms)

    def _confirm(self, check: Check, posts: Posts | None = None) -> Rise | None:
        rule = self._rule
        return confirm(check, posts or self._posts(check), rule.min_authors, rule.min_conversations)

    def _posts(self, check: Check) -> Posts:
        return self._history.posts(check.series, check.start, check.end)

    def _precedence(self, alarm: Check) -> tuple[bool, bool, int, str, str, int]:
        """The most specific series begins an event. Series ids vary with the order of arrival."""
        subject, is_term = (
            self._history.subject(alarm.series),
            alarm.series in self._history.search_terms,
        )
        order = not subject.drug, is_term, self._history.breadth(subject)
        return *order, subject.concept, subject.country, abs(alarm.end - alarm.start - 24)


def _turn(
    episode: Episode, what: Literal["raised", "escalated", "closed"], now: datetime, **fields: Any
) -> SignalChange:
    signal = replace(episode.signal, **fields)
    milestone = Milestone(what, now, signal.driver, signal.observed, signal.expected, signal.limit)
    episode.signal = replace(signal, history=(*signal.history, milestone))
    return SignalChange(what, now, episode.signal)


def _figures(rise: Rise) -> dict[str, Any]:
    figures = rise.posts.figures
    return {
        "driver": rise.driver,
        "measure": rise.measure,
        "window_start": hour_start(rise.check.start),
        "window_end": hour_start(rise.check.end),
        "observed": rise.observed,
        "expected": round(rise.expected, 2),
        "limit": round(rise.limit, 2),
        "posts": figures.posts,
        "authors": figures.authors,
        "reports": figures.reports,
        "conversations": figures.conversations,
        "not_english": rise.posts.not_english,
    }
