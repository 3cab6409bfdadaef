"""A corpus's relations as labelled pairs."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from sidewatch.models.research.matcher import Definition
from sidewatch.models.research.pairs import pairs
from sidewatch.training.examples import Example

_RAREST_TYPE_SHARE = 0.05


class Labelled(NamedTuple):
    marked: str
    types: tuple[str, str]
    relation: str | None


def relation_names(examples: Iterable[Example]) -> list[str]:
    return sorted({link.type for example in examples for link in example.relations or ()})


def definition_of(name: str, description: str, examples: Sequence[Example]) -> Definition:
    """With the entity types that the relation usually joins in these texts."""
    ends = [
        (example.entities[link.head].type, example.entities[link.tail].type)
        for example in examples
        for link in example.relations or ()
        if link.type == name and example.entities
    ]
    head, tail = (
        tuple(kind for kind, count in counts.items() if count >= _RAREST_TYPE_SHARE * len(ends))
        for counts in (Counter(pair[side] for pair in ends) for side in (0, 1))
    )
    return Definition(description=description, head=head, tail=tail)


def labelled_pairs(
    examples: Sequence[Example], names: Container[str], reach: int
) -> list[Labelled]:
    """The pairs with one of these relations, and those of the same types that have none at all."""
    admitted = {
        types
        for name in relation_names(examples)
        if name in names
        for types in definition_of(name, "", examples).admitted
    }
    found = []
    for example in examples:
        if example.relations is None:
            continue
        links = {(link.head, link.tail): link.type for link in example.relations}
        for pair in pairs(example.text, example.entities or (), admitted, reach):
            name = links.get((pair.head, pair.tail))
            if name is None or name in names:
                found.append(Labelled(pair.marked, pair.types, name))
    return found
