"""The layers that may stand between an embedder and a head."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sidewatch.models.research.embedder import within

_FILTER_WIDTHS = (1, 3, 5)


def backwards(states: Tensor, lengths: Tensor) -> Tensor:
    """Each row reversed, with its padding left at the end."""
    places = torch.arange(states.shape[1], device=states.device)
    order = torch.where(within(lengths, len(places)), lengths[:, None] - 1 - places, places)
    return states.gather(1, order[:, :, None].expand_as(states))


def run_lstm(lstm: nn.Module, states: Tensor) -> Tensor:
    """On a GPU in float32: autocast would choose float16 there, in which small gradients vanish."""
    with torch.autocast("cuda", enabled=False):
        read: Tensor = lstm(states.float())[0]
    return read


class BiLstm(nn.Module):
    """Two plain LSTMs, since packed sequences are several times slower on a processor."""

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.ahead = nn.LSTM(width, units, batch_first=True)
        self.back = nn.LSTM(width, units, batch_first=True)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        back = backwards(run_lstm(self.back, backwards(states, lengths)), lengths)
        return torch.cat([run_lstm(self.ahead, states), back], dim=2)


class Convolution(nn.Module):
    def __init__(self, width: int, filters: int) -> None:
        super().__init__()
        self.width = filters * len(_FILTER_WIDTHS)
        self.banks = nn.ModuleList(
            nn.Conv1d(width, filters, size, padding=size // 2) for size in _FILTER_WIDTHS
        )

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        states = (states * within(lengths, states.shape[1])[:, :, None]).mT
        return torch.cat([bank(states) for bank in self.banks], dim=1).mT.relu()


class ConceptLayer(nn.Module):
    """Medical concept normalisation: moves each word part of the way to the concepts it is like.

    A gate, which starts nearly shut, learns how far from the word and from how close the match is.
    """

    _SHARPNESS = 20.0

    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.concepts = nn.Parameter(0.1 * torch.randn(count, width))
        self.gate = nn.Linear(width + 1, 1)
        nn.init.constant_(self.gate.bias, -2.0)

    def forward(self, states: Tensor) -> Tensor:
        likeness = functional.normalize(states, dim=2) @ functional.normalize(self.concepts).T
        nearest = (self._SHARPNESS * likeness).softmax(dim=2) @ self.concepts
        share = self.gate(torch.cat([states, likeness.amax(dim=2, keepdim=True)], dim=2)).sigmoid()
        moved: Tensor = states + share * (nearest - states)
        return moved
