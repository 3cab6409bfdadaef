"""What kind of harm a post tells of: serious reactions, effects of stopping, and situations.

`outputs` has a row of the network's outputs for each of the post's entities.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from sidewatch.models.posts import layout
from sidewatch.models.posts.pairing import identity
from sidewatch.models.tagging import Floats
from sidewatch.records import Criterion, Entity, Relation, Situation, SituationType

# All are logits.
_LIKELY_SERIOUS = 0.0
_LIKELY_ON_STOPPING = 0.0
_LIKELY_IN_SITUATION = 0.0
_PLAUSIBLY_IN_SITUATION = -2.0


def qualified(
    relations: Sequence[Relation],
    entities: Sequence[Entity],
    outputs: Floats,
    *,
    serious: bool,
    important: Collection[str],
) -> list[Relation]:
    """Say of each adverse effect whether it is serious, and whether it came on stopping."""
    effects = {r.condition for r in relations if r.type == "adverse_effect"}
    criteria: dict[int, Criterion] = {
        at: "medically_important" for at in effects if entities[at].concept in important
    }
    if serious and effects:
        logits = outputs[:, layout.SERIOUS].tolist()
        # The post is serious as a whole, so at least its likeliest effect is.
        enough = min(_LIKELY_SERIOUS, max(logits[at] for at in effects))
        criteria |= {at: _criterion(outputs[at]) for at in effects if logits[at] >= enough}
    stopping = (outputs[:, layout.ON_STOPPING] > _LIKELY_ON_STOPPING).tolist()
    return [
        replace(r, serious=criteria.get(r.condition), on_stopping=stopping[r.condition])
        if r.type == "adverse_effect"
        else r
        for r in relations
    ]


def situations(
    chances: Mapping[SituationType, float], entities: Sequence[Entity], outputs: Floats
) -> Iterator[Situation]:
    """Give each situation to the drugs that it belongs to, or else to none."""
    drugs = [
        at for at, entity in enumerate(entities) if entity.type == "drug" and not entity.negated
    ]
    for kind, chance in chances.items():
        logits = outputs[:, layout.IN_SITUATION.start + layout.SITUATIONS.index(kind)].tolist()
        ranked = sorted(drugs, key=logits.__getitem__)
        own = [at for at in ranked if logits[at] > _LIKELY_IN_SITUATION]
        own = own or [at for at in ranked[-1:] if logits[at] > _PLAUSIBLY_IN_SITUATION]
        if not own:
            yield Situation(kind, None, chance)
        for drug in sorted({identity(entities[at]): at for at in own}.values()):
            yield Situation(kind, drug, chance)


def _criterion(outputs: Floats) -> Criterion:
    """A tie goes to the last, so a network that knows no criteria says `medically_important`."""
    return layout.CRITERIA[-1 - int(outputs[layout.CRITERION][::-1].argmax())]
