"""A live dataset on PostgreSQL at the end of a very busy day, on top of 30 days of counts.

The model's answers are cached: each post is one of a few thousand made analyses. The day is loaded
in bulk, each post with its own author and wording, so its counts are those that a recount gives.
"""

from datetime import UTC, datetime, timedelta

import numpy as np
from sqlalchemy import select, text

from benchmarks.year import load, mark_reporters
from sidewatch.buckets import DAY, floor, hour_number
from sidewatch.pipeline.intake.ingest import ingest
from sidewatch.pipeline.intake.mentions import mentions_in
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.records import (
    AnalysedPost,
    Analysis,
    Batch,
    Candidate,
    Context,
    Entity,
    Observation,
    Relation,
)
from sidewatch.settings import Settings
from sidewatch.storage.counts.blocks import BLOCK, sum_block
from sidewatch.storage.db import schema
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.text.groupings import load_groupings

DATASET = "simulated-busy-day"
TODAY = floor(datetime.now(UTC), DAY) - DAY
LOADED_UNTIL = TODAY + timedelta(hours=23, minutes=50)
KINDS_OF_POST = 3_000
_SHARE_OF_REACTIONS = 0.3
_FILLER = " and here are enough more words to make it about as long as a real post tends to be."


class CachedAnswers:
    """Stands in for the analyser. The first text makes a tenth of all posts."""

    version = "cached"

    def __init__(self):
        random, groupings = np.random.default_rng(0), load_groupings(Settings())
        common = [concept for concept in groupings.vocabulary.concepts if concept.common]
        drugs = [c for c in common if c.type == "drug" and groupings.containing(c.id)][:400]
        conditions = [c for c in common if c.type in ("symptom", "disease")][:400]
        chosen = [[groupings.vocabulary.find("semaglutide")]]
        for _ in range(KINDS_OF_POST - 1):
            drug, condition = (
                some[int(len(some) * random.random() ** 2)] for some in (drugs, conditions)
            )
            alone = [drug] if random.random() < 0.5 else [condition]
            chosen.append([drug, condition] if random.random() < _SHARE_OF_REACTIONS else alone)
        analyses = [_analysis(number, concepts) for number, concepts in enumerate(chosen)]
        self.texts = [analysis.text for analysis in analyses]
        self._answers = {a.text: (a, mentions_in(a)) for a in analyses}
        tail = 1 / np.arange(50, 49 + KINDS_OF_POST)
        self.shares = np.array([0.1, *(0.9 * tail / tail.sum())])

    def __call__(self, candidates):
        return [AnalysedPost(candidate, *self._answers[candidate.text]) for candidate in candidates]


def bulk_key(number):
    """As `_KEY` gives it in SQL: spread like a hash, yet known without looking."""
    return number * 2_654_435_761 % 4_294_967_291 * 2**30 + 2**20


_KEY = "(number * 2654435761 % 4294967291 * 1073741824 + 1048576)"


def batch_of(candidates, since, until):
    seen = {hour_number(since): tuple(sorted(c.key for c in candidates))} if candidates else {}
    fields = {"seen": seen, "observations": (Observation("bluesky", since, until),)}
    return Batch(dataset=DATASET, key_id="none", live=True, candidates=tuple(candidates), **fields)


def fill(store, answers, posts, days_before=30):
    """One post of each kind goes through `ingest`, and the bulk are copies of its rows."""
    context, start = Context("bluesky", "en"), TODAY - days_before * DAY
    patterns = [
        Candidate(key, key, key, bytes(21), TODAY, words, context=context)
        for key, words in enumerate(answers.texts, 1)
    ]
    ingest(store, answers, batch_of(patterns, TODAY, LOADED_UNTIL), Settings(), LOADED_UNTIL)
    ingest(store, answers, batch_of([], start, TODAY), Settings(), LOADED_UNTIL)
    roll_up(store, DATASET)
    hours = np.arange(hour_number(start), hour_number(TODAY) + 24)
    length = np.minimum(LOADED_UNTIL.timestamp() / 3600 - hours, 1)
    drawn = np.random.default_rng(1).poisson(np.outer(length * posts / 24, answers.shares))
    with store.write(patient=True) as connection:
        dataset = find_dataset(connection, DATASET)
        flags = schema.mention_rows.c["post_key", "series_id", "report", "reaction"]
        mentions = np.array(connection.execute(select(*flags)).all(), int)
        _copy_posts(connection, drawn[-24:])
        reporting = "SELECT new + 1 FROM drawn WHERE pattern = ANY(:patterns) ORDER BY new"
        patterns = {"patterns": np.unique(mentions[mentions[:, 3] == 1, 0]).tolist()}
        mark_reporters(
            connection, dataset, np.array(connection.scalars(text(reporting), patterns).all())
        )
        drawn[-24] += 1  # The patterns themselves.
        _load_counts(connection, dataset, hours, drawn, mentions)
        _load_volume(connection, dataset, hours, drawn.sum(axis=1))
    with store.read() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT")
        connection.exec_driver_sql("VACUUM ANALYZE")
    return int(drawn[-24:].sum())


def _analysis(number, concepts):
    words, entities = f"Post {number} on", []
    for c in concepts:
        start, words = len(words) + 1, f"{words} {c.name}"
        entities.append(Entity(start, len(words), c.name, c.type, c.id, c.name, score=0.9731))
    relations = (Relation("adverse_effect", 0, 1, 0.8812),) * (len(concepts) - 1)
    voice = "personal" if relations or number % 2 else "general"
    return Analysis(words + _FILLER, bool(relations), 0.5, voice, False, tuple(entities), relations)


def _copy_posts(connection, drawn):
    hour, pattern = np.nonzero(drawn)
    counts = drawn[hour, pattern]
    runs = {"hour": hour, "pattern": pattern + 1, "last": counts.cumsum(), "size": counts}
    connection.execute(
        text("SET LOCAL maintenance_work_mem = '512MB'; SET LOCAL work_mem = '256MB'")
    )
    connection.execute(
        text(
            f"CREATE TEMP TABLE drawn ON COMMIT DROP AS SELECT {_KEY} AS new, pattern, number,"
            " :today + make_interval(hours => CAST(hour AS int)) AS at"
            " FROM unnest(CAST(:hour AS int8[]), CAST(:pattern AS int8[]), CAST(:last AS int8[]),"
            " CAST(:size AS int8[])) AS runs (hour, pattern, last, size),"
            " generate_series(last - size + 1, last) AS number"
        ),
        {"today": TODAY} | {name: values.tolist() for name, values in runs.items()},
    )
    connection.execute(text("ANALYZE drawn"))
    changed = {
        schema.posts: {
            "key": "new",
            "author": "new + 1",
            "wording": "new + 2",
            "thread": "new",
            "created_at": "at + make_interval(secs => number % 3000)",
        },
        schema.mention_rows: {"post_key": "new", "hour": "at"},
        schema.evidence: {"post_key": "new", "hour": "at"},
    }
    for table, values in changed.items():
        names = [column.name for column in table.c]
        # Building an index afterwards is many times faster than keeping it up to date.
        connection.execute(text(f"ALTER TABLE {table.name} DROP CONSTRAINT pk_{table.name}"))
        for index in table.indexes:
            index.drop(connection)
        connection.execute(
            text(
                f"INSERT INTO {table.name} ({', '.join(names)})"
                f" SELECT {', '.join(values.get(name, name) for name in names)}"
                f" FROM drawn JOIN {table.name} ON {next(iter(values))} = pattern"
            )
        )
        key = ", ".join(column.name for column in table.primary_key)
        connection.execute(
            text(f"ALTER TABLE {table.name} ADD CONSTRAINT pk_{table.name} PRIMARY KEY ({key})")
        )
        for index in table.indexes:
            index.create(connection)


def _load_counts(connection, dataset, hours, drawn, mentions):
    pattern, series, report, reaction = mentions[np.argsort(mentions[:, 1])].T
    ids, firsts = np.unique(series, return_index=True)
    by_day = drawn.reshape(-1, 24, KINDS_OF_POST).sum(axis=1)
    for table, starts, counted in (
        (schema.hourly_counts, hours, drawn),
        (schema.daily_counts, hours[::24], by_day),
    ):
        posts, reports, reactions = (
            np.add.reduceat(counted[:, pattern - 1] * flag, firsts, axis=1)
            for flag in (1, report, report & reaction)
        )
        at, which = filled = np.nonzero(posts)
        connection.execute(table.delete())
        load(
            connection,
            table,
            series_id=ids[which],
            bucket=starts[at] * 3600,
            dataset_id=dataset.id,
            **dict.fromkeys(("posts", "texts", "authors", "conversations"), posts[filled]),
            reports=reports[filled],
            reactions=reactions[filled],
            serious=0,
        )
    for block in {floor(TODAY - day * DAY, BLOCK) for day in range(len(by_day))}:
        sum_block(connection, dataset, block)


def _load_volume(connection, dataset, hours, posts):
    epoch = connection.scalar(select(schema.epochs.c.id))
    relevant = {"country": "", "platform": "bluesky", "epoch_id": epoch}
    # A full sample that says so many, as a firehose of which one post in 50 is medical leaves.
    samples = np.array(
        [(np.arange(1, 1025) * (2**63 // (50 * n))).tobytes() for n in posts.tolist()], object
    )
    days, by_day = hours[::24], posts.reshape(-1, 24).sum(axis=1)
    for table, columns in {
        schema.hourly_posts: {"bucket": hours * 3600, "posts": posts, **relevant},
        schema.daily_posts: {"bucket": days * 3600, "posts": by_day, **relevant},
        schema.hourly_volume: {"bucket": hours * 3600, "posts": 50 * posts, "observed": 1},
        schema.daily_volume: {"bucket": days * 3600, "posts": 50 * by_day, "observed": 1},
        schema.volume_samples: {
            "hour": hours * 3600,
            "posts": 50 * posts,
            "sample": samples,
            "live": True,
        },
    }.items():
        connection.execute(table.delete())
        load(connection, table, dataset_id=dataset.id, **columns)
