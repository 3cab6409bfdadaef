"""Run a model over every post of some files, in order and on every core."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from sidewatch.agents.runtime.pool import ordered_map
from sidewatch.literature.documents import Document, is_document, read_document
from sidewatch.models.gpu_sharing import one_gpu_owner
from sidewatch.pipeline.intake.reading import PostReader
from sidewatch.records import Analysis, Post, Rejection, Repost
from sidewatch.settings import Settings
from sidewatch.streams.dumps import Chunk, ReadOptions, chunks
from sidewatch.streams.dumps.flat import UNDATED

Source = Post | Repost | Document
Row = TypeVar("Row")


def analyze_files(
    settings: Settings,
    paths: Sequence[str | Path],
    to_row: Callable[[Source, Analysis], Row],
    *,
    options: ReadOptions | None = None,
    about: str | None = None,
    workers: int | None = None,
    on_rejection: Callable[[Rejection], object] = lambda _: None,
) -> Iterator[Row]:
    """Nothing is gated or stored, and memory does not grow with the input.

    `to_row` gets each post and its analysis. It runs in the workers, so that this process, which
    must pass on every result, has little to do for each.
    """
    options = options or ReadOptions(text_only=True)
    # Listed at once, so that a wrong path is refused before any work is done.
    sources: list[Iterable[Chunk | Document]] = [
        [read_document(path)] if is_document(path) else chunks(path, options)
        for path in map(Path, paths)
    ]
    make_worker = partial(_worker, settings, to_row, about)
    with one_gpu_owner(settings.device):
        for rows, rejections in ordered_map(make_worker, chain(*sources), workers):
            for rejection in rejections:
                on_rejection(rejection)
            yield from rows


def analyze_texts(
    settings: Settings, texts: Sequence[str], about: str | None = None
) -> Iterator[tuple[Source, Analysis]]:
    """The texts are numbered from 1."""
    # Bytes that a shell passed in another encoding arrive as surrogates, which cannot be printed.
    posts = [
        Post(str(number), text.encode(errors="replace").decode(), UNDATED, about=about)
        for number, text in enumerate(texts, 1)
    ]
    return zip(posts, PostReader(settings).analyze(posts), strict=True)


def _worker(
    settings: Settings, to_row: Callable[[Source, Analysis], Row], about: str | None
) -> Callable[[Chunk | Document], tuple[list[Row], list[Rejection]]]:
    reader = PostReader(settings)

    def in_context(post: Source) -> Post | str:
        if not isinstance(post, Post):
            return Post(post.id, post.text, UNDATED, about=about) if about else post.text
        return replace(post, about=about) if about and not post.about else post

    def work(part: Chunk | Document) -> tuple[list[Row], list[Rejection]]:
        events = [part] if isinstance(part, Document) else list(part.events())
        posts = [event for event in events if isinstance(event, Post | Repost | Document)]
        analyses = reader.analyze(list(map(in_context, posts)))
        rows = [to_row(post, analysis) for post, analysis in zip(posts, analyses, strict=True)]
        return rows, [event for event in events if isinstance(event, Rejection)]

    return work
