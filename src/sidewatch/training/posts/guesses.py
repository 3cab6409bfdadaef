"""What the model of posts makes of some texts, and how unsure it is."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from more_itertools import chunked

from sidewatch.errors import SidewatchError
from sidewatch.literature.document import Document
from sidewatch.models.loading import Model
from sidewatch.records import Analysis
from sidewatch.training.examples import Example, to_example
from sidewatch.training.posts.label_files import WRITABLE, write_label_file
from sidewatch.training.posts.sources import read_labels

_POSTS_AT_ONCE = 512


class PostGuesser:
    def __init__(self, model: Model, output: Path) -> None:
        if output.suffix.lower() not in WRITABLE:
            raise SidewatchError(f"Name a file that ends in one of {', '.join(WRITABLE)}.")
        self._model, self._output = model, output

    def labelled(self, paths: Sequence[Path]) -> Iterable[str]:
        return (post.text for path in paths for post in read_labels(path, "train"))

    def guess(self, documents: Iterable[Document]) -> Iterator[tuple[float, Example]]:
        for group in chunked(documents, _POSTS_AT_ONCE):
            analyses = self._model.analyze([document.text for document in group])
            for document, analysis in zip(group, analyses, strict=True):
                row = msgspec.json.decode(msgspec.json.encode(analysis)) | {"id": document.id}
                yield _doubt(analysis), to_example(row)

    def write(self, examples: list[Example]) -> None:
        write_label_file(examples, self._output)


def _doubt(analysis: Analysis) -> float:
    """Of the least sure answer that would change the counts: 1 at an even chance."""
    effects = [
        relation.score for relation in analysis.relations if relation.type == "adverse_effect"
    ]
    chances = [analysis.adr_score or 0.0, *effects, *(one.score for one in analysis.situations)]
    return max(1 - abs(2 * chance - 1) for chance in chances)
