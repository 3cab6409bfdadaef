"""Teach an entailment judge which pairs are linked, and how far to trust each of its clues."""

from collections.abc import Iterable, Sequence
from itertools import product
from random import Random

import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from torch import Tensor
from torch.nn import functional

from sidewatch.errors import SidewatchError
from sidewatch.models.batching import by_length
from sidewatch.models.research.embedder import Tokens
from sidewatch.models.research.entailment import CLUES, EntailmentJudge
from sidewatch.models.research.matcher import Novelty
from sidewatch.models.research.pairs import pairs
from sidewatch.training.examples import Example
from sidewatch.training.recipe import Job, Schedule
from sidewatch.training.research.few_shot import DRAWS_TO_TUNE, SHOTS, FewShot
from sidewatch.training.trainer import fit

_UNLINKED_SHARE = 0.5
"""Most pairs are unlinked, and an epoch shows this share of those."""

_Lesson = tuple[Tokens, bool]


def fit_links(
    judge: EntailmentJudge,
    examples: Sequence[Example],
    tuning: FewShot,
    schedule: Schedule,
    job: Job,
) -> None:
    """The dev score is the average precision of links, on relations that it does not learn."""
    lessons = [
        (judge.tokenize_link(marked), linked)
        for example in examples
        for marked, linked in _links(example, judge.plan.words)
    ]
    if not any(linked for _, linked in lessons):
        raise SidewatchError("No text has `relations` between two entities of one sentence.")

    def batches(random: Random) -> list[list[_Lesson]]:
        shown = [one for one in lessons if one[1] or random.random() < _UNLINKED_SHARE]
        return by_length(shown, lambda one: len(one[0].ids), schedule.batch_tokens, random)

    def loss(batch: Sequence[_Lesson]) -> Tensor:
        odds = judge.linked([tokens for tokens, _ in batch])
        wanted = torch.tensor([linked for _, linked in batch]).to(odds)
        return functional.binary_cross_entropy_with_logits(odds, wanted)

    def dev_score() -> float:
        return float(average_precision_score(tuning.gold >= 0, judge.link_odds(tuning.asked)))

    fit(judge, batches, loss, dev_score, schedule, job, identity=examples)


def fit_weights(judge: EntailmentJudge, tuning: FewShot, job: Job) -> None:
    """By logistic regression on the tuning relations, which then set the threshold too."""
    if (tuning.gold >= 0).all():
        raise SidewatchError("The texts of the `tuned_on` relations need unrelated pairs too.")
    job.report("Asking the entailment model about the tuning relations.")
    reading = tuning.read(judge)
    judge.settle(torch.vstack(reading.offered), reading.asked[:, 0])
    draws = reading.draws(SHOTS, DRAWS_TO_TUNE, Random(0))
    clues = torch.vstack([judge.clues(reading.asked, draw)[tuning.admitted] for draw in draws])
    holds = tuning.gold[:, None] == torch.arange(len(reading.offered))
    line = LogisticRegression(max_iter=1000).fit(clues, holds[tuning.admitted].repeat(len(draws)))
    judge.weights.copy_(torch.tensor([*line.coef_[0], *line.intercept_]))
    f1, shift = tuning.best_shift(judge, reading)
    judge.novelty = Novelty(shift=shift)
    weights = (f"{clue} {weight:.2f}" for clue, weight in zip(CLUES, line.coef_[0], strict=True))
    job.report(f"Weights: {', '.join(weights)}. F1 {f1:.4f} on the tuning relations.")


def _links(example: Example, reach: int) -> Iterable[tuple[str, bool]]:
    """Each pair once, and whether any relation joins it in either direction."""
    if example.relations is None or not example.entities:
        return []
    joined = {frozenset((link.head, link.tail)) for link in example.relations}
    kinds = {entity.type for entity in example.entities}
    types = set(product(kinds, kinds))
    return [
        (pair.marked, frozenset((pair.head, pair.tail)) in joined)
        for pair in pairs(example.text, example.entities, types, reach)
        if pair.head < pair.tail
    ]
