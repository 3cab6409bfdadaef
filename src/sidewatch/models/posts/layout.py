"""What the network's outputs mean, and what a bundle holds besides the network."""

from typing import get_args

import numpy as np
from msgspec import Struct

from sidewatch.models.batching import Integers
from sidewatch.models.encoder_shape import Shape
from sidewatch.models.tagging import tag_count
from sidewatch.records import Criterion, SituationType

KIND = "posts"
GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"

TYPES = ("drug", "symptom", "disease", "test", "treatment")
CONDITIONS = ("symptom", "disease")
RELATIONS = ("adverse_effect", "indication")
CRITERIA: tuple[Criterion, ...] = get_args(Criterion)
SITUATIONS: tuple[SituationType, ...] = get_args(SituationType)
BASIC_QUESTIONS = ("adr", "serious", "personal", "figurative")
"""`figurative` is asked only of posts that are not personal."""
QUESTIONS = (*BASIC_QUESTIONS, *SITUATIONS)
"""Asked of the whole post."""

PAIR_WIDTH = 16
GAP_CLASSES = 13

# The columns of a token's outputs. A word's outputs are those of its first token.
TAGS = slice(0, tag_count(len(TYPES)))
NEGATION = TAGS.stop
# A relation's score is the product of a drug's vector and a condition's, plus a term for their gap.
AS_DRUG = slice(NEGATION + 1, NEGATION + 1 + len(RELATIONS) * PAIR_WIDTH)
AS_CONDITION = slice(AS_DRUG.stop, AS_DRUG.stop + len(RELATIONS) * PAIR_WIDTH)
# A network may end after the basic questions, as those of 0.1.0 do, and then says no to the rest.
BASIC_OUTPUTS = AS_CONDITION.stop + 2 * len(BASIC_QUESTIONS)
ON_STOPPING = BASIC_OUTPUTS + 2 * len(SITUATIONS)
SERIOUS = ON_STOPPING + 1
IN_SITUATION = slice(SERIOUS + 1, SERIOUS + 1 + len(SITUATIONS))
"""Of a drug: whether each situation is its."""
CRITERION = slice(IN_SITUATION.stop, IN_SITUATION.stop + len(CRITERIA))
OUTPUTS = CRITERION.stop

FLAGS = [NEGATION, *range(ON_STOPPING, IN_SITUATION.stop)]
"""The yes-or-no outputs of an entity's first word."""
# A window's answer to a question is its tokens' votes, weighted by the softmax of their weights.
VOTES = [
    *range(AS_CONDITION.stop, AS_CONDITION.stop + len(BASIC_QUESTIONS)),
    *range(BASIC_OUTPUTS, BASIC_OUTPUTS + len(SITUATIONS)),
]
WEIGHTS = [*range(VOTES[len(BASIC_QUESTIONS) - 1] + 1, BASIC_OUTPUTS)]
WEIGHTS += range(VOTES[-1] + 1, ON_STOPPING)

NO = -20.0
"""The logit of an output that a network lacks."""


def gap_classes(drug_words: Integers, condition_words: Integers) -> Integers:
    """Which side of the drug each condition lies on, and how far, in doublings."""
    middle, gaps = GAP_CLASSES // 2, condition_words - drug_words
    classes: Integers = middle + np.sign(gaps) * np.minimum(np.frexp(gaps)[1], middle)
    return classes


class Decision(Struct, frozen=True):
    """A score is the sigmoid of `slope * logit + shift`, and means yes from `threshold` up."""

    slope: float = 1.0
    shift: float = 0.0
    threshold: float = 0.5


class Config(Struct, frozen=True, kw_only=True):
    shape: Shape
    transitions: list[list[float]]
    gap_scores: list[list[float]]
    decisions: dict[str, Decision]
    """By the name of the question."""
