"""The filters on cases, which the queue and the API have in common."""

from dataclasses import asdict, dataclass
from typing import Annotated

from fastapi import Depends, Query
from pydantic import BeforeValidator

from sidewatch.dashboards.scope import ALL_TIME, Scope
from sidewatch.desk.cases.filters import CaseFilter
from sidewatch.records import Criterion
from sidewatch.storage.cases.tables import Status

# A form sends the fields that were left empty too.
_MAY_BE_BLANK = BeforeValidator(lambda value: None if value == "" else value)


@dataclass
class CaseQuery:
    name: Annotated[
        str | None,
        Query(description="Any drug, class, effect, group, situation or pair."),
        _MAY_BE_BLANK,
    ] = None
    drug: Annotated[str | None, Query(description="Or a class."), _MAY_BE_BLANK] = None
    effect: Annotated[str | None, Query(description="Or a group."), _MAY_BE_BLANK] = None
    situation: Annotated[str | None, Query(description="Such as `overdose`."), _MAY_BE_BLANK] = None
    serious: Annotated[bool | None, Query(), _MAY_BE_BLANK] = None
    criterion: Annotated[
        Criterion | None, Query(description="Why it is serious."), _MAY_BE_BLANK
    ] = None
    known: Annotated[
        bool | None, Query(description="By your list of known effects."), _MAY_BE_BLANK
    ] = None
    country: Annotated[str | None, Query(description="A code or a name."), _MAY_BE_BLANK] = None
    min_score: Annotated[float | None, Query(description="From 0 to 1."), _MAY_BE_BLANK] = None
    status: Annotated[Status | None, Query(description="By default any."), _MAY_BE_BLANK] = None

    def within(self, scope: Scope) -> CaseFilter:
        given = asdict(self)
        name = given.pop("name")
        if scope.last_days != ALL_TIME:
            given |= {"since": scope.period.since, "until": scope.period.end}
        return CaseFilter(names=[name] if name else [], **given)


Filtering = Annotated[CaseQuery, Depends()]
