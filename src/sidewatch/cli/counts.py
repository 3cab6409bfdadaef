"""`counts`, and the commands that look behind them."""

from collections.abc import Callable
from typing import Any

import click

from sidewatch.cli import options
from sidewatch.cli.opening import open_monitor
from sidewatch.cli.output import print_rows, progress, say

_query = options.together(options.db, options.dataset, options.output_format)
_names = options.together(options.vocabulary, options.groups)


def _limit(default: int) -> Callable[[options.Command], options.Command]:
    return click.option("--limit", type=click.IntRange(min=1), default=default, show_default=True)


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--bucket", type=click.Choice(["hour", "day"]), default="day", show_default=True)
@options.kind
@click.option("--top", type=click.IntRange(min=1), metavar="N", help="The N largest, summed.")
@options.country
@options.period
@_query
@_names
def counts(names: tuple[str, ...], top: int | None, output_format: str, **given: Any) -> None:
    """Show posts and personal reports by series and time.

    NAME is a drug, class, symptom, disease, group, syndrome or situation, and brings the pairs
    that it is in.
    """
    from more_itertools import countable

    monitor = open_monitor(given)
    columns = ["bucket", "kind", "concept", "name", "posts", "reports", "serious", "reactions"]
    if output_format == "table":
        columns = [c for c in columns if c != "concept" and not (top and c == "bucket")]
    found = countable(monitor.stream_counts(*names, top=top, **given))
    print_rows(found, output_format, columns)
    if not found.items_seen:
        say("No post was counted for that.")


@click.command()
@click.argument("name")
@click.argument("effect", required=False)
@click.option("--reports-only", is_flag=True, help="Leave out news and opinion.")
@_limit(20)
@options.country
@options.period
@_query
@_names
def evidence(output_format: str, **given: Any) -> None:
    """Show the newest posts behind a series, or behind a drug and its EFFECT."""
    from msgspec.structs import asdict

    monitor = open_monitor(given)
    found = monitor.evidence(**given)
    rows = (
        {"created_at": post.created_at, "report": post.report, "link": post.link}
        | asdict(post.analysis)
        for post in found
    )
    print_rows(rows, output_format, ["created_at", "report", "adr", "text"])
    if not found:
        say("No post is kept for that. Text expires 30 days after it was stored, by default.")


@click.command()
@_limit(50)
@click.option("--effects", is_flag=True, help="Only what posts blame on a drug.")
@_query
def unlinked(limit: int, effects: bool, output_format: str, **given: Any) -> None:
    """List what posts mention most that the vocabulary lacks, and so nothing counts."""
    found = open_monitor(given).unlinked(limit, effects=effects)
    print_rows(found, output_format, ["name", "type", "posts"])


@click.command()
@_query
def rejected(output_format: str, **given: Any) -> None:
    """List the records that were set aside, with their causes."""
    print_rows(open_monitor(given).rejected(), output_format, ["source", "line", "cause"])


@click.command()
@options.db
@options.output_format
def datasets(output_format: str, **given: Any) -> None:
    """List the store's datasets."""
    columns = ["name", "live", "first_day", "last_day", "posts"]
    print_rows(open_monitor(given).datasets(), output_format, columns)


@click.command()
@_query
@options.analyser
def rescore(output_format: str, **given: Any) -> None:
    """Analyse stored posts again, after a change of model or vocabulary."""
    with progress(" posts") as bar:
        done = open_monitor(given).rescore(on_progress=bar.update)
    print_rows([done], output_format, ["rescored", "without_text"])
    if done.without_text:
        say("Posts whose text is gone keep their old analysis. Replay their dumps to renew it.")


COMMANDS = [counts, evidence, unlinked, rejected, datasets, rescore]
