"""A published encoder as an embedder, tuned whole or through low-rank adapters."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from sidewatch.models.encoder import Encoder, Layer
from sidewatch.models.precision import mixed_precision
from sidewatch.models.research.architecture import Transformer
from sidewatch.models.research.embedder import Embedder, Tokens, within
from sidewatch.models.research.encoders import read_encoder
from sidewatch.models.research.passages import Passage

_MEMORY_BYTES = 2 << 30


class Frozen(nn.Module):
    """A linear layer whose matrix never learns, and so is cast once rather than at every call."""

    def __init__(self, base: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = base.weight.requires_grad_(False), base.bias

    def forward(self, states: Tensor) -> Tensor:
        self.weight.data = self.weight.data.to(_working_type(states))
        return functional.linear(states, self.weight, self.bias)


class Adapted(nn.Module):
    """LoRA (Hu et al., 2021): a frozen linear layer plus the product of two thin matrices."""

    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = Frozen(base)
        self.down = nn.Linear(base.in_features, rank, bias=False)
        self.up = nn.Parameter(torch.zeros(rank, base.out_features))

    def forward(self, states: Tensor) -> Tensor:
        rows = states.flatten(0, 1).to(_working_type(states))
        adapted = torch.addmm(self.base(rows), self.down(rows), self.up)
        return adapted.view(*states.shape[:2], -1)


class TransformerEmbedder(Embedder):
    def __init__(self, plan: Transformer) -> None:
        super().__init__()
        shape, weights, self._tokenizer = read_encoder(plan.encoder)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(shape.positions)
        self.width = shape.width
        with torch.device("meta"):
            self.encoder = Encoder(shape, plan.dropout)
        self.load_state_dict(weights, assign=True)
        self._fixed = max(0, shape.layers - plan.top_layers) if plan.top_layers else 0
        self._memory: dict[bytes, Tensor] = {}
        self._room = 0
        # Few words occur in a small corpus, and moving those few would part them from the rest.
        self.encoder.requires_grad_(False)
        for number, layer in enumerate(self.encoder.layers):
            fixed = number < self._fixed
            layer.requires_grad_(not fixed)
            for name, part in list(layer.named_children()):
                if isinstance(part, nn.Linear) and (fixed or plan.rank):
                    setattr(layer, name, Frozen(part) if fixed else Adapted(part, plan.rank))

    def remember(self) -> None:
        """From now on, work out the fixed layers once for each passage, not once an epoch."""
        self._room = _MEMORY_BYTES if self._fixed else 0

    def tokenize(self, passage: Passage) -> Tokens:
        first, last = passage.words[0][0], passage.words[-1][1]
        # The tokenizer refuses half an emoji, and a `?` keeps its place.
        encoding = self._tokenizer.encode(
            passage.text[first:last].encode(errors="replace").decode()
        )
        starts = [start - first for start, _ in passage.words]
        ends = [end for _, end in encoding.offsets]
        owners = [bisect_right(starts, end - 1) - 1 for end in ends]
        ids = torch.tensor(encoding.ids)
        return Tokens(ids, len(starts), torch.tensor(owners), torch.tensor(ends))

    def forward(self, batch: Sequence[Tokens]) -> Tensor:
        """A word's state is the mean of its pieces'."""
        real, pieces = self._real(batch), self._pieces(batch)
        states = self._recalled(batch) if self._memory or self._room else self._below(batch)
        states = self.encoder.dropout(states)
        for layer in self.encoder.layers[self._fixed :]:
            states = layer(states, real)
        words: Tensor = pieces / pieces.sum(dim=2, keepdim=True).clamp(min=1) @ states
        return words

    def attention(self, tokens: Tokens) -> list[float]:
        """Each word's share of the last layer's attention, over all heads and all that attend."""
        last = cast(Layer, self.encoder.layers[-1])
        seen: list[Tensor] = []
        hook = last.attend.register_forward_hook(lambda _, __, output: seen.append(output[0]))
        with hook, mixed_precision(self.device):
            self([tokens])
        query, key, _ = seen[0].float().unflatten(1, (3, last.heads, -1)).permute(1, 2, 0, 3)
        received = (query @ key.mT * query.shape[2] ** -0.5).softmax(dim=2).mean(dim=(0, 1))
        words: Tensor = self._pieces([tokens])[0] @ received
        return (words / words.sum().clamp(min=1e-9)).tolist()

    def _below(self, batch: Sequence[Tokens]) -> Tensor:
        """Each piece's state under the layers that learn."""
        encoder, ids, real = self.encoder, self.ids(batch), self._real(batch)
        states: Tensor = encoder.norm(encoder.words(ids) + encoder.positions[: ids.shape[1]])
        for layer in encoder.layers[: self._fixed]:
            states = layer.eval()(states, real)
        return states

    def _recalled(self, batch: Sequence[Tokens]) -> Tensor:
        keys = [tokens.ids.numpy().tobytes() for tokens in batch]
        new = {key: t for key, t in zip(keys, batch, strict=True) if key not in self._memory}
        found = {}
        if new:
            rows = zip(new.items(), self._below(list(new.values())).half().cpu(), strict=True)
            found = {key: row[: len(tokens.ids)].clone() for (key, tokens), row in rows}
        if self._room > 0:
            self._memory |= found
            self._room -= sum(row.nbytes for row in found.values())
        states = [found[key] if key in found else self._memory[key] for key in keys]
        return pad_sequence(states, batch_first=True).to(self.device, torch.float32)

    def _real(self, batch: Sequence[Tokens]) -> Tensor:
        lengths = [len(tokens.ids) for tokens in batch]
        return self.send(within(torch.tensor(lengths), max(lengths)))

    def _pieces(self, batch: Sequence[Tokens]) -> Tensor:
        """`[passage, word, piece]`: 1 where the piece is of that word."""
        owners = [cast(Tensor, tokens.owners) for tokens in batch]
        padded = self.send(pad_sequence(owners, batch_first=True, padding_value=-1))
        words = torch.arange(max(tokens.states for tokens in batch), device=self.device)
        return (padded[:, None] == words[:, None]).float()


def _working_type(states: Tensor) -> torch.dtype:
    device = states.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32
