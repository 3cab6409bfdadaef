"""New labelled posts, made by joining two."""

from collections.abc import Iterator, Sequence
from random import Random

from msgspec.structs import replace

from sidewatch.training.examples import Example, Link

JOINTS = (". ", ", ", " and ", ", then ", " but ", " ")
_LONGEST_POST = 120


def joined(posts: Sequence[Example], count: int, random: Random) -> Iterator[Example]:
    """Two short posts as one, which teaches that each drug keeps its own conditions."""
    posts = [
        post
        for post in posts
        if post.relations and post.voice == "personal" and len(post.text) <= _LONGEST_POST
    ]
    for _ in range(count if len(posts) > 1 else 0):
        first, second = random.sample(posts, 2)
        text, entities = first.text + random.choice(JOINTS), first.entities or ()
        shift, before = len(text), len(entities)
        moved = (
            replace(e, start=e.start + shift, end=e.end + shift) for e in second.entities or ()
        )
        links = (Link(r.type, r.head + before, r.tail + before) for r in second.relations or ())
        yield Example(
            text + second.text,
            adr=first.adr or second.adr,
            voice="personal",
            serious=first.serious or second.serious,
            entities=(*entities, *moved),
            relations=(*(first.relations or ()), *links),
        )
