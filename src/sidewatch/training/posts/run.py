"""One training run: gather, teach, fit, export, calibrate and score."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace as changed
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from msgspec.structs import replace

from sidewatch.models import cascade
from sidewatch.models.backends import backend_here
from sidewatch.models.batching import by_length, starts_of
from sidewatch.models.bundle import open_bundle, writing_bundle
from sidewatch.models.devices import choose_device
from sidewatch.models.loading import load_model
from sidewatch.models.posts import layout
from sidewatch.models.posts.reading import read
from sidewatch.models.posts.scores import Scorer, Summariser
from sidewatch.records import Analysis
from sidewatch.settings import Settings
from sidewatch.training.cascade import PARTS, write_cascade
from sidewatch.training.examples import Example
from sidewatch.training.export import export
from sidewatch.training.posts.calibration import calibrate
from sidewatch.training.posts.evaluation import score
from sidewatch.training.posts.joining import joined
from sidewatch.training.posts.lessons import Lesson, from_labels, with_other_drugs
from sidewatch.training.posts.material import Material, gather
from sidewatch.training.posts.network import Network, Taught, windows_of
from sidewatch.training.posts.plan import Plan, starting_network
from sidewatch.training.posts.presuming import presumed
from sidewatch.training.posts.teaching import teach
from sidewatch.training.recipe import Job, parse_recipe
from sidewatch.training.reports import write_confusion, write_metrics
from sidewatch.training.scoring import Score
from sidewatch.training.trainer import fit, prepare

_TOKENS_IN_A_POST = 32
_POSTS_TO_QUANTISE_BY = 100


def run(recipe: Mapping[str, Any], job: Job) -> list[Score]:
    """A run that goes on from a model with the user's labels also scores that model."""
    plan = parse_recipe(recipe, Plan)
    material = gather(plan, job)
    dev, start = material.dev, None if plan.encoder else open_bundle(plan.start)
    before = score(dev, _analyses(plan.start, dev, job), "before") if start and job.data else []
    if start and start.manifest.kind == cascade.KIND:
        for name, part in zip(PARTS, cascade.parts_of(start), strict=True):
            job.report(f"Training the {name} model.")
            own = changed(job, output=job.output / name)
            _train(replace(plan, start=str(part.folder)), material, own)
        write_cascade(job.output, start.config(cascade.Config).pass_on)
    else:
        _train(plan, material, job)

    analyses = _analyses(str(job.output.resolve()), dev, job)
    judged = [(p.adr, a.adr) for p, a in zip(dev, analyses, strict=True) if p.adr is not None]
    gold, found = (["adr" if pair[side] else "no adr" for pair in judged] for side in (0, 1))
    write_confusion(gold, found, job.output)
    scores = before + score(dev, analyses, "after" if before else "dev")
    write_metrics(scores, job.output)
    measures = [row.measure for row in scores]
    return sorted(scores, key=lambda row: measures.index(row.measure))


def _analyses(model: str, posts: Sequence[Example], job: Job) -> list[Analysis]:
    return load_model(Settings(model=model, device=job.device)).analyze([p.text for p in posts])


def _train(plan: Plan, material: Material, job: Job) -> None:
    device = prepare(plan.schedule, job)
    network = starting_network(plan, [post.text for post in material.labelled]).to(device)
    joins = joined(material.labelled, plan.joined, Random(plan.schedule.seed))
    rare = list(filter(_is_rare, material.labelled)) * plan.rare_rounds
    if plan.presume_no_situation:
        labelled, dev = (list(map(presumed, some)) for some in (material.labelled, material.dev))
        material = changed(material, labelled=labelled, dev=dev)
    lessons, taught = _lessons([*material.labelled, *rare, *joins]), []
    if plan.teachers:
        texts = [post.text for post in (*material.labelled, *material.unlabelled)]
        taught = teach(plan, texts, network.encode, device)
    posts = len(lessons) * plan.label_rounds + sum(len(batch.answers) for batch in taught)
    job.report(f"Training on {posts:,} posts an epoch, with {len(material.dev):,} held out.")
    with _keeping(plan.keep_start, network):
        _fit(network, lessons, taught, material, plan, job)
    _write_bundle(network, material.dev, job)


def _is_rare(post: Example) -> bool:
    """It tells of a situation or serious harm, or was written to be mistaken for one that does."""
    return post.situations is not None and bool(post.situations or post.serious or not post.id)


def _lessons(posts: Sequence[Example]) -> list[Lesson]:
    return [from_labels(post, reading) for post in posts if (reading := read(post.text)).words]


@contextmanager
def _keeping(share: float, network: Network) -> Iterator[None]:
    """End that share of the way back to the first weights, which undoes much of overfitting."""
    first = [(now, now.detach().clone()) for now in network.parameters()] if share else []
    yield
    for now, then in first:
        now.detach().lerp_(then, share)


def _fit(
    network: Network,
    lessons: list[Lesson],
    taught: list[Taught],
    material: Material,
    plan: Plan,
    job: Job,
) -> None:
    names = sorted({one.words[at].strip().lower() for one in lessons for at in one.drugs})
    dev, budget = _lessons(material.dev), plan.schedule.batch_tokens

    def batched(some: Sequence[Lesson], random: Random | None = None) -> list[list[Lesson]]:
        if not some:
            return []
        tokens = network.encode(some)
        sizes = np.add.reduceat(tokens.window_lengths, starts_of(tokens.windows))
        groups = by_length(range(len(some)), sizes.tolist().__getitem__, budget, random)
        return [[some[at] for at in group] for group in groups]

    def epoch(random: Random) -> list[list[Lesson] | Taught]:
        swap = plan.drug_swap if names else 0
        varied = [
            with_other_drugs(lesson, names, random) if random.random() < swap else lesson
            for lesson in lessons * plan.label_rounds
        ]
        batches: list[list[Lesson] | Taught] = [*batched(varied, random), *taught]
        return random.sample(batches, len(batches))

    fit(
        network,
        epoch,
        lambda batch: network.loss(batch) * _TOKENS_IN_A_POST / budget,
        lambda: -sum(network.loss(batch).item() for batch in batched(dev)) / max(len(dev), 1),
        plan.schedule,
        job,
        identity=(plan, material),
    )


def _write_bundle(network: Network, dev: Sequence[Example], job: Job) -> None:
    with TemporaryDirectory() as scratch:
        graph = Path(scratch, layout.GRAPH)
        sample = [post.text for post in dev[:_POSTS_TO_QUANTISE_BY]]
        export(network.scorer, graph, windows_of(sample, network.encode))
        # It is the rounded weights that will make the decisions, so they are what is calibrated.
        backend = backend_here(choose_device(job.device), graph, network.scorer.shape)
        scorer = Scorer(network.encode, Summariser(backend), network.config())
        if judged := _lessons(dev):
            logits = scorer.score(judged).answers
            answers = np.array([lesson.answers for lesson in judged])
            network.decisions = calibrate(logits, answers, network.decisions)
        config = network.config()
        with writing_bundle(job.output, kind=layout.KIND, task="posts", config=config) as staging:
            shutil.move(graph, staging)
            network.encode.tokenizer.save(str(staging / layout.TOKENIZER), pretty=False)
