"""The trainable network, and how far it falls short of a batch of lessons."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from sidewatch.models.encoder import TokenScorer
from sidewatch.models.posts import layout
from sidewatch.models.posts.reading import TokenEncoder, read
from sidewatch.training.crf import Crf
from sidewatch.training.posts.lessons import Lesson
from sidewatch.training.posts.padding import padded_tokens

# How much each kind of error counts, a post.
_QUESTION_WEIGHTS = {"adr": 1.5, "serious": 1.0, "personal": 1.0, "figurative": 0.5}
_SITUATION_WEIGHT = 2.5
_PATH_WEIGHT = 0.3
_TAUGHT_TAG_WEIGHT = 0.3
_FLAG_WEIGHT = 0.5
_RELATION_WEIGHT = 0.5
# A softened teacher passes on more of what it knows of rare answers (Hinton and others, 2015).
_TEMPERATURE = 2.0
_LONGEST_GAP = 64

TAUGHT_OUTPUTS = [*range(layout.TAGS.stop), *layout.FLAGS, *range(layout.OUTPUTS)[layout.CRITERION]]


class Inputs(NamedTuple):
    """`padded_tokens`, on a device."""

    tokens: Tensor
    real: Tensor
    posts: Tensor
    rows: Tensor


class Taught(NamedTuple):
    """A batch, and its teachers' logits."""

    inputs: Inputs
    answers: Tensor
    words: Tensor
    """`[post, word, output]` for `TAUGHT_OUTPUTS`, and NaN past a post's end."""
    pairs: Tensor
    """A post, a drug's word and a condition's word, in each row."""
    relations: Tensor


def windows_of(texts: Sequence[str], encode: TokenEncoder) -> list[list[int]]:
    readings = [reading for reading in map(read, texts) if reading.words]
    return encode(readings).split() if readings else []


class Network(nn.Module):
    gap_classes: Tensor
    question_weights: Tensor

    def __init__(self, scorer: TokenScorer, encode: TokenEncoder) -> None:
        super().__init__()
        self.scorer, self.encode = scorer, encode
        self.crf = Crf(len(layout.TYPES))
        self.gap_scores = nn.Parameter(torch.zeros(layout.GAP_CLASSES, len(layout.RELATIONS)))
        self.decisions: dict[str, layout.Decision] = {}
        gaps = layout.gap_classes(np.zeros(1, int), np.arange(-_LONGEST_GAP, _LONGEST_GAP + 1))
        weights = [_QUESTION_WEIGHTS.get(name, _SITUATION_WEIGHT) for name in layout.QUESTIONS]
        self.register_buffer("gap_classes", torch.from_numpy(gaps), persistent=False)
        self.register_buffer("question_weights", torch.tensor(weights), persistent=False)

    def config(self) -> layout.Config:
        transitions, gap_scores = (
            values.detach().double().round(decimals=4).tolist()
            for values in (self.crf.transitions, self.gap_scores)
        )
        return layout.Config(
            shape=self.scorer.shape,
            transitions=transitions,
            gap_scores=gap_scores,
            decisions=self.decisions,
        )

    def adopt(self, config: layout.Config) -> None:
        """Take the parameters that a bundle keeps outside its graph."""
        self.decisions = config.decisions
        with torch.no_grad():
            self.crf.learned.copy_(torch.tensor(config.transitions) - self.crf.legal)
            self.gap_scores.copy_(torch.tensor(config.gap_scores))

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """As `models.posts.scores` does: logits `[post, question]` and `[post, word, output]`."""
        outputs = self.scorer(inputs.tokens, inputs.real).float()
        weights = outputs[:, :, layout.WEIGHTS].masked_fill(~inputs.real[:, :, None], -torch.inf)
        answers = (weights.softmax(dim=1) * outputs[:, :, layout.VOTES]).sum(dim=1)
        if len(answers) > len(inputs.rows):
            posts = inputs.posts[:, None].expand_as(answers)
            by_post = answers.new_zeros(len(inputs.rows), answers.shape[1])
            answers = by_post.scatter_reduce(0, posts, answers, "amax", include_self=False)
        return answers, functional.embedding(inputs.rows, outputs.flatten(0, 1))

    def relations(self, words: Tensor, pairs: Tensor) -> Tensor:
        """Logits `[pair, relation]`."""
        posts, drugs, conditions = pairs.unbind(1)
        products = (
            words[posts, drugs, layout.AS_DRUG] * words[posts, conditions, layout.AS_CONDITION]
        )
        gaps = (conditions - drugs).clamp(-_LONGEST_GAP, _LONGEST_GAP) + _LONGEST_GAP
        logits: Tensor = products.unflatten(1, (-1, layout.PAIR_WIDTH)).sum(dim=2)
        return logits + self.gap_scores[self.gap_classes[gaps]]

    def loss(self, batch: Sequence[Lesson] | Taught) -> Tensor:
        """Summed over the posts."""
        return self._taught_loss(batch) if isinstance(batch, Taught) else self._label_loss(batch)

    def _label_loss(self, lessons: Sequence[Lesson]) -> Tensor:
        answers, words = self.forward(
            Inputs(*map(self._tensor, padded_tokens(self.encode(lessons))))
        )
        wanted = self._tensor(np.stack([lesson.answers for lesson in lessons]))
        flags = self._stacked([lesson.flags for lesson in lessons], words, np.nan)
        criteria = self._stacked([lesson.criteria for lesson in lessons], words, 0)
        return (
            (self.question_weights * _cross_entropy(answers, wanted)).sum()
            + _FLAG_WEIGHT * _cross_entropy(words[:, :, layout.FLAGS], flags).sum()
            - _FLAG_WEIGHT * (criteria * words[:, :, layout.CRITERION].log_softmax(dim=2)).sum()
            + _PATH_WEIGHT * self._path_loss(lessons, words)
            + _RELATION_WEIGHT * self._relation_loss(lessons, words)
        )

    def _taught_loss(self, batch: Taught) -> Tensor:
        answers, words = self.forward(batch.inputs)
        real, taught = ~batch.words[:, :, 0].isnan(), batch.words.float().nan_to_num()
        tags, flags, criteria = taught.split(
            [layout.TAGS.stop, len(layout.FLAGS), len(layout.CRITERIA)], 2
        )
        # A flag counts as far as its word begins an entity that could have it.
        begins = tags.softmax(dim=2)[:, :, 1::2] * real[:, :, None]
        drug, condition = begins[:, :, :1], begins[:, :, 1:3].sum(dim=2, keepdim=True)
        present = batch.answers[:, None, len(layout.BASIC_QUESTIONS) :].sigmoid()
        relevance = torch.cat([drug + condition, condition, condition, drug * present], dim=2)
        serious = condition[:, :, 0] * flags[:, :, layout.FLAGS.index(layout.SERIOUS)].sigmoid()
        total: Tensor = (
            (self.question_weights * _soft_binary(answers, batch.answers)).sum()
            + _TAUGHT_TAG_WEIGHT * (real * _soft_choice(words[:, :, layout.TAGS], tags)).sum()
            + _FLAG_WEIGHT * (relevance * _soft_binary(words[:, :, layout.FLAGS], flags)).sum()
            + _FLAG_WEIGHT * (serious * _soft_choice(words[:, :, layout.CRITERION], criteria)).sum()
            + _RELATION_WEIGHT
            * _soft_binary(self.relations(words, batch.pairs), batch.relations).sum()
        )
        return total

    def _path_loss(self, lessons: Sequence[Lesson], words: Tensor) -> Tensor | float:
        known = {
            i: lesson.allowed for i, lesson in enumerate(lessons) if lesson.allowed is not None
        }
        if not known:
            return 0.0
        allowed = self._stacked(list(known.values()), words, True)
        lengths = self._tensor(np.array([len(tags) for tags in known.values()]))
        losses: Tensor = self.crf(words[list(known), :, layout.TAGS], allowed, lengths)
        return losses.sum()

    def _relation_loss(self, lessons: Sequence[Lesson], words: Tensor) -> Tensor | float:
        pairs = [(post, *pair) for post, lesson in enumerate(lessons) for pair in lesson.pairs]
        if not pairs:
            return 0.0
        logits = self.relations(words, self._tensor(np.array(pairs)))
        wanted = [chances for lesson in lessons for chances in lesson.pairs.values()]
        return _cross_entropy(logits, logits.new_tensor(wanted)).sum()

    def _stacked(self, arrays: Sequence[NDArray[Any]], words: Tensor, filler: float) -> Tensor:
        shape = (len(arrays), words.shape[1], *arrays[0].shape[1:])
        stacked = np.full(shape, filler, arrays[0].dtype)
        for row, array in zip(stacked, arrays, strict=True):
            row[: len(array)] = array
        return self._tensor(stacked)

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.gap_scores.device, non_blocking=True)


def _cross_entropy(logits: Tensor, wanted: Tensor) -> Tensor:
    each = functional.binary_cross_entropy_with_logits(
        logits, wanted.nan_to_num(), reduction="none"
    )
    return each * ~wanted.isnan()


def _soft_binary(logits: Tensor, taught: Tensor) -> Tensor:
    return _TEMPERATURE * _cross_entropy(logits / _TEMPERATURE, (taught / _TEMPERATURE).sigmoid())


def _soft_choice(logits: Tensor, taught: Tensor) -> Tensor:
    given, wanted = ((side / _TEMPERATURE).log_softmax(dim=-1) for side in (logits, taught))
    return _TEMPERATURE**2 * (wanted.exp() * (wanted - given)).sum(dim=-1)
