"""The body that every research model shares, and how a network is run, saved and loaded."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from sidewatch.errors import SidewatchError
from sidewatch.models.batching import by_length
from sidewatch.models.bundle import Bundle
from sidewatch.models.devices import choose_device
from sidewatch.models.encoder import Dropout
from sidewatch.models.precision import mixed_precision
from sidewatch.models.research.architecture import Architecture, Elmo, Lookup, Transformer
from sidewatch.models.research.elmo import ElmoEmbedder
from sidewatch.models.research.embedder import Embedder, LookupEmbedder, Tokens, within
from sidewatch.models.research.layers import BiLstm, ConceptLayer, Convolution
from sidewatch.models.research.transformer import TransformerEmbedder
from sidewatch.settings import Settings

WEIGHTS = "weights.safetensors"
_BATCH_TOKENS = {"cpu": 1024, "cuda": 16_384}

Network = TypeVar("Network", bound=nn.Module)


class Body(nn.Module):
    """From passages to `[passage, word, width]`."""

    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        self.embedder = _embedder(plan.embedder)
        self.dropout = Dropout(plan.dropout)
        self.width = self.embedder.width
        self.concepts = ConceptLayer(self.width, plan.concepts) if plan.concepts else None
        self.convolution = Convolution(self.width, plan.filters) if plan.filters else None
        if self.convolution:
            self.width = self.convolution.width
        self.lstm = BiLstm(self.width, plan.lstm_units) if plan.lstm_units else None
        # The head sees a transformer's states beside the BiLSTM's, so the BiLSTM can only add.
        self._pretrained = isinstance(plan.embedder, Transformer)
        if self.lstm:
            self.width = self.width * self._pretrained + 2 * plan.lstm_units

    def forward(self, batch: Sequence[Tokens]) -> Tensor:
        lengths = self.embedder.lengths(batch)
        states: Tensor = self.embedder(batch)
        if self.concepts:
            states = self.concepts(states)
        states = self.dropout(states)
        if self.convolution:
            states = self.dropout(self.convolution(states, lengths))
        if self.lstm:
            read = self.dropout(self.lstm(states, lengths))
            states = torch.cat([states, read], dim=2) if self._pretrained else read
        return states

    def pooled(self, batch: Sequence[Tokens]) -> Tensor:
        """`[passage, width]`: the mean of pre-trained states, and the maximum of any others."""
        states: Tensor = self(batch).float()
        real = within(self.embedder.lengths(batch), states.shape[1])[:, :, None]
        if self._pretrained:
            return (states * real).sum(dim=1) / real.sum(dim=1)
        return states.masked_fill(~real, -torch.inf).amax(dim=1)

    def infer(
        self, compute: Callable[[Sequence[Tokens]], Tensor], inputs: Sequence[Tokens]
    ) -> list[Tensor]:
        """`compute`'s row for each input, worked out in batches of inputs about as long."""
        device = self.embedder.device
        rows: dict[int, Tensor] = {}
        budget = _BATCH_TOKENS[device.type]
        with torch.no_grad(), mixed_precision(device):
            for batch in by_length(range(len(inputs)), lambda i: len(inputs[i].ids), budget):
                output = compute([inputs[index] for index in batch]).float().cpu()
                rows.update(zip(batch, output, strict=True))
        return [rows[index] for index in range(len(inputs))]


@contextmanager
def one_thread() -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def save_weights(network: nn.Module, folder: Path) -> None:
    """In half precision, and without what is still the public encoder's."""
    tensors = {
        name: (value.half() if value.is_floating_point() else value).contiguous()
        for name, value in own_state(network).items()
    }
    save_file(tensors, folder / WEIGHTS)
    (folder / WEIGHTS).chmod(0o644)


def restore(network: Network, bundle: Bundle, settings: Settings) -> Network:
    """`network` with the bundle's weights, on its device and ready to run."""
    try:
        tensors = load_file(bundle.folder / WEIGHTS)
    except SafetensorError as error:
        raise SidewatchError(f"{bundle.folder / WEIGHTS} is damaged: {error}") from None
    wanted = {name: value.shape for name, value in own_state(network).items()}
    if wanted != {name: value.shape for name, value in tensors.items()}:
        raise SidewatchError(f"{bundle.folder / WEIGHTS} does not fit its manifest or its encoder.")
    network.load_state_dict(tensors, strict=False)
    return network.to(choose_device(settings.device)).eval()


def own_state(network: nn.Module) -> dict[str, Tensor]:
    """What a bundle stores: all but the parts of a published encoder that never learn."""
    frozen = {name for name, value in network.named_parameters() if not value.requires_grad}
    return {
        name: value
        for name, value in network.state_dict().items()
        if name not in frozen or ".encoder." not in name
    }


def _embedder(plan: Lookup | Elmo | Transformer) -> Embedder:
    match plan:
        case Lookup():
            return LookupEmbedder(plan)
        case Elmo():
            return ElmoEmbedder(plan)
        case Transformer():
            return TransformerEmbedder(plan)
