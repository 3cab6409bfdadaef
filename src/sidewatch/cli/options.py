"""Options that several commands share. Pass their values to `Settings.load`."""

from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import click

from sidewatch.buckets import to_utc

Command = TypeVar("Command", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


class Time(click.ParamType):
    """An ISO 8601 date or time, in UTC unless it names a zone."""

    name = "time"

    def convert(self, value: Any, param: Any, ctx: Any) -> datetime:
        try:
            return to_utc(str(value))
        except ValueError:
            self.fail(f"{value!r} is not like 2024-03-01 or 2024-03-01T12:00Z", param, ctx)


db = click.option("--db", metavar="PATH_OR_URL", help="The store.  [default: sidewatch.db]")
dataset = click.option("--dataset", metavar="NAME", help="Needed if the store holds several.")
output_format = click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "csv", "jsonl"]),
    default="table",
    show_default=True,
)
table_output = together(
    click.option(
        "--format",
        "output_format",
        type=click.Choice(["table", "csv", "jsonl", "xlsx", "parquet"]),
        help="[default: table, or what --output ends in]",
    ),
    click.option(
        "--output",
        type=click.Path(dir_okay=False, path_type=Path),
        metavar="FILE",
        help="Write a .csv, .xlsx, .jsonl or .parquet file.",
    ),
)
kind = click.option(
    "--kind",
    type=click.Choice(
        [
            *("drug", "symptom", "disease", "pair", "stopping"),
            *("class", "group", "syndrome", "situation", "label"),
        ]
    ),
)
country = click.option("--country", metavar="CC", help="Only posts from there, such as GB.")
period = together(
    click.option("--since", type=Time(), help="From this time on."),
    click.option("--until", type=Time(), help="Before this time."),
)
vocabulary = together(
    click.option("--vocabulary", metavar="CSV", help="Concepts and names to add to the shipped."),
    click.option(
        "--replace-vocabulary", is_flag=True, default=None, help="Use that file's concepts alone."
    ),
)
groups = click.option("--groups", metavar="CSV", help="Your own classes, groups and syndromes.")
known_effects = click.option(
    "--known-effects", metavar="FILE", help="The effects that each drug is known to have."
)
device = click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), help="[default: auto]"
)
analyser = together(
    click.option("--model", metavar="NAME_OR_DIR", help="A shipped model or a trained bundle."),
    device,
    vocabulary,
    groups,
)


def refuse_to_overwrite(inputs: Iterable[str | Path], output: Path | None) -> None:
    if output and output.resolve() in (Path(file).resolve() for file in inputs):
        raise click.UsageError("The output would overwrite one of the inputs.")
