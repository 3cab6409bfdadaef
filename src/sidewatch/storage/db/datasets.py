"""Named collections, each with its own counts and signals."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection, Select, select, text

from sidewatch.errors import SidewatchError
from sidewatch.storage.db.bulk import insert_missing, upsert_rows
from sidewatch.storage.db.schema import changed_days, datasets

USERS_TABLE = "own:"
"""Begins the version of groupings that a user's table had a part in."""

# Only this ends a client that froze half way through sending a statement. PostgreSQL has it from
# version 17. A `patient` transaction, which has no limit on its statements, has none on this.
_LONGEST_HOLD = "60s"
_LIMIT_THE_HOLD = text(
    "SELECT set_config('transaction_timeout', :limit, true)"
    " WHERE current_setting('transaction_timeout', true) IS NOT NULL"
    " AND current_setting('statement_timeout') <> '0'"
)


class Dataset(Struct, frozen=True):
    id: int
    name: str
    key_id: str
    live: bool
    """Fed by a live source. Only then is anybody notified."""
    revision: int
    groupings: str | None = None
    regrouped_to: int | None = None
    evidence_days: int | None = None

    def follows(self, groupings: str) -> bool:
        """Whether new posts are put in the classes and groups of that version."""
        return (self.groupings or "").removeprefix(USERS_TABLE) == groupings

    @property
    def simulated(self) -> bool:
        """Its name says that no real person wrote its posts, and so must whatever shows them."""
        return self.name == "demo" or self.name.startswith(("demo-", "simulated"))


class MismatchError(SidewatchError):
    """The batch does not belong in the dataset that it names."""


def all_datasets(connection: Connection) -> list[Dataset]:
    return _read(connection, select(datasets).order_by(datasets.c.name))


def find_dataset(connection: Connection, name: str | None) -> Dataset:
    """The dataset of that name or, with no name, the only one."""
    known = all_datasets(connection)
    matching = [dataset for dataset in known if name in (None, dataset.name)]
    if len(matching) == 1:
        return matching[0]
    if not known:
        raise SidewatchError("The store is empty. Fill it with `sidewatch replay FILE`.")
    names = ", ".join(dataset.name for dataset in known)
    problem = "The store holds several datasets" if name is None else f"No dataset is named {name}"
    raise SidewatchError(f"{problem}. Give --dataset one of: {names}")


def lock_dataset(connection: Connection, name: str) -> Dataset:
    """Be the dataset's only writer until the transaction ends, so writers cannot deadlock."""
    for dataset in _read(connection, select(datasets).filter_by(name=name).with_for_update()):
        if connection.dialect.name == "postgresql":
            connection.execute(_LIMIT_THE_HOLD, {"limit": _LONGEST_HOLD})
        return dataset
    raise SidewatchError(f"Dataset {name} has been deleted.")


def claim_dataset(connection: Connection, name: str, key_id: str, *, live: bool) -> Dataset:
    """Lock the dataset for new posts, making it if need be."""
    if connection.scalar(select(datasets.c.id).where(datasets.c.name == name)) is None:
        row = {"name": name, "key_id": key_id, "live": live, "revision": 0}
        insert_missing(connection, datasets, [row])
    dataset = lock_dataset(connection, name)
    if dataset.key_id != key_id:
        raise MismatchError(
            f"Dataset {name} was made with another hashing key, so its posts would count twice. "
            "Restore that key (SIDEWATCH_KEY or the key file), or use a new dataset."
        )
    if live and not dataset.live:
        update_dataset(connection, dataset, live=True)
        return replace(dataset, live=True)
    return dataset


def update_dataset(connection: Connection, dataset: Dataset, **values: object) -> None:
    connection.execute(datasets.update().where(datasets.c.id == dataset.id).values(**values))


def mark_revised(connection: Connection, dataset: Dataset, days: Iterable[datetime] = ()) -> None:
    """Say that counts, volume or coverage have changed, and on which days."""
    raised = datasets.update().filter_by(id=dataset.id).values(revision=datasets.c.revision + 1)
    revision = connection.scalar(raised.returning(datasets.c.revision))
    rows = [{"dataset_id": dataset.id, "day": day, "revision": revision} for day in sorted(days)]
    upsert_rows(connection, changed_days, rows)


def _read(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Dataset]:
    return [Dataset(*row) for row in connection.execute(query)]
