"""What the network should say of one post, word by word. NaN marks what is not known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np
from numpy.typing import NDArray

from sidewatch.models.posts import layout
from sidewatch.models.posts.pairing import candidate_pairs
from sidewatch.models.posts.reading import Reading
from sidewatch.models.tagging import OUTSIDE, Floats, begin_tag, inside_tag
from sidewatch.training.examples import EITHER, Example

Pairs = dict[tuple[int, int], list[float]]


@dataclass(frozen=True, slots=True)
class Lesson:
    words: list[str]
    answers: Floats
    flags: Floats
    """`[word, flag]`, for `layout.FLAGS`."""
    criteria: Floats
    """`[word, criterion]`: one at the first word of a serious effect, and otherwise zero."""
    pairs: Pairs
    """From the first words of a drug and a condition to the chance of each relation."""
    drugs: list[int]
    """The words that each are a whole drug name."""
    allowed: NDArray[np.bool_] | None
    """The tags that each word may have."""
    title: int = 0


def answers_of(example: Example) -> Floats:
    """The labels' answers to `layout.QUESTIONS`."""
    voices = set(example.voice.split(EITHER)) if example.voice else {"personal", "general"}
    known = len(voices) == 1
    personal = "personal" in voices if known or "personal" not in voices else None
    figurative = "figurative" in voices if known and not personal else None
    present = {situation.type for situation in example.situations or ()}
    happened = [None if example.situations is None else one in present for one in layout.SITUATIONS]
    return np.array([example.adr, example.serious, personal, figurative, *happened], np.float32)


def from_labels(example: Example, reading: Reading) -> Lesson:
    count = len(reading.words)
    entities = example.entities or ()
    places = [_words_of(reading, entity.start, entity.end) for entity in entities]
    allowed = np.zeros((count, layout.TAGS.stop), bool)
    allowed[:] = _tags(example.unmarked, begin_tag, inside_tag)
    allowed[:, OUTSIDE] = True
    flags = np.full((count, len(layout.FLAGS)), np.nan, np.float32)
    criteria = np.zeros((count, len(layout.CRITERIA)), np.float32)
    marked = np.zeros(count, bool)
    kept: list[int] = []
    for index in sorted(range(len(entities)), key=lambda i: (places[i][0], -places[i][1])):
        (first, stop), types = places[index], entities[index].type.split(EITHER)
        if first >= stop or marked[first:stop].any():
            continue
        kept.append(index)
        marked[first:stop] = True
        if "none" in types:  # Some part of it may be an entity.
            allowed[first:stop] |= _tags(types, begin_tag, inside_tag)
            continue
        allowed[first], allowed[first + 1 : stop] = (
            _tags(types, begin_tag),
            _tags(types, inside_tag),
        )
        flags[first] = _flags_of(example, index)
        criteria[first] = [entities[index].serious == name for name in layout.CRITERIA]

    pairs: Pairs = {}
    if example.relations is not None:
        given = {(link.type, link.head, link.tail) for link in example.relations}
        for a, b in candidate_pairs([entities[index].type.split(EITHER)[0] for index in kept]):
            chances = [float((kind, kept[a], kept[b]) in given) for kind in layout.RELATIONS]
            pairs[places[kept[a]][0], places[kept[b]][0]] = chances
    drugs = [places[index] for index in kept if entities[index].type == "drug"]
    return Lesson(
        reading.words,
        answers_of(example),
        flags,
        criteria,
        pairs,
        [first for first, stop in drugs if stop == first + 1],
        None if example.entities is None else allowed,
    )


def _flags_of(example: Example, index: int) -> list[bool | None]:
    entities = example.entities or ()
    entity, situations = entities[index], example.situations
    negated = entity.negated or (None if example.unmarked else False)
    if entity.type == "drug":
        # Labels give a situation to one mention of its drug, which says nothing of the others.
        names = [example.text[one.start : one.end].lower() for one in entities]
        flags: dict[str, bool | None] = {one.type: False for one in situations or ()}
        for one in situations or ():
            if one.drug is not None and names[one.drug] == names[index]:
                flags[one.type] = one.drug == index or flags[one.type] or None
        return [negated, None, None, *map(flags.get, layout.SITUATIONS)]
    complete = situations is not None
    on_stopping = entity.on_stopping or (False if complete and example.adr else None)
    said = example.serious is False or any(one.serious for one in entities)
    serious = bool(entity.serious) if said else None
    return [negated, on_stopping, serious, *[None] * len(layout.SITUATIONS)]


def with_other_drugs(lesson: Lesson, names: Sequence[str], random: Random) -> Lesson:
    """The same lesson about other drugs, so that no drug's name comes to predict a reaction."""
    words = list(lesson.words)
    swaps: dict[str, str] = {}
    for index in lesson.drugs:
        old = words[index].lstrip()
        new = swaps.setdefault(old.lower(), random.choice(names))
        new = new.upper() if old.isupper() else new.title() if old[0].isupper() else new
        words[index] = words[index].removesuffix(old) + new
    return replace(lesson, words=words)


def _words_of(reading: Reading, start: int, end: int) -> tuple[int, int]:
    first, stop = reading.words_at(start, end)
    return first + (first < stop and reading.words[first].endswith("#")), stop


def _tags(types: Sequence[str], *makers: Callable[[int], int]) -> NDArray[np.bool_]:
    row = np.zeros(layout.TAGS.stop, bool)
    row[[make(k) for make in makers for k, name in enumerate(layout.TYPES) if name in types]] = True
    return row
