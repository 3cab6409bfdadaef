"""Decide who hears of which signals.

One rise usually lifts several series at once: a pair, its drug and its effect. Their signals share
an `event`, and a subscriber gets one message for those that are raised together.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from more_itertools import map_reduce
from sqlalchemy import Connection

from sidewatch.alerts import messages
from sidewatch.alerts.matching import is_about, repeats_a_pair, subjects_of
from sidewatch.alerts.queueing import queue
from sidewatch.records import Signal, SignalChange, prominence
from sidewatch.settings import Settings
from sidewatch.storage.alerts.subscriptions import (
    Interest,
    all_subscriptions,
    follow,
    read_followed,
    unfollow,
)
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.signals.episodes import read_signals
from sidewatch.text.groupings import load_groupings


class _News(NamedTuple):
    what: Literal["raised", "escalated", "closed"]
    lead: Signal


def announce(
    connection: Connection,
    dataset: Dataset,
    changes: Sequence[SignalChange],
    settings: Settings,
    now: datetime,
) -> None:
    """Queue the messages that are owed, in the transaction that made the changes.

    A subscriber follows a signal from the moment it is raised or escalated, so one that only
    later proves serious is still told of, and one left open by a replay is not.
    """
    signals = {change.signal.id: change.signal for change in changes}
    signals |= {signal.id: signal for signal in read_signals(connection, dataset, open_only=True)}
    if not signals:
        return
    risen = {change.signal.id for change in changes if change.what in ("raised", "escalated")}
    escalated = {change.signal.id for change in changes if change.what == "escalated"}
    subjects = _subjects([signals[id] for id in risen], settings) if risen else {}
    followed_by = read_followed(connection, signals)
    for subscription in all_subscriptions(connection):
        interest, before = subscription.interest, followed_by.get(subscription.id, {})
        about = (
            id for id in risen if is_about(interest, dataset, subjects[id], signals[id].country)
        )
        followed = dict.fromkeys(about, False) | before
        told = {id for id in followed if followed[id]}
        wanted = [signals[id] for id in followed if id in told or _qualifies(interest, signals[id])]
        for event, members in map_reduce(sorted(wanted, key=prominence), lambda s: s.event).items():
            news = _news_of(members, told, escalated)
            if news and (news.what != "closed" or interest.closed):
                related = [signal for signal in members if signal is not news.lead]
                message = messages.about_signals(
                    news.what, [news.lead, *related], dataset.name, settings, now
                )
                queue(connection, subscription, f"event/{event}", _stage(news, now), message, now)
        followed |= {signal.id: True for signal in wanted}
        follow(connection, subscription.id, dict(followed.items() - before.items()))
    unfollow(connection, [signal.id for signal in signals.values() if signal.closed_at])


def _subjects(signals: Sequence[Signal], settings: Settings) -> dict[str, set[str]]:
    groupings = load_groupings(settings)
    return {signal.id: subjects_of(groupings, [signal.concept]) for signal in signals}


def _news_of(
    event: Sequence[Signal], told: Collection[str], escalated: Collection[str]
) -> _News | None:
    """What there is to say of one event's signals, to someone who knows of those in `told`."""
    unknown = [signal for signal in event if signal.id not in told]
    if len(unknown) == len(event):
        return _News("raised", unknown[0])
    known = [signal for signal in event if signal.id in told]
    if added := [signal for signal in unknown if _adds_to(known, signal)]:
        return _News("raised", added[0])
    for signal in event:
        if signal.id in escalated:
            return _News("escalated", signal)
    return _News("closed", event[0]) if all(signal.closed_at for signal in event) else None


def _adds_to(known: Sequence[Signal], signal: Signal) -> bool:
    """Each effect that a drug is blamed for is news again, and so is each country."""
    if signal.country and all(other.country != signal.country for other in known):
        return True
    if signal.kind not in ("pair", "stopping"):
        return False
    if signal.country and any(other.concept == signal.concept for other in known):
        return False
    return not repeats_a_pair(signal) or all(other.kind != signal.kind for other in known)


def _stage(news: _News, now: datetime) -> str:
    what, lead = news
    # However often an event jumps, that is worth one message a day, unless its driver changes.
    return f"{what}/{now.date()}/{lead.driver}" if what == "escalated" else f"{what}/{lead.id}"


def _qualifies(interest: Interest, signal: Signal) -> bool:
    return interest.driver in (None, signal.driver) and (signal.serious > 0 or not interest.serious)
