"""Which subscriptions a signal, a case or a conversation is about."""

from collections.abc import Iterable

from sidewatch.records import GROUPING_PREFIXES, Signal
from sidewatch.storage.alerts.subscriptions import Interest
from sidewatch.storage.db.datasets import Dataset
from sidewatch.text.groupings import Groupings


def subjects_of(groupings: Groupings, concepts: Iterable[str | None]) -> set[str]:
    """Every subject that covers one of these concepts or pairs.

    Whoever follows a class or a group also follows its members. A syndrome is a rule, and one of
    its symptoms alone is not that syndrome.
    """

    def wider(concept: str) -> list[str]:
        return [concept, *(grouping.id for grouping in groupings.containing(concept))]

    found = set()
    for concept in filter(None, concepts):
        drug, *rest = concept.split("|")
        found.update(wider(drug))
        if rest:
            effect, *on_stopping = rest
            found.update(wider(effect))
            if not on_stopping:
                found.update(f"{d}|{e}" for d in wider(drug) for e in wider(effect))
    return found


def is_about(interest: Interest, dataset: Dataset, subjects: set[str], country: str | None) -> bool:
    return (
        interest.health != "only"
        and interest.dataset in (None, dataset.name)
        and (not interest.countries or country in interest.countries)
        and (not interest.subjects or not subjects.isdisjoint(interest.subjects))
    )


def repeats_a_pair(signal: Signal) -> bool:
    """Whether it is the pair of a class or a group, which holds the pairs of their members."""
    sides = (signal.drug, signal.effect) if signal.drug and signal.effect else ()
    return any(side.startswith(GROUPING_PREFIXES) for side in sides)


def hears_of_health(interest: Interest, dataset: Dataset) -> bool:
    return interest.health != "never" and interest.dataset in (None, dataset.name)
