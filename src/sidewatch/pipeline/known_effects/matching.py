"""Match a list's drugs and terms to concepts, through the linker and the groups."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Set
from functools import cache
from pathlib import Path

from sidewatch.errors import SidewatchError
from sidewatch.models.linking import Linker, Request
from sidewatch.pipeline.known_effects.sources import Label, read_list
from sidewatch.text.about import AboutDrug
from sidewatch.text.groupings import Groupings
from sidewatch.text.known_effects import KnownEffects
from sidewatch.text.phrases import Phrases, phrase_key, words_of
from sidewatch.text.vocabulary import Vocabulary, normal_form


def match_list(path: Path, groupings: Groupings) -> KnownEffects:
    vocabulary = groupings.vocabulary
    drugs_named = cache(lambda name: _drugs(name, groupings, about))
    about = AboutDrug(vocabulary)
    terms: defaultdict[str, set[str]] = defaultdict(set)
    labels: dict[tuple[str, str], Label] = {}
    unknown_drugs: dict[str, None] = {}
    for drug, told in read_list(path):
        if not drugs_named(drug):
            unknown_drugs[drug] = None
        elif isinstance(told, str):
            terms[drug].add(told)
        # One product has a label from each of its makers, and the newest serves for all.
        elif told.date >= labels.setdefault((drug, told.brand), told).date:
            labels[drug, told.brand] = told

    meanings = _effects(sorted(set().union(*terms.values())), groupings)
    by_drug: defaultdict[str, set[str]] = defaultdict(set)
    partly_understood = set()
    for drug, listed in terms.items():
        for concept in drugs_named(drug):
            by_drug[concept].update(*(meanings[term] for term in listed))
            if not all(meanings[term] for term in listed):
                partly_understood.add(concept)
    for drug, effects in _read_labels(labels, vocabulary):
        for concept in drugs_named(drug):
            by_drug[concept] |= effects
    if not any(by_drug.values()):
        raise SidewatchError(f"{path} has no row whose drug and effect the vocabulary knows.")

    members = defaultdict(set)
    for drug, effects in by_drug.items():
        effects |= {group.id for effect in effects for group in groupings.containing(effect)}
        for drug_class in groupings.containing(drug):
            members[drug_class.id].add(drug)
    unknown = [*unknown_drugs, *(term for term, meaning in meanings.items() if not meaning)]
    return KnownEffects(dict(by_drug), partly_understood, dict(members), unknown)


def _drugs(name: str, groupings: Groupings, about: AboutDrug) -> Set[str]:
    """A class stands for its members. Spelling is not guessed at: many drugs' names are close."""
    if drug_class := groupings.lookup(name, "class"):
        return drug_class.members
    ingredients = [part for part in name.lower().replace(" and ", ",").split(",") if part.strip()]
    if len(ingredients) > 1:
        plain = (about.of_title(ingredient.strip()) for ingredient in ingredients)
        names = [groupings.vocabulary.by_id[drug].name if drug else "?" for drug in plain]
        spellings = name, " and ".join(names), " and ".join(reversed(names))
        found = (groupings.vocabulary.lookup(s, "drug") for s in spellings if "?" not in s)
        return {concept.id for concept in found if concept}
    drug = about.of_title(name)  # It sees past a salt, as in "sertraline hydrochloride".
    return {drug} if drug else set()


def _effects(terms: Collection[str], groupings: Groupings) -> dict[str, set[str]]:
    """The concepts that each term makes known."""
    vocabulary = groupings.vocabulary
    linked = Linker(vocabulary).link_all([Request(term, "symptom") for term in terms])
    meanings = {}
    for term, concept in zip(terms, linked, strict=True):
        concept = vocabulary.current(term) or concept
        meanings[term] = {concept.id} if concept else set()
        # "Skin disorder" makes no particular one known, so a body system is left out.
        if (group := groupings.lookup(term, "group")) and not group.is_body_system:
            # Nor does a mild term cover a grave one: haemorrhage is not brain haemorrhage.
            named = vocabulary.lookup(term, "symptom")
            mild = named is not None and not named.important
            grave = {member for member in group.members if vocabulary.by_id[member].important}
            meanings[term] |= group.members - grave if mild else group.members
    return meanings


def _read_labels(
    labels: dict[tuple[str, str], Label], vocabulary: Vocabulary
) -> Iterable[tuple[str, set[str]]]:
    """The conditions that a label's prose names, but for those that the drug is given for."""
    if not labels:
        return
    conditions = Phrases(
        {
            name: concept.id
            for concept in reversed(vocabulary.concepts)
            if concept.type in ("symptom", "disease")
            for name in (*concept.names, phrase_key(concept.name))
            if name not in concept.everyday
            or name in (normal_form(concept.name), *concept.standard)
        }
    )

    def named_in(text: str) -> set[str]:
        return {phrase.meaning for phrase in conditions.found_in(text, words_of(text))}

    for (drug, _), label in labels.items():
        yield drug, named_in(label.reactions) - named_in(label.indications)
