"""A user's list of the effects that each drug is already known to have."""

from collections import defaultdict
from collections.abc import Mapping, Set
from functools import cache
from pathlib import Path

from msgspec import Struct

from sidewatch.errors import SidewatchError
from sidewatch.files.tables import read_table
from sidewatch.settings import Settings
from sidewatch.text.vocabulary import load_vocabulary

_COLUMNS = {
    "drug": ("drug name", "medicine", "medication", "product", "substance", "ingredient"),
    "effect": (
        *("side effect", "adverse effect", "adverse reaction", "adverse event", "reaction"),
        *("event", "symptom", "outcome", "preferred term", "pt", "side effect name"),
    ),
}


class KnownEffects(Struct, frozen=True):
    by_drug: Mapping[str, Set[str]]
    """Concept ids."""
    unknown_names: list[str]
    """What the list names and the vocabulary does not."""

    def knows(self, drug: str, effect: str) -> bool | None:
        """None if the list says nothing of the drug."""
        return effect in self.by_drug[drug] if drug in self.by_drug else None


def read_known_effects(settings: Settings) -> KnownEffects | None:
    if settings.known_effects is None:
        return None
    vocabulary = load_vocabulary(settings)
    unknown = []

    @cache
    def concept_id(name: str, entity_type: str) -> str | None:
        concept = vocabulary.lookup(name, entity_type) or vocabulary.by_id.get(name)
        if concept is None:
            unknown.append(name)
        return concept.id if concept else None

    by_drug: defaultdict[str, set[str]] = defaultdict(set)
    for row in read_table(settings.known_effects, _COLUMNS):
        if row["effect"] and not row["drug"]:
            raise SidewatchError(f"{row.where} has no drug. Name it on every row.")
        if row["effect"]:
            drug, effect = concept_id(row["drug"], "drug"), concept_id(row["effect"], "symptom")
            if drug:
                by_drug[drug].update([effect] if effect else [])
    if not any(by_drug.values()):
        raise SidewatchError(
            f"{settings.known_effects} has no row whose drug and effect the vocabulary knows."
        )
    return KnownEffects(dict(by_drug), unknown)


def known_effects_version(settings: Settings) -> str:
    """Changes when the list does, without reading it."""
    if settings.known_effects is None:
        return ""
    try:
        file = Path(settings.known_effects).stat()
    except OSError as error:
        raise SidewatchError(f"Cannot read {settings.known_effects}: {error.strerror}") from error
    return f"{file.st_size} {file.st_mtime_ns}"
