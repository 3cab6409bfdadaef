"""`signals`, `triage`, `export` and `disproportionality`: what happened, and what to make of it."""

import getpass
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sidewatch.cli import options
from sidewatch.cli.output import print_rows, say

if TYPE_CHECKING:
    from sidewatch.records import Signal

_DETECTORS = ("default", "ears-c1", "ears-c2", "ears-c3", "epitweetr", "farrington", "noufaily")
_STATUSES = ("new", "under-review", "validated", "dismissed")
_TABLE = ("id", "name", "raised", "observed", "expected", "limit", "serious", "driver", "state")
_PAIR_TABLE = ("name", "n", "expected", "prr", "ror", "ic025", "ic", "eb05", "ebgm", "known")

_signal_id = click.argument("signal_id", metavar="ID")
_trial = options.together(
    click.option("--detector", type=click.Choice(_DETECTORS), help="Try this detector."),
    click.option("--min-authors", type=click.IntRange(min=1), metavar="N", help="[default: 5]"),
    click.option(
        "--min-ratio",
        type=click.FloatRange(1, 1000),
        metavar="R",
        help="Of observed to expected.  [default: 1.5]",
    ),
    click.option(
        "--alpha",
        type=click.FloatRange(1e-12, 0.5, max_open=True),
        metavar="P",
        help="Of one test.  [default: the detector's]",
    ),
    click.option(
        "--false-discovery-rate",
        type=click.FloatRange(1e-6, 1),
        metavar="Q",
        help="Across all series.  [default: 0.05]",
    ),
)


@click.command()
@options.db
@options.dataset
@options.output_format
@options.period
@options.kind
@click.option("--driver", type=click.Choice(["reports", "news"]))
@click.option("--status", type=click.Choice(_STATUSES), help="Only those triaged so.")
@click.option("--open", "open_only", is_flag=True, help="Only those that have not closed.")
@_trial
def signals(
    db: str | None,
    dataset: str | None,
    output_format: str,
    since: datetime | None,
    until: datetime | None,
    kind: str | None,
    driver: str | None,
    status: str | None,
    open_only: bool,
    **trial: Any,
) -> None:
    """List the rises above the expected level, and when each was raised.

    On a replayed dataset this is a backtest. --detector and the options after it try other
    settings on the same counts, and store nothing.
    """
    from msgspec.structs import asdict

    from sidewatch.pipeline.judging.backtest import backtest, list_signals
    from sidewatch.records import Signal
    from sidewatch.settings import Settings
    from sidewatch.storage.db.store import Store

    settings = Settings.load(db=db, **trial)
    trying = any(value is not None for value in trial.values())
    with Store(settings.db, create=False) as store:
        findings = (backtest if trying else list_signals)(store, dataset, settings, since, until)
    found = [
        signal
        for signal in findings.signals
        if kind in (None, signal.kind)
        and driver in (None, signal.driver)
        and status in (None, signal.triage.replace(" ", "-"))
        and not (open_only and signal.closed_at)
    ]
    if output_format == "table":
        print_events(found)
    else:
        columns = [name for name in Signal.__struct_fields__ if name != "history"]
        rows = (asdict(signal) | {"reason": signal.reason} for signal in found)
        print_rows(rows, output_format, [*columns, "reason"])
    if findings.judging and not found:
        say("No signals.")
    if findings.note:
        say(findings.note)
    if trying and found:
        say("This was a trial: the stored signals and their triage are as they were.")


@click.command()
@_signal_id
@click.argument("status", required=False, type=click.Choice(_STATUSES))
@click.option("--why", metavar="TEXT", help="The reason, needed with a status.")
@click.option("--who", metavar="NAME", help="[default: your login]")
@click.option("--alone", is_flag=True, help="Leave the other signals of its event as they are.")
@options.db
@options.output_format
def triage(
    signal_id: str,
    status: str | None,
    why: str | None,
    who: str | None,
    alone: bool,
    db: str | None,
    output_format: str,
) -> None:
    """Give a signal's event a status, and show its trail."""
    from sidewatch.desk.triage import triage as decide
    from sidewatch.settings import Settings
    from sidewatch.storage.db.store import Store
    from sidewatch.storage.signals.episodes import find_signal
    from sidewatch.storage.signals.triage import read_trail

    if bool(status) != bool(why):
        raise click.UsageError("A status and --why go together.")
    with Store(Settings.load(db=db).db, create=False) as store:
        if status and why:
            who, now = who or getpass.getuser(), datetime.now(UTC)
            decide(store, signal_id, status, who=who, why=why, now=now, whole_event=not alone)
        with store.read() as connection:
            _, signal = find_signal(connection, signal_id)
            trail = read_trail(connection, signal_id)
    say(f"{signal.name}, from {signal.start:%Y-%m-%d}, is {signal.triage}. {signal.reason}")
    print_rows(trail, output_format, ("at", "status", "who", "why"))


@click.command()
@_signal_id
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="[default: standard output]",
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["json", "csv"]),
    help="[default: csv for a .csv file, or else json]",
)
@options.db
def export(signal_id: str, output: Path | None, output_format: str | None, db: str | None) -> None:
    """Write a signal with its daily counts, its triage and the posts behind it."""
    from sidewatch.desk.signal_export import case_file, save_case, write_csv, write_json
    from sidewatch.settings import Settings
    from sidewatch.storage.db.store import Store

    with Store(Settings.load(db=db).db, create=False) as store, store.read() as connection:
        case = case_file(connection, signal_id)
    if output is None or str(output) == "-":
        (write_csv if output_format == "csv" else write_json)(case, sys.stdout)
    else:
        save_case(case, output, output_format)
    if not case.evidence:
        say("The text of this signal's posts has expired, or was never kept.")


@click.command()
@options.db
@options.dataset
@options.output_format
@options.period
@click.option("--drug", metavar="NAME", help="Only this drug, under any of its names.")
@click.option("--min-reports", type=click.IntRange(min=1), default=3, show_default=True)
@click.option("--known-effects", metavar="CSV", help="Mark the pairs listed as `drug,effect`.")
@options.vocabulary
def disproportionality(
    dataset: str | None,
    output_format: str,
    since: datetime | None,
    until: datetime | None,
    drug: str | None,
    min_reports: int,
    **given: Any,
) -> None:
    """Rank drug-effect pairs by PRR, ROR, IC and EBGM. Exploratory."""
    from sidewatch.pipeline.judging.disproportionality import pair_table
    from sidewatch.pipeline.known_effects import read_known_effects
    from sidewatch.settings import Settings
    from sidewatch.storage.db.store import Store
    from sidewatch.storage.signals.pairs import PairStatistics
    from sidewatch.text.vocabulary import load_vocabulary

    settings = Settings.load(**given)
    concept = load_vocabulary(settings).find(drug, "drug").id if drug else None
    known = read_known_effects(settings)
    with Store(settings.db, create=False) as store:
        table = pair_table(store, dataset, known, since, until)
    pairs = [pair for pair in table if pair.n >= min_reports and concept in (None, pair.drug)]
    columns = _PAIR_TABLE if output_format == "table" else PairStatistics.__struct_fields__
    print_rows(pairs, output_format, columns)
    if known and (names := known.unknown_names):
        say(f"The vocabulary lacks {len(names):,} of the list's names: {', '.join(names[:5])}")
    if not pairs:
        say(f"No pair has {min_reports} or more reports.")
    elif len({pair.drug for pair in table}) == 1:
        say("All reports are of one drug, so there is nothing to compare it with.")
    else:
        say("Exploratory: this compares what people post, and is no evidence of cause or risk.")


def print_events(found: Sequence["Signal"]) -> None:
    print_rows(_one_row_per_event(found), "table", _TABLE)


def _one_row_per_event(found: Sequence["Signal"]) -> Iterator[dict[str, Any]]:
    from more_itertools import map_reduce

    from sidewatch.records import prominence

    for members in map_reduce(found, lambda signal: signal.event).values():
        lead, *others = sorted(members, key=prominence)
        more = [s.name for s in others if s.concept not in (lead.drug, lead.effect)]
        yield {column: getattr(lead, column, None) for column in _TABLE} | {
            "name": f"{lead.name} (with {', '.join(more)})" if more else lead.name,
            "raised": members[0].raised_at,
            "limit": round(lead.limit),
            "state": _state(lead),
        }


def _state(signal: "Signal") -> str:
    last_day = signal.end - timedelta(seconds=1)
    course = f"ended {last_day:%Y-%m-%d}" if signal.closed_at else "open"
    parts = (
        signal.escalated_at and f"escalated {signal.escalated_at:%Y-%m-%d}",
        "withdrawn" if signal.withdrawn else course,
        signal.triage != "new" and signal.triage,
    )
    return ", ".join(part for part in parts if part)


COMMANDS = [signals, triage, export, disproportionality]
