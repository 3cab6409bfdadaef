"""Work out which series a user means."""

from sqlalchemy import Connection

from sidewatch.records import GROUPING_PREFIXES
from sidewatch.settings import Settings
from sidewatch.storage.counts.reading import stored_concept
from sidewatch.storage.db.datasets import Dataset
from sidewatch.text.names import Role, load_names


def concept_named(
    connection: Connection,
    dataset: Dataset,
    settings: Settings,
    name: str,
    effect: str | None = None,
) -> str:
    """The id of the series with this name or id, or of this drug's or class's pair with `effect`.

    A name may be a concept's, a class's, a group's, a syndrome's, a situation's or a pair's.
    """
    names = load_names(settings)

    def resolve(phrase: str, role: Role | None) -> str:
        meant = [subject.concept for subject in names.meanings(phrase, role)]
        if meant and meant[0].startswith(GROUPING_PREFIXES):
            return meant[0]
        if meant and "situation:" in meant[0]:
            # "Overdose" is a symptom too, and an older model's posts are counted only as that.
            counted = (concept for concept in meant if stored_concept(connection, dataset, concept))
            return next(counted, meant[0])
        # The store may have been filled under a vocabulary or a table that is not given now.
        return stored_concept(connection, dataset, phrase) or names.find(phrase, role).concept

    if effect is None:
        return resolve(name, None)
    return f"{resolve(name, 'drug')}|{resolve(effect, 'effect')}"
