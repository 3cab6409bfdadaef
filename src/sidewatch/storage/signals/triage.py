"""Who decided what about a signal, when and why. Entries are only ever added."""

from datetime import datetime
from typing import Self, get_args

from msgspec import Struct
from msgspec.structs import asdict, replace
from sqlalchemy import Column, Connection, Table, Text, select

from sidewatch.errors import SidewatchError
from sidewatch.records import Signal, TriageStatus
from sidewatch.storage.db.schema import metadata
from sidewatch.storage.db.typed_text import checked_words
from sidewatch.storage.db.types import Key, Time
from sidewatch.storage.signals.episodes import signals

STATUSES: tuple[TriageStatus, ...] = get_args(TriageStatus)

triage_trail = Table(
    "triage_trail",
    metadata,
    Column("id", Key, primary_key=True),
    Column("signal_id", Text, nullable=False, index=True),
    Column("status", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("at", Time, nullable=False),
    Column("why", Text, nullable=False),
)


class Decision(Struct, frozen=True):
    status: TriageStatus
    who: str
    at: datetime
    why: str

    @classmethod
    def checked(cls, status: str, who: str, at: datetime, why: str) -> Self:
        """From what a user typed."""
        status = status.lower().replace("-", " ").replace("_", " ")
        if status not in STATUSES:
            raise SidewatchError(f"A signal's status is one of: {', '.join(STATUSES)}.")
        return cls(
            status, checked_words("who", who), at.replace(microsecond=0), checked_words("why", why)
        )

    def repeats(self, other: "Decision") -> bool:
        return (self.status, self.who, self.why) == (other.status, other.who, other.why)


def record_decision(connection: Connection, signal: Signal, decision: Decision) -> None:
    connection.execute(triage_trail.insert().values(signal_id=signal.id, **asdict(decision)))
    decided = replace(signal, triage=decision.status)
    update = signals.update().values(triage=decided.triage, priority=decided.priority)
    connection.execute(update.where(signals.c.id == signal.id))


def read_trail(connection: Connection, signal_id: str) -> list[Decision]:
    """Oldest first."""
    query = select(*triage_trail.c["status", "who", "at", "why"]).order_by(triage_trail.c.id)
    rows = connection.execute(query.where(triage_trail.c.signal_id == signal_id))
    return [Decision(*row) for row in rows]


def triaged_ids(connection: Connection) -> set[str]:
    return set(connection.scalars(select(triage_trail.c.signal_id)))
