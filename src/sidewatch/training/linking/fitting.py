"""Teach an encoder to put the names of one concept together.

Each vocabulary is a classification task of its own, because they draw their lines differently.
The classes are thrown away afterwards, so the encoder serves any vocabulary.
"""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from random import Random
from statistics import mean
from typing import Any, NamedTuple

import numpy as np
import torch
from msgspec import Struct
from msgspec.structs import replace
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from sidewatch.models.batching import by_length, padded
from sidewatch.models.bundle import writing_bundle
from sidewatch.models.encoder import TokenScorer
from sidewatch.models.linking import embedding
from sidewatch.models.linking.neighbours import Neighbours
from sidewatch.models.pretrained import read_pretrained
from sidewatch.settings import Settings
from sidewatch.text.vocabulary import Concept, Vocabulary, load_vocabulary, normal_form
from sidewatch.training.examples import read_split
from sidewatch.training.export import export
from sidewatch.training.linking.corpus import corpus_vocabulary, read_phrases
from sidewatch.training.recipe import Job, Schedule, parse_recipe
from sidewatch.training.trainer import fit, mixed_precision, prepare

_LONGEST_PHRASE = 32
_EMBEDDED_TYPES = ("symptom", "test", "treatment")


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    encoder: str
    corpora: list[str]
    talk: list[str]
    rare_concepts: int
    sharpness: float
    threshold: float
    schedule: Schedule


class Name(NamedTuple):
    tokens: list[int]
    concept: int
    """Its index among the concepts of all the vocabularies."""


class Network(nn.Module):
    def __init__(self, scorer: TokenScorer, tokenizer: Tokenizer, concepts: int) -> None:
        super().__init__()
        self.encoder = scorer
        self.tokenizer = tokenizer
        self.centres = nn.Parameter(torch.zeros(concepts, scorer.shape.outputs))

    def forward(self, rows: Sequence[Sequence[int]]) -> Tensor:
        tokens, real = (torch.from_numpy(part).to(self.centres.device) for part in padded(rows))
        return functional.normalize((self.encoder(tokens, real).float() * real[..., None]).sum(1))

    @torch.no_grad()
    def embed(self, phrases: Iterable[str]) -> Tensor:
        rows = [self.tokenizer.encode(phrase).ids for phrase in phrases]
        vectors = self.centres.new_empty(len(rows), self.centres.shape[1])
        with mixed_precision(vectors.device):
            for batch in by_length(range(len(rows)), lambda at: len(rows[at]), 2000):
                vectors[batch] = self([rows[at] for at in batch])
        return vectors


def train_linker(table: Mapping[str, Any], job: Job) -> list[Path]:
    """Write the bundle, and return the corpora that it learnt from."""
    recipe = parse_recipe(table, Recipe)
    device = prepare(recipe.schedule, job)
    corpora = [job.corpus(name) for name in recipe.corpora]
    shipped = load_vocabulary(Settings())
    tasks = [
        _shipped_task(shipped, recipe),
        *(corpus_vocabulary(c, ("train",)).concepts for c in corpora),
    ]
    concepts = [concept for task in tasks for concept in task]
    task_of = torch.tensor([at for at, task in enumerate(tasks) for _ in task], device=device)
    phrases = [(name, at) for at, concept in enumerate(concepts) for name in concept.names]

    talk = [
        post.text for name in recipe.talk for post in read_split(job.corpus(name), "unlabelled")
    ]
    network = _network(recipe, [name for name, _ in phrases], talk, len(concepts)).to(device).eval()
    owners = torch.tensor([at for _, at in phrases], device=device)
    totals = network.centres.data.index_add(0, owners, network.embed(name for name, _ in phrases))
    network.centres.data = functional.normalize(totals)
    names = [Name(network.tokenizer.encode(name).ids, at) for name, at in phrases]

    def loss(batch: list[Name]) -> Tensor:
        wanted = torch.tensor([name.concept for name in batch], device=device)
        likeness = (
            network([name.tokens for name in batch]) @ functional.normalize(network.centres).T
        )
        rivals = likeness.float().masked_fill(task_of != task_of[wanted, None], -1)
        return functional.cross_entropy(rivals * recipe.sharpness, wanted)

    fit(
        network,
        lambda random: by_length(
            names, lambda name: len(name.tokens), recipe.schedule.batch_tokens, random
        ),
        loss,
        lambda: mean(_dev_accuracy(network, corpus) for corpus in corpora),
        recipe.schedule,
        job,
        identity=recipe,
    )
    _write(network, shipped, recipe.threshold, job.output)
    return corpora


def _shipped_task(shipped: Vocabulary, recipe: Recipe) -> list[Concept]:
    """Our common concepts, and a few names each of some rare ones, to learn medical synonyms."""
    random = Random(recipe.schedule.seed)
    embedded = [concept for concept in shipped.concepts if concept.type != "drug"]
    rare = random.sample(
        [c for c in embedded if not c.common and len(c.names) > 2], recipe.rare_concepts
    )
    return [
        *(replace(c, names=c.names[:24]) for c in embedded if c.common),
        *(replace(c, names=tuple(random.sample(c.names, 3))) for c in rare),
    ]


def _network(recipe: Recipe, phrases: list[str], talk: list[str], concepts: int) -> Network:
    shape, weights, tokenizer = read_pretrained(recipe.encoder, _LONGEST_PHRASE, outputs=1)
    tokenizer, kept = _pruned(tokenizer, phrases, talk)
    weights["encoder.words.weight"] = weights["encoder.words.weight"][kept]
    weights |= {"head.weight": torch.eye(shape.width), "head.bias": torch.zeros(shape.width)}
    scorer = TokenScorer(replace(shape, vocabulary=len(kept), outputs=shape.width), dropout=0.1)
    scorer.load_state_dict(weights)
    scorer.encoder.words.requires_grad_(False)
    return Network(scorer, tokenizer, concepts)


def _pruned(
    tokenizer: Tokenizer, phrases: list[str], talk: list[str]
) -> tuple[Tokenizer, list[int]]:
    """A WordPiece tokenizer without the pieces that nobody uses, and the old ids that it keeps."""
    tokenizer.no_padding()
    tokenizer.no_truncation()
    uses = Counter(token for text in (*phrases * 3, *talk) for token in tokenizer.encode(text).ids)
    described = json.loads(tokenizer.to_str())
    last_special = max(token["id"] for token in described["added_tokens"])
    pieces = {
        at: piece
        for piece, at in described["model"]["vocab"].items()
        if at <= last_special or uses[at] >= 3 or (piece.isascii() and len(piece.lstrip("#")) < 2)
    }
    kept = sorted(pieces)
    described["model"]["vocab"] = {pieces[old]: new for new, old in enumerate(kept)}
    pruned = Tokenizer.from_str(json.dumps(described))
    pruned.enable_truncation(_LONGEST_PHRASE)
    return pruned, kept


def _dev_accuracy(network: Network, corpus: Path) -> float:
    owners = corpus_vocabulary(corpus, ("train", "dev")).common_names("symptom")
    neighbours = Neighbours(
        list(owners.values()), embedding.as_int8(network.embed(owners).cpu().numpy())
    )
    phrases = read_phrases(corpus, "dev")
    vectors = network.embed(normal_form(phrase.text) for phrase in phrases).cpu().numpy()
    found = (concept for concept, _ in neighbours.nearest(embedding.as_int8(vectors)))
    return mean(c.id == phrase.concept for c, phrase in zip(found, phrases, strict=True))


def _write(network: Network, shipped: Vocabulary, threshold: float, output: Path) -> None:
    config = embedding.LinkerConfig(threshold, network.encoder.shape)
    with writing_bundle(output, kind="linking", task="linking", config=config) as folder:
        export(network.encoder, folder / embedding.GRAPH)
        network.tokenizer.save(str(folder / embedding.TOKENIZER), pretty=False)
        names = list(shipped.common_names(*_EMBEDDED_TYPES))
        (folder / embedding.NAMES).write_text("\n".join(names), "utf-8")
        np.save(folder / embedding.VECTORS, embedding.Embedder(folder)(names))
