"""The likeliest labels for a text, or none where the text is not of the kind that it knows."""

from collections.abc import Sequence
from typing import NamedTuple

from more_itertools import split_into
from msgspec import field

from sidewatch.errors import SidewatchError, needs_extra
from sidewatch.models.bundle import Bundle
from sidewatch.models.research.architecture import Architecture, Share, Table
from sidewatch.models.research.passages import Passage, opening
from sidewatch.models.windows import windows
from sidewatch.records import Analysis, Label
from sidewatch.settings import Positive, Settings

with needs_extra("train"):
    import torch
    from torch import Tensor, nn
    from torch.nn import functional

    from sidewatch.models.research.embedder import Tokens
    from sidewatch.models.research.network import Body, one_thread, restore
    from sidewatch.models.research.ngrams import Ngrams, NgramScorer
    from sidewatch.models.research.transformer import TransformerEmbedder

ADR_LABELS = ("no ADR", "ADR")
_MOST_WINDOWS = 16
_WARINESS = 2.0


class ClassifierConfig(Table, frozen=True, kw_only=True):
    network: Architecture
    labels: tuple[str, ...]
    aliases: dict[str, str] = field(default_factory=dict)
    """The corpus's own names for the labels."""
    ngrams: Ngrams | None = None
    scoped: bool = False
    """Whether it has learnt to tell unrelated texts."""
    top: Positive = 3
    floor: Share = 0.0
    """It abstains unless its best label is this likely."""
    note: str | None = None


class Evidence(NamedTuple):
    scores: Tensor
    """`[text, label, source]`, from the network and from the n-grams."""
    relatedness: Tensor
    blended: Tensor
    """For each text, whether the n-grams have a say."""


class Classifier(nn.Module):
    blend: Tensor
    shift: Tensor

    def __init__(self, config: ClassifierConfig, version: str = "") -> None:
        super().__init__()
        self.config, self.version, self.top = config, version, config.top
        count = len(config.labels)
        self.body = Body(config.network)
        self.head = nn.Linear(self.body.width, count + 1)
        self.ngrams = NgramScorer(config.ngrams, count) if config.ngrams else None
        self.register_buffer("blend", torch.tensor([1.0, 0.0]))
        self.register_buffer("shift", torch.zeros(count))

    def forward(self, batch: Sequence[Tokens]) -> Tensor:
        """Each label's score and, last, the log odds that the passage is related."""
        scores: Tensor = self.head(self.body.pooled(batch))
        return scores

    def analyze(self, texts: Sequence[str], about: Sequence[str | None] = ()) -> list[Analysis]:
        # One by one, since in a batch the rounding would depend on a text's neighbours.
        with one_thread():
            return [self._analysis(text, self.evidence([text])) for text in texts]

    def evidence(self, texts: Sequence[str]) -> Evidence:
        """Of a long text's passages, each counts by the chance that it is related."""
        by_text = [self.passages(text) for text in texts]
        inputs = [self.body.embedder.tokenize(part) for parts in by_text for part in parts]
        scores = torch.zeros(len(texts), len(self.config.labels), 2)
        relatedness = torch.full([len(texts)], -torch.inf)
        for index, rows in enumerate(split_into(self.body.infer(self, inputs), map(len, by_text))):
            if rows:
                outputs = torch.stack(rows)
                odds = outputs[:, -1] * self.config.scoped
                scores[index, :, 0] = functional.logsigmoid(odds).softmax(dim=0) @ outputs[:, :-1]
                relatedness[index] = odds.max()
        if self.ngrams:
            scores[:, :, 1] = self.ngrams(texts)
        plan = self.config.ngrams
        blended = torch.tensor([not plan or plan.suits(text) for text in texts], dtype=torch.bool)
        return Evidence(scores, relatedness, blended)

    def probabilities(self, evidence: Evidence) -> Tensor:
        blend = (evidence.scores * self.blend.cpu()).sum(dim=2) + self.shift.cpu()
        return blend.where(evidence.blended[:, None], evidence.scores[:, :, 0]).softmax(dim=1)

    def answers(self, evidence: Evidence) -> Tensor:
        """For each text, whether it answers. The less sure, the more related the text must be."""
        best = self.probabilities(evidence).amax(dim=1)
        least = -_WARINESS * best.logit().clamp(max=0) * self.config.scoped
        return (best >= self.config.floor) & (evidence.relatedness >= least)

    def passages(self, text: str) -> list[Passage]:
        size = self.config.network.words
        whole = opening(text, size * _MOST_WINDOWS)
        if not any(map(str.isalpha, "".join(whole.strings()))):
            return []
        return [whole.part(part.start, part.end) for part in windows(len(whole.words), size, 0)]

    def attention(self, text: str) -> list[tuple[int, int, float]]:
        """Each word's start, end and share of the last layer's attention."""
        embedder = self.body.embedder
        if not isinstance(embedder, TransformerEmbedder):
            raise SidewatchError("Only a model with a transformer has attention to show.")
        parts = self.passages(text)
        with torch.no_grad():
            return [
                (*word, share / len(parts))
                for part in parts
                for word, share in zip(
                    part.words, embedder.attention(embedder.tokenize(part)), strict=True
                )
            ]

    def _analysis(self, text: str, evidence: Evidence) -> Analysis:
        names, note = self.config.labels, self.config.note
        if not self.answers(evidence)[0]:
            return Analysis(text, note=note)
        chances = self.probabilities(evidence)[0].tolist()
        ranked = sorted(zip(names, chances, strict=True), key=lambda pair: -pair[1])
        labels = tuple(Label(name, round(chance, 4)) for name, chance in ranked[: self.top])
        if names == ADR_LABELS:
            adr_score = round(chances[1], 4)
            return Analysis(text, adr_score > 0.5, adr_score, labels=labels, note=note)
        return Analysis(text, labels=labels, note=note)


def load(bundle: Bundle, settings: Settings) -> Classifier:
    config = bundle.config(ClassifierConfig)
    return restore(Classifier(config, bundle.manifest.digest), bundle, settings)
