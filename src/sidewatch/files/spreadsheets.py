"""Write CSV and Excel files that a spreadsheet shows as text and never runs."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import IO, Any, TextIO

import msgspec
from more_itertools import ichunked

_FORMULA = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_ROWS_PER_SHEET = 1_048_575  # Excel's limit, less the header
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_csv(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(map(_guarded, columns))
    writer.writerows([_guarded(row.get(column)) for column in columns] for row in rows)


def write_xlsx(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], file: IO[bytes]) -> None:
    """Times are in UTC. Rows that one sheet cannot hold go on to the next."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def cell(value: Any) -> Any:
        if isinstance(value, datetime):
            return value.astimezone(UTC).replace(tzinfo=None)
        if isinstance(value, list | tuple | dict):
            value = msgspec.json.encode(value).decode()
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, xml_safe(value))
        text.data_type = "s"  # Left to itself, openpyxl takes "=..." for a formula.
        if _looks_like_formula(value):
            text.quotePrefix = True  # So that it stays text when someone edits the cell.
        return text

    book = Workbook(write_only=True)
    parts = ichunked(rows, _ROWS_PER_SHEET)
    part: Iterable[Mapping[str, Any]] | None = next(parts, ())
    while part is not None:
        sheet = book.create_sheet()
        sheet.freeze_panes = "A2"
        sheet.append(list(map(cell, columns)))
        for row in part:
            sheet.append([cell(row.get(column)) for column in columns])
        part = next(parts, None)
    book.save(file)


def xml_safe(text: str) -> str:
    """XML has no way to write most control characters, even escaped."""
    return _NOT_IN_XML.sub("\ufffd", text)


def unguarded(cell: str) -> str:
    """The text that `write_csv` was given."""
    return cell[1:] if cell.startswith("'") and _looks_like_formula(cell[1:]) else cell


def _looks_like_formula(text: str) -> bool:
    return text.lstrip().startswith(_FORMULA)


def _guarded(value: Any) -> Any:
    if value is None:
        return None
    if not isinstance(value, str):
        value = msgspec.to_builtins(value)
    if isinstance(value, bool | list | tuple | dict):
        return msgspec.json.encode(value).decode()
    return f"'{value}" if isinstance(value, str) and _looks_like_formula(value) else value
