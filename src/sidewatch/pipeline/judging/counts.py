"""Answer a question about the counts, from stored counts or else from the mentions."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from more_itertools import map_reduce
from msgspec.structs import replace
from sqlalchemy import Connection

from sidewatch.buckets import floor
from sidewatch.signals.counting import count_figures
from sidewatch.storage.counts import reading
from sidewatch.storage.counts.curves import WIDTH
from sidewatch.storage.counts.reading import FIGURES, Count, Selection
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.store import Store


def find_counts(
    store: Store, dataset: Dataset, selection: Selection, top: int | None = None
) -> Iterator[Count]:
    """Bucket by bucket or, with `top`, the sums of that many series.

    No transaction is open while the caller has a row, so a stalled reader holds nothing back.
    """
    if selection.country:
        with store.read() as connection:
            counts = _in_country(connection, dataset, selection)
        yield from _top(counts)[:top] if top else counts
    elif top:
        with store.read() as connection:
            counts = reading.top_counts(connection, dataset, selection, top)
        yield from counts
    else:
        yield from _in_pages(store, dataset, selection)


def _in_pages(store: Store, dataset: Dataset, selection: Selection) -> Iterator[Count]:
    while True:
        with store.read() as connection:
            end = reading.end_of_page(connection, dataset, selection)
            page = replace(selection, until=end or selection.until)
            counts = reading.read_counts(connection, dataset, page)
        yield from counts
        if end is None:
            return
        selection = replace(selection, since=end)


def _in_country(connection: Connection, dataset: Dataset, selection: Selection) -> list[Count]:
    counts = reading.read_counts(connection, dataset, selection)
    width, since, until = WIDTH[selection.bucket], selection.since, selection.until
    rows = reading.mentions_in_country(connection, dataset, selection)
    for (bucket, kind, concept, name), its in groupby(
        rows, lambda row: (floor(row[3], width), row[0], row[1], row[2])
    ):
        if (not since or bucket >= since) and (not until or bucket < until):
            figures = count_figures([row[4:] for row in its])
            counts.append(Count(bucket, kind, concept, name, *attrgetter(*FIGURES)(figures)))
    return sorted(counts, key=lambda count: (count.bucket, count.kind, count.concept))


def _top(counts: list[Count]) -> list[Count]:
    def summed(its: list[Count]) -> Count:
        return replace(its[0], **{name: sum(getattr(c, name) for c in its) for name in FIGURES})

    totals = map_reduce(counts, lambda count: count.concept, reducefunc=summed).values()
    return sorted(totals, key=lambda total: (-total.posts, -total.reports, total.concept))
