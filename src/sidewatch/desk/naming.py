"""Work out which series a user means."""

from sqlalchemy import Connection

from sidewatch.settings import Settings
from sidewatch.storage.counts.reading import stored_concept
from sidewatch.storage.db.datasets import Dataset
from sidewatch.text.vocabulary import load_vocabulary


def concept_named(connection: Connection, dataset: Dataset, settings: Settings, name: str) -> str:
    """The id behind a series' name or id, or behind any name that the vocabulary has for it."""
    # The store comes first, as it may have been filled under a vocabulary that is not given now.
    return stored_concept(connection, dataset, name) or load_vocabulary(settings).find(name).id
