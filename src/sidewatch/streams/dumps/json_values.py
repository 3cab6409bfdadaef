"""Cut JSON that is not a record a line: arrays, indented records and envelopes of any size."""

import json
import re
from collections.abc import Iterator
from typing import IO

from sidewatch.files.grids import MAX_RECORD, RECORD_TOO_LARGE, UnreadableError
from sidewatch.streams.dumps.chunk import CHUNK_BYTES, JsonValues, Part, Refusal, chunk_length
from sidewatch.streams.dumps.envelopes import NOT_POSTS
from sidewatch.streams.dumps.forgiving_json import DECODER
from sidewatch.streams.dumps.limits import MAX_SKIPPED, TOO_DEEP

# A personal X archive assigns its array to a variable.
ASSIGNMENT = r"\s*(?:var )?[\w.$]{1,100}\s*=\s*(?=\[)"
_BETWEEN_VALUES = re.compile(rf"(?:[\s,;\[\]\ufeff]+|{ASSIGNMENT})*+")
_BETWEEN_ITEMS = re.compile(r"[\s,:]*+")
# What the posts in a large envelope need to know of it.
_HEADING = re.compile(
    r"id|type|name|title|video_?id|about|drug(_?name)?|community|source_platform", re.IGNORECASE
)
_LONGEST_HEADING = 500
_LIST_OF_OBJECTS = re.compile(r'"\s*:\s*\[\s*\{')
_DEEPEST_ENVELOPE = 8
_BROKEN = "it is cut off or not JSON"
_WINDOW = 1 << 20


class _LostError(Exception):
    """The line and the cause of a fault after which no further record can be found."""


class _Window:
    """The part of a long text around a position that only moves forward."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self.text = ""
        self.at = 0
        self.line = 1

    def move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def extend(self) -> bool:
        more = self._file.read(max(_WINDOW, len(self.text) - self.at))
        self.text, self.at = self.text[self.at :] + more, 0
        return bool(more)

    def skip(self, pattern: re.Pattern[str]) -> str:
        """Move past what the pattern matches here, and return the end of that."""
        while True:
            found = pattern.match(self.text, self.at)
            assert found  # It may match nothing.
            self.move(found.end())
            if self.at < len(self.text) or not self.extend():
                return found[0][-200:]

    def next_after(self, pattern: re.Pattern[str]) -> str:
        self.skip(pattern)
        if self.at == len(self.text):
            raise UnreadableError(_BROKEN)
        return self.text[self.at]

    def find(self, needle: str) -> bool:
        for _ in range(MAX_SKIPPED // _WINDOW):
            if (at := self.text.find(needle, self.at)) >= 0:
                self.move(at)
                return True
            self.move(max(self.at, len(self.text) - len(needle)))
            if not self.extend():
                break
        return False


def value_parts(file: IO[str]) -> Iterator[Part]:
    """The values of arrays, and values that simply follow each other."""
    batch: list[tuple[int, bytes]] = []
    size = done = 0
    for record in _each_value(_Window(file)):
        if not isinstance(record, Refusal):
            batch.append(record)
            size += len(record[1])
        if isinstance(record, Refusal) or size > CHUNK_BYTES or len(batch) >= chunk_length(done):
            yield JsonValues(batch)
            batch, size, done = [], 0, done + len(batch)
        if isinstance(record, Refusal):
            yield record
    yield JsonValues(batch)


def _each_value(window: _Window) -> Iterator[tuple[int, bytes] | Refusal]:
    window.extend()
    try:
        gap = window.skip(_BETWEEN_VALUES)
        while window.at < len(window.text):
            yield from _item(window, gap, "", "")
            gap = window.skip(_BETWEEN_VALUES)
    except _LostError as error:
        yield Refusal(*error.args)


def _item(
    window: _Window, gap: str, before: str, after: str
) -> Iterator[tuple[int, bytes] | Refusal]:
    """The record at the window's position, with the text of its envelopes `before` and `after`."""
    line = window.line
    try:
        record = _take_value(window)
    except UnreadableError as error:
        if str(error) == RECORD_TOO_LARGE and _is_envelope(window, after):
            yield from _members(window, before, after)
            return
        indent = gap.rpartition("\n")[2].strip("[],")
        if not window.find(f"\n{indent}{{"):
            raise _LostError(line, f"{error}, and no record is in sight") from None
        yield Refusal(line, str(error))
    else:
        yield line, f"{before}{record}{after}".encode(errors="surrogateescape")


def _is_envelope(window: _Window, after: str) -> bool:
    """An object that only holds huge lists is no record, and no limit applies to it."""
    is_object = window.text[window.at] == "{" and after.count("}") < _DEEPEST_ENVELOPE
    return is_object and bool(_LIST_OF_OBJECTS.search(window.text, window.at, window.at + _WINDOW))


def _members(window: _Window, before: str, after: str) -> Iterator[tuple[int, bytes] | Refusal]:
    """Walk through an envelope that is too large to hold, giving each item a small copy of it."""
    window.move(window.at + 1)
    heading = "{"
    try:
        while window.next_after(_BETWEEN_ITEMS) != "}":
            key = _take_value(window)
            opening, name = window.next_after(_BETWEEN_ITEMS), key.strip('"')
            inside = f"{before}{heading}{key}:"
            if opening == "{" and after.count("}") < _DEEPEST_ENVELOPE and name not in NOT_POSTS:
                yield from _members(window, inside, "}" + after)
            elif opening == "[" and name not in NOT_POSTS:
                yield from _items(window, inside + "[", "]}" + after)
            elif len(value := _take_value(window)) < _LONGEST_HEADING and _HEADING.fullmatch(name):
                heading = f"{heading}{key}:{value}," if len(heading) < _LONGEST_HEADING else heading
    except UnreadableError as error:
        raise _LostError(window.line, f"{error}, and no record is in sight") from None
    window.move(window.at + 1)


def _items(window: _Window, before: str, after: str) -> Iterator[tuple[int, bytes] | Refusal]:
    window.move(window.at + 1)
    while True:
        gap = window.skip(_BETWEEN_ITEMS)
        if (opening := window.next_after(_BETWEEN_ITEMS)) == "]":
            window.move(window.at + 1)
            return
        if opening == "{":
            yield from _item(window, gap, before, after)
        else:
            _take_value(window)


def _take_value(window: _Window) -> str:
    while True:
        try:
            end = DECODER.raw_decode(window.text, window.at)[1]
        except RecursionError:
            raise UnreadableError(TOO_DEEP) from None
        except ValueError as error:
            ran_out = isinstance(error, json.JSONDecodeError) and (
                error.msg.startswith("Unterminated") or error.pos > len(window.text) - 16
            )
        else:
            value = window.text[window.at : end]
            # A number may go on beyond the window.
            if end < len(window.text) or not value[-1].isdecimal() or not window.extend():
                window.move(window.at + len(value))
                return value
            continue
        if ran_out and len(window.text) - window.at >= MAX_RECORD:
            raise UnreadableError(RECORD_TOO_LARGE)
        if not ran_out or not window.extend():
            raise UnreadableError(_BROKEN)
