"""Train and score relation extractors."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any, cast

import torch
from more_itertools import map_reduce
from msgspec import field
from msgspec.structs import replace
from torch import Tensor
from torch.nn import functional

from sidewatch.errors import SidewatchError
from sidewatch.models.batching import by_length
from sidewatch.models.loading import load_model
from sidewatch.models.research.architecture import Architecture, Table, Transformer
from sidewatch.models.research.embedder import Tokens
from sidewatch.models.research.matcher import Definition, Matcher, Novelty
from sidewatch.models.research.pairs import Typed, unmarked
from sidewatch.models.research.relations import RelationExtractor, new_matcher
from sidewatch.models.research.tagger import open_tagger
from sidewatch.records import Analysis
from sidewatch.settings import Positive, Settings
from sidewatch.training.examples import Example
from sidewatch.training.recipe import Job, Schedule, parse_recipe
from sidewatch.training.reports import write_confusion, write_metrics
from sidewatch.training.research import building, definitions
from sidewatch.training.research import tagger as tagging
from sidewatch.training.research.corpora import Splits, gather, public, read_labelled
from sidewatch.training.research.entailment import fit_links, fit_weights
from sidewatch.training.research.episodes import Episodes, EpisodeSampler
from sidewatch.training.research.few_shot import FewShot
from sidewatch.training.research.relation_pairs import (
    Labelled,
    definition_of,
    labelled_pairs,
    relation_names,
)
from sidewatch.training.research.spans import entity_f1
from sidewatch.training.scoring import Score, set_f1
from sidewatch.training.trainer import fit, prepare

_NONE = -1
_PLAIN_DESCRIPTION_SHARE = 0.3

_Lesson = tuple[Tokens, int]


class RelationsRecipe(Table, frozen=True, kw_only=True):
    corpus: str | None = None
    """The model finds its relations and those of the user's labels, and is scored on them."""
    tagger: str | dict[str, Any]
    """A tagger, or the recipe of one to train on the same texts."""
    network: Architecture
    descriptions: dict[str, str] = field(default_factory=dict)
    """By relation. Two that are described alike are one."""
    others: tuple[str, ...] = ()
    """More corpora, whose described relations it learns from."""
    held_out: tuple[str, ...] = ()
    """Described relations that it is tested on instead."""
    tuned_on: tuple[str, ...] = ()
    """Described relations that it does not learn either. They choose its epoch and threshold."""
    episodes: Episodes | None = None
    entailment: str | None = None
    """An entailment model, by hub id or folder, for the matcher to ask. It needs `tuned_on`."""
    relations: dict[str, Definition] = field(default_factory=dict)
    """More for it to find."""
    most: Positive = 10_000
    """How many pairs of one relation an epoch shows, if not in episodes."""
    schedule: Schedule = Schedule()

    @property
    def withheld(self) -> tuple[str, ...]:
        return self.held_out + self.tuned_on


def train(recipe: Mapping[str, Any], job: Job) -> list[Score]:
    plan = parse_recipe(recipe, RelationsRecipe)
    if not isinstance(plan.network.embedder, Transformer) or plan.network.lstm_units:
        raise SidewatchError("Bad recipe: a matcher's network is a transformer alone.")
    if missing := set(plan.withheld) - set(plan.descriptions):
        raise SidewatchError(f"Bad recipe: '{min(missing)}' is held out but has no description.")
    if plan.entailment and not plan.tuned_on:
        raise SidewatchError("Bad recipe: `entailment` needs `tuned_on` relations to weigh it by.")
    own = Splits([], [], [])
    if plan.corpus or job.data:
        own = gather(plan.corpus, job, plan.schedule.seed)
    corpora = [own, *(public(corpus, job) for corpus in plan.others)]
    names = [name for name in relation_names(own.train) if name not in plan.withheld]
    described = {name: name.replace("_", " ") for name in names} | plan.descriptions
    relations = {name: definition_of(name, described[name], own.train) for name in names}

    tagger_name = _tagger(plan, job)
    tagger = open_tagger(tagger_name, Settings(device=job.device))
    definitions.check(relations | plan.relations, tagger)
    device = prepare(plan.schedule, job)
    entailment = plan.entailment and building.anchored(plan.entailment)
    matcher = new_matcher(building.complete(plan.network, ()), entailment).to(device).eval()
    held_out, tuning = _held_out(corpora, plan), _tuning(corpora, plan)
    scores = []
    if isinstance(matcher, Matcher):
        scores += held_out.report(matcher, "held out, before training") if held_out else []
        _fit(matcher, corpora, described, tuning, plan, job)
    elif tuning:
        taught = [e for corpus in corpora for e in corpus.train if not _has(e, plan.withheld)]
        fit_links(matcher, taught, tuning, plan.schedule, job)
        fit_weights(matcher, tuning, job)
    scores += held_out.report(matcher, "held out") if held_out else []

    extractor = RelationExtractor(matcher, tagger, relations | plan.relations)
    for data, examples in (("dev", own.dev), ("test", own.test)):
        scores += _end_to_end(extractor, examples, data) if examples else []
    definitions.save(extractor, tagger_name, job.output)
    write_metrics(scores, job.output)
    return scores


def evaluate(settings: Settings, data: Sequence[Path], split: str) -> list[Score]:
    extractor = cast(RelationExtractor, load_model(settings))
    return [
        score
        for path in data
        for score in _end_to_end(extractor, read_labelled([path], split), path.name)
    ]


def _tagger(plan: RelationsRecipe, job: Job) -> str:
    if isinstance(plan.tagger, str):
        return plan.tagger
    stage = building.stage(job, "tagger")
    tagging.train({"corpus": plan.corpus} | plan.tagger, stage)
    job.report("Matcher:")
    return str(stage.output.resolve())


def _fit(
    matcher: Matcher,
    corpora: Sequence[Splits],
    described: Mapping[str, str],
    tuning: FewShot | None,
    plan: RelationsRecipe,
    job: Job,
) -> None:
    taught = {name: text for name, text in described.items() if name not in plan.withheld}
    classes = list(dict.fromkeys(taught.values()))
    numbers = {None: _NONE} | {name: classes.index(text) for name, text in taught.items()}
    wordings = [[matcher.tokenize(t) for t in (text, unmarked(text))] for text in classes]

    def pairs_of(parts: Iterable[list[Example]]) -> list[Labelled]:
        unspoilt = ([e for e in part if not _has(e, plan.withheld)] for part in parts)
        return [p for part in unspoilt for p in labelled_pairs(part, taught, plan.network.words)]

    tokenize = cache(matcher.tokenize)

    def as_lessons(shown: Sequence[Labelled]) -> list[_Lesson]:
        return [(tokenize(pair.marked), numbers[pair.relation]) for pair in shown]

    def lessons(found: Sequence[Labelled], most: int, random: Random) -> list[_Lesson]:
        groups = map_reduce(found, lambda pair: numbers[pair.relation])
        unrelated = groups.pop(_NONE, [])
        shown = [p for some in groups.values() for p in random.sample(some, min(most, len(some)))]
        shown += random.sample(unrelated, min(len(shown), len(unrelated)))
        return as_lessons(shown)

    training = pairs_of(corpus.train for corpus in corpora)
    if not any(pair.relation for pair in training):
        raise SidewatchError("No text has `relations` between two entities of one sentence.")
    dev = lessons(
        pairs_of(corpus.dev for corpus in corpora) or training, plan.most // 4 + 1, Random(0)
    )

    sampler = EpisodeSampler(training, numbers)

    def batches(random: Random) -> list[list[_Lesson]]:
        if episodes := plan.episodes:
            drawn = (sampler.episode(episodes.ways, random) for _ in range(episodes.each_epoch))
            return list(map(as_lessons, drawn))
        shown = lessons(training, plan.most, random)
        return by_length(shown, lambda x: len(x[0].ids), plan.schedule.batch_tokens, random)

    def loss(batch: Sequence[_Lesson]) -> Tensor:
        plain = (torch.rand(len(classes)) < _PLAIN_DESCRIPTION_SHARE).tolist()
        descriptions = matcher([both[bare] for both, bare in zip(wordings, plain, strict=True)])
        embedded = matcher([tokens for tokens, _ in batch])
        gold = matcher.body.embedder.send(torch.tensor([number for _, number in batch]))
        return _loss(matcher, embedded, gold, descriptions)

    def dev_labels() -> tuple[list[int], list[int]]:
        embedded = torch.stack(matcher.body.infer(matcher, [tokens for tokens, _ in dev]))
        best, chosen = matcher.odds(embedded, matcher.embed(classes)).max(dim=1)
        return [number for _, number in dev], chosen.where(best > 0, _NONE).tolist()

    def dev_score() -> float:
        learnt = set_f1("", *([{number} - {_NONE} for number in side] for side in dev_labels()))
        return (learnt.value + tuning.best_shift(matcher)[0]) / 2 if tuning else learnt.value

    fit(matcher, batches, loss, dev_score, plan.schedule, job, identity=(plan, corpora))
    if tuning:
        f1, shift = tuning.best_shift(matcher)
        matcher.novelty = Novelty(learnt=tuple(classes), shift=shift)
        job.report(f"New relations: F1 {f1:.4f} on dev, with their log odds raised by {shift}.")
    names = {number: name or "none" for name, number in numbers.items()}
    gold, found = ([names[number] for number in side] for side in dev_labels())
    write_confusion(gold, found, job.output)


def _loss(matcher: Matcher, embedded: Tensor, gold: Tensor, descriptions: Tensor) -> Tensor:
    """A pair's relation must beat "none", and "none" every other (Zhou et al., 2021).

    That holds for the descriptions alone, and with the batch's other pairs as their examples.
    """
    own = gold[:, None] == torch.arange(len(descriptions), device=gold.device)
    shares = own[:, :, None] * embedded[:, None]
    with_examples = functional.normalize(descriptions + shares.sum(dim=0) - shares, dim=2)
    total = embedded.new_zeros(())
    for prototypes in (descriptions, with_examples):
        odds = matcher.odds(embedded, prototypes)
        rivals = functional.pad(odds.masked_fill(own, -torch.inf), (0, 1)).logsumexp(dim=1)
        total = total + (rivals + (functional.softplus(-odds) * own).sum(dim=1)).mean()
    return total


def _held_out(corpora: Sequence[Splits], plan: RelationsRecipe) -> FewShot | None:
    if not plan.held_out:
        return None
    supply = [e for corpus in corpora for e in corpus.train if _has(e, plan.held_out)]
    tested = [e for c in corpora for e in chain(c.dev, c.test) if _has(e, plan.held_out)]
    described = {name: plan.descriptions[name] for name in plan.held_out}
    return FewShot(described, supply, tested, plan.network.words)


def _tuning(corpora: Sequence[Splits], plan: RelationsRecipe) -> FewShot | None:
    """On texts of the train and dev splits that are neither learnt from nor tested."""
    if not plan.tuned_on:
        return None
    texts = (example for corpus in corpora for example in chain(corpus.train, corpus.dev))
    spare = [e for e in texts if _has(e, plan.tuned_on) and not _has(e, plan.held_out)]
    described = {name: plan.descriptions[name] for name in plan.tuned_on}
    return FewShot(described, spare[::2], spare[1::2], plan.network.words)


def _end_to_end(
    extractor: RelationExtractor, examples: Sequence[Example], data: str
) -> list[Score]:
    """A relation is right only if both its entities are, in span and in type."""
    examples = [example for example in examples if example.relations is not None]
    if not examples:
        raise SidewatchError(f"No text in {data} has `relations`.")
    texts = [example.text for example in examples]
    entities = extractor.tagger.entities(texts)
    found = [
        extractor.relate(Analysis(text, entities=its))
        for text, its in zip(texts, entities, strict=True)
    ]
    gold = [
        {_key(e.entities or (), r.type, r.head, r.tail) for r in e.relations or ()}
        for e in examples
    ]
    given = [{_key(a.entities, r.type, r.drug, r.condition) for r in a.relations} for a in found]
    scores = set_f1("relation F1", gold, given), entity_f1(examples, entities)
    return [replace(score, data=data) for score in scores]


def _key(entities: Sequence[Typed], name: str, *ends: int) -> tuple[object, ...]:
    return name, *((entities[end].start, entities[end].end, entities[end].type) for end in ends)


def _has(example: Example, names: Sequence[str]) -> bool:
    return any(link.type in names for link in example.relations or ())
