"""Run the research models on documents and questions."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from sidewatch.errors import SidewatchError
from sidewatch.literature.documents import is_document, read_documents
from sidewatch.models.loading import load_model
from sidewatch.models.research.classifier import Classifier
from sidewatch.models.research.heat_map import heat_map
from sidewatch.models.research.tagger import open_tagger
from sidewatch.records import Analysis
from sidewatch.settings import Settings

Location = str | os.PathLike[str]


class EntityRow(Struct, frozen=True):
    document: str
    page: int | None
    start: int
    end: int
    text: str
    type: str
    negated: bool
    score: float


def extract(
    settings: Settings,
    files: Sequence[Location],
    *,
    floor: float | None = None,
    highlighted: Location | None = None,
    text_column: str | None = None,
) -> Iterator[EntityRow]:
    """The entities that the tagger `settings.model` finds. A PDF may be copied highlighted."""
    paths = list(map(Path, files))
    if highlighted and (len(paths) != 1 or not is_document(paths[0])):
        raise SidewatchError("Highlights need exactly one PDF.")
    documents = read_documents(paths, text_column)
    tagger = open_tagger(settings.model, settings)
    if floor is not None:
        tagger.floor = floor
    for document in documents:
        entities = tagger.entities([document.text])[0]
        if highlighted:
            from sidewatch.literature.pdf import highlight

            highlight(paths[0], entities, Path(highlighted))
        for e in entities:
            page = bisect_right(document.pages, e.start) or None
            yield EntityRow(document.id, page, e.start, e.end, e.text, e.type, e.negated, e.score)


def classify(
    settings: Settings,
    texts: Iterable[str],
    *,
    top: int | None = None,
    heat_map_file: Location | None = None,
) -> list[Analysis]:
    """The `top` labels that the classifier `settings.model` gives each text."""
    classifier = load_model(settings)
    if not isinstance(classifier, Classifier):
        raise SidewatchError(f"'{settings.model}' is not a classifier, such as 'specialty'.")
    classifier.top = top or classifier.top
    analyses = classifier.analyze([texts] if isinstance(texts, str) else list(texts))
    if heat_map_file:
        page = heat_map((found, classifier.attention(found.text)) for found in analyses)
        Path(heat_map_file).write_text(page, encoding="utf-8", errors="replace")
    return analyses
