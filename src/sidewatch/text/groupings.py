"""Classes of drugs, groups of conditions and syndromes: together, groupings."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property, lru_cache
from itertools import product

import msgspec
from msgspec import Struct

from sidewatch.records import GroupingKind, Mention, Subject
from sidewatch.settings import Settings
from sidewatch.text.grouping_members import MemberFinder
from sidewatch.text.grouping_tables import Definition, read_definitions, shipped_definitions
from sidewatch.text.syndrome_rules import Rule
from sidewatch.text.vocabulary import Vocabulary, concept_id, load_vocabulary, normal_form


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
        return _digest([sorted(self.members), self.rule])


class Groupings:
    """The shipped groupings, and the user's, which replace any of the same name."""

    def __init__(self, vocabulary: Vocabulary, own: Iterable[Definition] = ()) -> None:
        self.vocabulary = vocabulary
        self.by_id: dict[str, Grouping] = {}
        self._by_name: dict[tuple[str, str], str] = {}
        self._finder = MemberFinder(vocabulary, self._members_of)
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
        return _digest(sorted((grouping.id, grouping.version) for grouping in self.by_id.values()))

    @cached_property
    def _by_member(self) -> dict[str, list[Grouping]]:
        index = defaultdict(list)
        for grouping in self.by_id.values():
            for member in grouping.members:
                index[member].append(grouping)
        return dict(index)

    def _members_of(self, name: str, kind: GroupingKind) -> Set[str]:
        grouping = self.lookup(name, kind)
        return grouping.members if grouping else set()

    def _add(self, definition: Definition, *, shipped: bool) -> None:
        kind = definition.kind or self._finder.kind_of(definition)
        stated = [normal_form(name) for name in (definition.name, *definition.synonyms)]
        names = list(stated)
        rule = None
        if kind == "syndrome":
            rule = self._finder.rule(definition, shipped=shipped)
            members = set(rule.sought())
        else:
            members = self._finder.members(definition, kind, shipped=shipped)
            # A class such as SSRIs also holds the posts that name no member, and takes their words.
            namesake = self.vocabulary.by_id.get(concept_id("drug", definition.name))
            if shipped and kind == "class" and namesake:
                members.add(namesake.id)
                names += namesake.names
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


def load_groupings(settings: Settings, vocabulary: Vocabulary | None = None) -> Groupings:
    vocabulary = vocabulary or load_vocabulary(settings)
    if settings.groups is None:
        return shipped_groupings(vocabulary)
    return Groupings(vocabulary, read_definitions(settings.groups))


@lru_cache(maxsize=1)
def shipped_groupings(vocabulary: Vocabulary) -> Groupings:
    return Groupings(vocabulary)


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:12]
