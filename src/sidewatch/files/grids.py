"""The cells of delimited text and of workbooks, row by row, before any column has a meaning."""

import csv
import json
import re
import warnings
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import IO

from sidewatch.errors import SidewatchError

Cells = tuple[int, list[str]]
"""The line that a row starts on, and its cells."""

MAX_RECORD_MIB = 16
MAX_RECORD = MAX_RECORD_MIB << 20
RECORD_TOO_LARGE = f"a record is larger than the limit of {MAX_RECORD_MIB} MiB"
NO_SEPARATOR = "\x1f"
ZIP_MAGIC = b"PK\x03\x04"
OLD_EXCEL_MAGIC = b"\xd0\xcf\x11\xe0"
OLD_EXCEL = "it is an .xls file or has a password; save it as a plain .xlsx or CSV"
UNDECODABLE = re.compile(r"[\ud800-\udfff]")
"""What `errors="surrogateescape"` leaves in place of bytes that are foreign to an encoding."""

# A workbook's strings are held in memory, whereas its sheets are streamed.
_MAX_WORKBOOK_STRINGS_MIB = 256
_LONG_RUN = 100
_LONG_LINE = 5_000
_OFTEN_UNQUOTED = "\t|"

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD))


class UnreadableError(SidewatchError):
    """A file, or the rest of it, cannot be read. The message is the cause, without the name."""


def table_encoding(sample: bytes) -> str:
    """UTF-8, UTF-16 or Windows-1252, as spreadsheets save. `sample` ends with a whole character."""
    encoding = json.detect_encoding(sample)
    text = sample.decode(encoding, "replace")
    # Windows-1252 is almost never valid UTF-8, whereas one stray byte does not make a file so.
    unusual = len(text) - len(text.encode("ascii", "ignore"))
    return "cp1252" if encoding == "utf-8" and text.count("\ufffd") > unusual / 2 else encoding


def bounded_lines(text: IO[str]) -> Iterator[str]:
    lines = iter(partial(text.readline, MAX_RECORD), "")
    for line in chain([next(lines, "").removeprefix("\ufeff")], lines):
        if len(line) >= MAX_RECORD - 1:
            raise UnreadableError(RECORD_TOO_LARGE)
        yield line


def split_lines(lines: Iterable[str], separator: str) -> Iterator[Cells]:
    """Read CSV quoting where it is sound, and take a line literally where it is not.

    Many tab and pipe files have no quoting, and there a post that opens with a quotation mark
    must not swallow the posts after it.
    """
    fresh = iter(lines)
    taken: list[str] = []
    put_back: deque[str] = deque()

    def feed() -> Iterator[str]:
        size = 0
        while line := put_back.popleft() if put_back else next(fresh, ""):
            size = len(line) + (size if taken else 0)
            taken.append(line)
            if size > MAX_RECORD:
                return
            yield line

    number, padded = 1, separator not in _OFTEN_UNQUOTED
    while True:
        with suppress(csv.Error):
            reader = csv.reader(feed(), delimiter=separator, skipinitialspace=padded, strict=True)
            for cells in reader:
                if len(taken) > 1 and _are_rows(taken, separator, len(cells)):
                    break
                if "".join(cells).strip():
                    yield number, cells
                number += len(taken)
                taken.clear()
        if not taken:
            return
        # Trying again from each line of a long run would take quadratic time.
        literal = len(taken) - 1 if len(taken) > _LONG_RUN else 1
        for line in taken[:literal]:
            if line.replace(separator, "").strip():
                yield number, _split_literally(line.rstrip("\n"), separator)
            number += 1
        put_back.extendleft(reversed(taken[literal:]))
        taken.clear()


def _split_literally(line: str, separator: str) -> list[str]:
    """Some scrapers put quotation marks around a cell, but do not double those within it."""
    if separator not in ",;" or len(line) > _LONG_LINE:
        return line.split(separator)
    cells = re.findall(
        rf'{separator}(?:"(.*?)"(?={separator}|$)|([^{separator}]*))', separator + line
    )
    return [quoted or bare for quoted, bare in cells]


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """One post opened a quotation and a later one happened to close it. Prose has commas."""
    return separator in _OFTEN_UNQUOTED and all(
        line.count(separator) == width - 1 > 0 for line in lines
    )


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def sheets(file: IO[bytes]) -> Iterator[tuple[str, Iterator[Cells]]]:
    """The name and rows of each visible sheet of an .xlsx workbook."""
    import openpyxl

    try:
        parts = zipfile.ZipFile(file).infolist()
        held = sum(part.file_size for part in parts if "/worksheets/" not in part.filename)
        if held > _MAX_WORKBOOK_STRINGS_MIB << 20:
            limit = f"{_MAX_WORKBOOK_STRINGS_MIB} MiB"
            raise UnreadableError(f"its text is larger than the limit of {limit}; save it as CSV")
        with warnings.catch_warnings(action="ignore"):  # About styles, which are not read.
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
    except UnreadableError:
        raise
    except Exception as error:  # Damage surfaces as almost any exception.
        raise UnreadableError("it is not a sound .xlsx workbook") from error
    for sheet in workbook.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # Some writers state a size that would cut rows off.
            yield sheet.title, _sheet_rows(sheet.iter_rows(values_only=True))


def _sheet_rows(rows: Iterable[Iterable[object]]) -> Iterator[Cells]:
    from openpyxl.utils.escape import unescape

    try:
        for number, row in enumerate(rows, 1):
            cells = ["" if value is None else unescape(str(value)) for value in row]
            if "".join(cells).strip():
                yield number, cells
    except Exception as error:
        raise UnreadableError("a sheet of the workbook is damaged") from error
