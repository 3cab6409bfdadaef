"""Turn the names and choices that an analyst gives into criteria for the store."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Self, get_args

import msgspec
from msgspec import Struct
from sqlalchemy import Connection

from sidewatch.desk.choices import check_choice, checked_period
from sidewatch.errors import SidewatchError
from sidewatch.records import Criterion, SituationType
from sidewatch.storage.cases.queue import Criteria, Topic
from sidewatch.storage.cases.tables import Status
from sidewatch.storage.counts.reading import stored_concept
from sidewatch.storage.db.datasets import Dataset
from sidewatch.text.countries import find_country
from sidewatch.text.known_effects import KnownEffects
from sidewatch.text.names import Names, Role
from sidewatch.text.situations import SITUATIONS


class CaseFilter(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A row must meet all of it. A case is found if one of its rows is."""

    names: Sequence[str] = ()
    """Any one of these drugs, classes, effects, groups or situations."""
    drug: str | None = None
    """Or a class."""
    effect: str | None = None
    """Or a group."""
    situation: str | None = None
    serious: bool | None = None
    criterion: Criterion | None = None
    known: bool | None = None
    country: str | None = None
    min_score: float | None = None
    status: Status | None = None
    since: datetime | None = None
    until: datetime | None = None

    @classmethod
    def checked(cls, **given: Any) -> Self:
        """From values as people give them. A time may be a date or an ISO 8601 string."""
        check_choice("criterion", given.get("criterion"), get_args(Criterion))
        check_choice("status", given.get("status"), get_args(Status))
        since, until = checked_period(given.get("since"), given.get("until"))
        try:
            return msgspec.convert(given | {"since": since, "until": until}, cls, strict=False)
        except ValueError as error:
            raise SidewatchError(f"Bad filter: {error}".replace("`$.", "`")) from None


def criteria_for(
    connection: Connection,
    dataset: Dataset,
    wanted: CaseFilter,
    names: Names,
    known: KnownEffects | None,
) -> Criteria:
    if wanted.known is not None and known is None:
        raise SidewatchError("Nothing says which effects are known. Give --known-effects a list.")
    if wanted.min_score is not None and (math.isnan(wanted.min_score) or wanted.min_score > 1):
        raise SidewatchError("A score is from 0 to 1.")

    def parts(name: str, role: Role | None) -> list[str]:
        """A pair's id has two, and that of an effect of stopping has a third."""
        # The store may have been filled under a vocabulary that is not given now.
        stored = None if names.meanings(name, role) else stored_concept(connection, dataset, name)
        return (stored or names.find(name, role).concept).split("|")

    def topics(name: str, role: Role | None) -> list[Topic]:
        return [_topic(side, names) for side in parts(name, role)[:2]]

    named = [topics(name, None) for name in wanted.names]
    required = named[0] if len(named) == 1 else [_any_of(named)] if named else []
    required += topics(wanted.drug, "drug") if wanted.drug else []
    required += topics(wanted.effect, "effect") if wanted.effect else []
    required += [_situation(wanted.situation, names)] if wanted.situation else []
    return Criteria(
        topics=required,
        on_stopping=any(len(parts(name, None)) > 2 for name in wanted.names),
        serious=wanted.serious,
        criterion=wanted.criterion,
        known=wanted.known,
        country=find_country(wanted.country) if wanted.country else None,
        min_score=wanted.min_score,
        status=wanted.status,
        since=wanted.since,
        until=wanted.until,
        known_effects=known.by_drug if known else {},
    )


def _topic(concept: str, names: Names) -> Topic:
    kind, _, rest = concept.partition(":")
    if kind == "situation":
        return Topic(situations={rest})
    if kind == "syndrome":
        raise SidewatchError(
            "A syndrome has no cases, since it leaves out what posts blame on a drug. "
            "Name an effect or a group instead."
        )
    ids = {concept, *(member.id for member in names.members(concept))}
    return Topic(drugs=ids) if kind in ("drug", "class") else Topic(effects=ids)


def _any_of(named: Sequence[Sequence[Topic]]) -> Topic:
    if any(len(sides) > 1 for sides in named):
        raise SidewatchError("List the cases of one pair at a time.")
    topics = [topic for [topic] in named]
    return Topic(*({i for t in topics for i in getattr(t, f)} for f in Topic.__struct_fields__))


def _situation(name: str, names: Names) -> Topic:
    return Topic(situations={situation_named(name, names)})


def situation_named(name: str, names: Names) -> SituationType:
    meant = names.meanings(name, "effect")
    for situation, subject in SITUATIONS.items():
        if subject in meant:
            return situation
    raise SidewatchError(f"A situation is one of {', '.join(SITUATIONS)}, not {name!r}.")
