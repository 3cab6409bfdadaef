"""Tell which of a table's columns hold the text, the time, the id and the author."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from statistics import mode

from sidewatch.files.grids import Cells, UnreadableError
from sidewatch.files.tables import Header, find_header
from sidewatch.streams.dumps.columns import (
    BODY_COLUMNS,
    FORMS_OF_A_TEXT,
    OWN_COLUMNS,
    TEXT_COLUMNS,
    wanted_columns,
)
from sidewatch.streams.dumps.dates import AmbiguousDateError, written_time
from sidewatch.streams.dumps.guesses import is_prose, tell
from sidewatch.streams.dumps.options import ReadOptions

_LONG_NUMBER = re.compile(r"\d{6,}")
_EPOCH = re.compile(r"\d{10}(\d{3}|\.\d+)?")
_HANDLE = re.compile(r"@?[^\W\d][\w.-]{0,40}")
_NOT_THE_POSTS_TIME = re.compile(
    r"user|account|author|join|birth|scrap|collect|crawl|fetch|retriev|import|export|updat|edit",
    re.IGNORECASE,
)
_NOT_THE_POSTS_TEXT = re.compile(
    r"user|author|bio|query|keyword|tags|source|name|date", re.IGNORECASE
)
_COUNT = re.compile(r"[\d.,]+")
_DISTINCT_IDS = 0.8
# These columns' names are as likely to be values, or to head a table that is not of posts.
_EVERYDAY_WORDS = frozenset({"drug", "community", "country", "location", "thread", "description"})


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
    else:
        _check_by_content(source, header, top, options)
    found = header.positions.keys()
    for column, name in named.items():
        if column not in found:
            option = f"--{column.split()[0]}-column"
            raise UnreadableError(f"no column is named {name}, which {option} asks for")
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
        at = header.positions.pop("id")
        if "comment" in found:
            header.positions.setdefault("other_id", at)
    if "thread_title" not in found and _titles_repeat(rows):
        header.positions["thread_title"] = header.positions.pop("title")
        tell(source, "its rows share their titles, which were taken as their threads' and not read")
    return header


def _check_by_content(
    source: str, header: Header, top: Sequence[Cells], options: ReadOptions
) -> None:
    """Give up the columns whose names mislead, and look for those whose names are not known."""
    positions, named = header.positions, options.named_columns
    sample = [cells for _, cells in header.body(top) if len(cells) >= len(header.names)]
    for column in BODY_COLUMNS.intersection(positions).difference(named):
        # "Comments" and "Reviews" may say how many there are.
        cells = [cell for row in sample if (cell := row[positions[column]].strip())]
        if cells and all(map(_COUNT.fullmatch, cells)) and len(TEXT_COLUMNS & positions.keys()) > 1:
            del positions[column]
    if "comment_time" in positions and "time" not in positions:
        positions["time"] = positions.pop("comment_time")
    if options.needs_time and "time" not in {*positions, *named}:
        _infer_time(source, header, sample, options)
    has_text = BODY_COLUMNS & positions.keys() or positions.keys() >= {"title", "description"}
    if not (has_text or "text" in named):
        _infer_text(source, header, sample)


def _infer_text(source: str, header: Header, sample: Sequence[list[str]]) -> None:
    """Under a name that is not known, the one column of sentences is the text."""
    names = header.names
    free = set(range(len(names))) - {*header.positions.values()}
    likely = {at for at in free if not _NOT_THE_POSTS_TEXT.search(names[at])}
    # Short answers are posts too, and a title alone would be read in their place.
    fitting = _fitting(sample, likely, is_prose, distinct=0.1, share=0.2)
    if len(fitting) > 1:
        rivals = " or ".join(repr(names[at][:40]) for at in fitting[:4])
        raise UnreadableError(f"the text may be in {rivals}; give --text-column")
    if fitting:
        header.positions["text"] = fitting[0]
        _tell(source, names, text=fitting[0])
    elif "title" in header.positions:
        tell(source, "found no text but the titles; --text-column names another column")


def _titles_repeat(rows: Sequence[dict[str, str]]) -> bool:
    """A title that different posts share is their thread's. Other columns may say so already."""
    rows = [row for row in rows if row.get("title")]
    if not rows or rows[0].keys() & {"comment", "opening", "entry_type"}:
        return False
    posts = {(row["title"], *map(row.get, FORMS_OF_A_TEXT)) for row in rows}
    return len({row["title"] for row in rows}) < _DISTINCT_IDS * len(posts)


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
    found = header.positions.keys() - _EVERYDAY_WORDS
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
        if len(fitting := _fitting(sample, free, fits, distinct)) == 1:
            positions.setdefault(column, fitting[0])

    claim("time", partial(_is_written_date, options))
    claim("time", _EPOCH.fullmatch)
    if "time" in positions or not options.needs_time:
        claim("text", is_prose, distinct=0.1)
        claim("text", lambda cell: " " in cell, distinct=0.1)
    claim("id", _LONG_NUMBER.fullmatch, distinct=0.5)
    claim("author", _HANDLE.fullmatch, distinct=0.5)

    first_line = top[0][0]
    if (at := positions.get("time", width)) < width and "text" in positions:
        first_line = next((n for n, cells in rows if _is_time(cells[at], options)), first_line)
        _tell(source, [], **positions)
    return Header(first_line - 1, [""] * width, positions)


def _infer_time(
    source: str, header: Header, sample: Sequence[list[str]], options: ReadOptions
) -> None:
    """Under a name that is not known, the one column of dates is the time."""
    names = header.names
    if "unix_time" in header.positions:
        header.positions["time"] = header.positions.pop("unix_time")
        return
    likely = {at for at, name in enumerate(names) if not _NOT_THE_POSTS_TIME.search(name)}
    free = likely - {*header.positions.values()}
    if len(fitting := _fitting(sample, free, partial(_is_written_date, options))) == 1:
        header.positions["time"] = fitting[0]
        _tell(source, names, time=fitting[0])


def _fitting(
    sample: Sequence[list[str]],
    among: set[int],
    fits: Callable[[str], object],
    distinct: float = 0,
    share: float = 0.5,
) -> list[int]:
    """The columns in which over a `share` of the cells fit, and over `distinct` of them differ."""
    columns = {at: [cells[at].strip() for cells in sample] for at in sorted(among)}
    return [
        at
        for at, cells in columns.items()
        if len(set(cells)) > distinct * len(cells)
        and sum(bool(fits(cell)) for cell in cells) > share * len(cells)
    ]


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


def _tell(source: str, names: Sequence[str], **positions: int) -> None:
    taken = ", ".join(
        f"the {column} from column {repr(names[at][:40]) if names else at + 1}"
        for column, at in positions.items()
    )
    tell(source, f"for lack of known column names, took {taken}")
