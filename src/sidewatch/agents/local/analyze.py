"""Run a model over every post of some files, in order and on every core."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

from sidewatch.agents.runtime.pool import ordered_map
from sidewatch.literature.documents import Document, is_document, read_document
from sidewatch.models.gpu_sharing import one_gpu_owner
from sidewatch.pipeline.intake.reading import PostReader
from sidewatch.records import Analysis, Post, Rejection, Repost
from sidewatch.settings import Settings
from sidewatch.streams.dumps import Chunk, ReadOptions, chunks

Analysed = tuple[str, Analysis]
"""A post's id, and what the model made of it."""
Row = TypeVar("Row")


def analyze_files(
    settings: Settings,
    paths: Sequence[str | Path],
    to_row: Callable[[str, Analysis], Row],
    *,
    options: ReadOptions | None = None,
    workers: int | None = None,
    on_rejection: Callable[[Rejection], object] = lambda _: None,
) -> Iterator[Row]:
    """Nothing is gated or stored, and memory does not grow with the input.

    `to_row` gets each post's id and analysis. It runs in the workers, so that this process, which
    must pass on every result, has little to do for each.
    """
    options = options or ReadOptions(text_only=True)
    # Listed at once, so that a wrong path is refused before any work is done.
    sources: list[Iterable[Chunk | Document]] = [
        [read_document(path)] if is_document(path) else chunks(path, options)
        for path in map(Path, paths)
    ]
    make_worker = partial(_worker, settings, to_row)
    with one_gpu_owner(settings.device):
        for rows, rejections in ordered_map(make_worker, chain(*sources), workers):
            for rejection in rejections:
                on_rejection(rejection)
            yield from rows


def analyze_texts(settings: Settings, texts: Sequence[str]) -> Iterator[Analysed]:
    """The texts are numbered from 1."""
    # Bytes that a shell passed in another encoding arrive as surrogates, which cannot be printed.
    analyses = PostReader(settings).analyze([t.encode(errors="replace").decode() for t in texts])
    return ((str(number), analysis) for number, analysis in enumerate(analyses, 1))


def _worker(
    settings: Settings, to_row: Callable[[str, Analysis], Row]
) -> Callable[[Chunk | Document], tuple[list[Row], list[Rejection]]]:
    reader = PostReader(settings)

    def work(part: Chunk | Document) -> tuple[list[Row], list[Rejection]]:
        events = [part] if isinstance(part, Document) else list(part.events())
        posts = [event for event in events if isinstance(event, Post | Repost | Document)]
        analyses = reader.analyze([p if isinstance(p, Post) else p.text for p in posts])
        rows = [to_row(post.id, analysis) for post, analysis in zip(posts, analyses, strict=True)]
        return rows, [event for event in events if isinstance(event, Rejection)]

    return work
