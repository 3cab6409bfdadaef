"""Train and score entity taggers."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import torch
from msgspec import field
from msgspec.structs import replace
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from sidewatch.errors import SidewatchError
from sidewatch.models.batching import by_length
from sidewatch.models.research.architecture import Architecture, Count, Lookup, Share, Table
from sidewatch.models.research.elmo import ElmoEmbedder
from sidewatch.models.research.embedder import Tokens
from sidewatch.models.research.passages import passages
from sidewatch.models.research.tagger import KIND, Tagger, TaggerConfig, open_tagger, tagger_bundle
from sidewatch.settings import Positive, Settings
from sidewatch.training.crf import Crf
from sidewatch.training.examples import Example, Mention
from sidewatch.training.recipe import Job, Schedule, parse_recipe
from sidewatch.training.research import building
from sidewatch.training.research.corpora import Splits, gather, read_labelled, sampled
from sidewatch.training.research.language_model import Pretraining, pretrain
from sidewatch.training.research.spans import (
    calibrate,
    entity_f1,
    report_tagging,
)
from sidewatch.training.research.tags import gold_tags, swap_mentions
from sidewatch.training.scoring import Score
from sidewatch.training.trainer import fit, prepare


class TaggerRecipe(Table, frozen=True, kw_only=True):
    corpus: str | None = None
    network: Architecture | None = None
    start: str | None = None
    """A tagger to go on from, in place of `network`."""
    embedder_from: str | None = None
    """A tagger of other types, whose embedder to start from."""
    teacher: str | None = None
    """A stronger tagger of the same types, which marks the `unlabelled` texts for this one."""
    unlabelled: dict[str, Positive] = field(default_factory=dict)
    """The most texts to take from each corpus."""
    add_lstm_units: Count = 0
    crf: bool = True
    floor: Share = 0.4
    deniable: tuple[str, ...] = ()
    test_share: Share = 0.0
    """Of data that has no test split, how much to hold out as one."""
    one_type: str | None = None
    """Give every entity this type."""
    swap: Share = 0.0
    """The share of mentions that each epoch swaps for others of their type."""
    pretraining: Pretraining | None = None
    schedule: Schedule = Schedule()


class _Lesson(NamedTuple):
    tokens: Tokens
    tags: Tensor


def train(recipe: Mapping[str, Any], job: Job) -> list[Score]:
    plan = parse_recipe(recipe, TaggerRecipe)
    splits = gather(plan.corpus, job, plan.schedule.seed, plan.test_share)
    splits = splits.each(lambda part: _marked(part, plan.one_type))
    tagger = fit_tagger(plan, splits, job)
    scores = report_tagging(tagger, splits.dev, "dev", job.output, splits.train)
    if splits.test:
        scores += report_tagging(tagger, splits.test, "test", job.output, splits.train)
    return building.finish(tagger, tagger.config, KIND, scores, job)


def evaluate(settings: Settings, data: Sequence[Path], split: str) -> list[Score]:
    tagger = open_tagger(settings.model, settings)
    types = tagger.config.types
    one_type = types[0] if len(types) == 1 else None
    return [
        score
        for path in data
        for score in report_tagging(
            tagger, _marked(read_labelled([path], split), one_type), path.name
        )
    ]


def fit_tagger(plan: TaggerRecipe, splits: Splits, job: Job) -> Tagger:
    device = prepare(plan.schedule, job)
    tagger = Tagger(_config(plan, splits.train)).to(device)
    crf = Crf(len(tagger.config.types)).to(device)
    tagger.body.embedder.remember()
    if plan.start:
        building.start_from(tagger_bundle(plan.start), tagger)
        crf.learned.data = tagger.transitions * (crf.legal == 0) * (tagger.transitions > -100)
    elif plan.embedder_from:
        building.start_from(tagger_bundle(plan.embedder_from), tagger, "body.embedder.")
    else:
        building.seed_concepts(tagger.body, (example.text for example in splits.train))
    embedder, withheld = tagger.body.embedder, [*splits.dev, *splits.test]
    if isinstance(embedder, ElmoEmbedder):
        if not plan.start and not plan.embedder_from:
            pretrain(tagger.body, plan.pretraining, withheld, job)
        embedder.language.requires_grad_(False)

    def loss(batch: Sequence[_Lesson]) -> Tensor:
        inputs = [lesson.tokens for lesson in batch]
        emissions, lengths = tagger(inputs).float(), embedder.lengths(inputs)
        rows = [lesson.tags for lesson in batch]
        tags = embedder.send(pad_sequence(rows, batch_first=True, padding_value=building.NO_LABEL))
        # Under a CRF too, since this is what makes a word's own scores a confidence.
        value = functional.cross_entropy(emissions.flatten(0, 1), tags.flatten())
        if plan.crf:
            allowed = tags.clamp(min=0)[:, :, None] == torch.arange(
                emissions.shape[2], device=device
            )
            value = value + crf(emissions, allowed, lengths).sum() / lengths.sum()
        return value

    def dev_score() -> float:
        tagger.transitions.copy_(crf.transitions)
        return entity_f1(splits.dev, tagger.entities([e.text for e in splits.dev])).value

    network = nn.ModuleDict({"tagger": tagger, "crf": crf})
    batches = _batches(tagger, splits.train, _marked_by_teacher(plan, tagger, withheld, job), plan)
    fit(network, batches, loss, dev_score, plan.schedule, job, identity=(plan, splits))
    calibrate(tagger, splits.dev)
    return tagger


def _config(plan: TaggerRecipe, examples: Sequence[Example]) -> TaggerConfig:
    types = sorted({entity.type for example in examples for entity in example.entities or ()})
    if not types:
        raise SidewatchError("A tagger learns from `entities`, and these texts have none.")
    deniable, calibration = plan.deniable, (1.0, 0.0)
    if plan.start:
        old = tagger_bundle(plan.start).config(TaggerConfig)
        deniable, calibration = deniable or old.deniable, old.calibration
        network = replace(old.network, lstm_units=old.network.lstm_units or plan.add_lstm_units)
        types = list(dict.fromkeys([*old.types, *types]))
    elif plan.network:
        network = building.complete(plan.network, (example.text for example in examples))
    else:
        raise SidewatchError("Bad recipe: a tagger needs `network` or `start`.")
    if isinstance(network.embedder, Lookup) and network.embedder.unit != "word":
        raise SidewatchError("Bad recipe: a tagger's unit is the word.")
    return TaggerConfig(
        network=network,
        types=tuple(types),
        crf=plan.crf,
        floor=plan.floor,
        deniable=deniable,
        calibration=calibration,
    )


def _marked_by_teacher(
    plan: TaggerRecipe, student: Tagger, withheld: Sequence[Example], job: Job
) -> list[Example]:
    if not plan.teacher:
        return []
    teacher = open_tagger(plan.teacher, Settings(device=job.device))
    if other := set(teacher.config.types) - set(student.config.types):
        raise SidewatchError(f"The teacher finds '{min(other)}', which the labels do not have.")
    texts = sampled(plan.unlabelled, job, Random(plan.schedule.seed), withheld)
    return [
        Example(text, entities=tuple(Mention(e.start, e.end, e.type) for e in found))
        for text, found in zip(texts, teacher.entities(texts), strict=True)
    ]


def _batches(
    tagger: Tagger, examples: Sequence[Example], guessed: Sequence[Example], plan: TaggerRecipe
) -> Callable[[Random], list[list[_Lesson]]]:
    """An epoch shows every example, and about as much again of what a teacher has `guessed`."""
    unchanged = [] if plan.swap else _lessons(tagger, examples)
    guesses = _lessons(tagger, guessed)
    share = sum(len(e.text) for e in examples) / max(sum(len(e.text) for e in guessed), 1)

    def epoch(random: Random) -> list[list[_Lesson]]:
        lessons = unchanged or _lessons(tagger, swap_mentions(examples, plan.swap, random))
        lessons = [*lessons, *(guess for guess in guesses if random.random() < share)]
        return by_length(lessons, lambda x: len(x.tokens.ids), plan.schedule.batch_tokens, random)

    return epoch


def _lessons(tagger: Tagger, examples: Sequence[Example]) -> list[_Lesson]:
    lessons = []
    for example in examples:
        for passage in passages(example.text, tagger.config.network.words):
            for window in tagger.windows(passage):
                part = passage.part(window.start, window.end)
                tags = gold_tags(part, example, tagger.config.types)
                lessons.append(_Lesson(tagger.body.embedder.tokenize(part), torch.tensor(tags)))
    return lessons


def _marked(examples: Sequence[Example], one_type: str | None) -> list[Example]:
    """Only those whose entities were marked, even if as none."""
    return [
        replace(e, entities=tuple(replace(m, type=one_type or m.type) for m in e.entities))
        for e in examples
        if e.entities is not None
    ]
