"""Tables as people save them: any separator, a title above the header, names in any case."""

import io
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct

from sidewatch.errors import SidewatchError, SidewatchWarning
from sidewatch.files import grids
from sidewatch.files.grids import Cells, UnreadableError
from sidewatch.files.spreadsheets import unguarded

Columns = Mapping[str, Sequence[str]]
"""Each wanted column, and the names that it may go by, best first."""

HEADER_WITHIN = 50
_SEPARATORS = "\t|;,"
_NO_VALUE = ("na", "n/a", "#n/a", "nan")
_NOT_OF_A_NAME = re.compile(r"[\W_]+")


class Row(Struct, frozen=True):
    """`row["name"]` is that cell without outer spaces, or "" if the table lacks the column."""

    source: str
    line: int
    values: dict[str, str]
    """Only the columns that the table has."""

    def __getitem__(self, column: str) -> str:
        return self.values.get(column, "")

    def optional(self, column: str) -> str:
        """The cell, or "" where R, pandas or Excel wrote that it has no value. "Na" is sodium."""
        cell = self[column]
        return "" if cell.lower() in _NO_VALUE and cell != "Na" else cell

    @property
    def where(self) -> str:
        return f"{self.source}, line {self.line}"


class Header(Struct, frozen=True):
    line: int
    names: list[str]
    positions: dict[str, int]

    def body(self, rows: Iterable[Cells]) -> Iterator[Cells]:
        """The rows below, less the copies of the header that joining files leaves."""
        return (row for row in rows if row[0] > self.line and row[1] != self.names)

    def overflows(self, cells: Sequence[str]) -> bool:
        return len(cells) > len(self.names) and any(map(str.strip, cells[len(self.names) :]))

    def pick(self, cells: Sequence[str], verbatim: Collection[str] = ()) -> dict[str, str]:
        """Each column's cell, without outer spaces unless the column is `verbatim`."""
        size = len(cells)
        return {
            name: "" if at >= size else cells[at] if name in verbatim else cells[at].strip()
            for name, at in self.positions.items()
        }


def read_table(
    path: str | Path,
    columns: Columns,
    required: Collection[str] | None = None,
    *,
    warn_of_others: bool = False,
) -> Iterator[Row]:
    """The rows of a CSV, TSV or .xlsx file. All columns are required, unless some are named.

    A column answers to its own name and then to its aliases, whatever their case and punctuation.
    Of a workbook, every sheet that has the required columns is read.
    """
    columns = {name: (name, *aliases) for name, aliases in columns.items()}
    required = list(columns) if required is None else required
    found = False
    try:
        for source, rows in _grids_of(Path(path), columns):
            top = list(islice(rows, HEADER_WITHIN))
            header = find_header(top, columns)
            if header and all(name in header.positions for name in required):
                found = True
                if warn_of_others:
                    _warn_of_others(source, header, columns)
                yield from (_row(source, header, *row) for row in header.body(chain(top, rows)))
    except (OSError, UnreadableError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise SidewatchError(f"Cannot read {path}: {cause}") from error
    if not found:
        raise SidewatchError(f"{path} needs a header row with the columns: {', '.join(required)}")


def _warn_of_others(source: str, header: Header, columns: Columns) -> None:
    read = header.positions.values()
    if others := [name for at, name in enumerate(header.names) if at not in read and name.strip()]:
        warnings.warn(
            f"{source}: nothing is read from {', '.join(others)}. "
            f"The columns that are read are {', '.join(columns)}.",
            SidewatchWarning,
            stacklevel=3,
        )


@lru_cache(2_048)  # Each row that may be the header is searched for some hundred names.
def plain_name(name: str) -> str:
    """'Created At', 'createdAt' and 'created_at' are one name."""
    return _NOT_OF_A_NAME.sub("", unicodedata.normalize("NFKC", name).casefold())


def locate(names: Iterable[str], columns: Columns) -> dict[str, int]:
    """Where among `names` each column is. No name serves two columns."""
    places: dict[str, int] = {}
    for at, name in enumerate(names):
        places.setdefault(plain_name(name[:200]), at)
    positions = {}
    for column, aliases in columns.items():
        if alias := next((a for a in map(plain_name, aliases) if a in places), None):
            positions[column] = places.pop(alias)
    return positions


def find_header(top: Iterable[Cells], columns: Columns) -> Header | None:
    """The first of the rows that name the most columns."""
    headers = (Header(line, cells, locate(cells, columns)) for line, cells in top)
    return max((h for h in headers if h.positions), key=lambda h: len(h.positions), default=None)


def find_separator(top: Sequence[str], columns: Columns) -> str:
    """The one that reveals the best header or, failing that, gives the most rows one width."""

    def fit(separator: str) -> tuple[int, int, int]:
        rows = list(grids.split_lines(top, separator))
        header = find_header(rows, columns)
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        if header and len(header.names) > 1:
            return len(header.positions), 1, len(header.names)
        return (1, 0, 0) if header else (0, 0, max(widths.values(), default=0))

    return max(grids.NO_SEPARATOR + _SEPARATORS, key=fit)


def _grids_of(path: Path, columns: Columns) -> Iterator[tuple[str, Iterator[Cells]]]:
    data = path.read_bytes()
    if data.startswith(grids.OLD_EXCEL_MAGIC):
        raise UnreadableError(grids.OLD_EXCEL)
    if data.startswith(grids.ZIP_MAGIC):
        yield from (
            (f"{path}, sheet {name}", rows) for name, rows in grids.sheets(io.BytesIO(data))
        )
        return
    text = io.TextIOWrapper(io.BytesIO(data), grids.table_encoding(data), "surrogateescape")
    lines = list(grids.bounded_lines(text))
    yield str(path), grids.split_lines(lines, find_separator(lines[:HEADER_WITHIN], columns))


def _row(source: str, header: Header, line: int, cells: list[str]) -> Row:
    row = Row(source, line, {name: unguarded(cell) for name, cell in header.pick(cells).items()})
    if header.overflows(cells):
        raise SidewatchError(
            f"{row.where} has more cells than the header. Quote any value that holds the separator."
        )
    if grids.UNDECODABLE.search("".join(cells)):
        raise SidewatchError(f"{row.where} is in an unknown encoding. Save the file as UTF-8.")
    return row
