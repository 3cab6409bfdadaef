"""Turn the spans that a network found into linked entities of the posts as they were written."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sidewatch.models.linking import Linker, Request
from sidewatch.models.posts import layout
from sidewatch.models.posts.reading import Reading
from sidewatch.models.posts.scores import Scores
from sidewatch.models.tagging import OUTSIDE
from sidewatch.records import Entity
from sidewatch.text.vocabulary import Concept


class Input(NamedTuple):
    text: str
    about: Concept | None
    reading: Reading


class Found(NamedTuple):
    """A post's entities. The drug that it is about, if any, is the first."""

    entities: list[Entity]
    rows: list[int]
    """Each entity's row in the batch's scores."""


def find_entities(posts: Sequence[Input], scores: Scores, linker: Linker) -> list[Found]:
    tags = scores.outputs[:, layout.TAGS].astype(float)
    weights = np.exp(tags - tags.max(axis=1, keepdims=True))
    chances = (1 - weights[:, OUTSIDE] / weights.sum(axis=1)).round(4).tolist()
    negated = (scores.outputs[:, layout.NEGATION] > 0).tolist()
    spans = np.stack([scores.posts, scores.starts, scores.ends, scores.kinds], axis=1).tolist()

    found = [Found([], []) for _ in posts]
    places, requests = [], []
    current, ends, taken = -1, [0], 0
    for row, (post, first, stop, kind) in enumerate(spans):
        text, about, reading = posts[post]
        if post != current:
            current, ends, taken = post, reading.ends(), 0
        if about and first < reading.title:
            drug = Entity(0, 0, "", "drug", about.id, about.name, from_context=True)
            found[post].entities.append(drug)
            found[post].rows.append(row)
        elif place := _without_edge_marks(reading.words, ends, first, stop):
            start, end = reading.view.to_original(*place)
            if start >= taken:  # Otherwise both lie in one rewrite, such as a run of emoji.
                taken, phrase = end, reading.view.text[place[0] : place[1]]
                places.append((post, row, start, end))
                requests.append(Request(phrase, layout.TYPES[kind], text, start))

    linked = zip(places, requests, linker.link_all(requests), strict=True)
    for (post, row, start, end), request, concept in linked:
        entity = Entity(
            start,
            end,
            request.post[start:end],
            concept.type if concept else request.type,
            concept.id if concept else None,
            concept.name if concept else None,
            negated[row],
            chances[row],
        )
        found[post].entities.append(entity)
        found[post].rows.append(row)
    return found


def _without_edge_marks(
    words: list[str], ends: list[int], first: int, stop: int
) -> tuple[int, int] | None:
    """Where the words lie in the view, less a leading '#' or a trailing comma and the like."""
    while first < stop and not words[first].lstrip()[0].isalnum():
        first += 1
    while first < stop and words[stop - 1][-1] in ".,;:!?#/-(\"'":
        stop -= 1
    return (ends[first] - len(words[first].lstrip()), ends[stop - 1]) if first < stop else None
