"""Open compression and archives, by their first bytes and not their names. Nothing goes to disk."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import IO, Any

from sidewatch.files.grids import UnreadableError
from sidewatch.streams.dumps.limits import MAX_IN_MEMORY_MIB
from sidewatch.streams.dumps.stream import DAMAGE, Stream, zstd

# Reddit's dumps are compressed with a 2 GiB window, which decoders refuse by default.
_LONG_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": lambda file: zstd.open(
        file, options=_LONG_WINDOW
    ),
}
_NOT_POSTS = re.compile(
    r"(^|/)(\.[^./]|__macosx/|~\$|(readme|licen[cs]e)[^/]*$)"
    r"|\.(jpe?g|png|gif|webp|svg|ico|mp[34]|m4a|mov|webm|html?|css|ttf|woff2?|eot|map|pdf|md|py|"
    r"ipynb|md5|sha\d*|torrent|db|db-wal|db-shm)$"
)
# Of the many scripts in a personal X archive, these hold its posts. The last is the form of 2013.
_POSTS_SCRIPT = re.compile(r"(^|/)((community-|note-)?tweets?(-part\d+)?|\d{4}_\d\d)\.js$")


def may_hold_posts(name: str) -> bool:
    """Whether to read a file that the user did not name, but that lies in a folder or archive."""
    name = name.lower()
    return bool(_POSTS_SCRIPT.search(name)) if name.endswith(".js") else not _NOT_POSTS.search(name)


def decompressed(stream: Stream) -> Stream | None:
    for magic, open_compressed in _DECOMPRESSORS.items():
        if re.match(magic, stream.head):
            return Stream(stream.name, open_compressed(io.BufferedReader(stream)).read1)
    return None


def seekable(stream: Stream) -> IO[bytes]:
    if stream.path:
        return stream.path.open("rb")
    data = io.BytesIO()
    while piece := stream.read(1 << 20):
        data.write(piece)
        if data.tell() > MAX_IN_MEMORY_MIB << 20:
            raise UnreadableError(
                f"in an archive or a pipe, the limit for this format is {MAX_IN_MEMORY_MIB} MiB; "
                "give it as a file of its own"
            )
    data.seek(0)
    return data


def is_tar(stream: Stream) -> bool:
    return stream.head[257:263] in (b"ustar\0", b"ustar ")


def tar_members(stream: Stream) -> Iterator[Stream]:
    """Read each member before asking for the next."""
    skipped_damage = False
    try:
        # Without `ignore_zeros`, a damaged header would pass for the archive's end.
        with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16, ignore_zeros=True) as tar:
            expected = 0
            while member := tar.next():
                skipped_damage |= member.offset - expected >= tarfile.BLOCKSIZE
                expected = tar.offset
                tar.members.clear()  # type: ignore[attr-defined]  # Or it remembers them all.
                if member.isfile() and may_hold_posts(member.name):
                    file: Any = tar.extractfile(member)
                    yield Stream(_member_name(stream, member.name), file.read1)
    except tarfile.TarError as error:
        raise UnreadableError(f"the rest is cut off or damaged ({error})") from error
    if skipped_damage:
        raise UnreadableError("a member with a damaged header was skipped")


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except (*DAMAGE, ValueError, NotImplementedError) as error:
        raise UnreadableError("the zip archive is cut off or damaged") from error


def zip_members(stream: Stream, archive: zipfile.ZipFile) -> Iterator[Stream]:
    for member in sorted(archive.infolist(), key=lambda member: member.filename):
        if member.filename.endswith("/") or not may_hold_posts(member.filename):
            continue
        name = _member_name(stream, member.filename)
        try:
            file: Any = archive.open(member)
        except (*DAMAGE, ValueError, RuntimeError) as error:
            unopened = Stream(name, lambda _: b"")
            cause = "it has a password" if member.flag_bits & 1 else error
            unopened.damage = f"it cannot be unpacked ({cause})"
            yield unopened
        else:
            with file:
                yield Stream(name, file.read1)


def _member_name(archive: Stream, member: str) -> str:
    return f"{archive.name}:{printable(str(PurePosixPath(member)))}"


def printable(name: str) -> str:
    """A file's name need not be valid Unicode, but a message and a database need that."""
    return name.encode(errors="replace").decode().replace("\0", "?")
