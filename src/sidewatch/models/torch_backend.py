"""The back end for GPUs: torch in half precision, over batches of texts about as long."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from sidewatch.models.backends import Backend
from sidewatch.models.batching import Integers, groups_by_length, starts_of
from sidewatch.models.encoder import TokenScorer, read_weights
from sidewatch.models.encoder_shape import Shape

_BATCH_TOKENS = {"cpu": 1024, "cuda": 65_536}


class TorchBackend(Backend):
    arrays = torch

    def __init__(self, scorer: TokenScorer) -> None:
        self._scorer = scorer
        self._device = scorer.head.weight.device
        # cuDNN's attention makes a new plan for each shape of batch, and no two are alike.
        torch.backends.cuda.enable_cudnn_sdp(False)

    @classmethod
    def from_graph(
        cls, graph: Path, shape: Shape, device: str, precision: torch.dtype = torch.float16
    ) -> Self:
        with torch.device("meta"):  # Random first weights would only be thrown away.
            scorer = TokenScorer(shape)
        scorer.load_state_dict(read_weights(graph), assign=True)
        return cls(scorer.to(device, precision).eval())

    @torch.inference_mode()
    def score(self, tokens: Integers, lengths: Integers) -> Tensor:
        """Nothing here waits for the GPU, so it works while the next batch is made."""
        groups = groups_by_length(lengths, _BATCH_TOKENS[self._device.type])
        order = np.concatenate(groups)
        sizes = list(map(len, groups))
        all_starts = self.put(starts_of(lengths)[order, None]).split(sizes)
        all_lengths = self.put(lengths[order, None]).split(sizes)
        # Padding reads and writes one spare row at the end.
        spare, ids = len(tokens), self.put(np.append(tokens, 0))
        scores = torch.empty(spare + 1, self._scorer.shape.outputs, device=self._device)
        for group, starts, own_lengths in zip(groups, all_starts, all_lengths, strict=True):
            steps = torch.arange(int(lengths[group].max()), device=self._device)
            real = steps < own_lengths
            places = torch.where(real, starts + steps, spare)
            scores[places] = self._scorer(ids[places], real).float()
        return scores[:spare]

    def sums(self, rows: Tensor, lengths: Integers) -> Tensor:
        return torch.segment_reduce(rows, "sum", lengths=self.put(lengths), unsafe=True)

    def put(self, values: Integers) -> Tensor:
        return torch.from_numpy(values).to(self._device, non_blocking=True)

    def fetch(self, values: Tensor) -> Any:
        return values.cpu().numpy()
