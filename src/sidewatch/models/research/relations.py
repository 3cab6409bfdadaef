"""Few-shot relation extraction: a pair has the relation whose description it lies nearest to.

Sentences and descriptions pass through one encoder, so a new relation needs no training.
"""

from collections.abc import Iterable, Sequence
from itertools import product

from msgspec.structs import replace

from sidewatch.errors import needs_extra
from sidewatch.models.bundle import Bundle
from sidewatch.models.research.architecture import Architecture, Table
from sidewatch.models.research.pairs import HEAD, TAIL, pairs
from sidewatch.models.research.passages import Passage
from sidewatch.models.research.tagger import Tagger, TaggerConfig, open_tagger
from sidewatch.records import Analysis, Relation
from sidewatch.settings import Settings

with needs_extra("train"):
    import torch
    from torch import Tensor, nn
    from torch.nn import functional

    from sidewatch.models.research.embedder import Tokens
    from sidewatch.models.research.network import Body, one_thread, restore

SHARPNESS = 20.0
_PARTS = 3
_WAYS_TO_BE_UNRELATED = 8


class Definition(Table, frozen=True, kw_only=True):
    description: str
    head: tuple[str, ...]
    """The types of entity that it runs from."""
    tail: tuple[str, ...]
    examples: tuple[str, ...] = ()

    @property
    def admitted(self) -> set[tuple[str, str]]:
        return set(product(self.head, self.tail))


class Novelty(Table, frozen=True, kw_only=True):
    """A matcher is less sure of a relation that it never learnt, so that one's odds are raised."""

    learnt: tuple[str, ...] = ()
    """The descriptions that it was trained on."""
    shift: float = 0.0
    """Added to the log odds of any other."""

    def shifts(self, definitions: Iterable[Definition]) -> Tensor:
        return torch.tensor([self.shift * (d.description not in self.learnt) for d in definitions])


class RelationsConfig(Table, frozen=True, kw_only=True):
    network: Architecture
    tagger: TaggerConfig | str
    """The tagger in this bundle, or the name of a shipped one."""
    relations: dict[str, Definition]
    novelty: Novelty = Novelty()


class Matcher(nn.Module):
    """Embeds marked sentences and descriptions, each as a link, a head and a tail."""

    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        self.plan, self.novelty = plan, Novelty()
        self.body = Body(plan)
        self.unrelated = nn.Parameter(
            0.02 * torch.randn(_WAYS_TO_BE_UNRELATED, _PARTS * self.body.width)
        )

    def tokenize(self, marked: str) -> Tokens:
        tokens = self.body.embedder.tokenize(Passage(marked, [(0, len(marked))]))
        owners, ends = torch.zeros_like(tokens.ids), tokens.ends
        head, tail = HEAD.search(marked), TAIL.search(marked)
        if head and tail and ends is not None:
            # The words outside the pair are read, but would mostly add the sentence's topic.
            owners[
                (ends <= min(head.start(), tail.start())) | (ends > max(head.end(), tail.end()))
            ] = -1
            for part, found in enumerate((head, tail), 1):
                owners[(found.start() + 1 < ends) & (ends < found.end())] = part
        return Tokens(tokens.ids, _PARTS, owners)

    def forward(self, batch: Sequence[Tokens]) -> Tensor:
        parts = self.body(batch).float()
        # A description need not mark a head and a tail, and then the whole stands for each.
        parts = torch.where(parts.any(dim=2, keepdim=True), parts, parts[:, :1])
        return functional.normalize(functional.normalize(parts, dim=2).flatten(1))

    def embed(self, marked: Iterable[str]) -> Tensor:
        rows = self.body.infer(self, list(map(self.tokenize, marked)))
        return torch.stack(rows) if rows else torch.zeros(0, self.unrelated.shape[1])

    def prototype(self, definition: Definition) -> Tensor:
        """The description counts as one more example."""
        total = self.embed([definition.description, *definition.examples]).sum(dim=0)
        return functional.normalize(total, dim=0)

    def odds(self, embedded: Tensor, prototypes: Tensor) -> Tensor:
        """`[pair, relation]`: the log odds of that relation against none.

        `prototypes` is `[relation, width]`, or `[pair, relation, width]`.
        """
        with torch.autocast(embedded.device.type, enabled=False):
            unrelated = functional.normalize(self.unrelated).to(embedded)
            none = (embedded @ unrelated.T).amax(dim=1, keepdim=True)
            return SHARPNESS * ((prototypes @ embedded[:, :, None])[:, :, 0] - none)


class RelationExtractor(nn.Module):
    def __init__(
        self, matcher: Matcher, tagger: Tagger, relations: dict[str, Definition], version: str = ""
    ) -> None:
        super().__init__()
        self.matcher, self.tagger, self.relations = matcher, tagger, relations
        self.version = version
        self._prototypes = torch.stack([matcher.prototype(one) for one in relations.values()])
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
        with torch.no_grad():
            embedded = self.matcher.embed(pair.marked for pair in candidates)
            chances = (self.matcher.odds(embedded, self._prototypes) + self._shifts).sigmoid()
        found = []
        for pair, row in zip(candidates, chances.tolist(), strict=True):
            chance, best = max((row[i], i) for i, a in enumerate(self._admitted) if pair.types in a)
            if chance > 0.5:
                found.append(Relation(names[best], pair.head, pair.tail, round(chance, 4)))
        return replace(analysis, relations=tuple(found))


def load(bundle: Bundle, settings: Settings) -> RelationExtractor:
    config, version = bundle.config(RelationsConfig), bundle.manifest.digest
    matcher = Matcher(config.network)
    matcher.novelty = config.novelty
    if isinstance(config.tagger, str):
        tagger = open_tagger(config.tagger, settings)
        restore(nn.ModuleDict({"matcher": matcher}), bundle, settings)
        version += tagger.version
    else:
        tagger = Tagger(config.tagger)
        restore(nn.ModuleDict({"matcher": matcher, "tagger": tagger}), bundle, settings)
    return RelationExtractor(matcher, tagger, config.relations, version)
