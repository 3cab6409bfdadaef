"""Work out, on a snapshot, what the log of stale counts does to the counts.

A changed post alters a bucket's figures only through the posts that share its author, thread or
wording. So just those are counted, with and without the change, and a series with half a million
posts in its day costs no more than a quiet one. After a very large change the database counts the
series afresh, which gives the same figures.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain
from operator import itemgetter

from more_itertools import map_reduce
from sqlalchemy import Connection

from sidewatch.buckets import DAY, hour_start
from sidewatch.records import Span
from sidewatch.signals.counting import Figures, Row, Terms, count_terms
from sidewatch.storage.counts import stale, writing
from sidewatch.storage.counts.afresh import first_series, plain_counts, tied_to_copies
from sidewatch.storage.counts.blocks import sum_blocks_of
from sidewatch.storage.counts.stale import Change, CountedPost
from sidewatch.storage.counts.writing import Bucket, Slice
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.posts.counted import tied_posts

# These keep a pass small, so that it needs little memory and holds the writers' lock briefly.
_BUCKETS_PER_PASS = 5_000
_SERIES_PER_PASS = 200
_MENTIONS_PER_PASS = 200_000
_MOST_POSTS_TO_ADJUST = 20_000
_HOURS_IN: dict[Span, int] = {"day": 24, "hour": 1}


class Recount:
    """One pass over the log. Making it only reads, and `write` stores it."""

    def __init__(self, connection: Connection, dataset: Dataset) -> None:
        self._connection = connection
        self._dataset = dataset
        self._counts: dict[Span, dict[Bucket, Terms]] = {"hour": {}, "day": {}}
        self._settled: list[int] = []
        self._deferred: list[tuple[int, datetime]] = []
        self._mentions_read = 0
        self.relevant: Counter[Slice] = Counter()
        """How many more posts each slice has than the store says."""
        self.days: set[datetime] = set()
        """Those that it touches."""
        self.volume_entries: dict[int, datetime] = {}
        self.complete = True
        """Whether it leaves no count stale."""
        for day, entries in stale.read_log(connection, dataset):
            if self._is_full():
                self.complete = False
                break
            self._take_day(day, entries)

    def write(self, connection: Connection) -> None:
        """The caller holds the dataset's lock, and has seen that no other pass came in between."""
        for span, buckets in self._counts.items():
            stored = {bucket: (terms.figures, terms.surplus) for bucket, terms in buckets.items()}
            writing.write_counts(connection, self._dataset, span, stored)
        days = [(series_id, hour_start(hour)) for series_id, hour in self._counts["day"]]
        sum_blocks_of(connection, self._dataset, days)
        writing.add_relevant(connection, self._dataset, self.relevant)
        stale.forget(connection, self._settled)
        stale.log_recounts(connection, self._dataset, self._deferred)

    def _is_full(self) -> bool:
        buckets = sum(map(len, self._counts.values()))
        return buckets >= _BUCKETS_PER_PASS or self._mentions_read >= _MENTIONS_PER_PASS

    def _take_day(self, day: datetime, entries: Iterable[stale.Entry]) -> None:
        marked: defaultdict[int, list[int]] = defaultdict(list)
        net = _NetChange()
        for entry_id, entry in entries:
            if entry is None:
                self.volume_entries[entry_id] = day
            elif isinstance(entry, Change):
                self._settled.append(entry_id)
                self._count_relevant(entry)
                net.take_earlier(entry)
                self.days.add(day)
            else:
                marked[entry].append(entry_id)
                self.days.add(day)

        if net.too_large:
            afresh = net.series | marked.keys()
        else:
            afresh = set(marked)
            self._adjust(day, net, net.series - afresh)
        done: Sequence[int] = sorted(afresh)[:_SERIES_PER_PASS]
        if done:
            done = first_series(self._connection, done, day, _MENTIONS_PER_PASS)
            self._count_afresh(day, done)
        self._settled += [entry_id for series_id in done for entry_id in marked.get(series_id, ())]
        if left := afresh.difference(done):
            self._deferred += [(series_id, day) for series_id in left - marked.keys()]
            self.complete = False

    def _count_relevant(self, change: Change) -> None:
        for posts, step in ((change.removed, -1), (change.added, 1)):
            for post in posts:
                self.relevant[post.hour, post.country, post.platform, post.epoch] += step

    def _adjust(self, day: datetime, net: "_NetChange", series_ids: set[int]) -> None:
        versions = net.before.values(), net.after.values()
        tied: list[CountedPost] = []
        for span, hours in _HOURS_IN.items():
            before, after = (_by_bucket(posts, series_ids, hours) for posts in versions)
            buckets = before.keys() | after.keys()
            # A day that is new to the counts has nothing to look up.
            if span == "day":
                stored = self._stored_among(span, buckets)
                tied = tied_posts(self._connection, day, [*chain(*versions)]) if stored else []
            elif stored:
                stored = self._stored_among(span, buckets)
            same = _by_bucket(tied, series_ids, hours)
            for bucket in buckets:
                terms = count_terms(same[bucket] + after[bucket] if tied else after[bucket])
                if whole := stored.get(bucket):
                    terms = whole.replacing(count_terms(same[bucket] + before[bucket]), terms)
                if terms != whole:
                    self._counts[span][bucket] = terms

    def _stored_among(self, span: Span, buckets: Iterable[Bucket]) -> dict[Bucket, Terms]:
        stored: dict[Bucket, Terms] = {}
        for hour, series_ids in map_reduce(buckets, itemgetter(1), itemgetter(0)).items():
            stored |= self._stored(span, series_ids, hour_start(hour), hour_start(hour + 1))
        return stored

    def _count_afresh(self, day: datetime, series_ids: Sequence[int]) -> None:
        """The database counts, and only the few posts that copies bear on are read."""
        counts = {
            span: {
                bucket: Terms(posts, texts, distinct, distinct)
                for bucket, posts, texts, distinct in plain_counts(
                    self._connection, span, series_ids, day
                )
            }
            for span in _HOURS_IN
        }
        copied = [series for (series, _), its in counts["day"].items() if its.texts < its.posts]
        tied = list(tied_to_copies(self._connection, copied, day)) if copied else []
        for span, hours in _HOURS_IN.items():
            rows: defaultdict[Bucket, list[Row]] = defaultdict(list)
            for (series_id, hour), row in tied:
                rows[series_id, hour - hour % hours].append(row)
            counts[span] |= {b: counts[span][b].merging_copies(its) for b, its in rows.items()}
        self._mentions_read += sum(terms.posts for terms in counts["day"].values())
        for span, fresh in counts.items():
            stored = self._stored(span, series_ids, day, day + DAY)
            fresh = dict.fromkeys(stored, Terms()) | fresh
            self._counts[span] |= {b: terms for b, terms in fresh.items() if terms != stored.get(b)}

    def _stored(
        self, span: Span, series_ids: Collection[int], since: datetime, until: datetime
    ) -> dict[Bucket, Terms]:
        rows = writing.stored_counts(self._connection, span, series_ids, since, until)
        return {b: Terms.of(Figures(*figures), surplus) for b, (figures, surplus) in rows.items()}


class _NetChange:
    """One day's changed posts, by key: as they were last counted, and as they now stand."""

    def __init__(self) -> None:
        self.before: dict[int, CountedPost] = {}
        self.after: dict[int, CountedPost] = {}
        self.series: set[int] = set()
        self._seen: set[int] = set()

    @property
    def too_large(self) -> bool:
        """If so, only `series` is of use."""
        return len(self._seen) > _MOST_POSTS_TO_ADJUST

    def take_earlier(self, change: Change) -> None:
        posts = *change.removed, *change.added
        self.series.update(mention[0] for post in posts for mention in post.mentions)
        if self.too_large:
            return
        for post in change.added:
            self.before.pop(post.key, None)
            if post.key not in self._seen:
                self.after[post.key] = post
        self.before.update((post.key, post) for post in change.removed)
        self._seen.update(post.key for post in posts)


def _by_bucket(
    posts: Iterable[CountedPost], series_ids: set[int], hours: int
) -> Mapping[Bucket, list[Row]]:
    rows: defaultdict[Bucket, list[Row]] = defaultdict(list)
    for post in posts:
        start = post.hour - post.hour % hours
        for series_id, report, serious, reaction in post.mentions:
            if series_id in series_ids:
                row = post.author, post.wording, report, serious, reaction, post.conversation
                rows[series_id, start].append(row)
    return rows
