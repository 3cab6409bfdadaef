"""Train and score the linker on phrases with their concepts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sidewatch.errors import SidewatchError
from sidewatch.models.bundle import open_bundle
from sidewatch.models.linking import Linker, Request
from sidewatch.settings import Settings
from sidewatch.text.vocabulary import load_vocabulary
from sidewatch.training.linking.corpus import corpus_vocabulary, read_phrases
from sidewatch.training.linking.labelled import labelled_phrases
from sidewatch.training.recipe import Job
from sidewatch.training.scoring import Score, share

Measures = dict[str, list[bool]]


def train(recipe: Mapping[str, Any], job: Job) -> list[Score]:
    from sidewatch.training.linking.fitting import train_linker

    if job.data or job.dev:
        raise SidewatchError(
            "The linker learns from the corpora that its recipe names, and takes no label files. "
            "To teach it names of your own, use a --vocabulary file."
        )
    corpora = train_linker(recipe, job)
    return evaluate(Settings(model=str(job.output)), corpora, "dev")


def evaluate(settings: Settings, data: Sequence[Path], split: str) -> list[Score]:
    """Each path is a normalisation corpus, or the folder of corpora behind the labelled phrases."""
    scores = []
    for path in data:
        measure = _on_corpus if (path / "train.jsonl.gz").exists() else _on_labelled_phrases
        measures = measure(settings, path, split)
        scores += [replace(share(*one), data=path.name) for one in measures.items()]
    return scores


def _on_corpus(settings: Settings, corpus: Path, split: str) -> Measures:
    """The corpus's own concepts and training phrases are the vocabulary."""
    vocabulary = corpus_vocabulary(corpus)
    linker = Linker(vocabulary, open_bundle(settings.model), settings.device)
    phrases = read_phrases(corpus, split)
    texts = [phrase.text for phrase in phrases]
    right = [
        (vocabulary.lookup(phrase.text) or candidates[0][0]).id == phrase.concept
        for phrase, candidates in zip(phrases, linker.nearest(texts, "symptom"), strict=True)
    ]
    links = linker.link_all([Request(text, "symptom") for text in texts])
    both = list(zip(right, links, strict=True))
    return {
        "accuracy of the nearest concept": right,
        "accuracy, refusals as errors": [hit and link is not None for hit, link in both],
        "accuracy where not refused": [hit for hit, link in both if link],
    }


def _on_labelled_phrases(settings: Settings, corpora: Path, split: str) -> Measures:
    linker = Linker(load_vocabulary(settings), open_bundle(settings.model), settings.device)
    requests, wanted = zip(*labelled_phrases(corpora, split), strict=True)
    both = list(zip(linker.link_all(requests), wanted, strict=True))
    return {
        "phrases that link": [link is not None for link, _ in both],
        "links that are right": [link.id == concept for link, concept in both if link],
    }
