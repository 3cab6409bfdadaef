"""Compare the members of a class, a group or a syndrome."""

from msgspec import Struct

from sidewatch.dashboards.heatmap import HeatMap, heat_map
from sidewatch.dashboards.scope import Scope
from sidewatch.records import SeriesKind
from sidewatch.storage.counts.rankings import Total, top_series
from sidewatch.text.names import Names


class Members(Struct, frozen=True):
    counted: list[Total]
    """Those with posts in the period, the most first."""
    silent: list[str]
    """The names of the rest."""
    heat: HeatMap | None
    rule: str
    """A syndrome's, in words."""


def members_of(scope: Scope, names: Names, concept: str) -> Members | None:
    grouping = names.groupings.by_id.get(concept)
    if grouping is None:
        return None
    ids = sorted(grouping.members)
    kinds: list[SeriesKind] = ["drug"] if grouping.kind == "class" else ["symptom", "disease"]
    counted = [
        total
        for kind in kinds
        for total in top_series(
            scope.connection, scope.dataset, scope.period, kind, concepts=ids, limit=None
        )
    ]
    heard = {total.concept for total in counted}
    return Members(
        counted=sorted(counted, key=lambda total: -total.posts),
        silent=[member.name for member in names.members(concept) if member.id not in heard],
        # A syndrome leaves out what posts blame on a drug.
        heat=None if grouping.rule or not heard else heat_map(scope, heard),
        rule=grouping.rule_text,
    )


def with_members(names: Names, concepts: list[str]) -> list[str]:
    """The concepts, and the members of those that are classes or groups."""
    groupings = (names.groupings.by_id.get(concept) for concept in concepts)
    return [*concepts, *(m for g in groupings if g and not g.rule for m in sorted(g.members))]
