"""What a signal's posts say that others do not. It is never stored, so it expires with the text."""

from sqlalchemy import Connection

from sidewatch.records import Signal
from sidewatch.signals.phrases import distinctive_phrases
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.posts.evidence import read_evidence
from sidewatch.storage.signals.history import texts_before
from sidewatch.storage.signals.lists import ListedSignal

_POSTS_READ = 200
_OTHERS_READ = 500


def telling_phrases(
    connection: Connection, dataset: Dataset, signal: Signal | ListedSignal
) -> list[str]:
    """Of its peak window, against the dataset's posts from before it began."""
    window = signal.window_start, signal.window_end
    posts = read_evidence(
        connection, dataset, signal.concept, *window, limit=_POSTS_READ, country=signal.country
    )
    sides = {signal.concept, signal.drug, signal.effect} - {None}
    names = {e.text for post in posts for e in post.analysis.entities if e.concept in sides}
    others = texts_before(connection, dataset, min(signal.start, window[0]), _OTHERS_READ)
    texts = (post.analysis.text for post in posts)
    return distinctive_phrases(texts, others, [signal.name, *names])
