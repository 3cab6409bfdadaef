"""Train and score the linker on corpora of phrases with their concepts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sidewatch.models.bundle import open_bundle
from sidewatch.models.linking import Linker
from sidewatch.settings import Settings
from sidewatch.training.linking.corpus import corpus_vocabulary, read_phrases
from sidewatch.training.recipe import Job
from sidewatch.training.scoring import Score, share


def train(recipe: Mapping[str, Any], job: Job) -> list[Score]:
    from sidewatch.training.linking.fitting import train_linker

    corpora = train_linker(recipe, job)
    return evaluate(Settings(model=str(job.output)), corpora, "dev")


def evaluate(settings: Settings, data: Sequence[Path], split: str) -> list[Score]:
    """Each corpus's own concepts and training phrases are the vocabulary."""
    scores = []
    for corpus in data:
        vocabulary = corpus_vocabulary(corpus)
        linker = Linker(vocabulary, open_bundle(settings.model))
        phrases = read_phrases(corpus, split)
        texts = [phrase.text for phrase in phrases]
        by_meaning = zip(texts, linker.nearest(texts, "symptom"), strict=True)
        nearest = [vocabulary.lookup(text) or concept for text, (concept, _) in by_meaning]
        right = [c is not None and c.id == p.concept for c, p in zip(nearest, phrases, strict=True)]
        linked = [linker.link(phrase.text, "symptom") is not None for phrase in phrases]
        both = list(zip(right, linked, strict=True))
        measures = {
            "accuracy of the nearest concept": right,
            "accuracy, refusals as errors": [hit and kept for hit, kept in both],
            "accuracy where not refused": [hit for hit, kept in both if kept],
        }
        scores += [replace(share(*measure), data=corpus.name) for measure in measures.items()]
    return scores
