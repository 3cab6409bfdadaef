"""A pair has the relation whose description and examples it lies nearest to."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import product

import torch
from torch import Tensor, nn
from torch.nn import functional

from sidewatch.models.research.architecture import Architecture, Table
from sidewatch.models.research.embedder import Tokens
from sidewatch.models.research.network import Body
from sidewatch.models.research.pairs import HEAD, TAIL
from sidewatch.models.research.passages import Passage

_SHARPNESS = 20.0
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


class PairEncoder(nn.Module):
    """Embeds marked sentences and descriptions, each as a link, a head and a tail."""

    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        self.plan = plan
        self.body = Body(plan)
        self.width = _PARTS * self.body.width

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
        return torch.stack(rows) if rows else torch.zeros(0, self.width)


class Judge(PairEncoder, ABC):
    """Says which relations pairs have. Reading is the slow step, and weighing the quick one."""

    novelty = Novelty()

    @abstractmethod
    def describe(self, descriptions: Sequence[str]) -> Tensor:
        """`[relation, evidence]`: each description, as if it were an example."""

    @abstractmethod
    def read(self, marked: Sequence[str], descriptions: Sequence[str], wanted: Tensor) -> Tensor:
        """`[pair, relation, evidence]`, which means nothing where `wanted` is false."""

    @abstractmethod
    def weigh(self, evidence: Tensor, prototypes: Tensor) -> Tensor:
        """`[pair, relation]`: the log odds of that relation against none."""

    def read_examples(self, marked: Sequence[str], description: str) -> Tensor:
        """`[example, evidence]`."""
        return self.read(marked, [description], torch.ones(len(marked), 1, dtype=torch.bool))[:, 0]

    def prototypes(self, definitions: Sequence[Definition]) -> Tensor:
        described = self.describe([definition.description for definition in definitions])
        examples = [self.read_examples(one.examples, one.description) for one in definitions]
        return prototypes_of(described, examples)


def prototypes_of(described: Tensor, examples: Sequence[Tensor]) -> Tensor:
    """`[relation, evidence]`: the mean of its examples, with its description as one more."""
    rows = zip(described, examples, strict=True)
    return torch.stack([torch.vstack(both).mean(dim=0) for both in rows])


class Matcher(Judge):
    def __init__(self, plan: Architecture) -> None:
        super().__init__(plan)
        self.unrelated = nn.Parameter(0.02 * torch.randn(_WAYS_TO_BE_UNRELATED, self.width))

    def describe(self, descriptions: Sequence[str]) -> Tensor:
        return self.embed(descriptions)

    def read(self, marked: Sequence[str], descriptions: Sequence[str], wanted: Tensor) -> Tensor:
        return self.embed(marked)[:, None].expand(-1, len(descriptions), -1)

    def weigh(self, evidence: Tensor, prototypes: Tensor) -> Tensor:
        return self.odds(evidence[:, 0], functional.normalize(prototypes))

    def odds(self, embedded: Tensor, prototypes: Tensor) -> Tensor:
        """`[pair, relation]`: the log odds of that relation against none.

        `prototypes` is `[relation, width]`, or `[pair, relation, width]`.
        """
        with torch.autocast(embedded.device.type, enabled=False):
            unrelated = functional.normalize(self.unrelated).to(embedded)
            none = (embedded @ unrelated.T).amax(dim=1, keepdim=True)
            return _SHARPNESS * ((prototypes @ embedded[:, :, None])[:, :, 0] - none)
