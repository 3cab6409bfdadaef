"""Cut tables into runs of rows: delimited text, workbooks, Parquet, and text with a post a line."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO

from sidewatch.errors import needs_extra
from sidewatch.files import grids
from sidewatch.files.grids import Cells, UnreadableError
from sidewatch.files.tables import HEADER_WITHIN, Header, find_header, find_separator, locate
from sidewatch.streams.dumps.chunk import CHUNK_BYTES, Part, chunk_length
from sidewatch.streams.dumps.columns import BODY_COLUMNS, TEXT_COLUMNS, wanted_columns
from sidewatch.streams.dumps.dates import day_order_shown, has_day_order
from sidewatch.streams.dumps.headers import header_of
from sidewatch.streams.dumps.joined_tables import told_apart
from sidewatch.streams.dumps.junk import until_blank
from sidewatch.streams.dumps.options import DayOrder, ReadOptions
from sidewatch.streams.dumps.own_columns import marked_cells
from sidewatch.streams.dumps.stream import Stream
from sidewatch.streams.dumps.table_rows import Row, TableRows

PARQUET_MAGIC = b"PAR1"

_ROWS_TO_SHOW_DAY_ORDER = 50_000
_TWARC_COLUMNS = frozenset({"referenced_tweets.retweeted.id", "__twarc.url"})


def delimited_parts(stream: Stream, options: ReadOptions) -> Iterator[Part]:
    if stream.head.count(b"\0", 0, 4096) > 8:
        raise UnreadableError("it is neither text nor a known kind of archive")
    # The head, or a file that was cut off, may end inside a character.
    sample = stream.head.rstrip(bytes(range(128, 256)))
    # Given an encoding, the stream has been recoded from it already.
    encoding = "utf-8" if options.encoding else grids.table_encoding(sample)
    lines = until_blank(stream.name, grids.bounded_lines(stream.text(encoding)))
    top = list(islice(lines, HEADER_WITHIN))
    lines = chain(top, lines)
    separator = find_separator(top, wanted_columns(options))
    if not options.needs_time and _is_prose(stream, top, separator, options):
        posts = ((n, {"text": line.strip()}) for n, line in enumerate(lines, 1) if line.strip())
        return map(TableRows, _runs(posts))
    return table_parts(stream.name, grids.split_lines(lines, separator), options, separator)


def parquet_rows(file: IO[bytes], options: ReadOptions) -> Iterator[Cells]:
    with needs_extra("parquet"):
        import pyarrow
        from pyarrow import parquet

    try:
        reader = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        paths = [column.path for column in reader.schema if not column.max_repetition_level]
        known = locate(paths, wanted_columns(options))
        # A text under an unknown name is found by its content, so then all columns are read.
        needs_all = options.keep_columns or BODY_COLUMNS.isdisjoint(known)
        names = paths if needs_all else [paths[at] for at in known.values()]
        yield 0, names
        batches = reader.iter_batches(1_000, columns=names, use_threads=False)
        line = 0
        for table in (pyarrow.table(batch) for batch in batches):
            while not {*names} <= {*table.column_names}:
                table = table.flatten()
            columns = (table[name].cast("string").fill_null("").to_pylist() for name in names)
            yield from enumerate(map(list, zip(*columns, strict=True)), line + 1)
            line += len(table)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UnreadableError("it is not a sound Parquet file") from error


def table_parts(
    source: str, cells: Iterator[Cells], options: ReadOptions, separator: str | None = None
) -> Iterator[Part]:
    if not (top := list(islice(cells, HEADER_WITHIN))):
        return
    header = header_of(source, top, options)
    rows = told_apart(
        _rows(header, header.body(chain(top, cells)), separator, options.keep_columns)
    )
    day_order = options.day_order
    if not day_order:
        day_order, rows = _day_order(rows)
    from_twarc = not _TWARC_COLUMNS.isdisjoint(header.names)
    for run in _runs(rows):
        yield TableRows(run, day_order, escaped_line_breaks=from_twarc)


def _is_prose(stream: Stream, top: list[str], separator: str, options: ReadOptions) -> bool:
    """A post a line, unless the file's name, its first line or the user says that it is a table."""
    if options.named_columns or {".csv", ".tsv"} & stream.suffixes:
        return False
    header = find_header(islice(grids.split_lines(top, separator), 1), wanted_columns(options))
    return not header or TEXT_COLUMNS.isdisjoint(header.positions)


def _rows(
    header: Header, body: Iterable[Cells], separator: str | None, keep_columns: bool
) -> Iterator[Row]:
    last = len(header.names) - 1
    ends_with_text = any(header.positions.get(column) == last for column in TEXT_COLUMNS)
    for line, cells in body:
        if separator and header.overflows(cells):
            # Surplus separators can only be placed if they follow all the other columns.
            joiner = ", " if separator == "," else separator
            cells[last:] = [joiner.join(cells[last:])]
            if not ends_with_text:
                yield line, None
                continue
        values = header.pick(cells, TEXT_COLUMNS)
        yield line, (values | marked_cells(header.names, cells)) if keep_columns else values


def _day_order(rows: Iterator[Row]) -> tuple[DayOrder | None, Iterator[Row]]:
    """Look ahead for a date such as 25/03/2021, which settles how to read 03/04/2021."""
    seen = []
    order, in_doubt = None, False
    for row in rows:
        seen.append(row)
        values = row[1] or {}
        time = values.get("comment_time") or values.get("time", "")
        order, in_doubt = day_order_shown(time), in_doubt or has_day_order(time)
        if order or len(seen) >= (_ROWS_TO_SHOW_DAY_ORDER if in_doubt else HEADER_WITHIN):
            break
    return order, chain(seen, rows)


def _runs(rows: Iterable[Row]) -> Iterator[list[Row]]:
    run: list[Row] = []
    size = done = 0
    try:
        for row in rows:
            run.append(row)
            size += sum(map(len, (row[1] or {}).values()))
            if size > CHUNK_BYTES or len(run) >= chunk_length(done):
                yield run
                run, size, done = [], 0, done + len(run)
    except UnreadableError:
        yield run
        raise
    yield run
