"""Small datasets to plant things in. Everything is real but the model."""

import random
from datetime import UTC, datetime
from functools import cache
from itertools import count

from sidewatch.buckets import DAY, HOUR
from sidewatch.pipeline.intake.ingest import ingest
from sidewatch.pipeline.intake.mentions import mentions_in
from sidewatch.pipeline.intake.screening import Screen
from sidewatch.pipeline.judging.backtest import read_findings
from sidewatch.pipeline.judging.live import judge_live
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.records import (
    GROUPING_PREFIXES,
    AnalysedPost,
    Analysis,
    Entity,
    Observation,
    Post,
    Relation,
)
from sidewatch.settings import Settings
from sidewatch.storage.counts.curves import read_curve, read_extent
from sidewatch.storage.counts.scopes import declare_scopes
from sidewatch.storage.counts.subjects import find_series
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.db.store import Store
from sidewatch.storage.signals.status import judging_status

START = datetime(2026, 3, 2, tzinfo=UTC)
NAUSEA = "I get nausea from semaglutide"
NAUSEA_PAIR = "semaglutide → nausea"
USUAL = (NAUSEA, "I get dizziness from sertraline", "I take metformin", "measles in the news")
_TYPES = {
    **dict.fromkeys(("semaglutide", "sertraline", "metformin", "liraglutide", "zorvex"), "drug"),
    **dict.fromkeys(
        ("nausea", "dizziness", "insomnia", "headache", "anaphylaxis", "hives"), "symptom"
    ),
    **dict.fromkeys(("fever", "cough"), "symptom"),
    **dict.fromkeys(("measles", "allergies"), "disease"),
}


class Spotter:
    """Stands in for the model: a post is personal if it says "I", and serious with "hospital"."""

    def __init__(self, version):
        self.version = version

    def __call__(self, candidates):
        analysed = []
        for candidate in candidates:
            text = candidate.text
            entities = tuple(
                Entity(at, at + len(word), word, kind, f"{kind}:{word}", word)
                for word, kind in _TYPES.items()
                if (at := text.find(word)) >= 0
            )
            adr = [entity.type for entity in entities] == ["drug", "symptom"]
            voice = "personal" if "I" in text.split() else "general"
            relations = (Relation("adverse_effect", 0, 1),) * adr
            analysis = Analysis(text, adr, None, voice, "hospital" in text, entities, relations)
            analysed.append(AnalysedPost(candidate, analysis, mentions_in(analysis)))
        return analysed


def names(findings):
    """Of the signals of single drugs and effects. Their classes and groups follow them."""
    return {signal.name for signal in findings.signals if _is_single(signal)}


def raised(changes):
    return {c.signal.name for c in changes if c.what == "raised" and _is_single(c.signal)}


def _is_single(signal):
    return not any(prefix in signal.concept for prefix in GROUPING_PREFIXES)


def day(number, hour=0):
    return START + number * DAY + hour * HOUR


class Forum:
    """Write posts, then replay them or follow them live."""

    def __init__(self, db, seed=0):
        self.settings = Settings.load(db=str(db))
        self.store = Store(self.settings.db)
        self.posts = []
        self._random = random.Random(seed)
        self._numbers = count()

    def write(self, text, posts, on, hours=24, *, author=None, copies=False, **context):
        """Spread over the hours from the start of day `on`, each post by its own author."""
        for _ in range(posts):
            n = next(self._numbers)
            time = day(on) + self._random.random() * hours * HOUR
            words = text if copies else f"{text} {n}"
            time = time.replace(microsecond=0)
            self.posts.append(Post(str(n), words, time, author or f"a{n}", **context))

    def chat(self, days, topics=USUAL, each=(0, 2)):
        for number in days:
            for topic in topics:
                self.write(topic, self._random.randint(*each), number)

    def ingest(self, events, dataset="replay", *, live=False, analyser="v1"):
        batch = _screen(dataset, live, self.settings.vocabulary)(events)
        ingest(self.store, Spotter(analyser), batch, self.settings, datetime.now(UTC))

    def replay(self, **how):
        self.ingest(self.posts, **how)
        self.posts = []
        return read_findings(self.store, how.get("dataset", "replay"), self.settings)

    def track(self, *drugs, since, source="x"):
        scope = {f"drug:{drug}": {drug} for drug in drugs}
        with self.store.write() as connection:
            declare_scopes(connection, "live", {source: (scope, since)})

    def follow(self, since, until, dataset="live", *, analyser="v1", sources=("bluesky",)):
        """Collect what was posted in that time, and judge at the end of it."""
        posts = [post for post in self.posts if since <= post.created_at < until]
        seen = [Observation(source, since, until) for source in sources]
        self.ingest([*posts, *seen], dataset, live=True, analyser=analyser)
        return self.detect(until, dataset)

    def band(self, name="replay"):
        """The days on which nausea was judged, with what was expected of it."""
        with self.store.read() as connection:
            dataset = find_dataset(connection, name)
            series_id, _ = find_series(connection, dataset, "symptom:nausea")
            period = read_extent(connection, dataset)
            days = read_curve(connection, dataset, series_id, "day", period)
        return [one for one in days if one.reports_limit is not None]

    def status(self, now):
        with self.store.read() as connection:
            return judging_status(connection, find_dataset(connection, "live"), now)

    def detect(self, now, dataset="live"):
        roll_up(self.store, dataset)
        return judge_live(self.store, dataset, self.settings, now, now)


@cache
def _screen(dataset, live, vocabulary):
    return Screen(Settings.load(vocabulary=vocabulary), dataset, live=live)
