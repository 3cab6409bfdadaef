"""Decide on a signal, and on the others of its event."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import Connection

from sidewatch.errors import SidewatchError
from sidewatch.records import Signal
from sidewatch.storage.db.store import Store
from sidewatch.storage.signals.episodes import find_signal, lock_signals, read_event
from sidewatch.storage.signals.triage import Decision, read_trail, record_decision


class AlreadyDecidedError(SidewatchError):
    """A colleague decided first. Nothing was written."""


def triage(
    store: Store,
    signal_id: str,
    status: str,
    *,
    who: str,
    why: str,
    now: datetime,
    whole_event: bool = True,
    seen: Mapping[str, str] | None = None,
) -> list[Decision]:
    """Record the decision, and return the signal's trail. Asking twice writes once.

    `seen` gives, by signal id, the statuses that the user was shown. If one has changed since,
    nothing is written. A signal that was not shown and was decided on its own is left as it is.
    """
    decision = Decision.checked(status, who, now, why)
    with store.write() as connection:
        lock_signals(connection, find_signal(connection, signal_id)[0])
        # Read again under the lock, since a backtest may have replaced the dataset's signals.
        dataset, lead = find_signal(connection, signal_id)
        event = read_event(connection, dataset, lead.event) if whole_event else [lead]
        along = {signal.id for signal in event if goes_with(connection, signal.id, lead.id)}
        for signal in event:
            latest = read_trail(connection, signal.id)[-1:]
            if latest and latest[0].repeats(decision):
                continue
            _refuse_if_changed(signal, latest, seen or {})
            if signal.id in along or signal.id in (seen or ()):
                record_decision(connection, signal, decision)
        return read_trail(connection, signal_id)


def goes_with(connection: Connection, signal_id: str, lead_id: str) -> bool:
    """Whether a decision on the lead covers it: it is undecided, or was decided with the lead."""
    own, leads = (read_trail(connection, one)[-1:] for one in (signal_id, lead_id))
    return not own or own[0].status == "new" or (bool(leads) and own[0].repeats(leads[0]))


def _refuse_if_changed(signal: Signal, latest: list[Decision], seen: Mapping[str, str]) -> None:
    if latest and seen.get(signal.id, signal.triage) != signal.triage:
        [first] = latest
        raise AlreadyDecidedError(
            f"{first.who} marked {signal.name} as {first.status} at {first.at:%Y-%m-%d %H:%M} UTC, "
            f"saying: {first.why}. Your decision was not saved. Decide again if you disagree."
        )
