"""What the research tasks share: fitting a plan to its data, and leaving a bundle behind."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace as replace_field
from pathlib import Path

import torch
from msgspec.structs import replace
from safetensors.torch import load_file
from torch import nn

from sidewatch.errors import SidewatchError
from sidewatch.models.bundle import Bundle, writing_bundle
from sidewatch.models.research.architecture import Architecture, Elmo, Lookup, Table, Transformer
from sidewatch.models.research.embedder import units
from sidewatch.models.research.network import WEIGHTS, Body, own_state, save_weights
from sidewatch.models.research.passages import opening
from sidewatch.settings import Settings
from sidewatch.text.vocabulary import load_vocabulary
from sidewatch.training.recipe import Job
from sidewatch.training.reports import write_metrics
from sidewatch.training.scoring import Score

NO_LABEL = -100
"""What torch's cross-entropy skips."""
_LONGEST_NAME = 3


def complete(plan: Architecture, texts: Iterable[str]) -> Architecture:
    """With all that it takes to build the same network again, from any folder."""
    embedder = plan.embedder
    if isinstance(embedder, Lookup):
        embedder = _with_vocabulary(embedder, texts)
    elif isinstance(embedder, Elmo) and embedder.lookup:
        embedder = replace(embedder, lookup=_with_vocabulary(embedder.lookup, texts))
    elif isinstance(embedder, Transformer):
        embedder = replace(embedder, encoder=anchored(embedder.encoder))
    return replace(plan, embedder=embedder)


def anchored(name: str) -> str:
    """A hub id as it is, and a folder by its full path."""
    return str(Path(name).resolve()) if Path(name).is_dir() else name


def _with_vocabulary(plan: Lookup, texts: Iterable[str]) -> Lookup:
    counts = Counter(unit for text in texts for unit in units(opening(text), plan))
    known = tuple(unit for unit, count in counts.most_common() if count > 1)
    return replace(plan, vocabulary=plan.vocabulary or known)


def seed_concepts(body: Body, texts: Iterable[str]) -> None:
    """Start the concept layer at the names of the concepts that these texts mention most."""
    if body.concepts is None:
        return
    phrases: Counter[str] = Counter()
    for words in (opening(text.lower()).strings() for text in texts):
        for size in range(1, _LONGEST_NAME + 1):
            phrases.update(" ".join(words[i : i + size]) for i in range(len(words) - size + 1))
    vocabulary = load_vocabulary(Settings())
    mentions: Counter[str] = Counter()
    for phrase, count in phrases.items():
        if (concept := vocabulary.lookup(phrase)) and phrase not in concept.everyday:
            mentions[concept.name] += count
    bank = body.concepts.concepts
    names = [body.embedder.tokenize(opening(name)) for name, _ in mentions.most_common(len(bank))]
    body.eval()
    for row, (name, states) in enumerate(zip(names, body.infer(body.embedder, names), strict=True)):
        bank.data[row] = states[: name.states].mean(dim=0)


def start_from(bundle: Bundle, network: nn.Module, only: str = "") -> None:
    """Take its weights, or those whose names begin with `only`. Grown layers keep the old part."""
    state = network.state_dict()
    stored = load_file(bundle.folder / WEIGHTS)
    taken = {name: stored[name] for name in state if name.startswith(only) and name in stored}
    if not taken:
        raise SidewatchError(
            f"{bundle.folder} is another kind of network, with no weights to take."
        )
    if taken.keys() - own_state(network).keys():  # They would be used now, but never saved.
        raise SidewatchError(f"{bundle.folder} tuned more layers than this recipe's `top_layers`.")
    for name, value in taken.items():
        if any(old > new for old, new in zip(value.shape, state[name].shape, strict=True)):
            raise SidewatchError(f"{bundle.folder} is larger than this network, at {name}.")
        with torch.no_grad():
            state[name][tuple(map(slice, value.shape))] = value


def stage(job: Job, name: str) -> Job:
    """A part of the run with curves and a checkpoint of its own."""
    job.report(f"{name.capitalize().replace('-', ' ')}:")
    return replace_field(job, output=job.output / name)


def finish(
    network: nn.Module, config: Table, task: str, scores: Sequence[Score], job: Job
) -> list[Score]:
    with writing_bundle(job.output, kind=task, task=task, config=config) as folder:
        save_weights(network, folder)
    write_metrics(scores, job.output)
    return list(scores)
