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
    from sidewatch.pipeline.judging.backtest import Findings
    from sidewatch.records import Signal
    from sidewatch.storage.db.store import Store

_DETECTORS = ("default", "ears-c1", "ears-c2", "ears-c3", "epitweetr", "farrington", "noufaily")
_STATUSES = ("new", "under-review", "validated", "dismissed")
_TABLE = (
    *("id", "name", "raised", "window", "observed", "expected", "limit"),
    *("conversations", "serious", "known", "driver", "state"),
)
_BUSY_TABLE = ("name", "noticed_at", "posts", "authors", "reports", "serious")
_NAMES_SHOWN = 3
_EVENTS_EXPLAINED = 3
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
@_trial
def signals(
    db: str | None,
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
    from sidewatch.settings import Settings
    from sidewatch.storage.db.store import Store

    wanted = {
        name: given.pop(name) for name in ("kind", "country", "driver", "status", "open_only")
    }
    trial = {name: value for name, value in given.items() if value is not None}
    settings = Settings.load(db=db)
    with Store(settings.db, create=False) as store:
        findings = find_signals(store, settings, dataset, since, until, trial, **wanted)
        found = findings.signals
        if busy:
            columns = (
                _BUSY_TABLE if output_format == "table" else BusyConversation.__struct_fields__
            )
            print_rows(findings.conversations, output_format, columns)
        elif output_format == "table":
            print_events(found)
            for lead, *_ in _ranked_events(found)[:_EVENTS_EXPLAINED]:
                say(f"\n{lead.id}, {_event_name(lead, ())}: {_explained(store, dataset, lead)}")
        else:
            _print_signals(store, dataset, found, output_format)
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
@options.vocabulary
def collected_by(
    drugs: tuple[str, ...], no_drug: bool, guess: bool, dataset: str | None, **given: Any
) -> None:
    """Show or correct the drug names that a dump was searched by.

    More posts about such a drug are no signal, and its effects are judged against its own posts.
    """
    from sidewatch.desk.search_terms import set_collected_by
    from sidewatch.pipeline.judging.backtest import read_findings
    from sidewatch.settings import Settings
    from sidewatch.storage.db.store import Store

    if bool(drugs) + no_drug + guess > 1:
        raise click.UsageError("Give drugs, --none or --guess, and not two of them.")
    settings = Settings.load(**given)
    with Store(settings.db, create=False) as store:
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
            dataset, signal = find_signal(connection, signal_id)
            trail = read_trail(connection, signal_id)
        name, explained = _event_name(signal, ()), _explained(store, dataset.name, signal)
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
    from sidewatch.settings import Settings
    from sidewatch.storage.db.store import Store
    from sidewatch.storage.signals.pairs import PairStatistics

    wanted = {name: given.pop(name) for name in ("drug", "effect", "classes", "min_reports")}
    settings = Settings.load(**given)
    known = read_known_effects(settings)
    with Store(settings.db, create=False) as store:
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


def print_events(found: Sequence["Signal"]) -> None:
    print_rows(_one_row_per_event(found), "table", _TABLE)


def _print_signals(
    store: "Store", name: str | None, found: Sequence["Signal"], output_format: str
) -> None:
    from msgspec.structs import asdict

    from sidewatch.records import Signal

    def row(signal: Signal) -> dict[str, Any]:
        lists = dict(zip(("phrases", "countries"), _details(store, name, signal), strict=True))
        cells = {key: "; ".join(its) for key, its in lists.items()}
        derived = {key: getattr(signal, key) for key in ("reason", "window", "priority")}
        return asdict(signal) | derived | (cells if output_format == "csv" else lists)

    # The newer columns come last, so that a program that counts columns is not thrown.
    newer = (
        *("country", "conversations", "not_english", "breadth", "known"),
        *("window", "priority", "phrases", "countries"),
    )
    columns = [field for field in Signal.__struct_fields__ if field not in ("history", *newer)]
    print_rows(map(row, found), output_format, [*columns, "reason", *newer])


def _details(store: "Store", name: str | None, signal: "Signal") -> tuple[list[str], list[str]]:
    """Its telling phrases and its main countries."""
    from sidewatch.desk.phrases import telling_phrases
    from sidewatch.storage.db.datasets import find_dataset
    from sidewatch.storage.signals.countries import main_countries

    with store.read() as connection:
        its = connection, find_dataset(connection, name), signal
        return telling_phrases(*its), main_countries(*its)


def _explained(store: "Store", name: str | None, signal: "Signal") -> str:
    from sidewatch.text.countries import country_name

    phrases, countries = _details(store, name, signal)
    sentences = [signal.reason]
    if countries and not signal.country:
        sentences.append(f"Mostly from or about: {', '.join(map(country_name, countries))}.")
    if phrases:
        sentences.append(f"What sets its posts apart: {', '.join(f'“{p}”' for p in phrases)}.")
    return " ".join(sentences)


def _collection(findings: "Findings") -> str:
    if not findings.collected_by:
        return "The posts are not taken to have been collected by drug name."
    names = ", ".join(findings.collected_by)
    return f"The posts are taken to have been collected by these names: {names}."


def _ranked_events(found: Sequence["Signal"]) -> list[list["Signal"]]:
    """The most pressing first, each led by the signal that tells it best."""
    from more_itertools import map_reduce

    from sidewatch.records import prominence

    def rank(members: Sequence["Signal"]) -> tuple[int, datetime]:
        return max(s.priority for s in members), max(s.escalated_at or s.raised_at for s in members)

    events = map_reduce(sorted(found, key=prominence), lambda signal: signal.event).values()
    return sorted(events, key=rank, reverse=True)


def _one_row_per_event(found: Sequence["Signal"]) -> Iterator[dict[str, Any]]:
    for lead, *others in _ranked_events(found):
        hours = (lead.window_end - lead.window_start) // timedelta(hours=1)
        yield {column: getattr(lead, column, None) for column in _TABLE} | {
            "name": _event_name(lead, others),
            "raised": min(signal.raised_at for signal in (lead, *others)),
            "window": f"{hours} h" if hours <= 24 else f"{hours // 24} days",
            "limit": round(lead.limit),
            "state": _state(lead),
        }


def _event_name(lead: "Signal", others: Sequence["Signal"]) -> str:
    from sidewatch.text.countries import country_name

    name = f"{lead.name} in {country_name(lead.country)}" if lead.country else lead.name
    told = {(concept, None) for concept in (lead.concept, lead.drug, lead.effect)}
    more = [
        f"{s.name} in {country_name(s.country)}" if s.country else s.name
        for s in others
        if (s.concept, s.country) not in told and (s.breadth == 1 or s.concept == lead.concept)
    ]
    if len(more) > _NAMES_SHOWN:
        more[_NAMES_SHOWN - 1 :] = [f"{len(more) - _NAMES_SHOWN + 1} more"]
    return f"{name} (with {', '.join(more)})" if more else name


def _state(signal: "Signal") -> str:
    last_day = signal.end - timedelta(seconds=1)
    course = f"ended {last_day:%Y-%m-%d}" if signal.closed_at else "open"
    parts = (
        signal.escalated_at and f"escalated {signal.escalated_at:%Y-%m-%d}",
        "withdrawn" if signal.withdrawn else course,
        signal.triage != "new" and signal.triage,
    )
    return ", ".join(part for part in parts if part)


COMMANDS = [signals, collected_by, triage, export, disproportionality]
