"""Write the medical posts of dumps to a smaller file, using every core."""

import bz2
import gzip
import lzma
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any

import msgspec

from sidewatch.agents.runtime.pool import ordered_map
from sidewatch.errors import SidewatchError
from sidewatch.files.saving import saving
from sidewatch.pipeline.intake.filtering import Sifter
from sidewatch.records import Rejection, Tally
from sidewatch.settings import Settings
from sidewatch.streams.dumps import Chunk, Paths, ReadOptions
from sidewatch.streams.dumps.numbering import Opening, kept_apart
from sidewatch.streams.dumps.plain import plain_record
from sidewatch.streams.dumps.reading import check, file_chunks
from sidewatch.streams.dumps.stream import zstd
from sidewatch.text.vocabulary import load_vocabulary

_COMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}


def filter_dumps(
    settings: Settings,
    paths: Paths,
    output: str | Path,
    *,
    options: ReadOptions | None = None,
    workers: int | None = None,
    on_progress: Callable[[Tally], object] = lambda _: None,
    on_rejection: Callable[[Rejection], object] = lambda _: None,
) -> Tally:
    """`output` appears whole or not at all. "-" is standard output."""
    options, output = options or ReadOptions(), Path(output)
    files = check(paths, options)
    if output.is_file() and any(file.exists() and output.samefile(file) for file in files):
        raise SidewatchError(
            f"{output} is also an input, and would be lost. Choose another output."
        )
    first: dict[None, Opening] = {}
    cut = (chunk for file in files for chunk in file_chunks(file, options))
    chunks = kept_apart(cut, partial(first.setdefault, None))
    tally = Tally()
    with _writing(output) as file:
        for lines, rejections, counted in ordered_map(partial(_worker, settings), chunks, workers):
            file.write(lines)
            for rejection in rejections:
                on_rejection(rejection)
            tally += counted
            on_progress(tally)
    return tally


def _worker(settings: Settings) -> Callable[[Chunk], tuple[bytes, list[Rejection], Tally]]:
    sift, encoder = Sifter(load_vocabulary(settings)), msgspec.json.Encoder()

    def filter_chunk(chunk: Chunk) -> tuple[bytes, list[Rejection], Tally]:
        sifted = sift(chunk.events())
        records = map(plain_record, [*sifted.kept, *sifted.removals])
        return encoder.encode_lines(records), sifted.rejections, sifted.tally

    return filter_chunk


@contextmanager
def _writing(path: Path) -> Iterator[IO[bytes]]:
    if path == Path("-"):
        yield sys.stdout.buffer
        return
    compress = _COMPRESSORS.get(path.suffix.lower())
    with saving(path) as raw, compress(raw, "wb") if compress else nullcontext(raw) as file:
        yield file
