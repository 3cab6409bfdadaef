"""Tell which of a table's columns hold the text, the time, the id and the author."""

import logging
import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from statistics import mode

from sidewatch.files.grids import Cells, UnreadableError
from sidewatch.files.tables import Header, find_header
from sidewatch.streams.dumps.columns import (
    FORMS_OF_A_TEXT,
    OWN_COLUMNS,
    TEXT_COLUMNS,
    wanted_columns,
)
from sidewatch.streams.dumps.dates import AmbiguousDateError, written_time
from sidewatch.streams.dumps.options import ReadOptions

_LONG_NUMBER = re.compile(r"\d{6,}")
_EPOCH = re.compile(r"\d{10}(\d{3}|\.\d+)?")
_HANDLE = re.compile(r"@?[^\W\d][\w.-]{0,40}")
_NOT_THE_POSTS_TIME = re.compile(
    r"user|account|author|join|birth|scrap|collect|crawl|fetch|retriev|import|export|updat|edit",
    re.IGNORECASE,
)
_DISTINCT_IDS = 0.8

log = logging.getLogger(__name__)


def header_of(source: str, top: Sequence[Cells], options: ReadOptions) -> Header:
    """By the columns' names or, where there are none, by what the columns hold."""
    named = options.named_columns
    header = find_header(top, wanted_columns(options))
    if header:
        numbered = _numbered(options, but=header.positions)
        taken = {c: at for c, at in header.positions.items() if at not in numbered.values()}
        header = Header(header.line, header.names, taken | numbered)
    if not header or not _is_header(header):
        header = _inferred(source, top, options)
    elif options.needs_time and "time" not in {*header.positions, *named}:
        _infer_time(source, header, top, options)
    found = header.positions.keys()
    for column, name in named.items():
        if column not in found:
            raise UnreadableError(f"no column is named {name}, which --{column}-column asks for")
    rows = [header.pick(cells) for _, cells in header.body(top)]
    if TEXT_COLUMNS.isdisjoint(found):
        lacking = "" if "time" in found else " or the time"
        raise UnreadableError(f"no column is plainly the text{lacking}; give --text-column")
    if "time" not in found and options.needs_time:
        raise UnreadableError("no column is plainly the time; give --time-column or --assume-time")
    if found >= OWN_COLUMNS:
        return header
    if rows and not any(row.get(column) for row in rows for column in TEXT_COLUMNS):
        raise UnreadableError("its text column is empty; name another with --text-column")
    if "id" not in named and _ids_repeat(rows):
        del header.positions["id"]
    return header


def _ids_repeat(rows: Sequence[dict[str, str]]) -> bool:
    """An id that different posts share is their thread's, their author's or their topic's."""
    rows = [row for row in rows if row.get("id")]
    ids = {row["id"] for row in rows}
    posts = {(row["id"], row.get("time"), row.get("author")) for row in rows}
    # A post may be there both cut and whole, but hardly in more forms than that.
    texts = {(row["id"], *map(row.get, FORMS_OF_A_TEXT)) for row in rows}
    return len(ids) < _DISTINCT_IDS * len(posts) or len(ids) < len(texts) / 2


def _is_header(header: Header) -> bool:
    """A lone known word among dates or numbers is a value, such as a post that says "tweet"."""
    found = header.positions.keys()
    has_values = any(name.strip()[:1].isdigit() for name in header.names)
    return len(found) > 1 or (not TEXT_COLUMNS.isdisjoint(found) and not has_values)


def _numbered(options: ReadOptions, but: dict[str, int]) -> dict[str, int]:
    named = options.named_columns.items()
    return {c: int(n) - 1 for c, n in named if c not in but and n.isdecimal() and int(n) > 0}


def _inferred(source: str, top: Sequence[Cells], options: ReadOptions) -> Header:
    width = mode(len(cells) for _, cells in top)
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in top if len(cells) >= width]
    positions = _numbered(options, but={})
    # The first row may be a header in words that are not known.
    sample = [cells for _, cells in rows[1:] or rows]

    def claim(column: str, fits: Callable[[str], object], distinct: float = 0) -> None:
        free = set(range(width)) - {*positions.values()}
        if (at := _only_fitting(sample, free, fits, distinct)) is not None:
            positions.setdefault(column, at)

    claim("time", partial(_is_written_date, options))
    claim("time", _EPOCH.fullmatch)
    if "time" in positions or not options.needs_time:
        claim("text", lambda cell: len(cell.split()) > 3, distinct=0.1)
        claim("text", lambda cell: " " in cell, distinct=0.1)
    claim("id", _LONG_NUMBER.fullmatch, distinct=0.5)
    claim("author", _HANDLE.fullmatch, distinct=0.5)

    first_line = top[0][0]
    if (at := positions.get("time", width)) < width and "text" in positions:
        first_line = next((n for n, cells in rows if _is_time(cells[at], options)), first_line)
        _tell(source, *positions.items())
    return Header(first_line - 1, [""] * width, positions)


def _infer_time(source: str, header: Header, top: Sequence[Cells], options: ReadOptions) -> None:
    """Under a name that is not known, the one column of dates is the time."""
    names = header.names
    sample = [cells for _, cells in header.body(top) if len(cells) >= len(names)]
    likely = {at for at, name in enumerate(names) if not _NOT_THE_POSTS_TIME.search(name)}
    free = likely - {*header.positions.values()}
    if (at := _only_fitting(sample, free, partial(_is_written_date, options))) is not None:
        header.positions["time"] = at
        _tell(source, ("time", at))


def _only_fitting(
    sample: Sequence[list[str]], among: set[int], fits: Callable[[str], object], distinct: float = 0
) -> int | None:
    """The only column in which most cells fit, and more than that share of them is distinct."""
    columns = {at: [cells[at].strip() for cells in sample] for at in among}
    fitting = [
        at
        for at, cells in columns.items()
        if len(set(cells)) > distinct * len(cells)
        and sum(bool(fits(cell)) for cell in cells) > len(cells) / 2
    ]
    return fitting[0] if len(fitting) == 1 else None


def _is_written_date(options: ReadOptions, cell: str) -> bool:
    """A bare number may be a spreadsheet's date, but is more likely a count or a price."""
    return not cell.replace(".", "", 1).isdecimal() and _is_time(cell, options)


def _is_time(cell: str, options: ReadOptions) -> bool:
    try:
        written_time(cell, options)
    except ValueError:
        return False
    except AmbiguousDateError:
        pass
    return True


@cache
def _tell(source: str, *positions: tuple[str, int]) -> None:
    taken = ", ".join(f"{column} from column {at + 1}" for column, at in positions)
    log.warning("%s lacks known column names. Going by content: %s", source, taken)
