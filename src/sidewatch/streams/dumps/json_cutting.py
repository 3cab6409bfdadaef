"""Cut JSON between records: a record a line, or any other arrangement, in constant memory."""

import io
import json
import re
from collections.abc import Iterator
from typing import IO

from sidewatch.files.grids import MAX_RECORD, RECORD_TOO_LARGE, UnreadableError
from sidewatch.streams.dumps.chunk import (
    CHUNK_BYTES,
    JsonLines,
    JsonLinesOnDisk,
    JsonValues,
    Part,
    Refusal,
    chunk_length,
)
from sidewatch.streams.dumps.forgiving_json import DECODER
from sidewatch.streams.dumps.json_records import WRAPPERS
from sidewatch.streams.dumps.limits import MAX_SKIPPED, TOO_DEEP
from sidewatch.streams.dumps.stream import Stream

_WHOLE_LINE = re.compile(rb'[ \t]*(\{ ?".*\}|"\{\\".*")[ \t]*\r?')
# A personal X archive assigns its array to a variable.
_ASSIGNMENT = r"\s*(?:var )?[\w.$]{1,100}\s*=\s*(?=\[)"
_OPENING = re.compile(rf'(?:{_ASSIGNMENT})?\s*(?:\{{\s*["}}]|\[\s*[\[{{"\]])'.encode())
_BETWEEN_VALUES = re.compile(rf"(?:[\s,;\[\]\ufeff]+|{_ASSIGNMENT})*+")
_WRAPPED_LIST = re.compile(rf'"(?:{"|".join(WRAPPERS)})"\s*:\s*\[(?=\s*\{{)')
_WINDOW = 1 << 20


def json_parts(stream: Stream) -> Iterator[Part] | None:
    """None if the stream is not JSON."""
    lines = [line for line in stream.head.split(b"\n", 50)[:-1] if line.strip()]
    records = [_is_record(line, first=not n) for n, line in enumerate(lines)]
    opens_as_json = _OPENING.match(stream.head)
    # The first line of a piece of a larger file is only the tail of a record.
    starts_an_array = opens_as_json and not stream.head.lstrip().startswith(b"{")
    if not starts_an_array and (any(records[:3]) or 2 * sum(records) > len(records)):
        return _lines(stream)
    return _values(_Window(stream.text())) if opens_as_json else None


def _is_record(line: bytes, *, first: bool) -> bool:
    return bool(_WHOLE_LINE.fullmatch(line)) and (first or line.startswith((b"{", b'"{')))


def _lines(stream: Stream) -> Iterator[Part]:
    line_bytes = len(stream.head) // stream.head.count(b"\n")
    with stream.path.open("rb") if stream.path else io.BufferedReader(stream) as file:
        line, start = 1, 0
        while data := file.read(min(chunk_length(line) * line_bytes, CHUNK_BYTES)):
            whole = data.rfind(b"\n") + 1
            room = MAX_RECORD - (len(data) - whole)
            tail = file.readline(room)
            oversized = len(tail) == room and not tail.endswith(b"\n")
            size = whole if oversized else len(data) + len(tail)
            if stream.path:
                yield JsonLinesOnDisk(line, stream.path, start, size)
            else:
                yield JsonLines(line, data[:whole] if oversized else data + tail)
            lines = data.count(b"\n")
            line_bytes = len(data) // (lines + 1) + 1
            line += lines
            start += len(data) + len(tail)
            if oversized:
                yield Refusal(line, RECORD_TOO_LARGE)
                start += _skip_line(file)
            line += 1


def _skip_line(file: IO[bytes]) -> int:
    for skipped in range(0, MAX_SKIPPED, _WINDOW):
        piece = file.readline(_WINDOW)
        if len(piece) < _WINDOW or piece.endswith(b"\n"):
            return skipped + len(piece)
    raise UnreadableError(f"{RECORD_TOO_LARGE} and has no end in sight, so the rest was not read")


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

    def find(self, needle: str) -> bool:
        for _ in range(MAX_SKIPPED // _WINDOW):
            if (at := self.text.find(needle, self.at)) >= 0:
                self.move(at)
                return True
            self.move(max(self.at, len(self.text) - len(needle)))
            if not self.extend():
                break
        return False


def _values(window: _Window) -> Iterator[Part]:
    """The values of arrays, and values that simply follow each other."""
    batch: list[tuple[int, bytes]] = []
    size = done = 0
    for record in _each_value(window):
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
    unwrapped = False
    window.extend()
    while True:
        gap = window.skip(_BETWEEN_VALUES)
        if window.at == len(window.text) or (unwrapped and "]" in gap):
            return
        try:
            end = _end_of_value(window)
        except UnreadableError as error:
            # An object that is only the envelope of a huge list is no record.
            wrapper = _WRAPPED_LIST.search(window.text, window.at, window.at + _WINDOW)
            if wrapper and not unwrapped and str(error) == RECORD_TOO_LARGE:
                window.move(wrapper.end())
                unwrapped = True
                continue
            line, indent = window.line, gap.rpartition("\n")[2].strip("[],")
            resumed = window.find(f"\n{indent}{{")
            yield Refusal(line, str(error) if resumed else f"{error}, and no record is in sight")
            if not resumed:
                return
        else:
            yield window.line, window.text[window.at : end].encode(errors="surrogateescape")
            window.move(end)


def _end_of_value(window: _Window) -> int:
    while True:
        try:
            return DECODER.raw_decode(window.text, window.at)[1]
        except RecursionError:
            raise UnreadableError(TOO_DEEP) from None
        except ValueError as error:
            ran_out = isinstance(error, json.JSONDecodeError) and (
                error.msg.startswith("Unterminated") or error.pos > len(window.text) - 16
            )
        if ran_out and len(window.text) - window.at >= MAX_RECORD:
            raise UnreadableError(RECORD_TOO_LARGE)
        if not ran_out or not window.extend():
            raise UnreadableError("it is cut off or not JSON")
