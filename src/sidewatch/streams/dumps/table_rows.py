"""Turn the rows of a table into events."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from sidewatch.files.grids import UNDECODABLE
from sidewatch.files.spreadsheets import unguarded
from sidewatch.records import Event, Rejection
from sidewatch.streams.dumps import cells
from sidewatch.streams.dumps.columns import OWN_COLUMNS, WORDED_COLUMNS
from sidewatch.streams.dumps.dates import AmbiguousDateError
from sidewatch.streams.dumps.flat import flat_event
from sidewatch.streams.dumps.limits import within_limit
from sidewatch.streams.dumps.options import DayOrder, ReadOptions
from sidewatch.streams.dumps.own_columns import unmarked, with_columns
from sidewatch.streams.platforms import bluesky

Row = tuple[int, dict[str, str] | None]
"""A line and its values by column. It has none if its cells do not fit the header."""

# Spreadsheets keep 15 digits of a number, and fill up with zeros.
_ROUNDED = re.compile(r"\d{15}0{3,}(\.0+)?")
_ID_COLUMNS = "id", "author", "thread", "comment_author", "page", "other_id"


class TableRows(Struct, frozen=True):
    rows: list[Row]
    day_order: DayOrder | None = None
    escaped_line_breaks: bool = False

    def events(self, source: str, options: ReadOptions) -> Iterator[Event]:
        options = replace(options, day_order=self.day_order)
        rounded = {number for column in _ID_COLUMNS for number in self._rounded(column)}
        for line, values in self.rows:
            try:
                event = flat_event(self._tidied(values, rounded), options)
            except AmbiguousDateError as error:
                raise AmbiguousDateError(f"{source}, line {line}: {error}") from None
            except ValueError as error:
                event = Rejection(source, line, str(error))
            if options.keep_columns and values:
                event = with_columns(event, unmarked(values))
            yield within_limit(event, source, line)

    def _rounded(self, column: str) -> list[str]:
        """One real id in a thousand ends in zeros, so only a column full of them was rounded."""
        ids = [values[column] for _, values in self.rows if values and column in values]
        rounded = list(filter(_ROUNDED.fullmatch, ids))
        return rounded if 10 * len(rounded) > len(ids) else []

    def _tidied(self, values: dict[str, str] | None, rounded: set[str]) -> dict[str, str]:
        if values is None:
            raise ValueError("it has more cells than the header; is a separator unquoted?")
        if not (joined := "".join(values.values())).isascii() and UNDECODABLE.search(joined):
            raise ValueError("it is not in the encoding that the file begins in; give --encoding")
        values = dict(values)
        for column in values.keys() & _ID_COLUMNS:
            values[column] = "" if values[column] in rounded else cells.bare_id(values[column])
        if values.keys() >= OWN_COLUMNS:  # What `read` wrote has been decoded once already.
            return {column: unguarded(value) for column, value in values.items()}
        if whole := cells.extended_text(values.get("extended", "")):
            values["full_text"] = whole
        if values.get("id", "").startswith(bluesky.ID_PREFIX):  # Its text is plain.
            return values
        for column in values.keys() & WORDED_COLUMNS:
            text = cells.written_text(values[column])
            values[column] = text.replace("\\n", "\n") if self.escaped_line_breaks else text
        return values
