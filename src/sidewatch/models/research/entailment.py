"""Relations as entailment (Sainz et al., 2021): does the sentence imply the description?

The description's marked places are filled with the pair's entities, as in `aspirin caused a rash.`
"""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from sidewatch.errors import SidewatchError
from sidewatch.models.batching import by_length
from sidewatch.models.precision import has_bfloat16
from sidewatch.models.research.architecture import Architecture
from sidewatch.models.research.embedder import Tokens
from sidewatch.models.research.matcher import Judge, PairEncoder
from sidewatch.models.research.pairs import HEAD, TAIL, swapped, unmarked

CLUES = ("entailed", "better reversed", "linked", "examples entailed", "like the examples")
_MEASURES = 3
"""Evidence is the first three clues, and then the pair's embedding."""
_BATCH_TOKENS = 1024

Claim = tuple[str, str]
"""A sentence, and what it may imply."""


def claim(marked: str, description: str) -> Claim:
    """A description that does not mark a head and a tail is put between them."""
    head, tail = (mark.findall(marked)[0][1:-1] for mark in (HEAD, TAIL))
    if not HEAD.search(description) or not TAIL.search(description):
        description = f"[head] {unmarked(description)} {{tail}}"
    filled = TAIL.sub(lambda _: tail, HEAD.sub(lambda _: head, description))
    return unmarked(marked), f"{filled.rstrip('.')}."


class EntailmentModel:
    """A published model of inference. It never learns, so it is no module, and is not saved."""

    def __init__(self, name: str) -> None:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer, logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        self.name = name
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(name)
            self._network = AutoModelForSequenceClassification.from_pretrained(
                name, use_safetensors=True
            )
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise SidewatchError(f"Cannot load the entailment model '{name}': {cause}") from None
        labels = {label.lower(): int(i) for i, label in self._network.config.id2label.items()}
        if not {"entailment", "contradiction"} <= labels.keys():
            raise SidewatchError(f"'{name}' lacks the labels 'entailment' and 'contradiction'.")
        self._yes, self._no = labels["entailment"], labels["contradiction"]

    @torch.no_grad()
    def odds(self, claims: Iterable[Claim], device: torch.device) -> dict[Claim, float]:
        """The log odds that each is implied rather than contradicted."""
        network = self._network.to(device, torch.bfloat16 if has_bfloat16(device) else torch.float)
        encoded = {one: self._encode(one) for one in dict.fromkeys(claims)}
        found: dict[Claim, float] = {}
        for batch in by_length(
            list(encoded), lambda c: len(encoded[c]["input_ids"]), _BATCH_TOKENS
        ):
            inputs = self._tokenizer.pad([encoded[one] for one in batch], return_tensors="pt")
            scores = network(**inputs.to(device)).logits.float()
            found.update(
                zip(batch, (scores[:, self._yes] - scores[:, self._no]).tolist(), strict=True)
            )
        return found

    def _encode(self, one: Claim) -> dict[str, list[int]]:
        # The tokenizer refuses half an emoji. A post's own `</s>` must stay text.
        texts = (text.encode(errors="replace").decode() for text in one)
        return dict(self._tokenizer(*texts, truncation=True, split_special_tokens=True))


class EntailmentJudge(Judge):
    """Adds up `CLUES`, each with a weight.

    An entailment model accepts too many pairs that merely share a sentence. So the judge's own
    encoder learns whether a pair is linked by any relation at all, and an untrained copy of it
    says how like the examples the pair is.
    """

    usual: Tensor
    """The mean measures of a true example, which stand for a description's."""
    centre: Tensor
    """The mean embedding of a pair, related or not. Likeness is an angle as seen from there."""
    weights: Tensor
    """For each clue, and then a constant."""

    def __init__(self, plan: Architecture, model: str) -> None:
        super().__init__(plan)
        self.entailment = EntailmentModel(model)
        self.link = nn.Linear(self.width, 1)
        self.untrained = PairEncoder(plan).requires_grad_(False)
        self.register_buffer("usual", torch.zeros(_MEASURES))
        self.register_buffer("centre", torch.zeros(self.width))
        self.register_buffer("weights", torch.zeros(len(CLUES) + 1))

    def tokenize_link(self, marked: str) -> Tokens:
        """A link has no direction, so the earlier entity is always marked as the head."""
        return self.tokenize(marked if marked.index("[") < marked.index("{") else swapped(marked))

    def linked(self, batch: Sequence[Tokens]) -> Tensor:
        """Each pair's log odds of having some relation."""
        odds: Tensor = self.link(self.body(batch).flatten(1)).float()[:, 0]
        return odds

    def link_odds(self, marked: Iterable[str]) -> Tensor:
        return torch.tensor(self.body.infer(self.linked, list(map(self.tokenize_link, marked))))

    def describe(self, descriptions: Sequence[str]) -> Tensor:
        measures = self.usual.cpu().expand(len(descriptions), -1)
        return torch.hstack([measures, self.untrained.embed(descriptions)])

    def read(self, marked: Sequence[str], descriptions: Sequence[str], wanted: Tensor) -> Tensor:
        places = [(row, marked[row], k, descriptions[k]) for row, k in wanted.nonzero().tolist()]
        claims = (claim(pair, description) for _, pair, _, description in places)
        odds = self.entailment.odds(claims, self.body.embedder.device)
        evidence = torch.zeros(*wanted.shape, _MEASURES + self.width)
        for row, pair, column, description in places:
            entailed = odds[claim(pair, description)]
            # The reverse was read only if its types allow the relation too.
            reverse = odds.get(claim(swapped(pair), description), entailed)
            evidence[row, column, :2] = torch.tensor([entailed, max(reverse - entailed, 0)])
        evidence[:, :, 2] = self.link_odds(marked)[:, None]
        evidence[:, :, _MEASURES:] = self.untrained.embed(marked)[:, None]
        return evidence

    def settle(self, true_examples: Tensor, any_pairs: Tensor) -> None:
        """Learn what is usual, from evidence of the shape `[pair, evidence]`."""
        self.usual.copy_(true_examples[:, :_MEASURES].mean(dim=0))
        self.centre.copy_(any_pairs[:, _MEASURES:].mean(dim=0))

    def clues(self, evidence: Tensor, prototypes: Tensor) -> Tensor:
        """`[pair, relation, clue]`."""
        pairs, examples = (
            functional.normalize(part[..., _MEASURES:] - self.centre.cpu(), dim=-1)
            for part in (evidence, prototypes)
        )
        likeness = torch.einsum("pre,re->pr", pairs, examples)
        return torch.dstack(
            [evidence[:, :, :_MEASURES], prototypes[:, 0].expand_as(likeness), likeness]
        )

    def weigh(self, evidence: Tensor, prototypes: Tensor) -> Tensor:
        weights = self.weights.cpu()
        return self.clues(evidence, prototypes) @ weights[:-1] + weights[-1]
