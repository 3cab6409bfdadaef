"""The arguments of every command that reads dumps."""

from typing import TYPE_CHECKING, Any

import click

from sidewatch.cli.options import Time, together
from sidewatch.cli.output import print_rows, say
from sidewatch.errors import SidewatchError

if TYPE_CHECKING:
    from sidewatch.records import Rejection, Tally
    from sidewatch.streams.dumps import ReadOptions

_REJECTIONS_SHOWN = 5
_SUMMARY = ("records", "posts", "reposts", "notices", "rejected", "relevant", "other_language")

files = click.argument("files", metavar="FILE...", nargs=-1, required=True)
layout = together(
    click.option(
        "--text-column",
        metavar="NAME",
        multiple=True,
        help="The text's column or key, or its number. Repeat it to join several.",
    ),
    click.option("--time-column", metavar="NAME", help="The column of a post's time."),
    click.option("--id-column", metavar="NAME", help="The column of its id."),
    click.option("--author-column", metavar="NAME", help="The column of its author."),
    click.option("--thread-column", metavar="NAME", help="The column of its thread."),
    click.option("--drug-column", metavar="NAME", help="The column of the drug that it reviews."),
    click.option("--timezone", metavar="ZONE", help="For times that name none.  [default: UTC]"),
    click.option(
        "--day-order",
        type=click.Choice(["day-first", "month-first"]),
        help="How to read 03/04/2021, if the file does not show it.",
    ),
    click.option("--assume-time", type=Time(), help="Count posts that have no time at this one."),
    click.option("--encoding", metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252."),
)
workers = click.option(
    "--workers", type=click.IntRange(min=1), metavar="N", help="[default: one for each core]"
)
speed = click.option(
    "--speed",
    type=click.FloatRange(min=0, min_open=True),
    metavar="FACTOR",
    help="Pace posts as if live: at 60, an hour takes a minute.",
)


def take_read_options(given: dict[str, Any], *, text_only: bool = False) -> "ReadOptions":
    """Remove the values of `layout` and `options.period` from a command's keyword arguments."""
    from sidewatch.streams.dumps import ReadOptions

    taken = {name: given.pop(name) for name in ReadOptions.__struct_fields__ if name in given}
    try:
        return ReadOptions(**taken, text_only=text_only)
    except SidewatchError as error:
        raise click.UsageError(str(error)) from error


def print_tally(tally: "Tally", output_format: str, **more: object) -> None:
    print_rows([{key: getattr(tally, key) for key in _SUMMARY} | more], output_format, _SUMMARY)


class RejectionLog:
    """Call it with each rejection. It shows the first few, and `close` counts the rest."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, rejection: "Rejection") -> None:
        from sidewatch.streams.dumps import describe

        self.count += 1
        if self.count <= _REJECTIONS_SHOWN:
            say(f"Set aside {describe(rejection)}")

    def close(self, advice: str = "") -> None:
        if self.count > _REJECTIONS_SHOWN:
            say(f"Set aside {self.count - _REJECTIONS_SHOWN:,} more. {advice}".strip())
