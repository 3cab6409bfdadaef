"""What every request shares, and the parameters that the page and the API have in common."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from threading import Event, Lock
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Query, Request
from pydantic import BeforeValidator
from sqlalchemy import Connection

from sidewatch.buckets import DAY, to_utc
from sidewatch.dashboards.charts import MOST_HOURLY_DAYS
from sidewatch.dashboards.members import with_members
from sidewatch.dashboards.scope import ALL_TIME, Scope, open_scope
from sidewatch.dashboards.search import Search, subject_named
from sidewatch.dashboards.web.access import Access, Visitor
from sidewatch.dashboards.web.case_filters import CaseQuery
from sidewatch.dashboards.web.origins import Origins
from sidewatch.dashboards.web.outcomes import Outcomes
from sidewatch.dashboards.web.statuses import NoDatasetError, NotFoundError
from sidewatch.desk.cases.desk import CaseDesk
from sidewatch.desk.cases.filters import CaseFilter
from sidewatch.errors import SidewatchError
from sidewatch.models.loading import Model, load_model
from sidewatch.records import Analysis, Signal, Span, Subject
from sidewatch.settings import Settings
from sidewatch.storage.accounts.accounts import Role
from sidewatch.storage.counts.subjects import find_series
from sidewatch.storage.db.datasets import Dataset, all_datasets
from sidewatch.storage.db.store import Store
from sidewatch.storage.posts.mentions import ALWAYS_SLICED
from sidewatch.storage.signals.episodes import find_signal
from sidewatch.text.countries import find_country

LONGEST_POST = 40_000


@dataclass
class Asked:
    dataset: Annotated[
        str | None, Query(description="By default the first live one, or else the first.")
    ] = None
    days: Annotated[
        int | None,
        Query(ge=1, le=ALL_TIME, description="The period's length, or `all`, without `since`."),
        BeforeValidator(lambda days: ALL_TIME if days == "all" else days),
    ] = None
    since: Annotated[date | None, Query(description="From this UTC day on.")] = None
    until: Annotated[
        date | None,
        Query(description="Before this UTC day. By default now, or a replayed dataset's end."),
    ] = None
    through: Annotated[
        date | None, Query(lt=date.max, description="The last UTC day, in place of `until`.")
    ] = None


@dataclass
class Site:
    store: Store
    settings: Settings
    access: Access
    origins: Origins
    search: Search
    clock: Callable[[], datetime]
    outcomes: Outcomes = field(default_factory=Outcomes)
    reviewed: Event = field(default_factory=Event)
    """Set when a review has changed the counts."""
    _model: Model | None = None
    _model_lock: Lock = field(default_factory=Lock)

    @cached_property
    def desk(self) -> CaseDesk:
        return CaseDesk(self.store, self.settings)

    @contextmanager
    def scope(self, asked: Asked, default_days: int = 30) -> Iterator[Scope]:
        until = to_utc(asked.through + DAY if asked.through else asked.until)
        with self.store.read() as connection:
            dataset = _chosen(all_datasets(connection), asked.dataset)
            days = asked.days or default_days
            yield open_scope(connection, dataset, self.clock(), days, to_utc(asked.since), until)

    def cases_asked_for(
        self, asked: Asked, wanted: CaseQuery, default_days: int = ALL_TIME
    ) -> tuple[str, CaseFilter]:
        """For `desk`, which is called outside any scope: it takes a connection of its own."""
        with self.scope(asked, default_days) as scope:
            return scope.dataset.name, wanted.within(scope)

    def subject(self, scope: Scope, name_or_id: str) -> Subject:
        return subject_named(scope, self.settings, self.search.names, name_or_id)

    def concepts(self, scope: Scope, names: Iterable[str]) -> list[str]:
        """Their ids, with those of the members of any class or group."""
        return with_members(self.search.names, [self.subject(scope, n).concept for n in names])

    def analyze(self, texts: list[str]) -> list[Analysis]:
        """One call at a time, so that pasted posts never take more than one core."""
        with self._model_lock:
            self._model = self._model or load_model(self.settings)
            return self._model.analyze(texts)


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def _at_least(role: Role) -> Any:
    async def visitor(request: Request) -> Visitor:
        found: Visitor = request.state.visitor
        if not found.may(role):
            raise HTTPException(403, f"This needs the role {role}, and yours is {found.role}.")
        return found

    return Depends(visitor)


TheSite = Annotated[Site, Depends(_site)]
TheVisitor = Annotated[Visitor, _at_least("viewer")]
Reviewer = Annotated[Visitor, _at_least("reviewer")]
Admin = Annotated[Visitor, _at_least("admin")]
Looking = Annotated[Asked, Depends()]
Phrase = Annotated[str, Query(max_length=200, description="A name, or part of one.")]
PageNumber = Annotated[int, Query(alias="page", ge=1, le=100_000)]


def existing_signal(connection: Connection, signal_id: str) -> tuple[Dataset, Signal]:
    try:
        return find_signal(connection, signal_id)
    except SidewatchError as error:
        raise NotFoundError(f"No signal has the id {signal_id}.") from error


def counted_country(scope: Scope, subject: Subject, country: str | None) -> str | None:
    """The code of the country that was asked for, if any. The subject must be counted in it."""
    if not country:
        return None
    code = find_country(country)
    if subject.kind in ALWAYS_SLICED or find_series(
        scope.connection, scope.dataset, subject.concept, code
    ):
        return code
    raise SidewatchError(
        f"{subject.name} is not charted by country: diseases and syndromes are, and whatever a "
        "subscription asks for by country. `sidewatch counts --country` counts anything."
    )


def check_span(scope: Scope, span: Span) -> None:
    if span == "hour" and scope.period.days > MOST_HOURLY_DAYS:
        raise SidewatchError(f"Hours are given for at most {MOST_HOURLY_DAYS} days at a time.")


def _chosen(datasets: list[Dataset], name: str | None) -> Dataset:
    if not datasets:
        raise NoDatasetError("The store is empty. Fill it with `sidewatch replay FILE`.")
    for dataset in sorted(datasets, key=lambda dataset: not dataset.live):
        if dataset.name == name or not name:
            return dataset
    names = ", ".join(dataset.name for dataset in datasets)
    raise NotFoundError(f"No dataset is named {name}. There are: {names}")
