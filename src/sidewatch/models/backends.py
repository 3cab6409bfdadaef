"""A back end maps token ids to each token's outputs, and knows nothing of what they mean."""

from collections.abc import Sequence
from itertools import chain, pairwise
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from sidewatch.errors import SidewatchError, needs_extra
from sidewatch.models.batching import Integers, starts_of
from sidewatch.models.encoder_shape import Shape
from sidewatch.models.tagging import Floats
from sidewatch.settings import Device

Array = Any
"""A numpy array on the processor, or a torch tensor on a GPU."""


class Backend:
    """`score` leaves its result on the device, where `arrays` and the other methods work on it."""

    arrays: ModuleType = np

    def __call__(self, texts: Sequence[Sequence[int]]) -> list[Floats]:
        """The `[token, output]` scores of each text."""
        if not texts:
            return []
        lengths = np.array([len(tokens) for tokens in texts])
        scores = self.score(np.fromiter(chain.from_iterable(texts), np.int32), lengths)
        return np.split(self.fetch(scores), lengths.cumsum()[:-1])

    def score(self, tokens: Integers, lengths: Integers) -> Array:
        """From texts of these lengths, laid end to end, to `[token, output]`."""
        raise NotImplementedError

    def sums(self, rows: Array, lengths: Integers) -> Array:
        """Add up each text's rows."""
        return np.add.reduceat(rows, starts_of(lengths))

    def put(self, values: Integers) -> Array:
        return values

    def fetch(self, values: Array) -> Any:
        return values


def backend_here(device: Device, graph: Path, shape: Shape) -> Backend:
    """In this process."""
    if device == "cpu":
        return OnnxBackend(graph)
    with needs_extra("train"):
        from sidewatch.models.torch_backend import TorchBackend

    return TorchBackend.from_graph(graph, shape, "cuda")


class OnnxBackend(Backend):
    """int8 on one thread, one text a call.

    Activations are scaled to int8 call by call, so in a batch a text's result would depend on its
    neighbours. Alone it cannot, and it needs no padding.
    """

    def __init__(self, graph: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every length of text.
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise SidewatchError(f"{graph} is damaged. Copy it again.") from error

    def score(self, tokens: Integers, lengths: Integers) -> Floats:
        run = self._session.run
        bounds = pairwise([0, *lengths.cumsum().tolist()])
        texts = (tokens[None, start:end] for start, end in bounds)
        outputs = [run(["scores"], {"tokens": text})[0] for text in texts]
        scores: Floats = np.concatenate(outputs, axis=1)[0]
        return scores
