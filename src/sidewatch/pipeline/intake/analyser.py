"""The models that a stream runs, taken together under one version."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from sidewatch.errors import SidewatchError
from sidewatch.models.bundle import open_bundle
from sidewatch.models.loading import Model, load_model
from sidewatch.pipeline.intake.mentions import mentions_in, predicted
from sidewatch.pipeline.intake.reading import PostReader
from sidewatch.records import AnalysedPost, Candidate
from sidewatch.settings import Settings
from sidewatch.text.masking import own_words


class Analyser:
    def __init__(self, settings: Settings) -> None:
        self._reader = PostReader(settings)
        self._classifiers = {
            Path(name).name: _load_classifier(replace(settings, model=name))
            for name in sorted(filter(None, map(str.strip, settings.classifiers.split(","))))
        }
        versions = (classifier.version for classifier in self._classifiers.values())
        self.version = "+".join([self._reader.version, *versions])

    def __call__(self, candidates: Sequence[Candidate]) -> list[AnalysedPost]:
        texts = [own_words(candidate.text) for candidate in candidates]
        analyses = self._reader.read(texts, [candidate.context for candidate in candidates])
        mentions = [list(mentions_in(analysis)) for analysis in analyses]
        english = [at for at, analysis in enumerate(analyses) if analysis.language == "en"]
        for name, classifier in self._classifiers.items():
            verdicts = classifier.analyze([texts[at] for at in english])
            for at, verdict in zip(english, verdicts, strict=True):
                mentions[at] += predicted(name, verdict, analyses[at])
        return [
            AnalysedPost(candidate, replace(analysis, text=candidate.text), tuple(found))
            for candidate, analysis, found in zip(candidates, analyses, mentions, strict=True)
        ]


def _load_classifier(settings: Settings) -> Model:
    if open_bundle(settings.model).manifest.kind != "research.classifier":
        raise SidewatchError(f"The model {settings.model} is no classifier, so it gives no series.")
    return load_model(settings)
