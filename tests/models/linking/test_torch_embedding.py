"""torch is for GPUs. Here it runs on the processor, from the same shipped graph."""

import numpy as np
import pytest
from tokenizers import Tokenizer

from sidewatch.models.bundle import open_bundle
from sidewatch.models.linking import embedding

torch = pytest.importorskip("torch")

from sidewatch.models.torch_backend import TorchBackend  # noqa: E402


def test_a_batch_in_torch_gives_the_vectors_of_the_processor():
    bundle = open_bundle("linker")
    shape = bundle.config(embedding.LinkerConfig).shape
    backend = TorchBackend.from_graph(bundle.folder / embedding.GRAPH, shape, "cpu", torch.float32)
    tokenizer = Tokenizer.from_file(str(bundle.folder / embedding.TOKENIZER))
    phrases = ["dizzy", "my hair is coming out in clumps", "wide awake at night"]

    batch = embedding.TokenSums(backend)([tokenizer.encode(phrase).ids for phrase in phrases])
    alone = embedding.Embedder(bundle.folder)(phrases).astype(np.float32)

    assert torch.cosine_similarity(torch.tensor(batch), torch.tensor(alone)).min() > 0.99
