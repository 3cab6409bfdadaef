"""What follows a classifier's network: its n-grams, and how far to trust each of the two."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax
from scipy.stats import entropy

from sidewatch.models.research.classifier import ADR_LABELS, Classifier
from sidewatch.models.research.ngrams import NgramScorer, hashes

# A dev set with no mistakes would otherwise ask for endless confidence.
_DOUBT = 0.02
# So that an n-gram of one or two texts does not seem to settle the label.
_SMOOTHING_TEXTS = 8


def fit_ngrams(scorer: NgramScorer, texts: Sequence[str], gold: Sequence[int]) -> None:
    from sklearn.svm import LinearSVC

    seen = np.concatenate([np.unique(hashes(text, scorer.plan)) for text in texts])
    keys, counts = np.unique(seen, return_counts=True)
    kept = np.sort(np.argsort(-counts, kind="stable")[: scorer.plan.features])
    scorer.keys.fill_(torch.iinfo(torch.int32).max)
    scorer.keys[: len(kept)] = torch.from_numpy(keys[kept])
    scorer.rarity[: len(kept)] = torch.from_numpy(1 + np.log(len(texts) / counts[kept]))
    if scorer.plan.telling:
        unevenness = _unevenness(scorer.features(texts), gold)[: len(kept)]
        scorer.rarity[: len(kept)] *= torch.from_numpy(np.sqrt(unevenness)).to(scorer.rarity)

    machine = LinearSVC(C=0.4, tol=1e-2, random_state=0).fit(scorer.features(texts), gold)
    # Of two classes, it scores only the second.
    columns = machine.classes_[-len(machine.coef_) :].tolist()
    scorer.weight[:, columns] = torch.tensor(machine.coef_.T).to(scorer.weight)
    scorer.bias[columns] = torch.tensor(machine.intercept_).to(scorer.bias)


def _unevenness(features: csr_array, gold: Sequence[int]) -> NDArray[np.float64]:
    """How far each n-gram's spread over the labels is from that of the texts, in nats."""
    labels = np.asarray(gold)[:, None] == np.unique(gold)
    usual = labels.mean(axis=0)
    counts = features.sign().T @ labels + _SMOOTHING_TEXTS * usual
    divergence: NDArray[np.float64] = entropy(counts, usual, axis=1)
    return divergence.clip(min=0)  # Rounding can take it just below.


def fit_blend(classifier: Classifier, texts: Sequence[str], gold: Sequence[int]) -> None:
    """Make its probabilities honest on these texts, which it has not learnt from."""
    scores = classifier.evidence(texts).scores.double().numpy()
    count = scores.shape[1]
    wanted = np.eye(count)[list(gold)] * (1 - _DOUBT) + _DOUBT / count
    # Only for ADRs is one class rare, and thinned in training, so that the odds need a shift.
    shifted = np.eye(count)[1] * (classifier.config.labels == ADR_LABELS)

    def surprise(values: np.ndarray) -> float:
        logits = scores @ values[:2] + values[2] * shifted
        return float(-(wanted * log_softmax(logits, axis=1)).sum(axis=1).mean())

    best = minimize(surprise, [1.0, 1.0, 0.0], bounds=[(0.1, 20), (0, 20), (-5, 5)]).x
    classifier.blend.copy_(torch.from_numpy(best[:2]))
    classifier.shift.copy_(torch.from_numpy(best[2] * shifted))
