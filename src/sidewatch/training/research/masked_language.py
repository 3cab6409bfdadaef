"""Go on pre-training a published encoder on a field's own texts (Gururangan et al., 2020).

It leaves an encoder's folder, not a bundle: name it as another recipe's `encoder`.
"""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from random import Random
from typing import Any

import torch
from torch import Tensor
from transformers import (
    AutoModelForMaskedLM,
    AutoTokenizer,
    DataCollatorForLanguageModeling,
    PreTrainedModel,
)

from sidewatch.errors import SidewatchError
from sidewatch.models.batching import by_length
from sidewatch.models.research.architecture import Table
from sidewatch.models.research.passages import Passage
from sidewatch.settings import Positive
from sidewatch.training.recipe import Job, Schedule, parse_recipe
from sidewatch.training.research.building import NO_LABEL
from sidewatch.training.research.corpora import sampled, unlabelled_passages
from sidewatch.training.scoring import Score
from sidewatch.training.trainer import fit, prepare

_PASSAGE_WORDS = 96
_MOST_TOKENS = 256
_MASKED_SHARE = 0.25
"""More than BERT's 0.15, so that a short run learns more from each text."""


class MaskedLanguageRecipe(Table, frozen=True, kw_only=True):
    encoder: str
    corpora: dict[str, Positive]
    """The most texts to take from each."""
    schedule: Schedule = Schedule()


def train(recipe: Mapping[str, Any], job: Job) -> list[Score]:
    plan = parse_recipe(recipe, MaskedLanguageRecipe)
    texts = sampled(plan.corpora, job, Random(plan.schedule.seed))
    train_passages, dev_passages = unlabelled_passages(texts, _PASSAGE_WORDS)
    device = prepare(plan.schedule, job)
    try:
        network = AutoModelForMaskedLM.from_pretrained(
            plan.encoder, use_safetensors=True, dtype=torch.float32
        ).to(device)
        tokenizer = AutoTokenizer.from_pretrained(plan.encoder)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise SidewatchError(f"Cannot load the encoder '{plan.encoder}': {cause}") from None
    # Few words occur in a small corpus, and moving those few would part them from the rest.
    network.get_input_embeddings().requires_grad_(False)
    mask = DataCollatorForLanguageModeling(tokenizer, mlm_probability=_MASKED_SHARE)

    def encoded(parts: Sequence[Passage]) -> list[list[int]]:
        strings = [text[words[0][0] : words[-1][1]] for text, words in parts]
        return list(tokenizer(strings, truncation=True, max_length=_MOST_TOKENS)["input_ids"])

    def masked(rows: Sequence[list[int]]) -> dict[str, Tensor]:
        return dict(mask([{"input_ids": row} for row in rows]))

    def loss(batch: Mapping[str, Tensor]) -> Tensor:
        return _loss(network, {k: part.to(device, non_blocking=True) for k, part in batch.items()})

    size = plan.schedule.batch_tokens
    dev = [masked(rows) for rows in by_length(encoded(dev_passages), len, size)]

    @torch.no_grad()
    def dev_score() -> float:
        return -math.exp(sum(float(loss(batch)) for batch in dev) / len(dev))

    job.report(f"The dev score is minus the perplexity. Before training: {dev_score():.4f}")
    batches = partial(by_length, encoded(train_passages), len, size)
    fit(
        network,
        batches,
        lambda rows: loss(masked(rows)),
        dev_score,
        plan.schedule,
        job,
        identity=plan,
    )
    network.save_pretrained(job.output)
    tokenizer.save_pretrained(job.output)
    return []


def _loss(network: PreTrainedModel, batch: Mapping[str, Tensor]) -> Tensor:
    """Only the masked places reach the head, which costs half as much as the whole encoder."""
    asked = batch["labels"] != NO_LABEL

    def keep_asked(_: object, __: object, output: Any) -> None:
        output.last_hidden_state = output.last_hidden_state[asked][None]

    with network.base_model.register_forward_hook(keep_asked):
        value: Tensor = network(**{**batch, "labels": batch["labels"][asked][None]}).loss
    return value.nan_to_num()  # In a very small batch, no word may be masked.
