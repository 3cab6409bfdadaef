"""ELMo (Peters et al., 2018): a learned mix of the layers of a bidirectional language model."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sidewatch.models.encoder import Dropout
from sidewatch.models.research.architecture import Elmo
from sidewatch.models.research.embedder import Embedder, LookupEmbedder, Tokens
from sidewatch.models.research.layers import backwards, run_lstm
from sidewatch.models.research.passages import Passage

_PADDING, _OPEN, _CLOSE = 0, 1, 2
_BYTES_PER_WORD = 16
_BYTE_WIDTH = 16
_FILTERS = {2: 32, 3: 64, 4: 64, 5: 96}


class CharacterCnn(nn.Module):
    """From a word's UTF-8 bytes, through filters and a highway, to its vector."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.table = nn.Embedding(256, _BYTE_WIDTH, padding_idx=_PADDING)
        self.banks = nn.ModuleList(nn.Conv1d(_BYTE_WIDTH, n, size) for size, n in _FILTERS.items())
        found = sum(_FILTERS.values())
        self.highway = nn.Linear(found, 2 * found)
        self.project = nn.Sequential(nn.Linear(found, width), nn.LayerNorm(width))

    def forward(self, spellings: Tensor) -> Tensor:
        # Most of a batch's words are repeats, and each is spelled out once.
        distinct, places = spellings.flatten(0, 1).unique(dim=0, return_inverse=True)
        letters = self.table(distinct).mT
        found = torch.cat([bank(letters).max(dim=2).values for bank in self.banks], dim=1).relu()
        changed, gate = self.highway(found).chunk(2, dim=1)
        words: Tensor = self.project(found + gate.sigmoid() * (changed.relu() - found))
        return functional.embedding(places.view(spellings.shape[:2]), words)


class LanguageModel(nn.Module):
    def __init__(self, plan: Elmo) -> None:
        super().__init__()
        self.width = width = plan.dimensions
        self.dropout = Dropout(plan.dropout)
        self.spelling = CharacterCnn(width)
        self.ahead, self.back = (
            nn.ModuleList(nn.LSTM(width, width, batch_first=True) for _ in range(plan.layers))
            for _ in range(2)
        )

    def forward(self, spellings: Tensor, lengths: Tensor) -> Tensor:
        """`[layer, text, word, 2 × width]`. Neither half has seen the other's side of a word."""
        ahead = self.spelling(spellings)
        layers = [torch.cat([ahead, ahead], dim=2)]
        back = backwards(ahead, lengths)
        for forwards, reverse in zip(self.ahead, self.back, strict=True):
            ahead = ahead + run_lstm(forwards, self.dropout(ahead))
            back = back + run_lstm(reverse, self.dropout(back))
            layers.append(torch.cat([ahead, backwards(back, lengths)], dim=2))
        return torch.stack(layers)


class ElmoEmbedder(Embedder):
    def __init__(self, plan: Elmo) -> None:
        super().__init__()
        self.language = LanguageModel(plan)
        self.lookup = LookupEmbedder(plan.lookup) if plan.lookup else None
        self.width = 2 * plan.dimensions + (self.lookup.width if self.lookup else 0)
        self.mix = nn.Parameter(torch.zeros(plan.layers + 1))
        # Beside word embeddings it starts near their scale, so that neither drowns the other.
        self.scale = nn.Parameter(torch.tensor(0.3 if self.lookup else 1.0))

    def tokenize(self, passage: Passage) -> Tokens:
        """A row for each word: its bytes and then, with word embeddings, its number."""
        ids = spell(passage.strings())
        if self.lookup:
            ids = torch.column_stack([ids, self.lookup.tokenize(passage).ids])
        return Tokens(ids, len(ids))

    def forward(self, batch: Sequence[Tokens]) -> Tensor:
        ids = self.ids(batch)
        layers = self.language(ids[:, :, :_BYTES_PER_WORD], self.lengths(batch))
        layers = functional.layer_norm(layers.float(), layers.shape[-1:])
        mixed = self.scale * (self.mix.softmax(dim=0)[:, None, None, None] * layers).sum(dim=0)
        if self.lookup:
            return torch.cat([mixed, self.lookup.look_up(ids[:, :, -1])], dim=2)
        return mixed


def spell(words: Sequence[str]) -> Tensor:
    """`[word, byte]`, as the language model reads them."""
    spelled = np.frombuffer(bytearray().join(map(_spelling, words)), np.uint8)
    return torch.from_numpy(spelled.reshape(-1, _BYTES_PER_WORD))


@lru_cache(50_000)
def _spelling(word: str) -> bytes:
    letters = [_OPEN, *word.lower().encode(errors="replace")[: _BYTES_PER_WORD - 2], _CLOSE]
    return bytes(letters + [_PADDING] * (_BYTES_PER_WORD - len(letters)))
