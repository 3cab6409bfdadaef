"""What the model found but could not link, and so no series counts."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from sidewatch.records import Analysis
from sidewatch.text.vocabulary import normal_form


class Unlinked(Struct, frozen=True):
    name: str
    type: str
    posts: int


def most_unlinked(analyses: Iterable[Analysis], limit: int) -> list[Unlinked]:
    posts: Counter[tuple[str, str]] = Counter()
    for analysis in analyses:
        posts.update({(normal_form(e.text), e.type) for e in analysis.entities if not e.concept})
    ranked = sorted(posts.items(), key=lambda item: (-item[1], item[0]))
    return [Unlinked(name, kind, count) for (name, kind), count in ranked if name][:limit]
