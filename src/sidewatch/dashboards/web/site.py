"""What every request shares, and the parameters that the page and the API have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from threading import Lock
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request
from sqlalchemy import Connection

from sidewatch.dashboards.charts import MOST_HOURLY_DAYS
from sidewatch.dashboards.scope import LONGEST_DAYS, Scope, open_scope
from sidewatch.dashboards.search import Search
from sidewatch.dashboards.web.access import Access
from sidewatch.errors import SidewatchError
from sidewatch.models.loading import Model, load_model
from sidewatch.records import Analysis, Signal, Span
from sidewatch.settings import Settings
from sidewatch.storage.counts.subjects import Series, find_series
from sidewatch.storage.db.datasets import Dataset, all_datasets
from sidewatch.storage.db.store import Store, StoreError
from sidewatch.storage.signals.episodes import find_signal

LONGEST_POST = 40_000


class NoDatasetError(SidewatchError):
    """Nothing has been replayed or collected yet."""


@dataclass
class Asked:
    dataset: Annotated[
        str | None, Query(description="By default the first live one, or else the first.")
    ] = None
    days: Annotated[
        int | None,
        Query(ge=1, le=LONGEST_DAYS, description="The period's length, without `since`."),
    ] = None
    since: Annotated[date | None, Query(description="From this UTC day on.")] = None
    until: Annotated[
        date | None,
        Query(description="Before this UTC day. By default now, or a replayed dataset's end."),
    ] = None


@dataclass
class Site:
    store: Store
    settings: Settings
    access: Access
    search: Search
    clock: Callable[[], datetime]
    _model: Model | None = None
    _model_lock: Lock = field(default_factory=Lock)

    @contextmanager
    def scope(self, asked: Asked, default_days: int = 30) -> Iterator[Scope]:
        since, until = (
            datetime.combine(day, time(), UTC) if day else None
            for day in (asked.since, asked.until)
        )
        with self.store.read() as connection:
            dataset = _chosen(all_datasets(connection), asked.dataset)
            days = asked.days or default_days
            yield open_scope(connection, dataset, self.clock(), days, since, until)

    def analyze(self, texts: list[str]) -> list[Analysis]:
        """One call at a time, so that pasted posts never take more than one core."""
        with self._model_lock:
            self._model = self._model or load_model(self.settings)
            return self._model.analyze(texts)


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(_site)]
Looking = Annotated[Asked, Depends()]
Phrase = Annotated[str, Query(max_length=200, description="A name, or part of one.")]


def existing_series(scope: Scope, concept: str) -> tuple[int, Series]:
    if found := find_series(scope.connection, scope.dataset, concept):
        return found
    raise HTTPException(404, f"No post in {scope.dataset.name} mentions {concept}.")


def existing_signal(connection: Connection, signal_id: str) -> tuple[Dataset, Signal]:
    try:
        return find_signal(connection, signal_id)
    except SidewatchError as error:
        raise HTTPException(404, f"No signal has the id {signal_id}.") from error


def check_span(scope: Scope, span: Span) -> None:
    if span == "hour" and scope.period.days > MOST_HOURLY_DAYS:
        raise SidewatchError(f"Hours are given for at most {MOST_HOURLY_DAYS} days at a time.")


def status_of(error: SidewatchError) -> int:
    return {StoreError: 503, NoDatasetError: 404}.get(type(error), 400)


def _chosen(datasets: list[Dataset], name: str | None) -> Dataset:
    if not datasets:
        raise NoDatasetError("The store is empty. Fill it with `sidewatch replay FILE`.")
    for dataset in sorted(datasets, key=lambda dataset: not dataset.live):
        if dataset.name == name or not name:
            return dataset
    names = ", ".join(dataset.name for dataset in datasets)
    raise HTTPException(404, f"No dataset is named {name}. There are: {names}")
