"""The texts that teachers label, in batches that both they and their pupil can read."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from random import Random
from typing import NamedTuple

import numpy as np
from more_itertools import sliced

from sidewatch.models.batching import Integers, groups_by_length
from sidewatch.models.posts import layout
from sidewatch.models.posts.reading import TokenEncoder, read
from sidewatch.models.posts.scores import Scorer, sigmoid
from sidewatch.settings import Settings
from sidewatch.text.vocabulary import load_vocabulary
from sidewatch.training.posts.padding import Padded, padded_tokens
from sidewatch.training.posts.variants import Passage, Variants

_POSTS_AT_ONCE = 4096
_VARIANTS_FOR_A_PROCESS = 50_000


class PoolBatch(NamedTuple):
    for_teachers: Padded
    for_pupil: Padded
    words: Integers
    """How many each text has."""


def pool(
    texts: Sequence[str],
    variants: int,
    teacher: Scorer,
    encoders: tuple[TokenEncoder, TokenEncoder],
    batch_tokens: int,
    seed: int,
) -> Iterator[PoolBatch]:
    """The texts, and so many variants of them. `encoders` are the teachers' and the pupil's."""
    maker = (
        Variants(list(_passages(texts, teacher)), load_vocabulary(Settings())) if variants else None
    )
    batch = partial(_batches, maker, encoders, batch_tokens)
    parts = [
        texts,
        *(range(len(part)) for part in sliced(range(variants), _VARIANTS_FOR_A_PROCESS)),
    ]
    randoms = [Random(f"{seed} {number}") for number in range(len(parts))]
    if variants <= _VARIANTS_FOR_A_PROCESS:
        yield from chain.from_iterable(map(batch, parts, randoms))
        return
    import loky

    with loky.ProcessPoolExecutor(min(loky.cpu_count(), len(parts))) as processes:
        yield from chain.from_iterable(processes.map(batch, parts, randoms))


def _passages(texts: Sequence[str], teacher: Scorer) -> Iterator[Passage]:
    for readings in sliced([one for one in map(read, texts) if one.words], _POSTS_AT_ONCE):
        scores = teacher.score(readings)
        entities: list[list[tuple[int, int, str]]] = [[] for _ in readings]
        for post, first, stop, kind in np.stack(scores[1:5], axis=1).tolist():
            words = readings[post].words
            phrase, end = "".join(words[first:stop]).lstrip(), sum(map(len, words[:stop]))
            entities[post].append((end - len(phrase), end, layout.TYPES[kind]))
        for reading, own, chances in zip(
            readings, entities, sigmoid(scores.answers).tolist(), strict=True
        ):
            # The rarer and the more important what a post tells of, the more variants it gets.
            adr, serious, personal, _, *situations = chances
            weight = 0.25 + bool(own) * (0.25 + 0.7 * personal) + 1.5 * adr
            yield Passage(reading.view.text, own, weight + 3 * max(serious, *situations) ** 0.5)


def _batches(
    maker: Variants | None,
    encoders: tuple[TokenEncoder, TokenEncoder],
    batch_tokens: int,
    part: Sequence[str] | range,
    random: Random,
) -> list[PoolBatch]:
    """Texts that either side would read in several windows are left out."""
    texts = [maker.make(random) for _ in part] if maker and isinstance(part, range) else part
    readings = [one for one in map(read, map(str, texts)) if one.words]
    if not readings:
        return []
    taught, learnt = (encode(readings) for encode in encoders)
    short = np.flatnonzero((taught.windows == 1) & (learnt.windows == 1))
    lengths = learnt.window_lengths[learnt.windows.cumsum() - 1][short]
    batches = []
    for group in groups_by_length(lengths, batch_tokens):
        taught, learnt = (encode([readings[at] for at in short[group]]) for encode in encoders)
        batches.append(PoolBatch(padded_tokens(taught), padded_tokens(learnt), learnt.words))
    return batches
