"""Train and score text classifiers."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from random import Random
from typing import Any, Literal, NamedTuple

import torch
from msgspec import field
from msgspec.structs import replace
from torch import Tensor
from torch.nn import functional

from sidewatch.errors import SidewatchError
from sidewatch.files.tables import read_table
from sidewatch.models.batching import by_length
from sidewatch.models.bundle import open_bundle
from sidewatch.models.research.architecture import Architecture, Count, Share, Table
from sidewatch.models.research.classifier import ADR_LABELS, Classifier, ClassifierConfig, load
from sidewatch.models.research.embedder import Tokens
from sidewatch.models.research.ngrams import Ngrams
from sidewatch.models.research.passages import Passage, opening
from sidewatch.settings import Positive, Settings
from sidewatch.training.examples import Example
from sidewatch.training.recipe import Job, Schedule, parse_recipe
from sidewatch.training.research import blending, building, protocols
from sidewatch.training.research.corpora import Splits, gather, read_labelled, sampled, written
from sidewatch.training.research.search import Search, tuned
from sidewatch.training.research.verdicts import UNRELATED, report, verdicts
from sidewatch.training.scoring import Score
from sidewatch.training.trainer import fit, prepare

TASK = "research.classifier"
_SMOOTHING = 0.05
_SHORTEST_CROP = 12


class Extra(Table, frozen=True, kw_only=True):
    """Texts to learn from besides the corpus."""

    written: tuple[str, ...] = ()
    """Sets of model-written texts that ship with Sidewatch."""
    repeats: Positive = 1
    """How often an epoch shows each of those."""
    related: dict[str, Positive] = field(default_factory=dict)
    """How many texts to take from each corpus, as ones to answer."""
    unrelated: dict[str, Positive] = field(default_factory=dict)
    """Likewise, as ones to abstain on."""


class ClassifierRecipe(Table, frozen=True, kw_only=True):
    corpus: str | None = None
    target: Literal["label", "adr"] = "label"
    names: str | None = None
    """A table in the corpus that gives each `label` in `english`."""
    protocol: Literal["splits", "rows"] = "splits"
    folds: Count = 0
    extra: Extra = Extra()
    network: Architecture
    ngrams: Ngrams | None = None
    crop: Share = 0.0
    """The share of texts of which an epoch shows only a part."""
    thin: Share = 0.0
    """The share of the commonest label's texts that an epoch leaves out."""
    top: Positive = 3
    floor: Share = 0.0
    note: str | None = None
    search: Search | None = None
    schedule: Schedule = Schedule()


class _Lesson(NamedTuple):
    tokens: Tokens
    label: int
    related: bool


def train(recipe: Mapping[str, Any], job: Job) -> list[Score]:
    plan = parse_recipe(recipe, ClassifierRecipe)
    seed, aliases = plan.schedule.seed, _aliases(plan, job)
    splits = gather(plan.corpus, job, seed)
    if plan.protocol == "rows":
        splits = protocols.random_rows(plan.corpus, splits, job, seed)
    splits = splits.each(lambda part: _labelled(part, plan.target == "adr", aliases))

    if plan.search:

        def dev_score(changed: Mapping[str, Any], trial: Job) -> float:
            candidate = _fit(parse_recipe(changed, ClassifierRecipe), splits, trial)
            return report(verdicts(candidate, splits.dev), "dev")[0].value

        plan = parse_recipe(tuned(recipe, plan.search, dev_score, job, seed), ClassifierRecipe)

    scores = _cross_validate(plan, splits, job) if plan.folds else []
    classifier = _fit(plan, splits, job)
    scores += report(verdicts(classifier, splits.dev), "dev", job.output)
    if splits.test:
        scores += report(verdicts(classifier, splits.test), "test", job.output)
    config = replace(classifier.config, aliases=aliases)
    return building.finish(classifier, config, TASK, scores, job)


def evaluate(settings: Settings, data: Sequence[Path], split: str) -> list[Score]:
    classifier = load(open_bundle(settings.model), settings)
    adr, aliases = classifier.config.labels == ADR_LABELS, classifier.config.aliases
    labelled = [_labelled(read_labelled([path], split), adr, aliases) for path in data]
    return [
        score
        for path, examples in zip(data, labelled, strict=True)
        for score in report(verdicts(classifier, examples), path.name)
    ]


def _cross_validate(plan: ClassifierRecipe, splits: Splits, job: Job) -> list[Score]:
    found = []
    folds = protocols.folds([*splits.train, *splits.dev], plan.folds, plan.schedule.seed)
    for number, fold in enumerate(folds, 1):
        found += verdicts(_fit(plan, fold, building.stage(job, f"fold-{number}")), fold.test)
    return report(found, f"{plan.folds} folds")


def _fit(plan: ClassifierRecipe, splits: Splits, job: Job) -> Classifier:
    device = prepare(plan.schedule, job)
    examples = [*splits.train, *_extra(plan, job)]
    classifier = Classifier(_config(plan, examples)).to(device)
    classifier.body.embedder.remember()
    building.seed_concepts(classifier.body, (example.text for example in splits.train))

    send = classifier.body.embedder.send

    def loss(batch: Sequence[_Lesson]) -> Tensor:
        outputs = classifier([lesson.tokens for lesson in batch]).float()
        labels = send(torch.tensor([lesson.label for lesson in batch]))
        value = functional.cross_entropy(
            outputs[:, :-1], labels, reduction="none", label_smoothing=_SMOOTHING
        ).mean()
        if classifier.config.scoped:
            related = send(torch.tensor([float(lesson.related) for lesson in batch]))
            value = value + functional.binary_cross_entropy_with_logits(outputs[:, -1], related)
        return value

    def dev_score() -> float:
        return report(verdicts(classifier, splits.dev), "dev")[0].value

    batches = _batches(classifier, examples, plan)
    epochs = fit(classifier, batches, loss, dev_score, plan.schedule, job, identity=(plan, splits))
    if classifier.ngrams:
        job.report(f"Dev score of the network alone: {max(e.dev_score for e in epochs):.4f}")
        blending.fit_ngrams(classifier.ngrams, *_numbered(classifier, examples))
    texts, gold = _numbered(classifier, splits.dev)
    if texts:
        blending.fit_blend(classifier, texts, gold)
    return classifier


def _config(plan: ClassifierRecipe, examples: Sequence[Example]) -> ClassifierConfig:
    seen = {example.label for example in examples if example.label}
    if len(seen - {UNRELATED}) < 2:
        raise SidewatchError(
            f"A classifier needs texts with two values of `{plan.target}` or more."
        )
    return ClassifierConfig(
        network=building.complete(plan.network, (example.text for example in examples)),
        labels=ADR_LABELS if plan.target == "adr" else tuple(sorted(seen - {UNRELATED})),
        ngrams=plan.ngrams,
        scoped=UNRELATED in seen,
        top=plan.top,
        floor=plan.floor,
        note=plan.note,
    )


def _batches(
    classifier: Classifier, examples: Sequence[Example], plan: ClassifierRecipe
) -> Callable[[Random], list[list[_Lesson]]]:
    numbers = {name: number for number, name in enumerate(classifier.config.labels)}
    commonest = Counter(example.label for example in examples).most_common(1)[0][0]

    tokenize = classifier.body.embedder.tokenize

    @cache
    def whole(text: str) -> tuple[Passage, Tokens]:
        passage = opening(text, plan.network.words)
        return passage, tokenize(passage)

    def lesson(example: Example, random: Random) -> _Lesson:
        passage, tokens = whole(example.text)
        count = len(passage.words)
        if random.random() < plan.crop and count > _SHORTEST_CROP:
            size = random.randint(_SHORTEST_CROP, count)
            start = random.randint(0, count - size)
            tokens = tokenize(passage.part(start, start + size))
        label = numbers.get(example.label or "", building.NO_LABEL)
        return _Lesson(tokens, label, example.label != UNRELATED)

    def epoch(random: Random) -> list[list[_Lesson]]:
        shown = (e for e in examples if e.label != commonest or random.random() >= plan.thin)
        lessons = [lesson(example, random) for example in shown]
        return by_length(lessons, lambda x: len(x.tokens.ids), plan.schedule.batch_tokens, random)

    return epoch


def _extra(plan: ClassifierRecipe, job: Job) -> list[Example]:
    extra, random = plan.extra, Random(plan.schedule.seed)
    return [
        *(example for name in extra.written for example in written(name) * extra.repeats),
        *(Example(text) for text in sampled(extra.related, job, random)),
        *(Example(text, label=UNRELATED) for text in sampled(extra.unrelated, job, random)),
    ]


def _aliases(plan: ClassifierRecipe, job: Job) -> dict[str, str]:
    if not plan.names or not plan.corpus:
        return {}
    rows = read_table(job.corpus(plan.corpus) / plan.names, {"label": (), "english": ()})
    return {row["label"]: row["english"] for row in rows}


def _labelled(examples: Sequence[Example], adr: bool, aliases: Mapping[str, str]) -> list[Example]:
    """Those that have a label, under the classifier's name for it."""
    if adr:
        return [replace(e, label=ADR_LABELS[e.adr]) for e in examples if e.adr is not None]
    return [replace(e, label=aliases.get(e.label, e.label)) for e in examples if e.label]


def _numbered(classifier: Classifier, examples: Sequence[Example]) -> tuple[list[str], list[int]]:
    names = classifier.config.labels
    known = [(e.text, names.index(e.label)) for e in examples if e.label in names]
    return [text for text, _ in known], [number for _, number in known]
