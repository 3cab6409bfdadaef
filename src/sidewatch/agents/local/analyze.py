"""Run a model over every post of some files, in order and on every core."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from sidewatch.agents.runtime.pool import ordered_map
from sidewatch.literature.documents import Document, is_document, read_document
from sidewatch.models.loading import load_model
from sidewatch.records import Analysis, Post, Rejection, Repost
from sidewatch.settings import Settings
from sidewatch.streams.dumps import Chunk, ReadOptions, chunks

Analysed = tuple[str, Analysis]
"""A post's id, and what the model made of it."""
_Done = tuple[list[Analysed], list[Rejection]]


def analyze_files(
    settings: Settings,
    paths: Sequence[str | Path],
    *,
    options: ReadOptions | None = None,
    workers: int | None = None,
    on_rejection: Callable[[Rejection], object] = lambda _: None,
) -> Iterator[Analysed]:
    """Nothing is gated or stored, and memory does not grow with the input."""
    options = options or ReadOptions(text_only=True)
    # Listed at once, so that a wrong path is refused before any work is done.
    sources: list[Iterable[Chunk | Document]] = [
        [read_document(path)] if is_document(path) else chunks(path, options)
        for path in map(Path, paths)
    ]
    for analysed, rejections in ordered_map(partial(_worker, settings), chain(*sources), workers):
        for rejection in rejections:
            on_rejection(rejection)
        yield from analysed


def analyze_texts(settings: Settings, texts: Sequence[str]) -> Iterator[Analysed]:
    """The texts are numbered from 1."""
    # Bytes that a shell passed in another encoding arrive as surrogates, which cannot be printed.
    analyses = load_model(settings).analyze([t.encode(errors="replace").decode() for t in texts])
    return ((str(number), analysis) for number, analysis in enumerate(analyses, 1))


def _worker(settings: Settings) -> Callable[[Chunk | Document], _Done]:
    model = load_model(settings)

    def work(part: Chunk | Document) -> _Done:
        events = [part] if isinstance(part, Document) else list(part.events())
        posts = [event for event in events if isinstance(event, Post | Repost | Document)]
        analyses = model.analyze([post.text for post in posts])
        analysed = [(post.id, analysis) for post, analysis in zip(posts, analyses, strict=True)]
        return analysed, [event for event in events if isinstance(event, Rejection)]

    return work
