"""Everything that an analyst does with cases. The command line, Python and the page call this."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from more_itertools import chunked
from msgspec.structs import replace
from sqlalchemy import Connection

from sidewatch.desk.cases.corrections import Correction
from sidewatch.desk.cases.filters import CaseFilter, criteria_for
from sidewatch.desk.cases.labels import label_of
from sidewatch.desk.cases.periodic import MOST_SERIOUS_CASES, DecidedSignal, Periodic, tabulate
from sidewatch.desk.cases.reviewing import is_repeat, record_review, refuse_if_changed
from sidewatch.desk.cases.rows import Case, Row, present
from sidewatch.desk.choices import check_choice
from sidewatch.errors import SidewatchError
from sidewatch.files.table_writing import columns_of
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.pipeline.known_effects import known_effects_version, read_known_effects
from sidewatch.settings import Settings
from sidewatch.storage.cases.queue import (
    Criteria,
    count_alike_cases,
    count_cases,
    matching_positions,
    read_queue,
)
from sidewatch.storage.cases.reading import StoredCase, dataset_of, read_cases
from sidewatch.storage.cases.reviews import Action, Review, read_trails, reviewed_keys
from sidewatch.storage.cases.tables import case_key
from sidewatch.storage.db.datasets import Dataset, all_datasets, find_dataset, lock_dataset
from sidewatch.storage.db.store import Store
from sidewatch.storage.db.typed_text import checked_words
from sidewatch.storage.signals.triage import read_trail
from sidewatch.text.known_effects import KnownEffects
from sidewatch.text.names import Names, load_names

if TYPE_CHECKING:
    from sidewatch.desk.cases.e2b import SafetyReports, Sender

LISTING_COLUMNS = columns_of(Row)
EVERY_CASE = CaseFilter()

_ACTIONS: dict[str, Action] = {"confirm": "confirmed", "reject": "rejected", "correct": "corrected"}
_CASES_PER_READ = 500
_PLACES_PER_READ = 10_000


class NoSuchCaseError(SidewatchError):
    """There never was such a case, or its post has been deleted or edited into something else."""


class CaseDesk:
    """Threads may share one. A `dataset` of None means the store's only one."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._known: tuple[str, KnownEffects | None] | None = None

    @cached_property
    def names(self) -> Names:
        return load_names(self._settings)

    @property
    def known_effects(self) -> KnownEffects | None:
        """Read again when its file changes."""
        version = known_effects_version(self._settings)
        if self._known is None or self._known[0] != version:
            self._known = version, read_known_effects(self._settings)
        return self._known[1]

    def queue(
        self, dataset: str | None, wanted: CaseFilter = EVERY_CASE, limit: int = 25, offset: int = 0
    ) -> list[Case]:
        """Serious cases first, then those with an effect that is not known, then the newest."""
        with self._finding(dataset, wanted) as (connection, found, criteria):
            places = read_queue(connection, found, criteria, offset + limit)
            return self._cases(connection, found, [place.key for place in places[offset:]])

    def count(
        self, dataset: str | None, wanted: CaseFilter = EVERY_CASE, at_most: int | None = 10_000
    ) -> int:
        """It stops at `at_most`, since counting a million takes longer than a page should."""
        with self._finding(dataset, wanted) as (connection, found, criteria):
            return count_cases(connection, found, criteria, at_most)

    def listing(self, dataset: str | None, wanted: CaseFilter = EVERY_CASE) -> Iterator[Row]:
        """The rows that meet the filter, in the queue's order and in constant memory.

        No transaction is open while the caller has a row, so a slow reader holds nothing back.
        """
        with self._finding(dataset, wanted) as (connection, found, criteria):
            places = read_queue(connection, found, criteria, _CASES_PER_READ)
        known = self.known_effects
        while places:
            for keys in chunked((place.key for place in places), _CASES_PER_READ):
                with self._store.read() as connection:
                    positions = matching_positions(connection, found, criteria, keys)
                    cases = read_cases(connection, keys)
                for case in cases:
                    met = [f for i, f in enumerate(case.findings) if (case.key, i) in positions]
                    yield from present(replace(case, findings=met), found, known).rows
            with self._store.read() as connection:
                places = read_queue(connection, found, criteria, _PLACES_PER_READ, places[-1])

    def case(self, case_id: str) -> Case:
        with self._store.read() as connection:
            dataset, stored = _find(connection, case_id)
            return self._cases(connection, dataset, [stored.key])[0]

    def trail(self, case_id: str) -> list[Review]:
        """Oldest first. It can still be read when the post has been deleted."""
        key = case_key(case_id)
        with self._store.read() as connection:
            trail = read_trails(connection, [key]).get(key, [])
            if not trail:
                _find(connection, case_id)
            return trail

    def review(
        self,
        case_id: str,
        verdict: str,
        *,
        who: str,
        why: str = "",
        rows: Sequence[Correction] = (),
        seen: int | None = None,
        version: str | None = None,
        now: datetime | None = None,
    ) -> Case:
        """Record the decision, bring the counts up to date, and return the case as it then is.

        To correct it, give all the `rows` that it should have; it still needs confirming. Only a
        confirmation needs no `why`. If the trail has grown past the `seen` entries that the user
        was shown, or the case is no longer of that `version`, nothing is written.
        """
        check_choice("review", verdict or "", _ACTIONS)
        if rows and verdict != "correct":
            raise SidewatchError(f"Only a correction changes rows. Correct it, then {verdict} it.")
        why = checked_words("why", why) if why.strip() or verdict != "confirm" else ""
        at = (now or datetime.now(UTC)).replace(microsecond=0)
        review, names = Review(_ACTIONS[verdict], checked_words("who", who), at, why), self.names
        with self._store.write() as connection:
            dataset = lock_dataset(connection, _find(connection, case_id)[0].name)
            _, case = _find(connection, case_id)  # Its post may have changed before the lock.
            trail = read_trails(connection, [case.key]).get(case.key, [])
            if not is_repeat(trail, review):
                refuse_if_changed(case, trail, seen, version)
                record_review(connection, dataset, case, review, rows, self._settings, names)
        roll_up(self._store, dataset.name)
        return self.case(case_id)

    def labels(self, dataset: str | None) -> Iterator[dict[str, Any]]:
        """Reviewed posts whose text is still kept, for `sidewatch train`."""
        with self._store.read() as connection:
            found = find_dataset(connection, dataset)
            for keys in chunked(reviewed_keys(connection, found), _CASES_PER_READ):
                yield from filter(None, map(label_of, self._cases(connection, found, keys)))

    def e2b(
        self, case_ids: Sequence[str], sender: "Sender", receiver: str, now: datetime | None = None
    ) -> "SafetyReports":
        """Confirmed cases as one E2B(R3) batch. Show the user its `notices`."""
        from sidewatch.desk.cases.e2b import safety_reports

        cases = list({case.id: case for case in map(self.case, case_ids)}.values())
        return safety_reports(cases, sender, receiver, self._settings, now or datetime.now(UTC))

    def periodic(
        self,
        dataset: str | None,
        name: str,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Periodic:
        """The figures of a periodic report on a drug or a class."""
        from sidewatch.pipeline.judging.backtest import read_findings

        subject = self.names.find(name, "drug")
        drugs = {subject.concept, *(member.id for member in self.names.members(subject.concept))}
        judged = read_findings(self._store, dataset, self._settings, since, until)
        up_to_the_end = CaseFilter(drug=subject.concept, until=until)
        with self._finding(dataset, up_to_the_end) as (connection, found, criteria):
            criteria = replace(criteria, counted_only=True)
            alike = count_alike_cases(connection, found, criteria, since)
            table = tabulate(alike, drugs, self.names, self.known_effects)
            serious = replace(criteria, serious=True, since=since)
            serious_keys = [
                p.key for p in read_queue(connection, found, serious, MOST_SERIOUS_CASES)
            ]
            return Periodic(
                subject=subject,
                dataset=found.name,
                simulated=found.simulated,
                since=since,
                until=until,
                table=table,
                serious_cases=self._cases(connection, found, serious_keys),
                signals=[
                    DecidedSignal(signal, read_trail(connection, signal.id))
                    for signal in judged.signals
                    if drugs & {signal.concept, signal.drug}
                ],
                signals_note=judged.note,
            )

    @contextmanager
    def _finding(
        self, dataset: str | None, wanted: CaseFilter
    ) -> Iterator[tuple[Connection, Dataset, Criteria]]:
        with self._store.read() as connection:
            found, known = find_dataset(connection, dataset), self.known_effects
            yield connection, found, criteria_for(connection, found, wanted, self.names, known)

    def _cases(self, connection: Connection, dataset: Dataset, keys: Sequence[int]) -> list[Case]:
        trails, known = read_trails(connection, keys), self.known_effects
        return [
            present(case, dataset, known, trails.get(case.key, ()))
            for case in read_cases(connection, keys)
        ]


def _find(connection: Connection, case_id: str) -> tuple[Dataset, StoredCase]:
    key = case_key(case_id)
    for case in read_cases(connection, [key]):
        dataset_id = dataset_of(connection, key)
        return next(d for d in all_datasets(connection) if d.id == dataset_id), case
    if read_trails(connection, [key]):
        raise NoSuchCaseError(f"Case {case_id} is gone with its post. Only its trail is left.")
    raise NoSuchCaseError(f"There is no case {case_id}. `sidewatch listing` shows them.")
