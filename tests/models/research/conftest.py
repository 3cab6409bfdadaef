import json
import string

import pytest
from click.testing import CliRunner

from sidewatch.cli import sidewatch


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    pytest.importorskip("torch").set_num_threads(1)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The folder of a tiny untrained BERT, which spells out the words that it lacks."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    from tests.models.research.tiny import WORDS

    letters = string.ascii_lowercase + string.digits + string.punctuation
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    vocabulary = {piece: number for number, piece in enumerate(dict.fromkeys(pieces + WORDS))}
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
    )
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("encoder")
    BertModel(config).save_pretrained(folder)
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def run():
    """Run a command, and return its rows if it has a `--format`."""

    def invoke(*arguments, rows=True):
        words = [*map(str, arguments), *(["--format", "jsonl"] if rows else [])]
        result = CliRunner().invoke(sidewatch, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return [json.loads(line) for line in result.stdout.splitlines()] if rows else result.stderr

    return invoke


@pytest.fixture(scope="session")
def clinical():
    from sidewatch.models.loading import load_model
    from sidewatch.settings import Settings

    return load_model(Settings(model="clinical"))


@pytest.fixture(scope="session")
def entailment(encoder, tmp_path_factory):
    """The folder of a tiny entailment model, which gives every claim log odds of 3."""
    import torch
    from transformers import AutoTokenizer, BertForSequenceClassification

    labels = {0: "ENTAILMENT", 1: "NEUTRAL", 2: "CONTRADICTION"}
    network = BertForSequenceClassification.from_pretrained(encoder, id2label=labels)
    network.classifier.weight.data.zero_()
    network.classifier.bias.data = torch.tensor([2.0, 0.0, -1.0])
    folder = tmp_path_factory.mktemp("entailment")
    network.save_pretrained(folder)
    AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)
    return str(folder)
