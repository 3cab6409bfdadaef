"""Look up a dataset's signals, and its most disproportionate pairs."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, get_args

from msgspec.structs import asdict, replace

from sidewatch.buckets import Moment
from sidewatch.desk.choices import check_choice, checked_period
from sidewatch.pipeline.judging.backtest import Findings, backtest, read_findings
from sidewatch.pipeline.judging.disproportionality import pair_table
from sidewatch.records import Driver, SeriesKind, TriageStatus
from sidewatch.settings import Settings
from sidewatch.storage.db.store import Store
from sidewatch.storage.signals.pairs import PairStatistics
from sidewatch.text.countries import find_country
from sidewatch.text.names import load_names


def find_signals(
    store: Store,
    settings: Settings,
    dataset: str | None,
    since: Moment | None,
    until: Moment | None,
    trial: Mapping[str, Any],
    *,
    kind: str | None = None,
    country: str | None = None,
    driver: str | None = None,
    status: str | None = None,
    open_only: bool = False,
) -> Findings:
    """With `trial` settings, such as another `detector`, it judges anew and stores nothing."""
    period, status = checked_period(since, until), status and status.replace("-", " ")
    check_choice("kind", kind, get_args(SeriesKind))
    check_choice("driver", driver, get_args(Driver))
    check_choice("status", status, get_args(TriageStatus))
    code = find_country(country) if country else None
    if trial:
        findings = backtest(
            store, dataset, Settings.load(**asdict(settings) | dict(trial)), *period
        )
    else:
        findings = read_findings(store, dataset, settings, *period, datetime.now(UTC))
    wanted = [
        signal
        for signal in findings.signals
        if kind in (None, signal.kind)
        and code in (None, signal.country)
        and driver in (None, signal.driver)
        and status in (None, signal.triage)
        and not (open_only and signal.closed_at)
    ]
    return replace(findings, signals=wanted)


def rank_pairs(
    store: Store,
    settings: Settings,
    dataset: str | None,
    since: Moment | None,
    until: Moment | None,
    *,
    drug: str | None = None,
    effect: str | None = None,
    classes: bool = False,
    min_reports: int = 1,
) -> list[PairStatistics]:
    """Of single drugs and effects, unless a class or a group is named or `classes` asked for."""
    drug = drug and load_names(settings).find(drug, "drug").concept
    effect = effect and load_names(settings).find(effect, "effect").concept
    return [
        pair
        for pair in pair_table(
            store, dataset, settings, *checked_period(since, until), grouped=True
        )
        if pair.n >= min_reports
        and (pair.drug == drug if drug else pair.drug.startswith("class:") == classes)
        and (pair.effect == effect if effect else not pair.effect.startswith("group:"))
    ]
