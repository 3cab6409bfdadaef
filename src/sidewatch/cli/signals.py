"""`signals`, `collected-by`, `triage`, `export` and `disproportionality`."""

import getpass
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sidewatch.cli import options
from sidewatch.cli.opening import open_store, take_settings
from sidewatch.cli.output import print_rows, say
from sidewatch.cli.signal_table import (
    explain_first_events,
    explanation,
    print_events,
    print_signals,
    signal_name,
)

if TYPE_CHECKING:
    from sidewatch.pipeline.judging.backtest import Findings

_DETECTORS = ("default", "ears-c1", "ears-c2", "ears-c3", "epitweetr", "farrington", "noufaily")
_TRIAL_SETTINGS = ("detector", "min_authors", "min_ratio", "alpha", "false_discovery_rate")
_STATUSES = ("new", "under-review", "validated", "dismissed")
_BUSY_TABLE = ("name", "noticed_at", "posts", "authors", "reports", "serious")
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
@options.country
@click.option("--driver", type=click.Choice(["reports", "news"]))
@click.option("--status", type=click.Choice(_STATUSES), help="Only those triaged so.")
@click.option("--open", "open_only", is_flag=True, help="Only those that have not closed.")
@click.option("--busy", is_flag=True, help="List the busy conversations, which are no signals.")
@options.known_effects
@options.groups
@options.vocabulary
@_trial
def signals(
    dataset: str | None,
    output_format: str,
    since: datetime | None,
    until: datetime | None,
    busy: bool,
    **given: Any,
) -> None:
    """List the rises above the expected level, the most pressing first.

    On a replayed dataset this is a backtest. --detector and the options after it try other
    settings on the same counts, and store nothing.
    """
    from sidewatch.desk.signal_lookup import find_signals
    from sidewatch.records import BusyConversation

    tried = {name: given.pop(name) for name in _TRIAL_SETTINGS}
    trial = {name: value for name, value in tried.items() if value is not None}
    store, settings = open_store(**take_settings(given))
    findings = find_signals(store, settings, dataset, since, until, trial, **given)
    found = findings.signals
    if busy:
        columns = _BUSY_TABLE if output_format == "table" else BusyConversation.__struct_fields__
        print_rows(findings.conversations, output_format, columns)
    elif output_format == "table":
        print_events(found)
        explain_first_events(store, dataset, found)
    else:
        print_signals(store, dataset, found, output_format)
    if findings.judging and not (findings.conversations if busy else found):
        say("No busy conversations." if busy else "No signals.")
    if not busy and findings.conversations:
        say(f"Busy conversations, which `--busy` lists: {len(findings.conversations):,}.")
    if findings.note:
        say(findings.note)
    if findings.collected_by:
        say(f"{_collection(findings)} If not, correct it with `sidewatch collected-by`.")
    if trial and found:
        say("This was a trial: the stored signals and their triage are as they were.")


@click.command("collected-by")
@click.argument("drugs", metavar="[DRUG]...", nargs=-1)
@click.option("--none", "no_drug", is_flag=True, help="It was not collected by drug name.")
@click.option("--guess", is_flag=True, help="Work the drugs out from the posts again.")
@options.db
@options.dataset
@options.groups
@options.vocabulary
def collected_by(
    drugs: tuple[str, ...], no_drug: bool, guess: bool, dataset: str | None, **given: Any
) -> None:
    """Show or correct the drug names that a dump was searched by.

    More posts about such a drug are no signal, and its effects are judged against its own posts.
    """
    from sidewatch.desk.search_terms import set_collected_by
    from sidewatch.pipeline.judging.backtest import read_findings

    if bool(drugs) + no_drug + guess > 1:
        raise click.UsageError("Give drugs, --none or --guess, and not two of them.")
    store, settings = open_store(**given)
    if drugs or no_drug or guess:
        set_collected_by(store, dataset, settings, None if guess else drugs)
    click.echo(_collection(read_findings(store, dataset, settings)))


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
    from sidewatch.storage.signals.episodes import find_signal
    from sidewatch.storage.signals.triage import read_trail

    if bool(status) != bool(why):
        raise click.UsageError("A status and --why go together.")
    store, _ = open_store(db=db)
    if status and why:
        who, now = who or getpass.getuser(), datetime.now(UTC)
        decide(store, signal_id, status, who=who, why=why, now=now, whole_event=not alone)
    with store.read() as connection:
        dataset, signal = find_signal(connection, signal_id)
        trail = read_trail(connection, signal_id)
    name, explained = signal_name(signal), explanation(store, dataset.name, signal)
    say(f"{name}, from {signal.start:%Y-%m-%d}, is {signal.triage}. {explained}")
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
    from sidewatch.desk.signal_export import gather_export, save_export, write_csv, write_json

    store, _ = open_store(db=db)
    with store.read() as connection:
        gathered = gather_export(connection, signal_id)
    if output is None or str(output) == "-":
        (write_csv if output_format == "csv" else write_json)(gathered, sys.stdout)
    else:
        save_export(gathered, output, output_format)
    if not gathered.evidence:
        say("The text of this signal's posts has expired, or was never kept.")


@click.command()
@options.db
@options.dataset
@options.output_format
@options.period
@click.option("--drug", metavar="NAME", help="Only this drug or class, under any of its names.")
@click.option("--effect", metavar="NAME", help="Only this effect, or group of effects.")
@click.option("--classes", is_flag=True, help="Rank classes of drugs in place of single ones.")
@click.option("--min-reports", type=click.IntRange(min=1), default=3, show_default=True)
@options.known_effects
@options.groups
@options.vocabulary
def disproportionality(
    dataset: str | None,
    output_format: str,
    since: datetime | None,
    until: datetime | None,
    **given: Any,
) -> None:
    """Rank drug-effect pairs by PRR, ROR, IC and EBGM. Exploratory."""
    from msgspec.structs import asdict

    from sidewatch.desk.signal_lookup import rank_pairs
    from sidewatch.pipeline.known_effects import read_known_effects
    from sidewatch.storage.signals.pairs import PairStatistics

    wanted = {name: given.pop(name) for name in ("drug", "effect", "classes", "min_reports")}
    store, settings = open_store(**given)
    known = read_known_effects(settings)
    pairs = rank_pairs(store, settings, dataset, since, until, **wanted)
    columns = _PAIR_TABLE if output_format == "table" else PairStatistics.__struct_fields__
    rows: Sequence[Any] = pairs
    if known and output_format == "table":  # There is room there to say "unsure".
        rows = [asdict(pair) | {"known": known.verdict(pair.drug, pair.effect)} for pair in pairs]
    print_rows(rows, output_format, columns)
    if known and (names := known.unknown_names):
        say(f"The vocabulary lacks {len(names):,} of the list's names: {', '.join(names[:5])}")
    if not pairs:
        say(f"No pair has {wanted['min_reports']} or more reports.")
    elif all(pair.n_drug == pair.n_total for pair in pairs):
        say("All reports are of one drug or class, so there is nothing to compare it with.")
    else:
        say("Exploratory: this compares what people post, and is no evidence of cause or risk.")


def _collection(findings: "Findings") -> str:
    if not findings.collected_by:
        return "The posts are not taken to have been collected by drug name."
    names = ", ".join(findings.collected_by)
    return f"The posts are taken to have been collected by these names: {names}."


COMMANDS = [signals, collected_by, triage, export, disproportionality]
