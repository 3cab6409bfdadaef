"""Keep a dataset's classes, groups and syndromes those that the settings define."""

import warnings
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace
from sqlalchemy import Connection

from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.settings import Settings
from sidewatch.storage.db.datasets import (
    USERS_TABLE,
    Dataset,
    find_dataset,
    lock_dataset,
    update_dataset,
)
from sidewatch.storage.db.store import Store
from sidewatch.storage.posts.regrouping import has_posts, regroup_some, rename_unspecified
from sidewatch.text.groupings import Groupings, load_groupings


def groupings_of(settings: Settings) -> Groupings:
    """Every commit needs them, so the user's tables are read again only when they change."""
    tables = [Path(table) for table in (settings.groups, settings.vocabulary) if table]
    return _load(settings, tuple(table.stat().st_mtime_ns for table in tables if table.exists()))


def adopt_groupings(connection: Connection, dataset: Dataset, settings: Settings) -> Dataset:
    """Under the dataset's lock. If they are new to it, its stored posts are due to be regrouped."""
    version = groupings_of(settings).version
    if dataset.follows(version):
        return dataset
    if not dataset.groupings:
        rename_unspecified(connection, dataset)
    marked = USERS_TABLE + version if settings.groups or settings.vocabulary else version
    start = -1 if has_posts(connection, dataset) else None
    update_dataset(connection, dataset, groupings=marked, regrouped_to=start)
    return replace(dataset, groupings=marked, regrouped_to=start)


def regroup(store: Store, name: str, settings: Settings, *, whole: bool = True) -> None:
    """Apply the settings' groupings to what is stored. The counts follow at the next `roll_up`."""
    groupings = groupings_of(settings)
    with store.write() as connection:
        dataset = adopt_groupings(connection, lock_dataset(connection, name), settings)
        more = regroup_some(connection, dataset, groupings)
    while more and whole:
        store.give_way()
        with store.write() as connection:
            dataset = lock_dataset(connection, name)
            more = dataset.follows(groupings.version) and regroup_some(
                connection, dataset, groupings
            )


def regroup_for_reading(store: Store, name: str | None, settings: Settings) -> None:
    """For a query. It only reads if nothing is due, and undoes no table that it was not given."""
    with store.read() as connection:
        dataset = find_dataset(connection, name)
    settled = dataset.groupings is not None and dataset.regrouped_to is None
    # Building the shipped groupings takes time, and writers keep a dataset's up to date.
    if not settings.groups and (settled or (dataset.groupings or "").startswith(USERS_TABLE)):
        return
    same = dataset.follows(groupings_of(settings).version)
    if same and settled:
        return
    if store.read_only or (dataset.live and dataset.groupings and not same):
        # A live dataset's writers would only change them back.
        warnings.warn(
            f"Dataset {dataset.name} is not yet counted by these classes and groups. Give the same "
            "table to whatever feeds it, or to `sidewatch rescore`.",
            stacklevel=2,
        )
        return
    regroup(store, dataset.name, settings)
    roll_up(store, dataset.name)


@lru_cache(maxsize=2)
def _load(settings: Settings, modified: tuple[int, ...]) -> Groupings:
    return load_groupings(settings)
