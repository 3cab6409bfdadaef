"""Few-shot relation extraction: a new relation takes a description and examples, not training."""

from collections.abc import Sequence

from msgspec.structs import replace

from sidewatch.errors import needs_extra
from sidewatch.models.bundle import Bundle
from sidewatch.models.research.architecture import Architecture, Table
from sidewatch.models.research.pairs import pairs
from sidewatch.models.research.tagger import Tagger, TaggerConfig, open_tagger
from sidewatch.records import Analysis, Relation
from sidewatch.settings import Settings

with needs_extra("train"):
    import torch
    from torch import nn

    from sidewatch.models.research.entailment import EntailmentJudge
    from sidewatch.models.research.matcher import Definition, Judge, Matcher, Novelty
    from sidewatch.models.research.network import one_thread, restore


class RelationsConfig(Table, frozen=True, kw_only=True):
    network: Architecture
    tagger: TaggerConfig | str
    """The tagger in this bundle, or the name of a shipped one."""
    relations: dict[str, Definition]
    novelty: Novelty = Novelty()
    entailment: str | None = None
    """The hub id or folder of an entailment model, if the matcher asks one."""


class RelationExtractor(nn.Module):
    def __init__(
        self, matcher: Judge, tagger: Tagger, relations: dict[str, Definition], version: str = ""
    ) -> None:
        super().__init__()
        self.matcher, self.tagger, self.relations = matcher, tagger, relations
        self.version = version
        self._prototypes = matcher.prototypes(list(relations.values()))
        self._shifts = matcher.novelty.shifts(relations.values())
        self._admitted = [definition.admitted for definition in relations.values()]

    def analyze(self, texts: Sequence[str], about: Sequence[str | None] = ()) -> list[Analysis]:
        with one_thread():
            return [self.relate(analysis) for analysis in self.tagger.analyze(texts)]

    def relate(self, analysis: Analysis) -> Analysis:
        """A relation's `drug` is its head and its `condition` its tail, whatever their types."""
        admitted, names = set().union(*self._admitted), list(self.relations)
        candidates = [
            pair
            for pair in pairs(analysis.text, analysis.entities, admitted, self.matcher.plan.words)
            if not analysis.entities[pair.head].negated and not analysis.entities[pair.tail].negated
        ]
        if not candidates:
            return replace(analysis, relations=())
        wanted = torch.tensor([[p.types in types for types in self._admitted] for p in candidates])
        descriptions = [definition.description for definition in self.relations.values()]
        with torch.no_grad():
            evidence = self.matcher.read([pair.marked for pair in candidates], descriptions, wanted)
            chances = (self.matcher.weigh(evidence, self._prototypes) + self._shifts).sigmoid()
        best, chosen = (part.tolist() for part in (chances * wanted).max(dim=1))
        found = [
            Relation(names[number], pair.head, pair.tail, round(chance, 4))
            for pair, chance, number in zip(candidates, best, chosen, strict=True)
            if chance > 0.5
        ]
        return replace(analysis, relations=tuple(found))


def new_matcher(network: Architecture, entailment: str | None) -> Matcher | EntailmentJudge:
    return EntailmentJudge(network, entailment) if entailment else Matcher(network)


def load(bundle: Bundle, settings: Settings) -> RelationExtractor:
    config, version = bundle.config(RelationsConfig), bundle.manifest.digest
    matcher = new_matcher(config.network, config.entailment)
    matcher.novelty = config.novelty
    if isinstance(config.tagger, str):
        tagger = open_tagger(config.tagger, settings)
        restore(nn.ModuleDict({"matcher": matcher}), bundle, settings)
        version += tagger.version
    else:
        tagger = Tagger(config.tagger)
        restore(nn.ModuleDict({"matcher": matcher, "tagger": tagger}), bundle, settings)
    return RelationExtractor(matcher, tagger, config.relations, version)
