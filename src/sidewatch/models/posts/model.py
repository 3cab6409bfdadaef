"""Turn the network's scores into what a post says."""

import hashlib
import math
from collections.abc import Sequence
from itertools import chain

from tokenizers import Tokenizer

from sidewatch.models.backends import Backend, open_backend
from sidewatch.models.bundle import Bundle
from sidewatch.models.linking import Linker
from sidewatch.models.linking.makers import means_the_maker
from sidewatch.models.posts import layout
from sidewatch.models.posts.pairing import candidate_pairs, choose_relations
from sidewatch.models.posts.reading import Reader, Reading
from sidewatch.models.posts.scores import Scorer, Scores, sigmoid
from sidewatch.models.tagging import WordSpan
from sidewatch.records import Analysis, Entity, Relation, Voice
from sidewatch.settings import Settings
from sidewatch.text import cleaning
from sidewatch.text.vocabulary import Vocabulary, load_vocabulary

DECODER_VERSION = 1
"""Part of the analyser's version: raise it when the same scores would be read differently."""

_POSTS_AT_ONCE = 512


def load(bundle: Bundle, settings: Settings) -> "PostModel":
    shape = bundle.config(layout.Config).shape
    backend = open_backend(bundle.folder / layout.GRAPH, shape, settings.device)
    return PostModel(bundle, backend, load_vocabulary(settings))


def open_reader(bundle: Bundle) -> Reader:
    tokenizer = Tokenizer.from_file(str(bundle.folder / layout.TOKENIZER))
    return Reader(tokenizer, bundle.config(layout.Config).shape.positions)


class PostModel:
    def __init__(self, bundle: Bundle, backend: Backend, vocabulary: Vocabulary) -> None:
        config = bundle.config(layout.Config)
        self._reader = open_reader(bundle)
        self._scorer = Scorer(backend, config)
        self._decisions = [config.decisions[question] for question in layout.QUESTIONS]
        self._linker = Linker(vocabulary)
        parts = (cleaning.VERSION, DECODER_VERSION, vocabulary.version, self._linker.version)
        self.version = hashlib.sha256(repr((bundle.manifest.digest, parts)).encode()).hexdigest()[
            :12
        ]

    def analyze(self, texts: Sequence[str], about: Sequence[str | None] = ()) -> list[Analysis]:
        starts = range(0, len(texts), _POSTS_AT_ONCE)
        groups = (self._analyze(texts[start : start + _POSTS_AT_ONCE]) for start in starts)
        return list(chain.from_iterable(groups))

    def _analyze(self, texts: Sequence[str]) -> list[Analysis]:
        readings = list(map(self._reader.read, texts))
        return list(map(self._interpret, texts, readings, self._scorer.score(readings)))

    def _interpret(self, text: str, reading: Reading, scores: Scores) -> Analysis:
        if not reading.words:
            return Analysis(text, adr=False, adr_score=0.0, voice="general", serious=False)
        chances = [
            round(sigmoid(decision.slope * logit + decision.shift), 4)
            for decision, logit in zip(self._decisions, scores.answers, strict=True)
        ]
        adr, serious, personal, figurative = (
            chance >= decision.threshold
            for decision, chance in zip(self._decisions, chances, strict=True)
        )
        voice: Voice = "figurative" if figurative and not adr else "general"
        spans, entities = self._entities(text, reading, scores)
        return Analysis(
            text,
            adr=adr,
            adr_score=chances[0],
            voice="personal" if personal else voice,
            serious=adr and serious,
            entities=tuple(entities),
            relations=self._relations(spans, entities, scores, adr),
        )

    def _entities(
        self, text: str, reading: Reading, scores: Scores
    ) -> tuple[list[WordSpan], list[Entity]]:
        spans: list[WordSpan] = []
        entities: list[Entity] = []
        for span in scores.spans:
            if not (place := _without_edge_marks(reading, span)):
                continue
            start, end = reading.view.to_original(*place)
            if entities and start < entities[-1].end:
                continue  # Both lie in one rewrite, such as a run of emoji.
            kind = layout.TYPES[span.kind]
            phrase = reading.view.text[slice(*place)]
            concept = None if means_the_maker(phrase, text) else self._linker.link(phrase, kind)
            first_word = scores.words[span.start].tolist()
            spans.append(span)
            entities.append(
                Entity(
                    start,
                    end,
                    text[start:end],
                    concept.type if concept else kind,
                    concept.id if concept else None,
                    concept.name if concept else None,
                    negated=first_word[layout.NEGATION] > 0,
                    score=_chance_of_entity(first_word[layout.TAGS]),
                )
            )
        return spans, entities

    def _relations(
        self, spans: list[WordSpan], entities: list[Entity], scores: Scores, adr: bool
    ) -> tuple[Relation, ...]:
        if not (pairs := candidate_pairs([entity.type for entity in entities])):
            return ()
        logits = self._scorer.relations(scores.words, [(spans[a], spans[b]) for a, b in pairs])
        return choose_relations(entities, pairs, logits.tolist(), adr)


def _without_edge_marks(reading: Reading, span: WordSpan) -> tuple[int, int] | None:
    """Where the span lies in the view, less a leading '#' or a trailing comma and the like."""
    first, stop = span.start, span.end
    while first < stop and not reading.words[first].lstrip()[0].isalnum():
        first += 1
    while first < stop and reading.words[stop - 1][-1] in ".,;:!?#/-(\"'":
        stop -= 1
    return reading.span(first, stop) if first < stop else None


def _chance_of_entity(tag_logits: list[float]) -> float:
    peak = max(tag_logits)
    weights = [math.exp(logit - peak) for logit in tag_logits]
    return round(1 - weights[0] / sum(weights), 4)
