"""Cut JSON between records: a record a line, or any other arrangement, in constant memory."""

import io
import re
from collections.abc import Iterator
from typing import IO

from more_itertools import ilen

from sidewatch.files.grids import MAX_RECORD, RECORD_TOO_LARGE, UnreadableError
from sidewatch.streams.dumps.chunk import (
    CHUNK_BYTES,
    JsonLines,
    JsonLinesOnDisk,
    Part,
    Refusal,
    chunk_length,
)
from sidewatch.streams.dumps.json_values import ASSIGNMENT, value_parts
from sidewatch.streams.dumps.junk import give_up
from sidewatch.streams.dumps.limits import MAX_SKIPPED
from sidewatch.streams.dumps.stream import Stream

_WHOLE_LINE = re.compile(rb'[ \t]*(\{ ?".*\}|"\{\\".*")[ \t]*\r?')
_OPENING = re.compile(
    rf'(?:(?:```|//).*\n)*+(?:{ASSIGNMENT})?\s*(?:\{{\s*["}}]|\[\s*[\[{{"\]])'.encode()
)
_WINDOW = 1 << 20
_LONG_LINE = 300


def json_parts(stream: Stream) -> Iterator[Part] | None:
    """None if the stream is not JSON."""
    lines = [line for line in stream.head.split(b"\n", 50)[:-1] if line.strip()]
    records = [_is_record(line, first=not n) for n, line in enumerate(lines)]
    opens_as_json = _OPENING.match(stream.head)
    # The first line of a piece of a larger file is only the tail of a record.
    starts_an_array = opens_as_json and not stream.head.lstrip().startswith(b"{")
    if not starts_an_array and (any(records[:3]) or 2 * sum(records) > len(records)):
        return _lines(stream)
    return value_parts(stream.text()) if opens_as_json else None


def _is_record(line: bytes, *, first: bool) -> bool:
    return bool(_WHOLE_LINE.fullmatch(line)) and (first or line.startswith((b"{", b'"{')))


def _lines(stream: Stream) -> Iterator[Part]:
    line_bytes = len(stream.head) // stream.head.count(b"\n")
    with stream.path.open("rb") if stream.path else io.BufferedReader(stream) as file:
        line, start, blank = 1, 0, 0
        while data := file.read(min(chunk_length(line) * line_bytes, CHUNK_BYTES)):
            whole = data.rfind(b"\n") + 1
            room = MAX_RECORD - (len(data) - whole)
            tail = file.readline(room)
            oversized = len(tail) == room and not tail.endswith(b"\n")
            size = whole if oversized else len(data) + len(tail)
            if data.isspace() and not tail.strip():
                if (blank := blank + size) > MAX_SKIPPED:
                    give_up(stream.name, "blank lines")
            elif stream.path:
                yield JsonLinesOnDisk(line, stream.path, start, size)
            else:
                yield JsonLines(line, data[:whole] if oversized else data + tail)
            lines = _count_line_ends(data, line_bytes)
            line_bytes = 2 * line_bytes if data.isspace() else len(data) // (lines + 1) + 1
            line += lines
            start += len(data) + len(tail)
            if oversized:
                yield Refusal(line, RECORD_TOO_LARGE)
                start += _skip_line(file)
            line += 1


def _count_line_ends(data: bytes, line_bytes: int) -> int:
    """Going through long lines is five times as fast as `count`, and all workers wait for this."""
    if line_bytes < _LONG_LINE or data.isspace():
        return data.count(b"\n")
    return ilen(io.BytesIO(data)) - (not data.endswith(b"\n"))


def _skip_line(file: IO[bytes]) -> int:
    for skipped in range(0, MAX_SKIPPED, _WINDOW):
        piece = file.readline(_WINDOW)
        if len(piece) < _WINDOW or piece.endswith(b"\n"):
            return skipped + len(piece)
    raise UnreadableError(f"{RECORD_TOO_LARGE} and has no end in sight, so the rest was not read")
