"""The linker as a model of its own, for texts that are already single phrases."""

from collections.abc import Sequence

from sidewatch.models.bundle import Bundle
from sidewatch.models.linking.linker import Linker
from sidewatch.records import Analysis, Entity
from sidewatch.settings import Settings
from sidewatch.text.vocabulary import load_vocabulary


class PhraseModel:
    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        vocabulary = load_vocabulary(settings)
        self._linker = Linker(vocabulary, bundle)
        self.version = f"{self._linker.version}-{vocabulary.version}"

    def analyze(self, texts: Sequence[str], about: Sequence[str | None] = ()) -> list[Analysis]:
        return [Analysis(text, entities=self._whole(text)) for text in texts]

    def _whole(self, text: str) -> tuple[Entity, ...]:
        concept = self._linker.link(text, "symptom") or self._linker.link(text, "drug")
        if concept is None:
            return ()
        return (Entity(0, len(text), text, concept.type, concept.id, concept.name),)


def load(bundle: Bundle, settings: Settings) -> PhraseModel:
    return PhraseModel(bundle, settings)
