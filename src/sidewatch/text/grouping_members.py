"""Find the concepts that a definition's members and rule name."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from functools import cached_property

from more_itertools import map_reduce

from sidewatch.errors import SidewatchError
from sidewatch.records import GroupingKind
from sidewatch.text.grouping_tables import Definition
from sidewatch.text.syndrome_rules import Rule, parse_rule
from sidewatch.text.vocabulary import Vocabulary, normal_form

_MEMBER_TYPE = {"class": "drug", "group": "symptom"}


class MemberFinder:
    """A user's unknown name is refused. A shipped one is passed over, as the user's vocabulary
    may have replaced the one that it was written for.
    """

    def __init__(
        self, vocabulary: Vocabulary, defined: Callable[[str, GroupingKind], Set[str]]
    ) -> None:
        """`defined` gives the members of a grouping that came earlier, or none."""
        self._vocabulary = vocabulary
        self._defined = defined

    def kind_of(self, definition: Definition) -> GroupingKind:
        """By its first member that is known or, if all are misspelt, by what they resemble."""
        cells = [cell for cell, _ in definition.members]
        for name in (name for cell in cells for name in (cell, *cell.split(","))):
            if self.concepts_named(name, "class"):
                return "class"
            if self.concepts_named(name, "group"):
                return "group"
        near = self._vocabulary.suggest(cells[0], limit=1)
        return "class" if near and self._vocabulary.lookup(near[0], "drug") else "group"

    def rule(self, definition: Definition, *, shipped: bool) -> Rule:
        def conditions(name: str) -> Set[str]:
            concepts = self.concepts_named(name, "group")
            return self._unsplit(concepts) if shipped else concepts or self._refuse(name, "group")

        try:
            return parse_rule(definition.rule, conditions)
        except SidewatchError as error:
            raise SidewatchError(f"{definition.where}: {error}") from None

    def members(self, definition: Definition, kind: GroupingKind, *, shipped: bool) -> set[str]:
        included: set[str] = set()
        excluded: set[str] = set()
        for written, where in definition.members:
            # Commas part names, unless they are within one: "hand, foot and mouth disease".
            whole = "," not in written or self.concepts_named(written, kind)
            for name in [written] if whole else filter(None, map(str.strip, written.split(","))):
                left_out = name.lower().startswith("not ") and not self.concepts_named(name, kind)
                name = name[len("not ") :] if left_out else name
                concepts = self.concepts_named(name, kind)
                if shipped:
                    concepts = self._unsplit(concepts)
                elif not concepts:
                    self._refuse(name, kind, f"{where}: ")
                (excluded if left_out else included).update(concepts)
        if not (included - excluded or shipped):
            raise SidewatchError(f"{definition.where}: {definition.name} is left with no members.")
        return included - excluded

    def concepts_named(self, name: str, kind: GroupingKind) -> Set[str]:
        """A grouping stands for its members, and `*statin` for each drug with that ending."""
        if members := self._defined(name, kind):
            return members
        if kind == "class" and name.startswith("*") and (ending := normal_form(name)):
            candidates = self._drugs_by_last_letters.get(ending[-3:], ())
            return self._with_products(drug for drug in candidates if drug.endswith(ending))
        concept = self._vocabulary.lookup(name, _MEMBER_TYPE[kind]) or self._vocabulary.current(
            name
        )
        fits = concept and (concept.type == "drug") == (kind == "class")
        return self._with_products([concept.id] if concept and fits else [])

    def _unsplit(self, concepts: Set[str]) -> set[str]:
        """A shipped definition means the whole of a concept, however a user has split it."""
        split_from = self._vocabulary.split_from
        wholes = {*concepts, *self._with_products(filter(None, map(split_from.get, concepts)))}
        return wholes | {part for whole in wholes for part in self._parts.get(whole, ())}

    def _with_products(self, concepts: Iterable[str]) -> set[str]:
        return {found for c in concepts for found in (c, *self._products.get(c, ()))}

    def _refuse(self, name: str, kind: GroupingKind, where: str = "") -> Set[str]:
        near = self._vocabulary.suggest(name, _MEMBER_TYPE[kind])
        hint = f"Did you mean {', '.join(near)}?" if near else "Add it to your vocabulary."
        what = "drug" if kind == "class" else "condition"
        raise SidewatchError(f"{where}No {what} is called {name!r}. {hint}")

    @cached_property
    def _parts(self) -> dict[str, list[str]]:
        split_from = self._vocabulary.split_from
        return map_reduce(split_from, split_from.__getitem__)

    @cached_property
    def _drugs_by_last_letters(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for concept in self._vocabulary.concepts:
            if concept.type == "drug":
                index[concept.id[-3:]].append(concept.id)
        return index

    @cached_property
    def _products(self) -> dict[str, list[str]]:
        """For each drug, the combinations and forms that hold it, which are in its classes too."""
        products = defaultdict(list)
        for concept in self._vocabulary.concepts:
            if concept.type == "drug" and " " in concept.name:
                for ingredient in _ingredients(concept.name):
                    if drug := self._vocabulary.lookup(ingredient, "drug"):
                        products[drug.id].append(concept.id)
        return products


def _ingredients(name: str) -> Iterator[str]:
    if " and " in name:
        yield from name.replace(" and ", ",").split(",")
    for form in (" lipid complex", " combination products", " resin"):
        if name.lower().endswith(form):
            yield name[: -len(form)]
