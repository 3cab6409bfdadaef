"""What each live source asks its platform for, and when that changed. Kept among the bookmarks."""

from collections.abc import Mapping, Set
from datetime import datetime

from msgspec import Struct, field
from sqlalchemy import Connection, select

from sidewatch.storage.db.bookmarks import load_bookmarks, save_bookmark
from sidewatch.storage.db.bulk import select_among
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.schema import series

_PREFIX = "scope:"


class ScopeChange(Struct, frozen=True):
    at: datetime
    unchanged: frozenset[str] = field(name="spared")  # As 0.1.0 stored it.
    """The concepts that were asked for in the same words before and after."""


class _Declared(Struct, frozen=True):
    scope: dict[str, frozenset[str]] = {}
    changes: tuple[ScopeChange, ...] = ()


def declare_scopes(
    connection: Connection,
    dataset: str,
    scopes: Mapping[str, tuple[Mapping[str, Set[str]], datetime]],
) -> None:
    """Note each source's scope, and the time that it holds from. A dataset's first is no change."""
    declared = load_bookmarks(connection, dataset, _PREFIX, _Declared)
    for source, (scope, since) in scopes.items():
        before = declared.get(source, _Declared())
        if scope != before.scope:
            unchanged = frozenset(c for c in scope if scope[c] == before.scope.get(c))
            changes = (*before.changes, ScopeChange(since, unchanged)) if declared else ()
            asked = {concept: frozenset(terms) for concept, terms in scope.items()}
            save_bookmark(connection, dataset, _PREFIX + source, _Declared(asked, changes))


def scope_changes(connection: Connection, dataset: Dataset) -> list[ScopeChange]:
    declared = load_bookmarks(connection, dataset.name, _PREFIX, _Declared)
    return [change for source in declared.values() for change in source.changes]


def series_about(connection: Connection, dataset: Dataset, concepts: Set[str]) -> set[int]:
    """The ids of the concepts' own series, and of the pairs that they are in."""
    ids = select(series.c.id).where(series.c.dataset_id == dataset.id)
    return {
        series_id
        for column in series.c["concept", "drug", "effect"]
        for (series_id,) in select_among(connection, ids, column, concepts)
    }
