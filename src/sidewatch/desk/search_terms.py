"""Correct what a dump is taken to have been collected by."""

from collections.abc import Sequence

from sidewatch.settings import Settings
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.db.store import Store
from sidewatch.storage.signals.search_terms import state_search_terms
from sidewatch.text.names import load_names


def set_collected_by(
    store: Store, name: str | None, settings: Settings, drugs: Sequence[str] | None
) -> None:
    """A class stands for its members. With None, Sidewatch works the drugs out again."""
    terms = None
    if drugs is not None:
        names = load_names(settings)
        found = [
            names.find(drug, "drug") for drug in ([drugs] if isinstance(drugs, str) else drugs)
        ]
        single = {subject.concept for subject in found if not subject.is_grouped}
        members = {m.id for its in found if its.is_grouped for m in names.members(its.concept)}
        terms = sorted(single | members)
    with store.write() as connection:
        state_search_terms(connection, find_dataset(connection, name), terms)
