"""What the model found but could not link, and so no series counts."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from sidewatch.records import Analysis, Entity
from sidewatch.text.vocabulary import normal_form


class Unlinked(Struct, frozen=True):
    name: str
    type: str
    posts: int


def most_unlinked(
    analyses: Iterable[Analysis], limit: int, effects: bool = False
) -> list[Unlinked]:
    """With `effects`, only the conditions that a post blames on a drug."""
    posts: Counter[tuple[str, str]] = Counter()
    for analysis in analyses:
        entities = _adverse_effects(analysis) if effects else analysis.entities
        posts.update({(normal_form(e.text), e.type) for e in entities if not e.concept})
    ranked = sorted(posts.items(), key=lambda item: (-item[1], item[0]))
    return [Unlinked(name, kind, count) for (name, kind), count in ranked if name][:limit]


def _adverse_effects(analysis: Analysis) -> list[Entity]:
    return [
        analysis.entities[r.condition] for r in analysis.relations if r.type == "adverse_effect"
    ]
