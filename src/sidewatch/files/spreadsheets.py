"""Write CSV that a spreadsheet shows as text and never runs."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

import msgspec

_FORMULA = ("=", "+", "-", "@")


def write_csv(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def unguarded(cell: str) -> str:
    """The text that `write_csv` was given."""
    return cell[1:] if cell.startswith("'") and cell[1:].lstrip().startswith(_FORMULA) else cell


def _cell(value: Any) -> Any:
    value = msgspec.to_builtins(value)
    if isinstance(value, bool | list | tuple | dict):
        return msgspec.json.encode(value).decode()
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA):
        return f"'{value}"
    return value
