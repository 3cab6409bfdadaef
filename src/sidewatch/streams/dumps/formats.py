"""Tell what a stream holds from its first bytes, and hand it to whatever cuts that kind."""

import io
import json
import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from sidewatch.files import grids
from sidewatch.files.grids import UnreadableError
from sidewatch.records import Event
from sidewatch.streams.dumps import archives, long_posts
from sidewatch.streams.dumps.chunk import Part, Refusal
from sidewatch.streams.dumps.json_cutting import json_parts
from sidewatch.streams.dumps.junk import until_junk
from sidewatch.streams.dumps.limits import MAX_ARCHIVE_DEPTH
from sidewatch.streams.dumps.options import ReadOptions
from sidewatch.streams.dumps.stream import Stream
from sidewatch.streams.dumps.table_cutting import (
    PARQUET_MAGIC,
    delimited_parts,
    parquet_rows,
    table_parts,
)

Parts = Iterator[tuple[str, Part]]
"""Each part, with the name of its source."""

_MINUTE_OF_A_STREAM_GRAB = re.compile(r"\b\d\d\.json\.bz2$")
_LARGEST_PACKED_MINUTE = 8 << 20


class PackedMinute(Struct, frozen=True):
    """Undoing bzip2 takes longer than all the rest, so the workers do it, a file each."""

    data: bytes
    depth: int

    def events(self, source: str, options: ReadOptions) -> Iterator[Event]:
        stream = Stream(source, io.BytesIO(self.data).read)
        for name, part in parts_of(archives.decompressed(stream) or stream, options, self.depth):
            yield from part.events(name, options)


def parts_of(stream: Stream, options: ReadOptions, depth: int = 0) -> Parts:
    """What cannot be read becomes a Refusal, so that one bad member does not cost the others."""
    cause = None
    try:
        if depth > MAX_ARCHIVE_DEPTH:
            raise UnreadableError(
                f"it is packed deeper than the limit of {MAX_ARCHIVE_DEPTH} layers"
            )
        yield from _by_format(stream, options, depth)
    except UnreadableError as error:
        cause = str(error)
    if cause := stream.damage or cause:
        yield stream.name, Refusal(0, cause)


def _by_format(stream: Stream, options: ReadOptions, depth: int) -> Parts:
    is_minute = stream.head.startswith(b"BZh9") and _MINUTE_OF_A_STREAM_GRAB.search(stream.name)
    if is_minute and (data := stream.whole(_LARGEST_PACKED_MINUTE)):
        yield stream.name, PackedMinute(data, depth + 1)
    elif inner := archives.decompressed(stream):
        yield from parts_of(inner, options, depth + 1)
    elif archives.is_tar(stream):
        yield from _members(archives.tar_members(stream), options, depth)
    elif stream.head.startswith(grids.ZIP_MAGIC):
        yield from _zipped(stream, options, depth)
    elif stream.head.startswith(PARQUET_MAGIC):
        with archives.seekable(stream) as file:
            for part in table_parts(stream.name, parquet_rows(file, options), options):
                yield stream.name, part
    elif stream.head.startswith(grids.OLD_EXCEL_MAGIC):
        raise UnreadableError(grids.OLD_EXCEL)
    elif stream.head:
        parts = ((stream.name, part) for part in _text_parts(stream, options))
        yield from _lengthened(parts, _long_texts_beside(stream))


def _members(members: Iterable[Stream], options: ReadOptions, depth: int) -> Parts:
    texts: long_posts.LongTexts = {}
    for member in members:
        if member.name.endswith(long_posts.FILE):
            texts = long_posts.long_texts(member)
        else:
            yield from _lengthened(parts_of(member, options, depth + 1), texts)


def _long_texts_beside(stream: Stream) -> long_posts.LongTexts:
    if not (stream.path and stream.path.suffix == ".js"):
        return {}
    if not (path := stream.path.with_name(long_posts.FILE)).is_file():
        return {}
    with path.open("rb") as file:
        return long_posts.long_texts(Stream(path.name, file.read1))


def _lengthened(parts: Parts, texts: long_posts.LongTexts) -> Parts:
    return ((name, long_posts.Lengthened(part, texts)) for name, part in parts) if texts else parts


def _zipped(stream: Stream, options: ReadOptions, depth: int) -> Parts:
    with archives.seekable(stream) as file, archives.open_zip(file) as archive:
        if not grids.is_workbook(archive):
            yield from _members(archives.zip_members(stream, archive), options, depth)
            return
        for name, rows in grids.sheets(file):
            source = f"{stream.name}:{name}"
            try:
                yield from ((source, part) for part in table_parts(source, rows, options))
            except UnreadableError as error:
                yield source, Refusal(0, str(error))


def _text_parts(stream: Stream, options: ReadOptions) -> Iterator[Part]:
    encoding = options.encoding or json.detect_encoding(stream.head)
    old_mac_line_ends = b"\r" in stream.head and b"\n" not in stream.head
    if options.encoding or encoding != "utf-8" or old_mac_line_ends:
        stream = stream.recoded(encoding)
    yield from until_junk(
        stream.name, json_parts(stream) or delimited_parts(stream, options), options
    )
    if stream.damage:
        raise UnreadableError(stream.damage)
