"""The papers' pipeline: a research tagger finds entities, and the post model judges the post."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from sidewatch.errors import needs_extra
from sidewatch.models.linking import Linker, Request
from sidewatch.models.loading import Model
from sidewatch.records import Analysis, Entity, Relation
from sidewatch.settings import Settings
from sidewatch.text.vocabulary import load_vocabulary, normal_form

# What corpora call the types that can be linked. A tagger's other types are left out.
_TYPES = {
    name: kind
    for kind, names in {
        "drug": ("drug", "medication", "chemical", "treat drug"),
        "symptom": (
            "symptom",
            "adr",
            "ade",
            "effect",
            "sign symptom",
            "disease symptom",
            "finding",
        ),
        "disease": ("disease", "disease disorder", "medc", "indication"),
        "test": ("test", "diagnostic procedure", "diag"),
        "treatment": ("treatment", "therapeutic procedure", "treat therapy"),
    }.items()
    for name in names
}


class WithTagger:
    """The post model still says whether a post is personal and reports a reaction."""

    def __init__(self, model: Model, tagger: str, settings: Settings) -> None:
        with needs_extra("train"):
            from sidewatch.models.research.tagger import open_tagger

        self._model = model
        self._tagger = open_tagger(tagger, settings)
        self._linker = Linker(load_vocabulary(settings), device=settings.device)
        self.version = f"{self._tagger.version}+{model.version}"

    def analyze(self, texts: Sequence[str], about: Sequence[str | None] = ()) -> list[Analysis]:
        analyses = zip(self._model.analyze(texts, about), self._tagger.analyze(texts), strict=True)
        return [_with_entities(judged, list(self._linked(tagged))) for judged, tagged in analyses]

    def _linked(self, tagged: Analysis) -> Iterator[Entity]:
        entities = [
            replace(entity, type=kind)
            for entity in tagged.entities
            if (kind := _TYPES.get(normal_form(entity.type)))
        ]
        requests = [Request(e.text, e.type, tagged.text, e.start) for e in entities]
        for entity, concept in zip(entities, self._linker.link_all(requests), strict=True):
            if concept:
                entity = replace(entity, type=concept.type, concept=concept.id, name=concept.name)
            yield entity


def _with_entities(judged: Analysis, tagged: list[Entity]) -> Analysis:
    """The post model's relations and situations move to the tagged entities that they overlap."""
    entities = [*tagged, *(entity for entity in judged.entities if entity.from_context)]
    moved = {
        old: new
        for old, before in enumerate(judged.entities)
        for new, after in enumerate(entities)
        if before is after or _is_same_mention(before, after)
    }
    relations = {
        (moved[r.drug], moved[r.condition]): replace(
            r, drug=moved[r.drug], condition=moved[r.condition]
        )
        for r in judged.relations
        if r.drug in moved and r.condition in moved
    }
    # A symptom that only the tagger saw is put down to the drug, if a reaction has only one.
    drugs = {e.concept or e.text: at for at, e in enumerate(entities) if e.type == "drug"}
    if judged.adr and len(drugs) == 1:
        (drug,) = drugs.values()
        for at, entity in enumerate(entities):
            if entity.type == "symptom" and not entity.negated and at not in moved.values():
                relations[drug, at] = Relation("adverse_effect", drug, at, entity.score)
    situations = [
        replace(s, drug=None if s.drug is None else moved.get(s.drug)) for s in judged.situations
    ]
    return replace(
        judged,
        entities=tuple(entities),
        relations=tuple(relations.values()),
        situations=tuple(situations),
    )


def _is_same_mention(one: Entity, other: Entity) -> bool:
    overlap = one.start < other.end and other.start < one.end
    return overlap and (one.type == "drug") == (other.type == "drug")
