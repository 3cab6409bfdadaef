"""How a classifier adds up a text's passages and its n-grams."""

import pytest
import torch

from sidewatch.models.research.architecture import Architecture, Lookup
from sidewatch.models.research.classifier import Classifier, ClassifierConfig
from sidewatch.models.research.ngrams import Ngrams, NgramScorer, hashes
from sidewatch.training.research.blending import fit_ngrams


def test_passages_that_are_plainly_related_count_alike_and_an_unrelated_one_not_at_all(monkeypatch):
    network = Architecture(embedder=Lookup(), words=16)
    classifier = Classifier(ClassifierConfig(network=network, labels=("a", "b"), scoped=True))
    # Each passage's scores for the two labels, and the log odds that it is related.
    outputs = torch.tensor([[4.0, 0.0, 8.0], [0.0, 2.0, 12.0], [0.0, 9.0, -12.0]])
    monkeypatch.setattr(classifier.body, "infer", lambda *_: list(outputs))

    evidence = classifier.evidence(["word " * 48])

    assert evidence.scores[0, :, 0].tolist() == pytest.approx([2, 1], abs=0.01)


@pytest.mark.parametrize("telling", [False, True])
def test_of_two_n_grams_as_common_the_one_that_keeps_to_a_label_can_count_for_more(telling):
    plan = Ngrams(shortest=1, longest=1, features=20, telling=telling)
    scorer = NgramScorer(plan, 2)

    fit_ngrams(scorer, ["ax", "ay", "bx", "by"] * 10, [0, 0, 1, 1] * 10)

    kept, spread = (scorer.rarity[scorer.keys == hashes(letter, plan)[1]] for letter in "ax")
    assert kept > 0 and spread == pytest.approx(0 if telling else float(kept), abs=1e-4)
    assert scorer(["ay", "bx"]).argmax(dim=1).tolist() == [0, 1]
