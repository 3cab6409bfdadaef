"""Decide which drug caused, or is taken for, which condition."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from sidewatch.models.posts.layout import CONDITIONS
from sidewatch.records import Entity, Relation

_DRUGS_EACH_SIDE = 6
# Chosen on dev posts. A wrong pair misleads an analyst more than a missed one.
_LIKELY_EFFECT = 0.7
_LIKELY_INDICATION = 0.4
_BEST_OF_A_REACTION = 0.4
_CLEAR_LEAD = 0.05


def candidate_pairs(types: Sequence[str]) -> list[tuple[int, int]]:
    """Each condition with the drugs around it and the first, as indices into a post's types."""
    drugs = [index for index, kind in enumerate(types) if kind == "drug"]
    pairs = []
    for condition, kind in enumerate(types if drugs else ()):
        if kind in CONDITIONS:
            after = bisect_left(drugs, condition)
            near = drugs[max(after - _DRUGS_EACH_SIDE, 1) : after + _DRUGS_EACH_SIDE]
            pairs += [(drug, condition) for drug in (drugs[0], *near)]
    return pairs


def choose_relations(
    entities: Sequence[Entity],
    pairs: Sequence[tuple[int, int]],
    chances: Iterable[Sequence[float]],
    adr: bool,
) -> list[Relation]:
    chosen: list[Relation] = []
    doubtful: list[Relation] = []
    for (drug, condition), (effect, indication) in zip(pairs, chances, strict=True):
        could_harm = adr and not (entities[drug].negated or entities[condition].negated)
        if could_harm and (effect >= indication or indication < _LIKELY_INDICATION):
            if effect >= _BEST_OF_A_REACTION:
                relation = Relation("adverse_effect", drug, condition, effect)
                (chosen if effect >= _LIKELY_EFFECT else doubtful).append(relation)
        elif indication >= _LIKELY_INDICATION and not entities[drug].from_context:
            chosen.append(Relation("indication", drug, condition, indication))

    # The post reports a reaction, so its likeliest pair is probably that reaction.
    if doubtful and not any(relation.type == "adverse_effect" for relation in chosen):
        chosen.append(max(doubtful, key=lambda relation: relation.score))
    if len(chosen) < 2:
        return chosen

    # A drug that is named twice relates to a condition once, by its likelier mention.
    distinct = {
        (identity(entities[r.drug]), r.condition): r
        for r in sorted(_without_crossed(chosen), key=lambda relation: relation.score)
    }
    return sorted(distinct.values(), key=lambda r: (r.condition, r.drug))


def identity(entity: Entity) -> str:
    """The same for two mentions of one thing."""
    return entity.concept or entity.text.lower()


def _without_crossed(relations: Sequence[Relation]) -> list[Relation]:
    """In "A gave me x and B gave me y", A and y each have a clearly better partner."""
    best: dict[tuple[str, int], float] = {}
    for relation in relations:
        for end in (relation.drug, relation.condition):
            best[relation.type, end] = max(best.get((relation.type, end), 0), relation.score)
    return [
        r
        for r in relations
        if r.score + _CLEAR_LEAD > min(best[r.type, r.drug], best[r.type, r.condition])
    ]
