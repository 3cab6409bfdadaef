"""`report`: one HTML file to share."""

from datetime import datetime
from pathlib import Path
from typing import Any

import click

from sidewatch.cli import options
from sidewatch.cli.opening import open_store
from sidewatch.cli.output import say


@click.command()
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="The HTML file to write.",
)
@options.db
@options.dataset
@options.period
@click.option(
    "--watch",
    metavar="NAME",
    multiple=True,
    help="Report only on this drug, class, condition or pair. May be repeated.",
)
@click.option("--watch-list", metavar="CSV", help="The same, from a file's `name` column.")
@click.option(
    "--periodic",
    metavar="NAME",
    help="Write the periodic safety form for this drug or class: the period against all time.",
)
@click.option("--with-text", is_flag=True, help="Quote posts under each signal or serious case.")
@options.known_effects
@options.groups
@options.vocabulary
def report(
    output: Path,
    dataset: str | None,
    since: datetime | None,
    until: datetime | None,
    watch: tuple[str, ...],
    watch_list: str | None,
    periodic: str | None,
    with_text: bool,
    **given: Any,
) -> None:
    """Write signals, charts and counts to one file that opens anywhere, offline.

    It covers the last 30 days of a live dataset, or all of a replayed one, in whole UTC days.
    """
    from sidewatch.dashboards.report import write_report
    from sidewatch.text.names import load_names
    from sidewatch.text.watch_list import read_watch_list

    store, settings = open_store(**given)
    if watch_list:
        listed = read_watch_list(watch_list, load_names(settings))
        watch += tuple(subject.concept for subject in listed)
    write_report(
        store,
        settings,
        output,
        dataset=dataset,
        since=since,
        until=until,
        watch=(periodic, *watch) if periodic else watch,
        periodic=bool(periodic),
        with_text=with_text,
    )
    say(f"Wrote {output}")


COMMANDS = [report]
