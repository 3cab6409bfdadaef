"""Turn a detector's alarms into signals: one for each rise, which may escalate and then closes."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from sidewatch.buckets import hour_start
from sidewatch.records import Milestone, Signal, SignalChange, Subject
from sidewatch.signals.history import REPORTS, History
from sidewatch.signals.rises import Rise, confirm, height, onset_day, recount
from sidewatch.signals.rule import Rule
from sidewatch.signals.verdicts import Check

_QUIET_DAYS_TO_CLOSE = 3
_JUMP = 2
# A rise is caught early and goes on growing. For a day, only a far greater one is news again.
_SETTLING_HOURS = 24
_JUMP_WHILE_SETTLING = 10
_DAYS_REMEMBERED = 7
_EVENT_HOURS = 48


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


class Episodes:
    """Feed it alarms in time order. Feeding it the same hour again repeats nothing."""

    def __init__(
        self, dataset: str, history: History, rule: Rule, period: int, ongoing: Iterable[Episode]
    ) -> None:
        self.open = {episode.series: episode for episode in ongoing}
        self._dataset = dataset
        self._history = history
        self._rule = rule
        self._period = period

    def hear(self, alarms: Sequence[Check], now: datetime) -> Iterator[SignalChange]:
        """Take the alarms of one hour."""
        for alarm in sorted(alarms, key=self._precedence):
            if episode := self.open.get(alarm.series):
                yield from self._follow(episode, alarm, now)
            elif rise := self._confirm(alarm):
                yield self._raise(rise, now)

    def review(self, period: Check, now: datetime) -> Iterator[SignalChange]:
        """Bring an open signal up to date with the period so far."""
        episode = self.open[period.series]
        before = episode.signal
        if self._is_elevated(period):
            rise = self._confirm(period)
            peak = _figures(rise) if rise and len(rise.posts.keys) >= before.posts else {}
            # Serious harm counts on any day of the rise, and a later peak does not undo it.
            serious = self._history.posts(period.series, period.start, period.end).serious
            moved = {"end": max(before.end, now), "serious": max(before.serious, serious)}
            episode.signal = replace(before, **peak | moved)
        if episode.signal != before:
            yield SignalChange("updated", now, episode.signal)

    def conclude(self, period: Check, alarms: Sequence[Check]) -> Iterator[SignalChange]:
        """Count a whole, observed period towards closing. `alarms` are those of its last hour."""
        episode = self.open[period.series]
        if period.end <= episode.concluded_until:
            return
        episode.concluded_until = period.end
        recent = [*episode.recent_heights, height(period.counted, period)][-_DAYS_REMEMBERED:]
        episode.recent_heights = recent
        if len(recent) == _DAYS_REMEMBERED and period.end > episode.told_at + _SETTLING_HOURS:
            episode.level = min(episode.level, max(*recent, 1))

        quiet = episode.signal.end <= hour_start(period.start)
        episode.quiet_days = episode.quiet_days + self._period if quiet else 0
        # A window that is still above its limit would raise the same rise again at once.
        still_high = (self._confirm(alarm) for alarm in alarms if alarm.series == period.series)
        if episode.quiet_days >= _QUIET_DAYS_TO_CLOSE and not any(still_high):
            del self.open[period.series]
            now = hour_start(period.end)
            yield _turn(episode, "closed", now, closed_at=now)

    def _raise(self, rise: Rise, now: datetime) -> SignalChange:
        series = rise.check.series
        subject = self._history.subject(series)
        start = hour_start(onset_day(rise, self._history) * 24)
        name = f"{self._dataset}\n{subject.concept}\n{start:%Y-%m-%d}"
        signal_id = hashlib.sha256(name.encode()).hexdigest()[:12]
        signal = Signal(
            id=signal_id,
            event=self._event_behind(rise, subject) or signal_id,
            start=start,
            end=now,
            raised_at=now,
            detector=self._rule.detector,
            **asdict(subject),
            **_figures(rise),
        )
        self.open[series] = Episode(signal, series, rise.check.end, rise.height, rise.height)
        return _turn(self.open[series], "raised", now)

    def _follow(self, episode: Episode, alarm: Check, now: datetime) -> Iterator[SignalChange]:
        # A longer window stands higher above its limit even when nothing has changed.
        if alarm.end - alarm.start > self._period * 24:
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
            figures = _figures(rise) | {"serious": max(rise.posts.serious, episode.signal.serious)}
            yield _turn(episode, "escalated", now, escalated_at=now, end=now, **figures)
        elif settling:
            episode.level = max(episode.level, at_most)

    def _event_behind(self, rise: Rise, subject: Subject) -> str | None:
        """The event of a fresh signal whose posts are largely the ones behind this rise too."""
        check = rise.check
        others = sorted(self.open.values(), key=_seniority)
        if subject.kind == "pair":
            # A drug shares posts with every pair that it is in, however unlike the pairs are.
            named = {other.signal.event for other in others if other.signal.kind == "pair"}
            others = [o for o in others if o.signal.kind == "pair" or o.signal.event not in named]
        for other in others:
            signal = other.signal
            if signal.driver == rise.driver and check.end <= other.told_at + _EVENT_HOURS:
                theirs = self._history.posts(other.series, check.start, check.end)
                shared = len(rise.posts.keys & theirs.keys)
                excess, their_excess = (r.observed - r.expected for r in (rise, signal))
                if shared >= max(excess / 2, their_excess / 4):
                    return signal.event
        return None

    def _is_elevated(self, period: Check) -> bool:
        """Half way to the limit is enough to go on, so that a signal does not flicker."""
        halfway = [(e + limit) / 2 for e, limit in zip(period.expected, period.limit, strict=True)]

        def passes(counts: Sequence[float]) -> bool:
            return any(count > mark for count, mark in zip(counts, halfway, strict=True))

        authors = (self._rule.min_authors + 1) // 2
        return passes(period.counted) and passes(recount(period, self._history, authors)[1])

    def _confirm(self, check: Check) -> Rise | None:
        return confirm(check, self._history, self._rule.min_authors)

    def _precedence(self, alarm: Check) -> tuple[bool, str, int]:
        """Pairs say the most, so they lead an event. Series ids vary with the order of arrival."""
        subject = self._history.subject(alarm.series)
        return subject.kind != "pair", subject.concept, abs(alarm.end - alarm.start - 24)


def _seniority(episode: Episode) -> tuple[bool, datetime, str]:
    return episode.signal.kind != "pair", episode.signal.raised_at, episode.signal.id


def _turn(
    episode: Episode, what: Literal["raised", "escalated", "closed"], now: datetime, **fields: Any
) -> SignalChange:
    signal = replace(episode.signal, **fields)
    milestone = Milestone(what, now, signal.driver, signal.observed, signal.expected, signal.limit)
    episode.signal = replace(signal, history=(*signal.history, milestone))
    return SignalChange(what, now, episode.signal)


def _figures(rise: Rise) -> dict[str, Any]:
    return {
        "driver": rise.driver,
        "measure": rise.measure,
        "window_start": hour_start(rise.check.start),
        "window_end": hour_start(rise.check.end),
        "observed": rise.observed,
        "expected": round(rise.expected, 2),
        "limit": round(rise.limit, 2),
        "posts": len(rise.posts.keys),
        "authors": rise.posts.authors,
        "conversations": rise.posts.authors,
        "reports": rise.posts.reports,
        "serious": rise.posts.serious,
    }
