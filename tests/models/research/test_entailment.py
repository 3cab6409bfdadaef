"""What an entailment model is asked, and how its answers are read."""

import pytest

torch = pytest.importorskip("torch")

from sidewatch.errors import SidewatchError  # noqa: E402
from sidewatch.models.research.architecture import Architecture, Transformer  # noqa: E402
from sidewatch.models.research.entailment import (  # noqa: E402
    EntailmentJudge,
    EntailmentModel,
    claim,
)


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("[a drug] caused {an effect}", r"B\1 caused a rash."),
        ("{an effect} came from [a drug].", r"a rash came from B\1."),
        ("gave", r"B\1 gave a rash."),
    ],
)
def test_a_claim_is_the_description_with_the_pair_in_it(description, expected):
    assert claim(r"I got {a rash} on [B\1]", description) == (r"I got a rash on B\1", expected)


def test_odds_are_of_entailment_against_contradiction(entailment):
    claims = [("aspirin caused rash", "rash."), ("half an emoji \ud83d", "we won the game.")]

    odds = EntailmentModel(entailment).odds(claims, torch.device("cpu"))

    assert odds == dict.fromkeys(claims, 3.0)


def test_a_model_of_something_else_is_refused(encoder, tmp_path):
    with pytest.raises(SidewatchError, match="lacks the labels"):
        EntailmentModel(encoder)
    with pytest.raises(SidewatchError, match="Cannot load the entailment model"):
        EntailmentModel(str(tmp_path))


def test_a_pair_that_reads_better_reversed_is_marked(encoder, entailment):
    judge = EntailmentJudge(Architecture(embedder=Transformer(encoder=encoder)), entailment).eval()
    odds = {"flu has cough.": 5.0, "cough has flu.": 1.0}
    judge.entailment.odds = lambda claims, _: {one: odds[one[1]] for one in claims}

    both = judge.read_examples(["[flu] and {cough}", "{flu} and [cough]"], "has")

    assert both[:, :2].tolist() == [[5, 0], [1, 4]]
    assert both[0, 2] == both[1, 2]
