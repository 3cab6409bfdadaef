"""The drugs with the most reported effects, against the effects most reported of them."""

from collections import Counter
from collections.abc import Collection, Sequence
from math import ceil, log1p

from msgspec import Struct

from sidewatch.dashboards.scope import Scope
from sidewatch.storage.counts.rankings import Total, top_series
from sidewatch.storage.counts.subjects import names_of
from sidewatch.storage.signals.lists import SignalFilter, list_signals

_ROWS, _COLUMNS, _SHADES = 15, 12, 5


class Cell(Struct, frozen=True, gc=False):
    """`shade` goes from 1 to 5 with the logarithm of the reports."""

    concept: str
    reports: int
    shade: int
    signal: bool


class HeatMap(Struct, frozen=True):
    """`cells[row][column]` is null where nobody reported that effect of that drug.

    `drugs` and `effects` give names by concept, in the order of the rows and the columns.
    """

    drugs: dict[str, str]
    effects: dict[str, str]
    cells: list[list[Cell | None]]


def heat_map(
    scope: Scope, concepts: Collection[str] = (), *, classes: bool = False, groups: bool = False
) -> HeatMap:
    """Its rows may be `classes` in place of drugs, and its columns `groups` in place of effects."""
    connection, dataset, period = scope.connection, scope.dataset, scope.period
    pairs = top_series(
        connection,
        dataset,
        period,
        "pair",
        by="reports",
        concepts=concepts,
        limit=None,
        sides=(classes, groups),
    )
    pairs = [pair for pair in pairs if not str(pair.effect).startswith("situation:")]
    drugs = _most_reported(pairs, "drug", _ROWS)
    pairs = [pair for pair in pairs if pair.drug in drugs]
    effects = _most_reported(pairs, "effect", _COLUMNS)
    shown = [pair for pair in pairs if pair.effect in effects]
    drugs = [drug for drug in drugs if any(pair.drug == drug for pair in shown)]
    names = names_of(connection, dataset, [*drugs, *effects])
    signals = list_signals(connection, dataset, SignalFilter(period=period, concepts=drugs))
    signalled = {signal.concept for signal in signals if not signal.withdrawn}

    most = max((pair.reports for pair in shown), default=0)
    cells = {
        (pair.drug, pair.effect): Cell(
            pair.concept,
            pair.reports,
            shade=shade(pair.reports, most),
            signal=pair.concept in signalled,
        )
        for pair in shown
    }
    return HeatMap(
        {drug: names.get(drug, drug) for drug in drugs},
        {effect: names.get(effect, effect) for effect in effects},
        [[cells.get((drug, effect)) for effect in effects] for drug in drugs],
    )


def shade(count: int, most: int) -> int:
    return max(1, ceil(_SHADES * log1p(count - 1) / log1p(max(most, _SHADES))))


def _most_reported(pairs: Sequence[Total], part: str, limit: int) -> list[str]:
    reports: Counter[str] = Counter()
    for pair in pairs:
        reports[getattr(pair, part)] += pair.reports
    return [concept for concept, _ in reports.most_common(limit)]
