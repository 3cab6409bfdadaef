"""Keep the drug that a post is about only where the post says something of it."""

from msgspec.structs import replace

from sidewatch.records import Analysis


def settled(analysis: Analysis) -> Analysis:
    """The first entity is from context. It gives way to the post's own mention of that drug.

    Otherwise it moves to the end if anything is blamed on it, and is dropped if not: a title is
    not one more mention for each reply.
    """
    about, *entities = analysis.entities
    named = [
        at for at, one in enumerate(entities) if one.concept == about.concept and not one.negated
    ]
    place = named[0] if named else len(entities)
    blamed = 0 in [r.drug for r in analysis.relations] + [s.drug for s in analysis.situations]
    # As in "the side effects were awful": a reaction, and nothing else that it could be of.
    unspecified = analysis.adr and not entities
    if not named and (blamed or unspecified):
        entities.append(about)
    return replace(
        analysis,
        entities=tuple(entities),
        relations=tuple(
            replace(r, drug=r.drug - 1 if r.drug else place, condition=r.condition - 1)
            for r in analysis.relations
        ),
        situations=tuple(
            one if one.drug is None else replace(one, drug=one.drug - 1 if one.drug else place)
            for one in analysis.situations
        ),
    )
