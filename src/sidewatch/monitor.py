"""Everything that the command line does with a store, for Python programs."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args

from sqlalchemy import Connection

from sidewatch.buckets import Moment
from sidewatch.desk.choices import check_choice, checked_period, checked_time
from sidewatch.desk.naming import concept_named
from sidewatch.errors import SidewatchError
from sidewatch.files.frames import Results, results_of
from sidewatch.files.saving import saving
from sidewatch.files.table_writing import save_table
from sidewatch.pipeline.intake.regroup import regroup_for_reading
from sidewatch.pipeline.intake.unlinked import Unlinked, most_unlinked
from sidewatch.pipeline.judging.counts import find_counts
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.records import (
    BusyConversation,
    Event,
    Rejection,
    SeriesKind,
    Signal,
    SignalChange,
    Span,
    Tally,
)
from sidewatch.settings import Settings
from sidewatch.storage.counts.reading import Count, Selection
from sidewatch.storage.counts.volume import Extent, extents
from sidewatch.storage.db.datasets import Dataset, find_dataset
from sidewatch.storage.db.store import Store
from sidewatch.storage.posts.evidence import Evidence, kept_analyses, read_evidence
from sidewatch.storage.posts.rejections import read_rejections
from sidewatch.text.countries import find_country

# The model, the statistics and the web page are imported where they are used: a query needs none.
if TYPE_CHECKING:
    from sidewatch.agents.local.feed import Feed
    from sidewatch.desk.cases.corrections import Correction
    from sidewatch.desk.cases.desk import CaseDesk
    from sidewatch.desk.cases.rows import Case, Row
    from sidewatch.pipeline.intake.rescore import Rescored
    from sidewatch.storage.alerts.subscriptions import Subscription
    from sidewatch.storage.cases.reviews import Review
    from sidewatch.storage.signals.pairs import PairStatistics
    from sidewatch.storage.signals.triage import Decision

File = str | PathLike[str]


class Monitor:
    """One dataset in one store. Other keywords are settings, such as `model` or `vocabulary`.

    Without a `dataset`, dumps go to "replay", live posts to "live" (X's to "x"), and queries to
    the one that was last replayed or ingested, or else the only one. A time may be a date or an
    ISO 8601 string, and is in UTC unless it names a zone.
    """

    def __init__(self, db: File | None = None, dataset: str | None = None, **settings: Any) -> None:
        self.settings = Settings.load(db=db, **settings)
        self._named = self._current = dataset
        self._store: Store | None = None
        self._cases: CaseDesk | None = None
        self._feeds: dict[tuple[str, bool], Feed] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._store:
            self._store.close()

    # Bringing posts in

    def replay(
        self,
        *files: File,
        workers: int | None = None,
        restart: bool = False,
        since: Moment | None = None,
        until: Moment | None = None,
        speed: float | None = None,
        **layout: Any,
    ) -> Tally:
        """Count the posts in dumps. `layout` takes `text_column`, `timezone` and their like."""
        from sidewatch.agents.local.replay import replay
        from sidewatch.streams.dumps import ReadOptions

        options = ReadOptions(since=checked_time(since), until=checked_time(until), **layout)
        self._current = self._named or "replay"
        return replay(
            self.settings,
            [fspath(file) for file in files],
            self._current,
            options=options,
            workers=workers,
            restart=restart,
            speed=speed,
        )

    def watch(self, *sources: str, stop: threading.Event | None = None) -> Tally:
        """Follow "bluesky", "mastodon" or "x", with alerts, until `stop` is set."""
        from sidewatch.agents.local.watch import watch

        return watch(self.settings, sources, self._named, stop=stop)

    def ingest(self, events: Iterable[Event], *, live: bool = False) -> Tally:
        """Count events from a source of your own. If it is `live`, also `tick` regularly."""
        from sidewatch.agents.local.feed import Feed

        self._current = self._named or ("live" if live else "replay")
        if (key := (self._current, live)) not in self._feeds:
            self._feeds[key] = Feed(self.settings, self._current, live=live)
        return self._feeds[key].ingest(self._open(create=True), events)

    def tick(self, now: Moment | None = None) -> list[SignalChange]:
        """Judge the live datasets, deliver their alerts, and expire old text."""
        from sidewatch.pipeline.judging.tick import tick

        return tick(self._open(), self.settings, checked_time(now) or _now(), force=True)

    def rescore(self, on_progress: Callable[[int], object] = lambda _: None) -> "Rescored":
        """Bring the posts whose text is still kept under this monitor's model and vocabulary."""
        from sidewatch.pipeline.intake.analyser import Analyser
        from sidewatch.pipeline.intake.rescore import rescore
        from sidewatch.pipeline.judging.backtest import refresh

        dataset = self._dataset()
        done = rescore(self._open(), Analyser(self.settings), dataset, self.settings, on_progress)
        refresh(self._open(), dataset.name, self.settings)
        return done

    # Counts, and what is behind them

    def datasets(self) -> Results[Extent]:
        with self._open().read() as connection:
            return results_of(Extent, extents(connection))

    def counts(self, *names: str, **selection: Any) -> Results[Count]:
        """As `stream_counts`, all at once."""
        return results_of(Count, self.stream_counts(*names, **selection))

    def stream_counts(
        self,
        *names: str,
        bucket: Span = "day",
        kind: SeriesKind | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        top: int | None = None,
        country: str | None = None,
    ) -> Iterator[Count]:
        """Each series' buckets in time order or, with `top`, the largest series summed."""
        check_choice("bucket", bucket, get_args(Span))
        check_choice("kind", kind or None, get_args(SeriesKind))
        with self._reading() as (connection, dataset):
            concepts = [concept_named(connection, dataset, self.settings, name) for name in names]
            selection = Selection(
                bucket, kind, concepts, *checked_period(since, until), _country(country)
            )
        yield from find_counts(self._open(), dataset, selection, top)

    def evidence(
        self,
        name: str,
        effect: str | None = None,
        *,
        since: Moment | None = None,
        until: Moment | None = None,
        reports_only: bool = False,
        limit: int | None = 50,
        country: str | None = None,
    ) -> Results[Evidence]:
        """The newest posts behind a series, or behind a drug and its `effect`."""
        with self._reading() as (connection, dataset):
            posts = read_evidence(
                connection,
                dataset,
                concept_named(connection, dataset, self.settings, name, effect),
                *checked_period(since, until),
                reports_only=reports_only,
                limit=limit,
                country=_country(country),
            )
        return results_of(Evidence, posts)

    def unlinked(self, limit: int = 50, *, effects: bool = False) -> Results[Unlinked]:
        with self._reading() as (connection, dataset):
            found = most_unlinked(kept_analyses(connection, dataset), limit, effects)
        return results_of(Unlinked, found)

    def rejected(self) -> Results[Rejection]:
        with self._reading() as (connection, dataset):
            return results_of(Rejection, read_rejections(connection, dataset))

    # Cases

    def listing(self, *names: str, **wanted: Any) -> "Results[Row]":
        """As `stream_listing`, all at once."""
        from sidewatch.desk.cases.rows import Row

        return results_of(Row, self.stream_listing(*names, **wanted))

    def stream_listing(self, *names: str, **wanted: Any) -> "Iterator[Row]":
        """One row for each case, drug and effect or situation, serious and unknown ones first.

        `wanted` takes `drug`, `effect`, `situation`, `serious`, `criterion`, `known`, `country`,
        `min_score`, `status`, `since` and `until`.
        """
        from sidewatch.desk.cases.filters import CaseFilter

        return self._desk().listing(self._current, CaseFilter.checked(names=names, **wanted))

    def export_listing(self, output: File, *names: str, **wanted: Any) -> None:
        """To a .csv, .xlsx, .jsonl or .parquet file."""
        from sidewatch.desk.cases.desk import LISTING_COLUMNS

        save_table(self.stream_listing(*names, **wanted), LISTING_COLUMNS, Path(output))

    def case(self, case_id: str) -> "Case":
        return self._desk().case(case_id)

    def case_trail(self, case_id: str) -> "list[Review]":
        """It can still be read when the case's post has been deleted."""
        return self._desk().trail(case_id)

    def review(
        self,
        case_id: str,
        verdict: str,
        *,
        who: str,
        why: str = "",
        rows: "Sequence[Correction]" = (),
    ) -> "Case":
        """ "confirm" it, "reject" it, or "correct" it to have exactly these `rows`."""
        return self._desk().review(case_id, verdict, who=who, why=why, rows=rows)

    def e2b(
        self,
        *case_ids: str,
        sender: str,
        receiver: str,
        output: File,
        sender_type: str = "other",
        sender_country: str | None = None,
    ) -> list[str]:
        """Write confirmed cases as one E2B(R3) batch, and return what is left to do on them."""
        from sidewatch.desk.cases.e2b import Sender

        reports = self._desk().e2b(case_ids, Sender(sender, sender_type, sender_country), receiver)
        with saving(Path(output)) as file:
            file.write(reports.xml)
        return reports.notices

    def export_labels(self, output: File) -> int:
        """Write the reviewed posts as JSON lines for `sidewatch train`, and return their number."""
        labels = list(self._desk().labels(self._current))
        if not labels:
            raise SidewatchError("No reviewed case still has its text, so there are no labels.")
        save_table(labels, {}, Path(output), "jsonl")
        return len(labels)

    # Signals

    def signals(
        self, *, since: Moment | None = None, until: Moment | None = None, **given: Any
    ) -> Results[Signal]:
        """The episodes that overlap the period. Where none could be judged yet, it warns.

        It filters by `kind`, `country`, `driver`, `status` and `open_only`. Other keywords are
        settings to try, such as `detector` or `min_authors`, and then nothing is stored.
        """
        from sidewatch.desk.signal_lookup import find_signals

        trial = {name: given.pop(name) for name in Settings.__struct_fields__ if name in given}
        store = self._open()
        findings = find_signals(store, self.settings, self._current, since, until, trial, **given)
        if not findings.judging and findings.note:
            warnings.warn(findings.note, stacklevel=2)
        return results_of(Signal, findings.signals)

    def busy_conversations(
        self, *, since: Moment | None = None, until: Moment | None = None
    ) -> Results[BusyConversation]:
        """The threads that lifted a series and raised no signal, the latest first."""
        from sidewatch.pipeline.judging.backtest import read_findings

        period = checked_period(since, until)
        findings = read_findings(self._open(), self._current, self.settings, *period)
        return results_of(BusyConversation, findings.conversations)

    def collected_by(self, drugs: Sequence[str] | None = None, *, guess: bool = False) -> list[str]:
        """The drugs that a dump is taken to have been searched by. Give `drugs` to correct it."""
        from sidewatch.desk.search_terms import set_collected_by
        from sidewatch.pipeline.judging.backtest import read_findings

        if guess or drugs is not None:
            set_collected_by(self._open(), self._current, self.settings, None if guess else drugs)
        return read_findings(self._open(), self._current, self.settings).collected_by

    def triage(
        self, signal_id: str, status: str, *, who: str, why: str, alone: bool = False
    ) -> "list[Decision]":
        """Mark it "new", "under review", "validated" or "dismissed", and return its trail.

        The other signals of its event go with it, unless it is to be decided `alone`.
        """
        from sidewatch.desk.triage import triage

        return triage(
            self._open(), signal_id, status, who=who, why=why, now=_now(), whole_event=not alone
        )

    def export(self, signal_id: str, output: File) -> None:
        """Write a signal with its counts, triage and posts: as CSV to a .csv file, or else JSON."""
        from sidewatch.desk.signal_export import gather_export, save_export

        with self._open().read() as connection:
            save_export(gather_export(connection, signal_id), Path(output))

    def disproportionality(
        self, *, since: Moment | None = None, until: Moment | None = None, **wanted: Any
    ) -> "Results[PairStatistics]":
        """Drug-effect pairs with PRR, ROR, IC and EBGM, the highest first. Exploratory.

        `wanted` takes `drug`, `effect`, `classes` and `min_reports`.
        """
        from sidewatch.desk.signal_lookup import rank_pairs
        from sidewatch.storage.signals.pairs import PairStatistics

        pairs = rank_pairs(self._open(), self.settings, self._current, since, until, **wanted)
        return results_of(PairStatistics, pairs)

    # Alerts and reports

    def subscribe(self, destination: str, **interest: Any) -> "Subscription":
        """`interest` takes `drugs`, `symptoms`, `diseases`, `pairs`, `serious` and their like."""
        from sidewatch.alerts.subscribing import add_subscription

        store = self._open(create=True)
        interest.setdefault("dataset", self._named)
        return add_subscription(store, self.settings, destination, _now(), **interest)

    def subscriptions(self) -> "list[Subscription]":
        from sidewatch.alerts.subscribing import list_subscriptions

        return list_subscriptions(self._open())

    def test_subscription(self, subscription_id: str) -> None:
        from sidewatch.alerts.subscribing import send_test

        send_test(self._open(), self.settings, subscription_id, _now())

    def unsubscribe(self, subscription_id: str) -> None:
        from sidewatch.alerts.subscribing import remove_subscription

        remove_subscription(self._open(), subscription_id)

    def report(
        self,
        output: File,
        *watch: str,
        since: Moment | None = None,
        until: Moment | None = None,
        periodic: bool = False,
        with_text: bool = False,
    ) -> None:
        """Write one self-contained HTML file, about everything or the names in `watch`.

        If it is `periodic`, it is the periodic safety form for the one drug or class named.
        """
        from sidewatch.dashboards.report import write_report

        write_report(
            self._open(),
            self.settings,
            Path(output),
            dataset=self._current,
            since=checked_time(since),
            until=checked_time(until),
            watch=watch,
            periodic=periodic,
            with_text=with_text,
        )

    def _open(self, *, create: bool = False) -> Store:
        self._store = self._store or Store(self.settings.db, create=create)
        return self._store

    def _desk(self) -> "CaseDesk":
        from sidewatch.desk.cases.desk import CaseDesk

        self._cases = self._cases or CaseDesk(self._open(), self.settings)
        return self._cases

    def _dataset(self) -> Dataset:
        with self._open().read() as connection:
            dataset = find_dataset(connection, self._current)
        regroup_for_reading(self._open(), dataset.name, self.settings)
        if not dataset.live:
            roll_up(self._open(), dataset.name)  # A replay may have been stopped short of it.
        return dataset

    @contextmanager
    def _reading(self) -> Iterator[tuple[Connection, Dataset]]:
        dataset = self._dataset()
        with self._open().read() as connection:
            yield connection, dataset


def _country(name: str | None) -> str | None:
    return find_country(name) if name else None


def _now() -> datetime:
    return datetime.now(UTC)
