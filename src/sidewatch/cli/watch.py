"""`watch`: live monitoring on one machine."""

from typing import Any

import click

from sidewatch.cli import options

SOURCES = ("bluesky", "mastodon", "x")

service_options = options.together(
    click.option(
        "--metrics-port",
        type=click.IntRange(1, 65535),
        metavar="PORT",
        help="Serve /metrics and /health.",
    ),
    click.option("--log-format", type=click.Choice(["text", "json"]), help="[default: text]"),
)
source_options = options.together(
    click.option(
        "--track",
        metavar="NAME",
        multiple=True,
        callback=lambda _, __, names: ",".join(names) or None,
        help="A drug, symptom or disease to ask X for. May be repeated.",
    ),
    click.option("--watch-list", metavar="CSV", help="The same, from a file's `name` column."),
    click.option(
        "--x-monthly-posts",
        type=click.IntRange(min=10),
        metavar="N",
        help="The most posts to buy from X in a month.  [default: 10000]",
    ),
)


@click.command()
@click.argument(
    "sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Choice(SOURCES, False)
)
@options.db
@click.option("--dataset", metavar="NAME", help='[default: "x" for X, "live" for the others]')
@source_options
@service_options
@options.analyser
def watch(sources: tuple[str, ...], dataset: str | None, **given: Any) -> None:
    """Count posts as they appear, and alert subscribers to signals.

    SOURCE is bluesky, which needs no key, mastodon or x. Stop it with Ctrl-C or SIGTERM; the
    next run fetches what it missed.
    """
    from sidewatch.agents.local import watch as runner
    from sidewatch.agents.runtime.service import service
    from sidewatch.settings import Settings

    if "x" not in sources and (given["track"] or given["watch_list"]):
        raise click.UsageError("Only x takes a watch list. The other sources count every concept.")
    settings = Settings.load(**given)
    with service(settings) as (stop, health):
        runner.watch(settings, sources, dataset, stop=stop, health=health)


COMMANDS = [watch]
