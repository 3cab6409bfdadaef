"""The concepts that posts are counted under, and the names that they go by."""

import gzip
import hashlib
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec
from more_itertools import sliced
from msgspec import Struct
from msgspec.structs import replace

from sidewatch.errors import SidewatchError
from sidewatch.settings import Settings
from sidewatch.text.concept_changes import concept_changes
from sidewatch.text.vocabulary_file import NameRow, read_names

SHIPPED = Path(__file__).parent / "data" / "vocabulary.json.gz"
TYPES = ("drug", "symptom", "disease", "test", "treatment")

_WORD = re.compile(r"[^\W_]+")
# Normalising sorts each run of combining marks, in time that grows with its square.
_NORMALISED_AT_ONCE = 500
_ELIDED = re.compile("['’‘`\u0300-\u036f]")


class Concept(Struct, frozen=True, array_like=True, gc=False):
    id: str
    type: str
    name: str
    names: tuple[str, ...] = ()
    """Everything that it is called, in `normal_form`."""
    everyday: tuple[str, ...] = ()
    """Those of its names that mostly mean something else, and so do not open the gate."""
    common: bool = True
    """Whether a phrase may link to it by likeness. A rare concept must be named exactly."""
    important: bool = False
    """Medically important: as a reaction to a drug it is serious, however it is worded."""
    standard: tuple[str, ...] = ()
    """Those of its names that could as well be its title, such as "somnolence" for drowsiness."""
    obscure: tuple[str, ...] = ()
    """Those of its names that hardly anyone writes. A word that is spelt like one is not it."""


class Compiled(Struct, frozen=True):
    """The shipped file."""

    concepts: list[Concept]
    stems: list[str]
    """Each begins a common name, or a likely misspelling of it, and no ordinary word."""
    lookalikes: list[str]
    """Ordinary words that are a slip of the fingers away from a name."""


def normal_form(phrase: str) -> str:
    """Lower-case words without accents or apostrophes: "Crohn's-Disease" is "crohns disease"."""
    return " ".join(_WORD.findall(unaccented(phrase).lower()))


def name_key(name: str, of_family: str) -> str:
    """A name in normal form without its spaces, since hashtags have none.

    A condition's British and American spellings have one key.
    """
    if of_family == "condition":
        name = name.replace("ae", "e").replace("oe", "e").replace("our", "or").replace("iz", "is")
    return name.replace(" ", "")


def unaccented(text: str) -> str:
    """Without its accents and apostrophes."""
    if len(text) > _NORMALISED_AT_ONCE:
        return "".join(map(unaccented, sliced(text, _NORMALISED_AT_ONCE)))
    return _ELIDED.sub("", unicodedata.normalize("NFKD", text))


def family(entity_type: str) -> str:
    """Nobody draws the line between symptom and disease in the same place, so lookups cross it."""
    return "condition" if entity_type in ("symptom", "disease") else entity_type


class Vocabulary:
    """Where two concepts of a family share a name, the earlier has it."""

    def __init__(
        self,
        concepts: Sequence[Concept],
        stems: Collection[str] = (),
        lookalikes: Collection[str] = (),
        version: str | None = None,
        split_from: Mapping[str, str] | None = None,
    ) -> None:
        self.concepts = concepts
        self.stems = stems
        self.lookalikes = frozenset(lookalikes)
        self.version = version or _digest(msgspec.json.encode(concepts))
        self.split_from = split_from or {}
        """For each concept that a user's table split off, the id of the one that it left."""

    def lookup(self, phrase: str, entity_type: str | None = None) -> Concept | None:
        """The concept with this name, as `name_key` compares names."""
        name = normal_form(phrase)
        families = (family(entity_type),) if entity_type else self._by_name
        for kind in families:
            if concept := self._by_name.get(kind, {}).get(name_key(name, kind)):
                return concept
        if " " in name and "condition" in families:
            # Standard terms put the adjective last: "Oedema peripheral", "Renal failure acute".
            rest, _, last = name.rpartition(" ")
            turned = f"{last} {rest}"
            concept = self._by_name["condition"].get(name_key(turned, "condition"))
            if concept and turned not in concept.everyday:
                return concept
        return None

    def find(self, name_or_id: str, entity_type: str | None = None) -> Concept:
        """What a user means by a name or an id. An unknown one is refused, with suggestions."""
        if concept := self.lookup(name_or_id, entity_type) or self.current(name_or_id):
            return concept
        near = self.suggest(name_or_id, entity_type)
        hint = f" Did you mean {', '.join(near)}?" if near else ""
        raise SidewatchError(f"No {entity_type or 'concept'} is called {name_or_id!r}.{hint}")

    def current(self, any_id: str) -> Concept | None:
        """The concept with this id, or the one that it was merged into."""
        return self.by_id.get(any_id) or self.by_id.get(concept_changes().merged.get(any_id, ""))

    def suggest(self, phrase: str, entity_type: str | None = None, limit: int = 3) -> list[str]:
        """Known names that are spelt like the phrase, the closest first."""
        from rapidfuzz import fuzz, process

        owners = self.common_names(*[entity_type] if entity_type else TYPES)
        near = process.extract(
            normal_form(phrase), list(owners), scorer=fuzz.ratio, score_cutoff=70, limit=20
        )
        best: dict[str, str] = {}
        for name, _, _ in near:
            best.setdefault(owners[name].id, name)
        return list(best.values())[:limit]

    def common_names(self, *entity_types: str) -> dict[str, Concept]:
        """The names, but for obscure ones, of the common concepts in these types' families."""
        families = set(map(family, entity_types))
        owners: dict[str, Concept] = {}
        for concept in self.concepts:
            if concept.common and family(concept.type) in families:
                names = (name for name in concept.names if name not in concept.obscure)
                owners.update({name: concept for name in names if name not in owners})
        return owners

    @cached_property
    def by_id(self) -> dict[str, Concept]:
        return {concept.id: concept for concept in self.concepts}

    @cached_property
    def _by_name(self) -> dict[str, dict[str, Concept]]:
        index: dict[str, dict[str, Concept]] = {family(kind): {} for kind in TYPES}
        for concept in reversed(self.concepts):
            kind = family(concept.type)
            for name in concept.names:
                index[kind][name_key(name, kind)] = concept
        return index


def concept_id(entity_type: str, name: str) -> str:
    return f"{entity_type}:{normal_form(name).replace(' ', '-')}"


def load_vocabulary(settings: Settings) -> Vocabulary:
    """The shipped vocabulary, with the user's file added to it or in its place."""
    if settings.vocabulary is None:
        if settings.replace_vocabulary:
            raise SidewatchError("--replace-vocabulary needs a --vocabulary file.")
        return _shipped()
    base = Vocabulary([]) if settings.replace_vocabulary else _shipped()
    rows = list(read_names(Path(settings.vocabulary)))
    split = _split_off(rows, base)
    own = _own_concepts(rows, base, split)
    if not own:
        raise SidewatchError(f"{settings.vocabulary} has a header but no names.")
    version = _digest(base.version.encode() + msgspec.json.encode(own))
    concepts = [*own, *_without(base.concepts, own)]
    parts, own_ids = split.values(), {concept.id for concept in own}
    split_from = {p.id: base.find(p.name, p.type).id for p in parts if p.id in own_ids}
    return Vocabulary(concepts, base.stems, _shipped().lookalikes, version, split_from)


@lru_cache(maxsize=1)
def _shipped() -> Vocabulary:
    encoded = gzip.decompress(SHIPPED.read_bytes())
    compiled = msgspec.json.decode(encoded, type=Compiled)
    return Vocabulary(compiled.concepts, compiled.stems, compiled.lookalikes, _digest(encoded))


def _own_concepts(
    rows: Sequence[NameRow], base: Vocabulary, split: Mapping[tuple[str, str], Concept]
) -> list[Concept]:
    """A table's concepts. One that `base` knows keeps its id and names, and gains the table's."""
    concepts: dict[str, Concept] = {}
    owners: dict[tuple[str, str], Concept] = {}
    for row in rows:
        kind, title = _type_of(row), _title_of(row, base)
        key = family(kind), normal_form(title)
        concept = (
            owners.get(key)
            or split.get(key)
            or base.lookup(title, kind)
            or Concept(concept_id(kind, title), kind, title)
        )
        names = list(filter(None, map(normal_form, (title, row.name, *row.synonyms))))
        for name in names:
            owner = owners.setdefault((family(kind), name), concept)
            if owner.id != concept.id:
                raise SidewatchError(
                    f"{row.where}: '{name}' is already a name of {owner.name}, "
                    f"so it cannot also name {concept.name}."
                )
        concept = concepts.get(concept.id, concept)
        concepts[concept.id] = replace(
            concept,
            names=tuple(dict.fromkeys((*concept.names, *names))),
            everyday=tuple(name for name in concept.everyday if name not in names),
            obscure=tuple(name for name in concept.obscure if name not in names),
            common=True,
            important=concept.important if row.important is None else row.important,
        )
    # A name that the table gives to one concept is taken from any other that had it.
    return [
        replace(c, names=tuple(n for n in c.names if owners.get((family(c.type), n), c).id == c.id))
        for c in concepts.values()
    ]


def _split_off(rows: Sequence[NameRow], base: Vocabulary) -> dict[tuple[str, str], Concept]:
    """New concepts for the lesser names of known ones that a row gives as their own concept."""
    stated = {(normal_form(row.name), normal_form(row.concept)) for row in rows}
    split = {}
    for row in rows:
        kind, name = _type_of(row), normal_form(row.name)
        if name == normal_form(row.concept) and (whole := base.lookup(name, kind)):
            titles = (normal_form(whole.name), *whole.standard)
            # A table that files the old title under this name has only another word for it.
            if name not in titles and (titles[0], name) not in stated:
                own_id = concept_id(kind, name)
                split[family(kind), name] = Concept(
                    own_id, kind, row.concept, important=whole.important
                )
    return split


def _type_of(row: NameRow) -> str:
    kind = normal_form(row.type).removesuffix("s")
    if kind not in TYPES:
        raise SidewatchError(f"{row.where}: the type '{row.type}' is none of {', '.join(TYPES)}")
    return kind


def _title_of(row: NameRow, base: Vocabulary) -> str:
    """The name of the row's concept, which may be given by the id that Sidewatch prints."""
    if not normal_form(row.name):
        raise SidewatchError(f"{row.where} has no name.")
    if known := base.current(row.concept):
        return known.names[0]
    return row.concept if normal_form(row.concept) else row.name


def _without(concepts: Iterable[Concept], replaced: Iterable[Concept]) -> list[Concept]:
    ids = {concept.id for concept in replaced}
    return [concept for concept in concepts if concept.id not in ids]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
