"""Teach an encoder to put the names of one concept together.

Each vocabulary is a classification task of its own, because they draw their lines differently.
The classes are thrown away afterwards, so the encoder serves any vocabulary.
"""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from random import Random
from statistics import mean
from typing import Any, NamedTuple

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
from sidewatch.models.pretrained import read_pretrained
from sidewatch.settings import Settings
from sidewatch.text.vocabulary import Concept, Vocabulary, load_vocabulary, normal_form
from sidewatch.training.examples import read_split
from sidewatch.training.export import export
from sidewatch.training.linking.corpus import corpus_vocabulary
from sidewatch.training.linking.labelled import labelled_phrases
from sidewatch.training.linking.lessons import Lessons
from sidewatch.training.recipe import Job, Schedule, parse_recipe
from sidewatch.training.trainer import fit, mixed_precision, prepare

_LONGEST_PHRASE = 32
_MOST_NAMES = 40
_EMBEDDED_TYPES = ("symptom", "test", "treatment")


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    encoder: str
    corpora: list[str]
    talk: list[str]
    rare_concepts: int
    corpus_share: float
    dimensions: int
    sharpness: float
    margin: float
    no_concept_likeness: float
    threshold: float
    labelled_threshold: float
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

    def forward(self, rows: Sequence[Sequence[int]], part: nn.Module | None = None) -> Tensor:
        """The direction of the tokens' sum, out of the whole encoder or of a `part` of it."""
        tokens, real = (torch.from_numpy(part).to(self.centres.device) for part in padded(rows))
        outputs = (part or self.encoder)(tokens, real).float()
        return functional.normalize((outputs * real[..., None]).sum(1))

    @torch.no_grad()
    def embed(self, phrases: Iterable[str], part: nn.Module | None = None) -> Tensor:
        rows = [self.tokenizer.encode(phrase).ids for phrase in phrases]
        batches = by_length(range(len(rows)), lambda at: len(rows[at]), 2000)
        with mixed_precision(self.centres.device):
            vectors = torch.cat([self([rows[at] for at in batch], part) for batch in batches])
        return vectors[torch.tensor(list(chain.from_iterable(batches))).argsort()]


def train_linker(table: Mapping[str, Any], job: Job) -> list[Path]:
    """Write the bundle, and return the corpora that it learnt from."""
    recipe = parse_recipe(table, Recipe)
    device = prepare(recipe.schedule, job)
    corpora = [job.corpus(name) for name in recipe.corpora]
    shipped = load_vocabulary(Settings())
    labelled, dev = (_labelled(corpora[0].parent, split) for split in ("train", "dev"))
    lessons = Lessons(
        [
            _shipped_task(shipped, recipe),
            *(corpus_vocabulary(corpus, ("train",)).concepts for corpus in corpora),
        ],
        labelled,
    )
    talk = [
        post.text for name in recipe.talk for post in read_split(job.corpus(name), "unlabelled")
    ]
    texts = [text for text, _ in (*lessons.names, *lessons.contrasts(Random(0)))]
    network = _network(recipe, texts, talk, lessons.no_concept).to(device).eval()
    _start_from_the_names(network, lessons)
    offsets = lessons.offsets(recipe.margin).to(device)

    def batches(random: Random) -> list[list[Name]]:
        drawn = lessons.epoch(random, recipe.corpus_share)
        names = [Name(network.tokenizer.encode(text).ids, concept) for text, concept in drawn]
        return by_length(names, lambda name: len(name.tokens), recipe.schedule.batch_tokens, random)

    def loss(batch: list[Name]) -> Tensor:
        wanted = torch.tensor([name.concept for name in batch], device=device)
        vectors = network([name.tokens for name in batch])
        likeness = (vectors @ functional.normalize(network.centres).T).float()
        # A phrase that states no condition should be less like every concept than this.
        likeness = functional.pad(likeness, (0, 1), value=recipe.no_concept_likeness)
        return functional.cross_entropy((likeness + offsets[wanted]) * recipe.sharpness, wanted)

    fit(
        network,
        batches,
        loss,
        lambda: _dev_accuracy(network, dev, lessons),
        recipe.schedule,
        job,
        identity=recipe,
    )
    written = [(text, lessons.ids[concept]) for text, concept in lessons.contrasts(Random(0))]
    _write(network, shipped, [*written, *labelled, *dev], recipe, job.output)
    return corpora


def _labelled(corpora: Path, split: str) -> list[tuple[str, str | None]]:
    return [(normal_form(one.phrase), concept) for one, concept in labelled_phrases(corpora, split)]


def _start_from_the_names(network: Network, lessons: Lessons) -> None:
    """The head keeps the directions in which names differ most. A centre is its names' mean."""
    named = [(text, concept) for text, concept in lessons.names if concept != lessons.no_concept]
    wide = network.embed((text for text, _ in named), network.encoder.encoder)
    directions = torch.linalg.eigh(wide.T @ wide).eigenvectors[:, -network.centres.shape[1] :]
    network.encoder.head.weight.data = directions.T.contiguous()
    owners = torch.tensor([concept for _, concept in named], device=wide.device)
    network.centres.data = functional.normalize(
        network.centres.data.index_add(0, owners, wide @ directions)
    )


def _shipped_task(shipped: Vocabulary, recipe: Recipe) -> list[Concept]:
    """Our common concepts, and a few names each of some rare ones, to learn medical synonyms."""
    random = Random(recipe.schedule.seed)
    embedded = [concept for concept in shipped.concepts if concept.type != "drug"]
    rare = random.sample(
        [c for c in embedded if not c.common and len(c.names) > 2], recipe.rare_concepts
    )
    return [
        *(replace(c, names=c.names[:_MOST_NAMES]) for c in embedded if c.common),
        *(replace(c, names=tuple(random.sample(c.names, 3))) for c in rare),
    ]


def _network(recipe: Recipe, phrases: list[str], talk: list[str], concepts: int) -> Network:
    shape, weights, tokenizer = read_pretrained(recipe.encoder, _LONGEST_PHRASE, outputs=1)
    tokenizer, kept = _pruned(tokenizer, phrases, talk)
    weights["encoder.words.weight"] = weights["encoder.words.weight"][kept]
    size = recipe.dimensions
    weights |= {"head.weight": torch.zeros(size, shape.width), "head.bias": torch.zeros(size)}
    scorer = TokenScorer(replace(shape, vocabulary=len(kept), outputs=size), dropout=0.1)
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


def _dev_accuracy(
    network: Network, dev: Sequence[tuple[str, str | None]], lessons: Lessons
) -> float:
    """How often a held-out phrase is nearest to the centre of its own concept."""
    phrases = [(text, lessons.place[concept]) for text, concept in dev if concept]
    centres = functional.normalize(network.centres[: len(lessons.place)])
    nearest: list[int] = (
        (network.embed(text for text, _ in phrases) @ centres.T).argmax(dim=1).tolist()
    )
    return mean(found == wanted for found, (_, wanted) in zip(nearest, phrases, strict=True))


def _write(
    network: Network,
    shipped: Vocabulary,
    labelled: Sequence[tuple[str, str | None]],
    recipe: Recipe,
    output: Path,
) -> None:
    config = embedding.LinkerConfig(
        recipe.threshold, network.encoder.shape, recipe.labelled_threshold
    )
    with writing_bundle(output, kind="linking", task="linking", config=config) as folder:
        sample = [network.tokenizer.encode(text).ids for text, _ in labelled[::10]]
        export(network.encoder, folder / embedding.GRAPH, sample)
        network.tokenizer.save(str(folder / embedding.TOKENIZER), pretty=False)
        embedding.write_index(folder, list(shipped.common_names(*_EMBEDDED_TYPES)), labelled)
