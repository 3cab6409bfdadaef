"""TF-IDF over character n-grams, under one linear layer.

A small encoder cuts rare medical words into pieces that it hardly knows, and this makes up for it.
Only the n-grams' hashes are kept, so a bundle holds nothing of its training texts.
"""

import unicodedata
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor, nn

from sidewatch.models.research.architecture import Table
from sidewatch.settings import Positive

_MOST_CHARACTERS = 20_000
_LONGEST_TITLE = 100
_TITLE_REPEATS = 2
_SCRIPT_SAMPLE, _LEAST_SCRIPT_SHARE = 500, 0.1
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Ngrams(Table, frozen=True, kw_only=True):
    shortest: Positive = 2
    longest: Positive = 5
    features: Positive = 20_000
    """How many of the commonest are kept."""
    telling: bool = False
    """Whether an n-gram counts for more, the fewer labels it keeps to."""
    script: str = ""
    """If given, as Unicode names it, a text in any other script is left to the network."""

    def suits(self, text: str) -> bool:
        letters = [unicodedata.name(c, "") for c in text[:_SCRIPT_SAMPLE] if c.isalpha()]
        return sum(name.startswith(self.script) for name in letters) >= _LEAST_SCRIPT_SHARE * len(
            letters
        )


class NgramScorer(nn.Module):
    keys: Tensor
    rarity: Tensor
    weight: Tensor
    bias: Tensor

    def __init__(self, plan: Ngrams, outputs: int) -> None:
        super().__init__()
        self.plan = plan
        self.register_buffer("keys", torch.zeros(plan.features, dtype=torch.int32))
        self.register_buffer("rarity", torch.ones(plan.features))
        self.register_buffer("weight", torch.zeros(plan.features, outputs))
        self.register_buffer("bias", torch.zeros(outputs))

    def forward(self, texts: Sequence[str]) -> Tensor:
        return torch.from_numpy(self.features(texts) @ self.weight.cpu().numpy()) + self.bias.cpu()

    def features(self, texts: Sequence[str]) -> csr_array:
        """Unknown n-grams count toward a row's length, so a strange text gives weak scores."""
        keys, rarity = self.keys.cpu().numpy(), self.rarity.cpu().numpy()
        rarest = rarity.max()
        values, columns = [np.empty(0, np.float32)], [np.empty(0, np.int32)]
        for text in texts:
            found, counts = np.unique(hashes(text, self.plan), return_counts=True)
            places = keys.searchsorted(found).clip(max=len(keys) - 1)
            known = keys[places] == found
            row = (1 + np.log(counts)) * np.where(known, rarity[places], rarest)
            values.append((row[known] / max(np.linalg.norm(row), 1)).astype(np.float32))
            columns.append(places[known].astype(np.int32))
        ends = np.cumsum([len(row) for row in columns], dtype=np.int32)
        return csr_array(
            (np.concatenate(values), np.concatenate(columns), ends), (len(texts), len(keys))
        )


def hashes(text: str, plan: Ngrams) -> NDArray[np.int32]:
    """A short first line is taken for a title, and counts for more."""
    title, newline, _ = text[:_LONGEST_TITLE].partition("\n")
    text = f"{title} " * _TITLE_REPEATS * bool(newline) + text[:_MOST_CHARACTERS]
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    letters = np.frombuffer(f" {text} ".encode("utf-32-le", "replace"), np.uint32)
    rolled, found = np.zeros(len(letters) + 1, np.uint64), [np.empty(0, np.uint64)]
    for size in range(1, plan.longest + 1):
        rolled = (rolled[:-1] + letters[size - 1 :]) * _MULTIPLIER
        if size >= plan.shortest:
            found.append(rolled)
    return (np.concatenate(found) >> np.uint64(33)).astype(np.int32)
