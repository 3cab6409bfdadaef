"""What a research tagger or classifier makes of some texts, and how unsure it is."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from sidewatch.errors import SidewatchError
from sidewatch.literature.document import Document
from sidewatch.models.loading import Model
from sidewatch.models.research.classifier import ADR_LABELS, Classifier
from sidewatch.models.research.tagger import Tagger
from sidewatch.training.examples import Example, Mention
from sidewatch.training.formats import brat, write_annotated
from sidewatch.training.research.corpora import read_labelled
from sidewatch.training.research.verdicts import UNRELATED

# Most words are plainly no entity, and would drown the doubtful ones.
_LEAST_SURE_SHARE = 0.2


class ResearchGuesser:
    def __init__(self, model: Model, output: Path) -> None:
        if not isinstance(model, Tagger | Classifier):
            raise SidewatchError("This needs a model of posts, a tagger or a classifier.")
        if output.suffix not in (".csv", ".jsonl", *[""] * isinstance(model, Tagger)):
            raise SidewatchError(
                "Name a .csv or a .jsonl file or, for a tagger, a folder for brat."
            )
        self._model, self._output = model, output

    def labelled(self, paths: Sequence[Path]) -> Iterable[str]:
        """A table of words gives a document back as its sentences, each with the document's id."""
        examples = read_labelled(paths, "train")
        wholes = ("".join(e.text for e in parts) for _, parts in groupby(examples, lambda e: e.id))
        return [*(example.text for example in examples), *wholes]

    def guess(self, documents: Iterable[Document]) -> Iterator[tuple[float, Example]]:
        model = self._model
        for document in documents:
            yield (
                _tagged(model, document)
                if isinstance(model, Tagger)
                else _classified(model, document)
            )

    def write(self, examples: list[Example]) -> None:
        if isinstance(self._model, Tagger) and not self._output.suffix:
            brat.write_folder(examples, self._output, self._model.config.types)
        else:
            write_annotated(examples, self._output)


def _tagged(tagger: Tagger, document: Document) -> tuple[float, Example]:
    parts = tagger.tag([document.text])[0]
    sureness = np.sort(np.concatenate([part.confidence for part in parts]))
    doubt = 1 - sureness[: max(1, round(_LEAST_SURE_SHARE * len(sureness)))].mean()
    found = tuple(
        Mention(e.start, e.end, e.type, e.negated or None) for e in tagger.entities_in(parts)
    )
    return float(doubt), Example(document.text, document.id, entities=found)


def _classified(classifier: Classifier, document: Document) -> tuple[float, Example]:
    evidence, names = classifier.evidence([document.text]), classifier.config.labels
    related = float(evidence.relatedness.sigmoid()) if classifier.config.scoped else 1.0
    chances = [*(related * classifier.probabilities(evidence)[0]).tolist(), 1 - related]
    (first, label), (second, _) = heapq.nlargest(2, zip(chances, [*names, UNRELATED], strict=True))
    doubt = 1 - (first - second)
    if names == ADR_LABELS:
        return doubt, Example(document.text, document.id, adr=label == ADR_LABELS[1])
    return doubt, Example(document.text, document.id, label)
