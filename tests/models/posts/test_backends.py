"""torch is for GPUs. Here it runs on the processor, from the same shipped graph."""

import subprocess
import sys

import numpy as np
import pytest

from sidewatch.errors import SidewatchError
from sidewatch.models.backends import OnnxBackend
from sidewatch.models.bundle import open_bundle
from sidewatch.models.devices import choose_device
from sidewatch.models.loading import load_model
from sidewatch.models.posts import layout
from sidewatch.models.posts.model import PostModel
from sidewatch.models.posts.scores import Scorer, Summariser, open_encoder
from sidewatch.settings import Settings

torch = pytest.importorskip("torch")

from sidewatch.models.encoder import TokenScorer  # noqa: E402
from sidewatch.models.encoder_shape import Shape  # noqa: E402
from sidewatch.models.torch_backend import TorchBackend  # noqa: E402
from sidewatch.training.export import export  # noqa: E402
from sidewatch.training.narrowing import narrow  # noqa: E402

TINY = Shape(
    vocabulary=50,
    positions=16,
    width=32,
    inner_width=64,
    heads=4,
    layers=2,
    epsilon=1e-5,
    outputs=5,
)
TOKENS = np.random.default_rng(0).integers(50, size=(40, 16)).tolist()


def decisions(analysis):
    """By name: the post's three, each word's entity, and each relation made."""
    made = {name: getattr(analysis, name) for name in ("adr", "voice", "serious")}
    made |= {(e.start, e.end): (e.type, e.negated) for e in analysis.entities}
    starts = [entity.start for entity in analysis.entities]
    return made | {
        ("pair", starts[r.drug], starts[r.condition]): r.type for r in analysis.relations
    }


@pytest.mark.parametrize(("precision", "step"), [(torch.float32, 1), (torch.float16, 3)])
def test_torch_and_onnx_runtime_decide_alike(texts, precision, step):
    model, bundle = load_model(Settings(model="fast", device="cpu")), open_bundle("fast")
    config = bundle.config(layout.Config)
    backend = TorchBackend.from_graph(bundle.folder / layout.GRAPH, config.shape, "cpu", precision)
    scorer = Scorer(open_encoder(bundle), Summariser(backend), config)
    other = PostModel(scorer, None, "", Settings(device="cpu"))
    posts = texts[::step]

    same = [
        ours.get(name) == theirs.get(name)
        for ours, theirs in zip(
            map(decisions, model.analyze(posts)), map(decisions, other.analyze(posts)), strict=True
        )
        for name in ours | theirs
    ]

    assert np.mean(same) >= 0.99


@pytest.fixture
def scorer():
    torch.manual_seed(0)
    return TokenScorer(TINY).eval()


def test_the_exported_graph_scores_as_the_network_did(scorer, tmp_path):
    export(scorer, tmp_path / "model.onnx")
    texts = [row[: 1 + at % 16] for at, row in enumerate(TOKENS)]
    exported, trained = OnnxBackend(tmp_path / "model.onnx")(texts), TorchBackend(scorer)(texts)
    np.testing.assert_allclose(np.concatenate(exported), np.concatenate(trained), atol=0.05)


def test_narrowing_drops_the_units_that_do_nothing(scorer):
    with torch.no_grad():
        for layer in scorer.encoder.layers:
            layer.expand.weight[::2] = 0
    before = TorchBackend(scorer)(TOKENS)

    narrow(scorer, 32, TOKENS)

    assert scorer.encoder.layers[0].expand.weight.shape == (32, 32)
    np.testing.assert_allclose(TorchBackend(scorer)(TOKENS), before, atol=1e-3)


def test_a_gpu_that_is_not_there_is_refused_and_auto_does_without(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto") == "cpu"
    with pytest.raises(SidewatchError, match="--device cpu"):
        choose_device("cuda")


def test_the_processor_needs_no_torch():
    script = (
        "import sys; sys.modules.update(torch=None, transformers=None, onnx=None); "
        "import sidewatch; assert sidewatch.analyze(['Ozempic gave me nausea'])[0].adr"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
