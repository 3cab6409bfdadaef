"""Who decided what about a signal, when and why. Entries are only ever added."""

from datetime import datetime
from typing import get_args

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Column, Connection, Table, Text, select

from sidewatch.errors import SidewatchError
from sidewatch.records import TriageStatus
from sidewatch.storage.db.datasets import lock_dataset
from sidewatch.storage.db.schema import metadata
from sidewatch.storage.db.types import Key, Time
from sidewatch.storage.signals.episodes import find_signal, signals

STATUSES: tuple[TriageStatus, ...] = get_args(TriageStatus)
_LONGEST = {"who": 200, "why": 10_000}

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


def triage_signal(
    connection: Connection, signal_id: str, status: str, *, who: str, why: str, now: datetime
) -> Decision:
    """Give the signal a status, in a write transaction."""
    status = status.lower().replace("-", " ").replace("_", " ")
    if status not in STATUSES:
        raise SidewatchError(f"A signal's status is one of: {', '.join(STATUSES)}.")
    decision = Decision(
        status,
        _checked("who", who),
        now.replace(microsecond=0),
        _checked("why", why),
    )
    # Looked up again under the lock, since a backtest may be replacing the dataset's signals.
    lock_dataset(connection, find_signal(connection, signal_id)[0].name)
    find_signal(connection, signal_id)
    connection.execute(triage_trail.insert().values(signal_id=signal_id, **asdict(decision)))
    connection.execute(signals.update().where(signals.c.id == signal_id).values(triage=status))
    return decision


def read_trail(connection: Connection, signal_id: str) -> list[Decision]:
    """Oldest first."""
    query = select(*triage_trail.c["status", "who", "at", "why"]).order_by(triage_trail.c.id)
    rows = connection.execute(query.where(triage_trail.c.signal_id == signal_id))
    return [Decision(*row) for row in rows]


def triaged_ids(connection: Connection) -> set[str]:
    return set(connection.scalars(select(triage_trail.c.signal_id)))


def _checked(field: str, words: str) -> str:
    # PostgreSQL takes no NUL, and neither database takes a lone surrogate.
    words = words.replace("\0", "").encode(errors="replace").decode().strip()
    if not words:
        raise SidewatchError(f"The triage trail must say {field}.")
    if len(words) > _LONGEST[field]:
        raise SidewatchError(f"Say {field} in at most {_LONGEST[field]:,} characters.")
    return words
