"""Data goes to standard output; progress and messages go to standard error."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, cast

import click

from sidewatch.cli.tables import CONTROL, table_lines

if TYPE_CHECKING:
    from tqdm import tqdm

    from sidewatch.files.table_writing import TableFormat

Item = TypeVar("Item")

_ROWS_PER_TABLE = 500


def print_rows(rows: Iterable[Any], output_format: str, columns: Sequence[str]) -> None:
    """Print mappings or structs. A table and a CSV show `columns`; JSON lines hold every key."""
    import msgspec

    from sidewatch.files.spreadsheets import write_csv
    from sidewatch.files.table_writing import as_mapping

    if output_format == "jsonl":
        encode = msgspec.json.Encoder().encode
        for row in rows:
            sys.stdout.buffer.write(encode(row) + b"\n")
        sys.stdout.buffer.flush()
        return
    mappings = map(as_mapping, rows)
    if output_format == "csv":
        write_csv(mappings, columns, sys.stdout)
        return
    while page := list(islice(mappings, _ROWS_PER_TABLE)):
        click.echo("\n".join(table_lines(page, columns)))


def send_rows(
    rows: Iterable[Any],
    columns: Mapping[str, type],
    output_format: str | None,
    output: Path | None,
    on_screen: Sequence[str],
) -> int:
    """For `options.table_output`: print the rows or save them, and return their number."""
    from more_itertools import countable

    from sidewatch.files.table_writing import save_table

    if output and output_format == "table":
        raise click.UsageError("A table is for the screen. Give --output another --format.")
    if not output and output_format in ("xlsx", "parquet"):
        raise click.UsageError(f"Name the {output_format} file with --output.")
    sent = countable(rows)
    if output:
        save_table(sent, columns, output, cast("TableFormat | None", output_format))
        say(f"Rows written to {output}: {sent.items_seen:,}")
    else:
        shown = on_screen if output_format in (None, "table") else list(columns)
        print_rows(sent, output_format or "table", shown)
    return sent.items_seen


def say(message: str) -> None:
    click.echo(CONTROL.sub(lambda found: "\n" * found[0].count("\n") or " ", message), err=True)


def progress(unit: str, total: int | None = None) -> "tqdm[NoReturn]":
    """A bar with a rate, which appears only once the work has proved long."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 10
    return tqdm(total=total, unit=unit, unit_scale=True, delay=2, mininterval=interval, leave=False)


def counted(items: Iterable[Item], unit: str) -> Iterator[Item]:
    """The items, with a bar of `progress` as they are taken."""
    with progress(unit) as bar:
        for item in items:
            yield item
            bar.update()
