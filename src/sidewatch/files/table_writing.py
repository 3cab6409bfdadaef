"""Write rows as CSV, Excel, JSON lines or Parquet, in constant memory."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Any, Literal

import msgspec
from more_itertools import chunked

from sidewatch.errors import SidewatchError, needs_extra
from sidewatch.files.saving import saving
from sidewatch.files.spreadsheets import write_csv, write_xlsx

TableFormat = Literal["csv", "xlsx", "jsonl", "parquet"]
Columns = Mapping[str, type]
"""Each column's name, and the type of its values other than None."""

_SUFFIXES: dict[str, TableFormat] = {
    ".csv": "csv",
    ".xlsx": "xlsx",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}
_ROWS_PER_GROUP = 10_000


def columns_of(record: type[msgspec.Struct]) -> dict[str, type]:
    """Whatever is not a number, a truth value or a time is text."""
    types = msgspec.inspect
    known = {types.BoolType: bool, types.IntType: int, types.FloatType: float}
    known |= {types.DateTimeType: datetime}
    columns = {}
    for field in msgspec.structs.fields(record):
        described = types.type_info(field.type)
        kinds = described.types if isinstance(described, types.UnionType) else [described]
        columns[field.name] = next((known[type(k)] for k in kinds if type(k) in known), str)
    return columns


def format_of(path: Path) -> TableFormat:
    if (suffix := path.suffix.lower()) not in _SUFFIXES:
        raise SidewatchError(f"{path} must end in one of {', '.join(_SUFFIXES)}, to name a format.")
    return _SUFFIXES[suffix]


def save_table(
    rows: Iterable[Any], columns: Columns, path: Path, table_format: TableFormat | None = None
) -> None:
    """Left out, the format is the one that the file's name ends in."""
    table_format = table_format or format_of(path)
    with saving(path) as file:
        write_table(rows, columns, file, table_format)


def write_table(
    rows: Iterable[Any], columns: Columns, file: IO[bytes], table_format: TableFormat
) -> None:
    """The rows are mappings or structs. JSON lines hold all their keys."""
    match table_format:
        case "jsonl":
            encode = msgspec.json.Encoder().encode
            file.writelines(encode(row) + b"\n" for row in rows)
        case "csv":
            # Without the byte-order mark, Excel misreads every accent and emoji.
            text = TextIOWrapper(file, "utf-8-sig", "replace", newline="")
            try:
                write_csv(map(as_mapping, rows), list(columns), text)
            finally:
                text.detach()
        case "xlsx":
            write_xlsx(map(as_mapping, rows), list(columns), file)
        case "parquet":
            _write_parquet(map(as_mapping, rows), columns, file)


def as_mapping(row: Any) -> Mapping[str, Any]:
    return msgspec.structs.asdict(row) if isinstance(row, msgspec.Struct) else row


def _write_parquet(rows: Iterable[Mapping[str, Any]], columns: Columns, file: IO[bytes]) -> None:
    with needs_extra("parquet"):
        import pyarrow
        from pyarrow.parquet import ParquetWriter

    types = {bool: "bool", int: "int64", float: "float64", str: "string"}
    moment = pyarrow.timestamp("us", "UTC")
    schema = pyarrow.schema([(name, types.get(kind, moment)) for name, kind in columns.items()])
    with ParquetWriter(file, schema) as writer:
        for group in chunked(rows, _ROWS_PER_GROUP):
            cells = {name: [row.get(name) for row in group] for name in columns}
            cells |= {n: list(map(_as_text, cells[n])) for n in columns if columns[n] is str}
            writer.write_table(pyarrow.table(cells, schema))


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()
