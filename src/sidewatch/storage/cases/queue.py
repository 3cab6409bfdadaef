"""Find cases, in the order in which to review them."""

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    Select,
    Text,
    and_,
    cast,
    false,
    func,
    literal,
    or_,
    select,
    true,
)

from sidewatch.storage.cases.tables import REVIEWED, Status, findings
from sidewatch.storage.db.bulk import select_among
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import within

_f = findings.c
_NEWEST_FIRST = _f.created_at.desc(), _f.post_key.desc()
_BETWEEN_FIELDS, _BETWEEN_FINDINGS = "\x1f", "\x1e"  # ASCII's separators, which no id holds.


class Topic(Struct, frozen=True):
    """A finding is on a topic if its drug, its effect or its situation is among these."""

    drugs: Collection[str] = ()
    effects: Collection[str] = ()
    situations: Collection[str] = ()


class Criteria(Struct, frozen=True, kw_only=True):
    """A finding must meet all of them. A case is found if one of its findings is."""

    topics: Collection[Topic] = ()
    on_stopping: bool = False
    """Keep only the effects that came of stopping the drug."""
    serious: bool | None = None
    criterion: str | None = None
    known: bool | None = None
    country: str | None = None
    min_score: float | None = None
    status: Status | None = None
    counted_only: bool = False
    """Leave rejected cases out."""
    since: datetime | None = None
    until: datetime | None = None
    known_effects: Mapping[str, Set[str]] = {}
    """The effects that are known, for each drug of which any are."""


class CountedFinding(NamedTuple):
    """What the finding lacks is empty."""

    status: Status
    drug: str
    effect: str
    effect_name: str | None
    situation: str
    serious: str


class AlikeCases(NamedTuple):
    findings: list[CountedFinding]
    in_period: bool
    cases: int


class Place(NamedTuple):
    """Where a case is in the queue."""

    part: int
    created_at: datetime
    key: int


def read_queue(
    connection: Connection,
    dataset: Dataset,
    criteria: Criteria,
    limit: int,
    after: Place | None = None,
) -> list[Place]:
    """Serious cases first. Among those and among the rest, unknown effects, then the newest.

    Each part is read along the queue's index, so the first cases come at once however many follow.
    """
    places: list[Place] = []
    for part, query in enumerate(_parts(connection, dataset, criteria)):
        if len(places) == limit or (after and part < after.part):
            continue
        if after and part == after.part:
            earlier = (_f.created_at < after.created_at) | (_f.post_key < after.key)
            query = query.where(_f.created_at <= after.created_at, earlier)
        places += [
            Place(part, *row) for row in connection.execute(query.limit(limit - len(places)))
        ]
    return places


def _parts(
    connection: Connection, dataset: Dataset, criteria: Criteria
) -> list[Select[datetime, int]]:
    matching = (
        select(_f.created_at, _f.post_key)
        .where(*conditions(connection, dataset, criteria))
        .group_by(_f.created_at, _f.post_key)
        .order_by(*_NEWEST_FIRST)
    )
    parts = [matching]
    if criteria.known_effects and criteria.known is None:
        unknown = is_known(connection, criteria.known_effects, known=False)
        parts = [matching.where(unknown), matching.having(func.count().filter(unknown) == 0)]
    gravities = [True] if criteria.serious or criteria.criterion else [True, False]
    return [part.where(_f.case_is_serious == serious) for serious in gravities for part in parts]


def matching_positions(
    connection: Connection, dataset: Dataset, criteria: Criteria, keys: Collection[int]
) -> set[tuple[int, int]]:
    """Which of these cases' findings meet the criteria, each as its case's key and its position."""
    # As a column, since as conditions they would tempt the database to search the queue's index.
    query = select(_f.post_key, _f.position, and_(*conditions(connection, dataset, criteria)))
    rows = select_among(connection, query, _f.post_key, keys)
    return {(key, position) for key, position, matches in rows if matches}


def count_alike_cases(
    connection: Connection, dataset: Dataset, criteria: Criteria, since: datetime | None
) -> Iterator[AlikeCases]:
    """Most of a common drug's cases have the same findings as many others, so each kind comes once.

    The cases from `since` on are `in_period`, and are counted apart from the earlier ones.
    """
    finding: ColumnElement[str] = _f.status
    for field in _f["drug", "effect", "situation", "serious"]:
        finding = finding + _BETWEEN_FIELDS + func.coalesce(field, "")
    cases = (
        select(_f.post_key, and_(true(), *within(_f.created_at, since, None)).label("in_period"))
        .add_columns(func.aggregate_strings(finding, _BETWEEN_FINDINGS).label("findings"))
        .where(*conditions(connection, dataset, criteria))
        .group_by(_f.case_is_serious, _f.created_at, _f.post_key)
        .subquery()
    )
    kind = cases.c["findings", "in_period"]
    query = select(*kind, func.count(), func.min(cases.c.post_key)).group_by(*kind)
    rows: Sequence[Any] = connection.execute(query).all()
    kinds = [
        ([one.split(_BETWEEN_FIELDS) for one in found.split(_BETWEEN_FINDINGS)], recent, count, key)
        for found, recent, count, key in rows
    ]
    # The index that the count reads has no names, so one case of each effect is asked for its own.
    examples = {effect: key for found, _, _, key in kinds for _, _, effect, _, _ in found}
    named = select(_f.effect, _f.effect_name)
    names = dict(select_among(connection, named, _f.post_key, examples.values()))
    for found, recent, count, _ in kinds:
        counted = [
            CountedFinding(status, drug, effect, names.get(effect), situation, serious)
            for status, drug, effect, situation, serious in found
        ]
        yield AlikeCases(counted, recent, count)


def count_cases(
    connection: Connection, dataset: Dataset, criteria: Criteria, at_most: int | None
) -> int:
    cases = select(_f.post_key).where(*conditions(connection, dataset, criteria))
    cases = cases.group_by(_f.case_is_serious, _f.created_at, _f.post_key).limit(at_most)
    return connection.scalar(select(func.count()).select_from(cases.subquery())) or 0


def conditions(
    connection: Connection, dataset: Dataset, criteria: Criteria
) -> Iterator[ColumnElement[bool]]:
    yield _f.dataset_id == dataset.id
    yield from within(_f.created_at, criteria.since, criteria.until)
    for topic in criteria.topics:
        wanted = {_f.drug: topic.drugs, _f.effect: topic.effects, _f.situation: topic.situations}
        yield or_(false(), *(column.in_(ids) for column, ids in wanted.items() if ids))
    if criteria.on_stopping:
        yield _f.on_stopping == true()
    if criteria.serious is not None:
        yield _f.serious.is_not(None) if criteria.serious else _f.serious.is_(None)
    if criteria.serious or criteria.criterion:
        yield _f.case_is_serious == true()  # It follows, but the index begins with it.
    if criteria.criterion:
        yield _f.serious == criteria.criterion
    if criteria.known is not None:
        yield is_known(connection, criteria.known_effects, known=criteria.known)
    if criteria.country:
        yield _f.country == criteria.country
    if criteria.min_score is not None:
        yield _f.score >= criteria.min_score
    if criteria.counted_only:
        yield _f.status != "rejected"
    if criteria.status:
        yield _f.status == criteria.status
        if criteria.status != "new":
            yield and_(REVIEWED)  # Spelt out, or the database overlooks the small index of those.


def is_known(
    connection: Connection, known_effects: Mapping[str, Set[str]], *, known: bool
) -> ColumnElement[bool]:
    """A finding is neither known nor unknown without an effect, or if its drug is not listed."""
    pairs = [f"{drug}|{effect}" for drug, effects in known_effects.items() for effect in effects]
    listed = (_f.drug + "|" + _f.effect).in_(_values(connection, pairs))
    if known:
        return listed
    return _f.drug.in_(_values(connection, list(known_effects))) & _f.effect.is_not(None) & ~listed


def _values(connection: Connection, values: list[str]) -> Select[Any]:
    """As one parameter, since there may be more of them than a statement can take."""
    document = literal(msgspec.json.encode(values).decode(), Text)
    if connection.dialect.name == "sqlite":
        return select(func.json_each(document).table_valued("value").c.value)
    return select(func.json_array_elements_text(cast(document, JSON)))
