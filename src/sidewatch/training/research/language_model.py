"""Pre-train ELMo: from each side of a word, predict it."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from random import Random
from typing import NamedTuple, cast

import torch
from msgspec import field
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from sidewatch.errors import SidewatchError
from sidewatch.models.batching import by_length
from sidewatch.models.bundle import open_bundle
from sidewatch.models.research.architecture import Table
from sidewatch.models.research.elmo import ElmoEmbedder, spell
from sidewatch.models.research.embedder import Tokens
from sidewatch.models.research.network import Body
from sidewatch.models.research.passages import Passage
from sidewatch.settings import Positive
from sidewatch.training.examples import Example
from sidewatch.training.recipe import Job, Schedule
from sidewatch.training.research import building
from sidewatch.training.research.corpora import sampled, unlabelled_passages
from sidewatch.training.trainer import fit, prepare

_PASSAGE_WORDS = 48
_RARE_WORD = 0


class Pretraining(Table, frozen=True, kw_only=True):
    corpora: dict[str, Positive] = field(default_factory=dict)
    """The most texts to take from each."""
    reuse: str | None = None
    """A bundle whose language model to take instead."""
    vocabulary: Positive = 10_000
    """How many words it learns to predict. It reads any word."""
    schedule: Schedule = Schedule()


class _Lesson(NamedTuple):
    tokens: Tokens
    words: Tensor


def pretrain(body: Body, plan: Pretraining | None, withheld: Sequence[Example], job: Job) -> None:
    """It never reads the texts of `withheld`. Its dev score is minus the perplexity."""
    if plan and plan.reuse:
        prefix = "body.embedder.language."
        building.start_from(open_bundle(plan.reuse), nn.ModuleDict({"body": body}), prefix)
        return
    if not plan or not plan.corpora:
        raise SidewatchError("Bad recipe: ELMo needs `pretraining.corpora` or `pretraining.reuse`.")
    job = building.stage(job, "pretraining")
    device = prepare(plan.schedule, job)
    elmo = cast(ElmoEmbedder, body.embedder)
    texts = sampled(plan.corpora, job, Random(plan.schedule.seed), withheld)
    train_passages, dev_passages = unlabelled_passages(texts, _PASSAGE_WORDS)
    counts = Counter(word.lower() for passage in train_passages for word in passage.strings())
    commonest = counts.most_common(plan.vocabulary)
    numbers = {word: number for number, (word, _) in enumerate(commonest, _RARE_WORD + 1)}
    train, dev = ([_lesson(p, numbers) for p in some] for some in (train_passages, dev_passages))
    job.report(f"{counts.total():,} words.")
    size = len(numbers) + 1
    # Most words are among the few commonest, so the rest are predicted in two cheaper steps.
    cutoffs = sorted({max(1, size // 20), max(1, size // 4)})
    predict = nn.AdaptiveLogSoftmaxWithLoss(elmo.language.width, size, cutoffs, 2.0).to(device)
    for part in (predict.head, *predict.tail):  # They multiply in bfloat16, but it needs float32.
        part.register_forward_hook(lambda _, __, scores: scores.float())

    def loss(batch: Sequence[_Lesson]) -> Tensor:
        inputs = [lesson.tokens for lesson in batch]
        ahead, back = elmo.language(elmo.ids(inputs), elmo.lengths(inputs))[-1].chunk(2, dim=2)
        states = elmo.language.dropout(torch.cat([ahead[:, :-1], back[:, 1:]]))
        wanted = [lesson.words[1:] for lesson in batch] + [lesson.words[:-1] for lesson in batch]
        words = elmo.send(pad_sequence(wanted, batch_first=True, padding_value=building.NO_LABEL))
        real = words != building.NO_LABEL
        value: Tensor = predict(states[real].float(), words[real]).loss
        return value

    def batches(some: Sequence[_Lesson], random: Random | None = None) -> list[list[_Lesson]]:
        return by_length(some, lambda lesson: len(lesson.words), plan.schedule.batch_tokens, random)

    def dev_score() -> float:
        sized = [(batch, sum(len(one.words) - 1 for one in batch)) for batch in batches(dev)]
        surprise = sum(float(loss(batch)) * size for batch, size in sized)
        return -math.exp(surprise / sum(size for _, size in sized))

    network = nn.ModuleDict({"language": elmo.language, "predict": predict})
    fit(network, partial(batches, train), loss, dev_score, plan.schedule, job, identity=plan)


def _lesson(passage: Passage, numbers: dict[str, int]) -> _Lesson:
    words = passage.strings()
    numbered = torch.tensor([numbers.get(word.lower(), _RARE_WORD) for word in words])
    return _Lesson(Tokens(spell(words), len(words)), numbered)
