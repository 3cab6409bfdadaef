"""What every embedder does, and the simplest one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from sidewatch.models.research.architecture import Lookup
from sidewatch.models.research.passages import Passage

_UNKNOWN = 0
_FORGOTTEN_SHARE = 0.05


class Tokens(NamedTuple):
    """A passage as an embedder reads it, and how many states it gives back."""

    ids: Tensor
    states: int
    owners: Tensor | None = None
    """Where words are cut into pieces: each piece's word, or -1."""
    ends: Tensor | None = None
    """And where each piece ends, from the passage's start."""


class Embedder(nn.Module, ABC):
    width: int

    @abstractmethod
    def tokenize(self, passage: Passage) -> Tokens: ...

    @abstractmethod
    def forward(self, batch: Sequence[Tokens]) -> Tensor:
        """`[passage, state, width]`: a state for each word, unless the unit is the character."""

    def remember(self) -> None:
        """The same passages will come again and again, as in training."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def ids(self, batch: Sequence[Tokens]) -> Tensor:
        return self.send(pad_sequence([tokens.ids for tokens in batch], batch_first=True)).long()

    def lengths(self, batch: Sequence[Tokens]) -> Tensor:
        return self.send(torch.tensor([tokens.states for tokens in batch]))

    def send(self, tensor: Tensor) -> Tensor:
        """To its device, without waiting for the work that is queued there."""
        return tensor.to(self.device, non_blocking=True)


def within(lengths: Tensor, places: int) -> Tensor:
    """`[row, place]`: whether that place is short of the row's length, and so not padding."""
    return torch.arange(places, device=lengths.device) < lengths[:, None]


def units(passage: Passage, plan: Lookup) -> list[str]:
    words = [word.lower() for word in passage.strings()]
    return words if plan.unit == "word" else list(" ".join(words)[: 20 * len(words)])


class LookupEmbedder(Embedder):
    def __init__(self, plan: Lookup) -> None:
        super().__init__()
        self.width = plan.dimensions
        self._plan = plan
        self._numbers = {unit: number for number, unit in enumerate(plan.vocabulary, _UNKNOWN + 1)}
        self.table = nn.Embedding(len(self._numbers) + 1, plan.dimensions)
        nn.init.normal_(self.table.weight, std=0.1)

    def tokenize(self, passage: Passage) -> Tokens:
        ids = [self._numbers.get(unit, _UNKNOWN) for unit in units(passage, self._plan)]
        return Tokens(torch.tensor(ids), len(ids))

    def forward(self, batch: Sequence[Tokens]) -> Tensor:
        return self.look_up(self.ids(batch))

    def look_up(self, ids: Tensor) -> Tensor:
        if self.training:  # So that it learns to read a new word from its neighbours.
            ids = ids.masked_fill(torch.rand_like(ids.float()) < _FORGOTTEN_SHARE, _UNKNOWN)
        states: Tensor = self.table(ids)
        return states
