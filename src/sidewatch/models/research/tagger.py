"""Whole-word entities, each with a confidence, from a text of any length."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, softmax

from sidewatch.errors import SidewatchError, needs_extra
from sidewatch.models.bundle import Bundle, open_bundle
from sidewatch.models.research.architecture import Architecture, Share, Table
from sidewatch.models.research.negation import is_negated
from sidewatch.models.research.passages import Passage, passages
from sidewatch.models.tagging import (
    OUTSIDE,
    Floats,
    best_paths,
    legal_transitions,
    spans_of,
    tag_count,
)
from sidewatch.models.windows import Window, windows
from sidewatch.records import Analysis, Entity
from sidewatch.settings import Settings

with needs_extra("train"):
    import torch
    from torch import Tensor, nn

    from sidewatch.models.research.embedder import Tokens
    from sidewatch.models.research.network import Body, one_thread, restore

KIND = "research.tagger"
_OVERLAP = 8
_SUREST = 1e-4


class TaggerConfig(Table, frozen=True, kw_only=True):
    network: Architecture
    types: tuple[str, ...]
    crf: bool = True
    floor: Share = 0.4
    """An entity with less confidence is left out."""
    calibration: tuple[float, float] = (1.0, 0.0)
    """The slope and shift, in log odds, from a raw confidence to how often it is right."""
    deniable: tuple[str, ...] = ()
    """The types that are marked as negated where the text denies them."""


class Tagged(NamedTuple):
    """A passage, each word's best tag, and the probability of that tag."""

    passage: Passage
    tags: list[int]
    confidence: Floats


class Tagger(nn.Module):
    transitions: Tensor

    def __init__(self, config: TaggerConfig, version: str = "") -> None:
        super().__init__()
        self.config, self.version, self.floor = config, version, config.floor
        self.body = Body(config.network)
        self.head = nn.Linear(self.body.width, tag_count(len(config.types)))
        self.register_buffer("transitions", torch.from_numpy(legal_transitions(len(config.types))))

    def forward(self, batch: Sequence[Tokens]) -> Tensor:
        scores: Tensor = self.head(self.body(batch))
        return scores

    def analyze(self, texts: Sequence[str], about: Sequence[str | None] = ()) -> list[Analysis]:
        # One by one, since in a batch the rounding would depend on a text's neighbours.
        with one_thread():
            return [Analysis(text, entities=self.entities([text])[0]) for text in texts]

    def entities(self, texts: Sequence[str]) -> list[tuple[Entity, ...]]:
        return [self.entities_in(parts) for parts in self.tag(texts)]

    def entities_in(self, parts: Sequence[Tagged]) -> tuple[Entity, ...]:
        """An entity is as sure as its least sure word."""
        found, (slope, shift) = [], self.config.calibration
        for (text, words), tags, confidence in parts:
            for first, stop, kind in spans_of(tags):
                start, end = words[first][0], words[stop - 1][1]
                score = round(
                    float(expit(slope * log_odds(confidence[first:stop].min()) + shift)), 4
                )
                if score >= self.floor:
                    name = self.config.types[kind]
                    negated = name in self.config.deniable and is_negated(text, start, end)
                    found.append(
                        Entity(start, end, text[start:end], name, negated=negated, score=score)
                    )
        return tuple(found)

    def tag(self, texts: Sequence[str]) -> list[list[Tagged]]:
        by_text = [passages(text, self.config.network.words) for text in texts]
        emissions = self._emissions([passage for parts in by_text for passage in parts])
        paths = best_paths(emissions, self.transitions.cpu().numpy())
        decoded = (
            (path, _confidence(scores, np.array(path)))
            for scores, path in zip(emissions, paths, strict=True)
        )
        return [[Tagged(passage, *next(decoded)) for passage in parts] for parts in by_text]

    def windows(self, passage: Passage) -> list[Window]:
        return windows(len(passage.words), self.config.network.words, _OVERLAP)

    def _emissions(self, parts: Sequence[Passage]) -> list[Floats]:
        inputs = [
            self.body.embedder.tokenize(passage.part(window.start, window.end))
            for passage in parts
            for window in self.windows(passage)
        ]
        rows = iter(self.body.infer(self, inputs))
        return [
            np.concatenate(
                [
                    next(rows)[keep_start - start : keep_end - start].numpy()
                    for start, _, keep_start, keep_end in self.windows(passage)
                ]
            )
            for passage in parts
        ]


def log_odds(chance: float) -> float:
    return float(logit(min(max(float(chance), _SUREST), 1 - _SUREST)))


def _confidence(emissions: Floats, path: NDArray[np.intp]) -> Floats:
    """Each tag's probability and, where an entity ends, also that it does not go on."""
    chances, places = softmax(emissions, axis=1), np.arange(len(path))
    confidence: Floats = chances[places, path]
    inside = path + path % 2
    ends = places[:-1][(path[:-1] != OUTSIDE) & (path[1:] != inside[:-1])]
    confidence[ends] *= 1 - chances[ends + 1, inside[ends]]
    return confidence


def load(bundle: Bundle, settings: Settings) -> Tagger:
    return restore(Tagger(bundle.config(TaggerConfig), bundle.manifest.digest), bundle, settings)


def open_tagger(name_or_folder: str, settings: Settings) -> Tagger:
    return load(tagger_bundle(name_or_folder), settings)


def tagger_bundle(name_or_folder: str) -> Bundle:
    bundle = open_bundle(name_or_folder)
    if bundle.manifest.kind != KIND:
        raise SidewatchError(f"'{name_or_folder}' is not a research tagger, such as 'clinical'.")
    return bundle
