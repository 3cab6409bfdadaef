"""A store fed through the real pipeline, with a stand-in for the model."""

from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count

from sidewatch.pipeline.intake.ingest import ingest
from sidewatch.pipeline.intake.mentions import mentions_in
from sidewatch.pipeline.judging.counts import find_counts
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.records import AnalysedPost, Analysis, Batch, Candidate, Context, Entity, Relation
from sidewatch.settings import Settings
from sidewatch.storage.counts.reading import Selection
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.posts.evidence import read_evidence

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)
DRUGS = "semaglutide", "liraglutide", "sertraline"
TYPES = {**dict.fromkeys(DRUGS, "drug"), "nausea": "symptom", "measles": "disease"}
_keys = count(1_000)


class Spotter:
    """A post is personal if it says "I", and blames its nausea on each drug, or else on `about`."""

    version = "spotter"

    def __call__(self, candidates):
        analyses = [analysis_of(c.text, c.context.about) for c in candidates]
        return [
            AnalysedPost(c, a, mentions_in(a)) for c, a in zip(candidates, analyses, strict=True)
        ]


@cache
def analysis_of(text, about=None):
    entities = [
        Entity(at, at + len(word), word, kind, f"{kind}:{word}", word)
        for word, kind in TYPES.items()
        if (at := text.find(word)) >= 0
    ]
    if about and [entity.text for entity in entities] == ["nausea"]:
        entities.append(Entity(0, 0, "", "drug", about, about[5:], from_context=True))
    serious = "hospital" if "hospital" in text else None
    relations = tuple(
        Relation("adverse_effect", d, e, serious=serious)
        for d, drug in enumerate(entities)
        for e, effect in enumerate(entities)
        if (drug.type, effect.type) == ("drug", "symptom")
    )
    voice = "personal" if "I" in text.split() else "general"
    return Analysis(text, bool(relations), 1.0, voice, bool(serious), tuple(entities), relations)


def post(text="I get nausea from semaglutide", key=None, *, hours=0, edit=0, **fields):
    key = key or next(_keys)
    author, wording = fields.pop("author", key), fields.pop("wording", key)
    time = NOON + timedelta(hours=hours)
    return Candidate(key, author, wording, bytes([edit]), time, text, context=Context(**fields))


class Shelf:
    """One dataset."""

    def __init__(self, store, name="replay", **settings):
        self.store, self.name, self.settings = store, name, Settings(**settings)

    def add(self, *candidates, now=None, **fields):
        batch = Batch(dataset=self.name, key_id="key", candidates=candidates, **fields)
        ingest(self.store, Spotter(), batch, self.settings, now or datetime.now(UTC))

    @property
    def dataset(self):
        with self.store.read() as connection:
            return find_dataset(connection, self.name)

    def counts(self, *concepts, top=None, **selection):
        roll_up(self.store, self.name)
        chosen = Selection(concepts=concepts, **selection)
        return list(find_counts(self.store, self.dataset, chosen, top))

    def posts(self, *concepts, **selection):
        return {c.name: c.posts for c in self.counts(*concepts, top=100, **selection)}

    def texts(self, concept="drug:semaglutide"):
        dataset = self.dataset
        with self.store.read() as connection:
            return [
                e.analysis.text for e in read_evidence(connection, dataset, concept, limit=None)
            ]
