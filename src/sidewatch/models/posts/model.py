"""Turn the networks' scores into what a post says."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import compress, islice
from typing import Annotated, NamedTuple

import numpy as np
from more_itertools import sliced
from msgspec import Meta, Struct

from sidewatch.models.bundle import Bundle
from sidewatch.models.gpu_sharing import device_in_use
from sidewatch.models.linking import Linker
from sidewatch.models.posts import context, harm, layout
from sidewatch.models.posts.entities import Found, Input, find_entities
from sidewatch.models.posts.pairing import candidate_pairs, choose_relations
from sidewatch.models.posts.reading import read
from sidewatch.models.posts.scores import Scorer, Scores, open_scorer, sigmoid
from sidewatch.records import Analysis, Relation, Situation, Voice
from sidewatch.settings import Settings
from sidewatch.text import cleaning
from sidewatch.text.vocabulary import load_vocabulary

DECODER_VERSION = 2
"""Part of the analyser's version: raise it when the same scores would be read differently."""
ON_GPU = "~gpu"
"""Ends the version on a GPU, where the same model gives results that differ by rounding."""

_POSTS_AT_ONCE = {"cpu": 512, "cuda": 4096}
_BASIC = len(layout.BASIC_QUESTIONS)


Chance = Annotated[float, Meta(ge=0, le=1)]


class PassOn(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The accurate model reads a post again if the fast one gives it any of these chances."""

    reaction: Chance = 0.1
    situation: Chance = 0.07
    negation: Chance = 0.1


class SecondReading(NamedTuple):
    scorer: Scorer
    pass_on: PassOn


def load(bundle: Bundle, settings: Settings) -> "PostModel":
    return PostModel(open_scorer(bundle, settings.device), None, bundle.manifest.digest, settings)


class PostModel:
    def __init__(
        self, first: Scorer, second: SecondReading | None, digest: str, settings: Settings
    ) -> None:
        vocabulary, device = load_vocabulary(settings), device_in_use(settings.device)
        self._first, self._second = first, second
        self._vocabulary = vocabulary
        self._important = {concept.id for concept in vocabulary.concepts if concept.important}
        self._linker = Linker(vocabulary, device=device)
        self._posts_at_once = _POSTS_AT_ONCE[device]
        parts = digest, cleaning.VERSION, DECODER_VERSION, self._linker.version
        # The vocabulary's is kept apart, so that a new name restarts only its own baseline.
        self.version = hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
        self.version += f"/{vocabulary.version}"
        self.version += ON_GPU if device == "cuda" else ""

    def analyze(self, texts: Sequence[str], about: Sequence[str | None] = ()) -> list[Analysis]:
        results: list[Analysis] = []
        for group in sliced(range(len(texts)), self._posts_at_once):
            posts = [self._input(texts[at], about[at] if about else None) for at in group]
            analyses = self._analyze([post for post in posts if post.reading.words])
            results += (next(analyses) if post.reading.words else _blank(post) for post in posts)
        return results

    def _input(self, text: str, about: str | None) -> Input:
        drug = self._vocabulary.by_id.get(about) if about else None
        return Input(text, drug, read(text, drug.name if drug else None))

    def _analyze(self, posts: Sequence[Input]) -> Iterator[Analysis]:
        if not posts:
            return iter(())
        scores = self._first.score([post.reading for post in posts])
        if not self._second or not (again := self._doubtful(scores, self._second.pass_on)).any():
            return self._interpret(posts, self._first, scores)
        plain, doubtful = (list(compress(posts, some)) for some in (~again, again))
        second = self._second.scorer
        analyses = (
            self._interpret(plain, self._first, scores.of(~again)),
            self._interpret(doubtful, second, second.score([post.reading for post in doubtful])),
        )
        return (next(analyses[twice]) for twice in again.tolist())

    def _doubtful(self, scores: Scores, pass_on: PassOn) -> np.ndarray:
        chances = self._first.chances(scores)
        situations = (chances[:, _BASIC:] >= pass_on.situation).any(axis=1)
        again = (chances[:, 0] >= pass_on.reaction) | situations
        again[scores.posts[sigmoid(scores.outputs[:, layout.NEGATION]) >= pass_on.negation]] = True
        return np.asarray(again)

    def _interpret(
        self, posts: Sequence[Input], scorer: Scorer, scores: Scores
    ) -> Iterator[Analysis]:
        found = find_entities(posts, scores, self._linker)
        pairs = [candidate_pairs([entity.type for entity in one.entities]) for one in found]
        ends = [
            (one.rows[a], one.rows[b])
            for one, own in zip(found, pairs, strict=True)
            for a, b in own
        ]
        drugs, conditions = np.array(ends, np.intp).reshape(-1, 2).T
        related = iter(scorer.relations(scores, drugs, conditions).round(4).tolist())
        chances = scorer.chances(scores).round(4)
        answers = chances >= [decision.threshold for decision in scorer.decisions]
        for post, one, own, chance, answer in zip(
            posts, found, pairs, chances.tolist(), answers.tolist(), strict=True
        ):
            relations = own and choose_relations(
                one.entities, own, islice(related, len(own)), answer[0]
            )
            analysis = self._analysis(post.text, one, relations or [], scores, chance, answer)
            yield context.settled(analysis) if post.about else analysis

    def _analysis(
        self,
        text: str,
        found: Found,
        relations: list[Relation],
        scores: Scores,
        chances: list[float],
        answers: list[bool],
    ) -> Analysis:
        adr, serious, personal, figurative, *happened = answers
        voice: Voice = "figurative" if figurative and not adr else "general"
        voice = "personal" if personal else voice
        situations: tuple[Situation, ...] = ()
        if adr and relations:
            relations = harm.qualified(
                relations,
                found.entities,
                scores.outputs[found.rows],
                serious=serious,
                important=self._important,
            )
        if voice != "figurative" and any(happened):
            each = zip(layout.SITUATIONS, chances[_BASIC:], happened, strict=True)
            present = {kind: chance for kind, chance, yes in each if yes}
            situations = tuple(harm.situations(present, found.entities, scores.outputs[found.rows]))
        return Analysis(
            text,
            adr=adr,
            adr_score=chances[0],
            voice=voice,
            serious=adr and (serious or any(relation.serious for relation in relations)),
            entities=tuple(found.entities),
            relations=tuple(relations),
            situations=situations,
        )


def _blank(post: Input) -> Analysis:
    return Analysis(post.text, adr=False, adr_score=0.0, voice="general", serious=False)
