"""Data goes to standard output; progress and messages go to standard error."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, cast

import click

if TYPE_CHECKING:
    from tqdm import tqdm

    from sidewatch.files.table_writing import TableFormat

Item = TypeVar("Item")

_ROWS_PER_TABLE = 500
_GUTTER = "   "
# A post must not be able to steer the terminal.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def print_rows(rows: Iterable[Any], output_format: str, columns: Sequence[str]) -> None:
    """Print mappings or structs. A table and a CSV show `columns`; JSON lines hold every key."""
    import msgspec

    from sidewatch.files.spreadsheets import write_csv

    if output_format == "jsonl":
        encode = msgspec.json.Encoder().encode
        for row in rows:
            sys.stdout.buffer.write(encode(row) + b"\n")
        sys.stdout.buffer.flush()
        return
    mappings = (row if isinstance(row, Mapping) else msgspec.structs.asdict(row) for row in rows)
    if output_format == "csv":
        write_csv(mappings, columns, sys.stdout)
        return
    while page := list(islice(mappings, _ROWS_PER_TABLE)):
        _print_table(page, columns)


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
    click.echo(_CONTROL.sub(lambda found: "\n" * found[0].count("\n") or " ", message), err=True)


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


def _print_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> None:
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(width=None if sys.stdout.isatty() else 160)
    lines = [[_readable(row.get(column)) for column in columns] for row in rows]
    widths = [max(map(cell_len, cells)) for cells in zip(columns, *lines, strict=True)]
    numeric = [any(type(row.get(column)) in (int, float) for row in rows) for column in columns]
    fits = sum(widths) + len(_GUTTER) * (len(columns) - 1) <= console.width

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, width, right in zip(columns, widths, numeric, strict=True):
        table.add_column(
            column,
            justify="right" if right else "left",
            overflow="fold",
            min_width=width if fits else None,
        )
    # Rich takes a second for every few thousand rows, so it gets them only if they must wrap.
    for line in () if fits else lines:
        table.add_row(*map(Text, line))
    console.print(table)
    if fits:
        click.echo("\n".join(_GUTTER.join(map(_padded, line, widths, numeric)) for line in lines))


def _padded(cell: str, width: int, right: bool) -> str:
    from rich.cells import cell_len

    padding = " " * (width - cell_len(cell))
    return padding + cell if right else cell + padding


def _readable(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.2f}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
        case _:
            return _CONTROL.sub(" ", str(value))
