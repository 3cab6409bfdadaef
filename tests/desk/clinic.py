"""A dataset of posts whose readings are given. Everything is real but the model."""

from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count

from msgspec.structs import replace

from sidewatch import Monitor
from sidewatch.desk.cases.desk import CaseDesk
from sidewatch.pipeline.intake.ingest import ingest
from sidewatch.pipeline.intake.mentions import mentions_in
from sidewatch.pipeline.intake.rescore import rescore
from sidewatch.pipeline.intake.screening import Screen
from sidewatch.records import AnalysedPost, Analysis, Entity, Post, Relation, Situation
from sidewatch.settings import Settings
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.db.store import Store
from sidewatch.text.vocabulary import load_vocabulary

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)


def reading(text, *pairs, situations=(), also=(), score=0.9):
    """A pair is a drug's words, an effect's words, and perhaps a criterion of seriousness."""
    entities = []

    def index(words, kind):
        concept, start = load_vocabulary(Settings()).lookup(words, kind), text.index(words)
        meaning = (concept.type, concept.id, concept.name) if concept else (kind,)
        entity = Entity(start, start + len(words), words, *meaning)
        if entity not in entities:
            entities.append(entity)
        return entities.index(entity)

    relations = tuple(
        Relation("adverse_effect", index(drug, "drug"), index(effect, "symptom"), score, *why)
        for drug, effect, *why in pairs
    )
    found = tuple(Situation(kind, drug and index(drug, "drug"), score) for drug, kind in situations)
    for words, kind in also:
        index(words, kind)
    serious = any(relation.serious for relation in relations)
    return Analysis(
        text, bool(pairs), score, "personal", serious, tuple(entities), relations, situations=found
    )


class Script:
    """Stands in for the model."""

    def __init__(self, version, readings):
        self.version, self.readings = version, readings

    def __call__(self, candidates):
        analyses = [replace(self.readings[c.text], text=c.text) for c in candidates]
        return [
            AnalysedPost(candidate, analysis, mentions_in(analysis))
            for candidate, analysis in zip(candidates, analyses, strict=True)
        ]


class Clinic:
    def __init__(self, db, dataset="replay", *, live=False, **settings):
        self.db, self.dataset, self.live = str(db), dataset, live
        self.monitor = Monitor(self.db, dataset, **settings)
        self.settings, self.store = self.monitor.settings, Store(self.db)
        self.desk = CaseDesk(self.store, self.settings)
        self.model = Script("first", {})
        self.posts = {}
        self._numbers = count(1)

    def tell(self, text, *pairs, situations=(), also=(), score=0.9, keep_text=True, **fields):
        """Store a post, a minute later than the last, and return its case's id if it is one."""
        number = next(self._numbers)
        fields = {"id": str(number), "created_at": NOON + timedelta(minutes=number)} | fields
        post = Post(text=text, **fields)
        [candidate] = _screen(self.dataset, self.live)([post]).candidates
        self.model.readings[candidate.text] = reading(
            text, *pairs, situations=situations, also=also, score=score
        )
        self.ingest(post, keep_text=keep_text)
        self.posts[case := f"c{candidate.key:016x}"] = post
        return case

    def ingest(self, *events, keep_text=True):
        batch = _screen(self.dataset, self.live)(events, keep_text=keep_text)
        ingest(self.store, self.model, batch, self.settings, datetime.now(UTC))

    def rescore(self):
        with self.store.read() as connection:
            dataset = find_dataset(connection, self.dataset)
        return rescore(self.store, self.model, dataset, self.settings, lambda _: None)

    def pairs(self):
        return {c.name: c.reports for c in self.monitor.counts(kind="pair", top=100)}

    def listed(self, *names, **wanted):
        rows = self.monitor.listing(*names, **wanted)
        return [(row.drug, row.effect or row.situation) for row in rows]

    def close(self):
        self.monitor.close()
        self.store.close()


@cache
def _screen(dataset, live):
    return Screen(Settings.load(), dataset, live=live)
