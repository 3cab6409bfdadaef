"""Choose the texts that a model is least sure of, with its guesses, for someone to correct."""

import heapq
import os
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import numpy as np
from more_itertools import unique_everseen

from sidewatch.errors import SidewatchError
from sidewatch.literature.document import Document
from sidewatch.models.loading import load_model
from sidewatch.models.research.classifier import ADR_LABELS, Classifier
from sidewatch.models.research.tagger import Tagger
from sidewatch.settings import Settings
from sidewatch.training.examples import Example, Mention
from sidewatch.training.formats import brat, write_annotated
from sidewatch.training.research.corpora import read_labelled
from sidewatch.training.research.verdicts import UNRELATED

# Most words are plainly no entity, and would drown the doubtful ones.
_LEAST_SURE_SHARE = 0.2


def export_uncertain(
    settings: Settings,
    documents: Iterable[Document],
    output: str | os.PathLike[str],
    count: int = 20,
    labelled: Iterable[str | os.PathLike[str]] = (),
) -> list[tuple[float, Example]]:
    """Write the `count` most doubtful that are not in `labelled`. Returns each with its doubt."""
    output, model = Path(output), load_model(settings)
    if output.is_file() or (output.is_dir() and any(output.iterdir())):
        raise SidewatchError(f"{output} exists, and may hold corrections. Name a new one.")
    if not isinstance(model, Tagger | Classifier):
        raise SidewatchError("This needs a research tagger or classifier, such as 'clinical'.")
    for_brat = isinstance(model, Tagger) and not output.suffix
    if not for_brat and output.suffix not in (".csv", ".jsonl"):
        raise SidewatchError("Name a .csv or a .jsonl file or, for a tagger, a folder for brat.")
    done = _wordings(read_labelled(map(Path, labelled), "train")) | {""}
    distinct = unique_everseen(documents, lambda document: _wording(document.text))
    fresh = (document for document in distinct if _wording(document.text) not in done)
    guesses = (_guess(model, document) for document in fresh)
    chosen = heapq.nlargest(count, guesses, key=lambda guess: guess[0])
    examples = [example for _, example in chosen]
    if isinstance(model, Tagger) and not output.suffix:
        brat.write_folder(examples, output, model.config.types)
    else:
        write_annotated(examples, output)
    return chosen


def _guess(model: Tagger | Classifier, document: Document) -> tuple[float, Example]:
    return _tagged(model, document) if isinstance(model, Tagger) else _classified(model, document)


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


def _wordings(examples: list[Example]) -> set[str]:
    """A table of words gives a document back as its sentences, each with the document's id."""
    wholes = ("".join(e.text for e in parts) for _, parts in groupby(examples, lambda e: e.id))
    return {*(_wording(example.text) for example in examples), *map(_wording, wholes)}


def _wording(text: str) -> str:
    return "".join(text.split())
