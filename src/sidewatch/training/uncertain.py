"""Choose the texts that a model is least sure of, with its guesses, for someone to correct."""

import heapq
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from more_itertools import unique_everseen

from sidewatch.errors import SidewatchError, needs_extra
from sidewatch.literature.document import Document
from sidewatch.models.loading import load_model
from sidewatch.models.posts.model import PostModel
from sidewatch.settings import Settings
from sidewatch.training.examples import Example
from sidewatch.training.posts.guesses import PostGuesser

Guess = tuple[float, Example]
"""A model's doubt, from 0 to 1, and its labels."""


class Guesser(Protocol):
    """One kind of model's part. Making one refuses an output that it cannot write."""

    def labelled(self, paths: Sequence[Path]) -> Iterable[str]:
        """The texts in these files of labels."""

    def guess(self, documents: Iterable[Document]) -> Iterator[Guess]: ...

    def write(self, examples: list[Example]) -> None: ...


def export_uncertain(
    settings: Settings,
    documents: Iterable[Document],
    output: str | os.PathLike[str],
    count: int = 20,
    labelled: Iterable[str | os.PathLike[str]] = (),
) -> list[Guess]:
    """Write the `count` most doubtful that are not in `labelled`. Returns each with its doubt."""
    output = Path(output)
    if output.is_file() or (output.is_dir() and any(output.iterdir())):
        raise SidewatchError(f"{output} exists, and may hold corrections. Name a new one.")
    guesser = _guesser(settings, output)
    done = {"", *map(_wording, guesser.labelled(list(map(Path, labelled))))}
    distinct = unique_everseen(documents, lambda document: _wording(document.text))
    fresh = (document for document in distinct if _wording(document.text) not in done)
    chosen = heapq.nlargest(count, guesser.guess(fresh), key=lambda guess: guess[0])
    guesser.write([example for _, example in chosen])
    return chosen


def _guesser(settings: Settings, output: Path) -> Guesser:
    model = load_model(settings)
    if isinstance(model, PostModel):
        return PostGuesser(model, output)
    with needs_extra("train"):
        from sidewatch.training.research.guesses import ResearchGuesser
    return ResearchGuesser(model, output)


def _wording(text: str) -> str:
    return "".join(filter(str.isalnum, text))
