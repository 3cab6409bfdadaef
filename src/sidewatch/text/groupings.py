"""Classes of drugs, groups of conditions and syndromes: together, groupings."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property, lru_cache
from itertools import product

import msgspec
from msgspec import Struct

from sidewatch.errors import SidewatchError
from sidewatch.records import GroupingKind, Mention, Subject
from sidewatch.settings import Settings
from sidewatch.text.grouping_tables import Definition, read_definitions, shipped_definitions
from sidewatch.text.syndrome_rules import Rule, parse_rule
from sidewatch.text.vocabulary import Vocabulary, concept_id, load_vocabulary, normal_form

_MEMBER_TYPE = {"class": "drug", "group": "symptom", "syndrome": "symptom"}


class Grouping(Struct, frozen=True):
    id: str
    kind: GroupingKind
    name: str
    names: tuple[str, ...]
    """Everything that it is called, in `normal_form`."""
    members: frozenset[str]
    """Concept ids. For a syndrome, those that count towards its rule."""
    rule: Rule | None = None
    rule_text: str = ""
    is_body_system: bool = False

    @property
    def subject(self) -> Subject:
        return Subject(self.kind, self.id, self.name)

    @property
    def version(self) -> str:
        """Changes when the same posts would be counted differently."""
        return hashlib.sha256(msgspec.json.encode([sorted(self.members), self.rule])).hexdigest()[
            :12
        ]


class Groupings:
    """The shipped groupings, and the user's, which replace any of the same name."""

    def __init__(self, vocabulary: Vocabulary, own: Iterable[Definition] = ()) -> None:
        self.vocabulary = vocabulary
        self.by_id: dict[str, Grouping] = {}
        self._by_name: dict[tuple[str, str], str] = {}
        for definition in shipped_definitions():
            self._add(definition, shipped=True)
        for definition in own:
            self._add(definition, shipped=False)

    def lookup(self, phrase: str, *kinds: str) -> Grouping | None:
        """The grouping with this name or id, of the first of the kinds that has one."""
        kinds = kinds or ("class", "syndrome", "group")
        if (grouping := self.by_id.get(phrase)) and grouping.kind in kinds:
            return grouping
        key = normal_form(phrase).replace(" ", "")
        ids = (self._by_name.get((kind, key)) for kind in kinds)
        return next((self.by_id[found] for found in ids if found), None)

    def containing(self, concept: str) -> list[Grouping]:
        """The classes or groups that a concept is in."""
        return [grouping for grouping in self._by_member.get(concept, ()) if not grouping.rule]

    def body_system(self, concept: str) -> Grouping | None:
        return next((g for g in self.containing(concept) if g.is_body_system), None)

    def expand(self, mentions: Sequence[Mention]) -> list[Mention]:
        """The mentions of groupings and their pairs that follow from one post's other mentions.

        They need no text, so a changed table can be applied to whatever is stored.
        """
        sides = {mention.subject.concept: mention.subject for mention in mentions}
        found = (
            Mention(subject, mention.report, mention.serious, mention.reaction)
            for mention in mentions
            for subject in self._wider(mention.subject, sides)
        )
        return [*merge_mentions(found), *self._syndromes(mentions)]

    def _wider(self, subject: Subject, sides: Mapping[str, Subject]) -> list[Subject]:
        if not (subject.drug and subject.effect):
            return [grouping.subject for grouping in self.containing(subject.concept)]
        join = Subject.pair if subject.kind == "pair" else Subject.on_stopping
        drugs, effects = (
            [sides[side], *self._wider(sides[side], sides)]
            for side in (subject.drug, subject.effect)
        )
        return [join(drug, effect) for drug, effect in product(drugs, effects)][1:]

    def _syndromes(self, mentions: Sequence[Mention]) -> Iterator[Mention]:
        """A condition that the post blames on a drug is in no syndrome."""
        blamed = {mention.subject.effect for mention in mentions}
        conditions = {
            mention.subject.concept: mention.report
            for mention in mentions
            if mention.subject.kind in ("symptom", "disease")
            and not (mention.reaction or mention.subject.concept in blamed)
        }
        touched = {g.id: g for concept in conditions for g in self._by_member.get(concept, ())}
        for grouping in touched.values():
            if grouping.rule and grouping.rule.holds(conditions.keys()):
                yield Mention(grouping.subject, any(conditions.values()), serious=False)

    @cached_property
    def version(self) -> str:
        versions = sorted((grouping.id, grouping.version) for grouping in self.by_id.values())
        return hashlib.sha256(msgspec.json.encode(versions)).hexdigest()[:12]

    @cached_property
    def _by_member(self) -> dict[str, list[Grouping]]:
        index = defaultdict(list)
        for grouping in self.by_id.values():
            for member in grouping.members:
                index[member].append(grouping)
        return dict(index)

    def _add(self, definition: Definition, *, shipped: bool) -> None:
        kind = definition.kind or self._kind_of(definition)
        stated = [normal_form(name) for name in (definition.name, *definition.synonyms)]
        names = list(stated)
        rule = None
        if kind == "syndrome":
            rule = self._rule(definition, shipped)
            members = set(rule.sought())
        else:
            members = self._members(definition, kind, shipped)
            # A user's class called "insulin" need not hold every post that says so.
            concept = self.vocabulary.lookup(definition.name, _MEMBER_TYPE[kind])
            if concept and (shipped or concept.id in members):
                members.add(concept.id)
                if kind == "class":
                    names += concept.names
        if not members:
            return  # The user's vocabulary has replaced the shipped one.
        replaced = None if shipped else self.lookup(definition.name, kind)
        grouping = Grouping(
            id=replaced.id if replaced else concept_id(kind, definition.name),
            kind=kind,
            name=replaced.name if replaced else definition.name,
            names=tuple(dict.fromkeys([*names, *(replaced.names if replaced else ())])),
            members=frozenset(members),
            rule=rule,
            is_body_system=definition.is_body_system,
            rule_text=" ".join(definition.rule.split()),
        )
        self.by_id[grouping.id] = grouping
        self._by_name |= {(kind, name.replace(" ", "")): grouping.id for name in stated}
        for name in grouping.names:
            self._by_name.setdefault((kind, name.replace(" ", "")), grouping.id)

    def _kind_of(self, definition: Definition) -> GroupingKind:
        """By its first member that is known or, if all are misspelt, by what they resemble."""
        cells = [cell for cell, _ in definition.members]
        for name in (name for cell in cells for name in (cell, *cell.split(","))):
            if self.concepts_named(name, "class"):
                return "class"
            if self.concepts_named(name, "group"):
                return "group"
        near = self.vocabulary.suggest(cells[0], limit=1)
        return "class" if near and self.vocabulary.lookup(near[0], "drug") else "group"

    def _rule(self, definition: Definition, shipped: bool) -> Rule:
        def conditions(name: str) -> Set[str]:
            return self.concepts_named(name, "group") or (
                set() if shipped else self._refuse(name, "group")
            )

        try:
            return parse_rule(definition.rule, conditions)
        except SidewatchError as error:
            raise SidewatchError(f"{definition.where}: {error}") from None

    def _members(self, definition: Definition, kind: GroupingKind, shipped: bool) -> set[str]:
        included: set[str] = set()
        excluded: set[str] = set()
        for written, where in definition.members:
            # Commas part names, unless they are within one: "hand, foot and mouth disease".
            whole = "," not in written or self.concepts_named(written, kind)
            for name in [written] if whole else filter(None, map(str.strip, written.split(","))):
                left_out = name.lower().startswith("not ") and not self.concepts_named(name, kind)
                name = name[len("not ") :] if left_out else name
                concepts = self.concepts_named(name, kind)
                if not (concepts or shipped):
                    self._refuse(name, kind, f"{where}: ")
                (excluded if left_out else included).update(concepts)
        if not (included - excluded or shipped):
            raise SidewatchError(f"{definition.where}: {definition.name} is left with no members.")
        return included - excluded

    def concepts_named(self, name: str, kind: GroupingKind) -> Set[str]:
        """A grouping stands for its members, and `*statin` for each drug with that ending."""
        if grouping := self.lookup(name, kind):
            return grouping.members
        if kind == "class" and name.startswith("*") and (ending := normal_form(name)):
            candidates = self._drugs_by_last_letters.get(ending[-3:], ())
            return self._with_products(drug for drug in candidates if drug.endswith(ending))
        concept = self.vocabulary.lookup(name, _MEMBER_TYPE[kind]) or self.vocabulary.current(name)
        fits = concept and (concept.type == "drug") == (kind == "class")
        return self._with_products([concept.id] if concept and fits else [])

    def _with_products(self, concepts: Iterable[str]) -> set[str]:
        return {found for c in concepts for found in (c, *self._products.get(c, ()))}

    def _refuse(self, name: str, kind: GroupingKind, where: str = "") -> Set[str]:
        near = self.vocabulary.suggest(name, _MEMBER_TYPE[kind])
        hint = f"Did you mean {', '.join(near)}?" if near else "Add it to your vocabulary."
        what = "drug" if kind == "class" else "condition"
        raise SidewatchError(f"{where}No {what} is called {name!r}. {hint}")

    @cached_property
    def _drugs_by_last_letters(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for concept in self.vocabulary.concepts:
            if concept.type == "drug":
                index[concept.id[-3:]].append(concept.id)
        return index

    @cached_property
    def _products(self) -> dict[str, list[str]]:
        """For each drug, the combinations and forms that hold it, which are in its classes too."""
        products = defaultdict(list)
        for concept in self.vocabulary.concepts:
            if concept.type == "drug" and " " in concept.name:
                for ingredient in _ingredients(concept.name):
                    if drug := self.vocabulary.lookup(ingredient, "drug"):
                        products[drug.id].append(concept.id)
        return products


def merge_mentions(mentions: Iterable[Mention]) -> list[Mention]:
    """One for each subject, which has every flag that any of the subject's mentions has."""
    merged: dict[str, Mention] = {}
    for new in mentions:
        old = merged.setdefault(new.subject.concept, new)
        if old is not new:
            merged[new.subject.concept] = Mention(
                old.subject,
                old.report or new.report,
                old.serious or new.serious,
                old.reaction or new.reaction,
            )
    return list(merged.values())


def _ingredients(name: str) -> Iterator[str]:
    if " and " in name:
        yield from name.replace(" and ", ",").split(",")
    for form in (" lipid complex", " combination products", " resin"):
        if name.lower().endswith(form):
            yield name[: -len(form)]


def load_groupings(settings: Settings, vocabulary: Vocabulary | None = None) -> Groupings:
    vocabulary = vocabulary or load_vocabulary(settings)
    if settings.groups is None:
        return shipped_groupings(vocabulary)
    return Groupings(vocabulary, read_definitions(settings.groups))


@lru_cache(maxsize=1)
def shipped_groupings(vocabulary: Vocabulary) -> Groupings:
    return Groupings(vocabulary)
