"""Classes, syndromes, countries and languages, from the posts to the answers."""

from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import func

import sidewatch
from sidewatch import Deletion, Monitor
from sidewatch.storage.db.schema import datasets, series
from sidewatch.storage.db.store import Store
from tests.pipeline.intake.posts import PAIR, post, totals

IN_THE_CLASS = {"Ozempic": True, "Mounjaro": True, "Saxenda": True, "metformin": False}
_datasets = count()


@pytest.fixture
def local(tmp_path):
    with Monitor(tmp_path / "a.db") as monitor:
        yield monitor


@given(
    st.lists(
        st.tuples(
            st.sampled_from("abc"),
            st.lists(st.sampled_from(sorted(IN_THE_CLASS)), min_size=1, max_size=2),
            st.sampled_from([0, 3, 24]),
            st.booleans(),
        ),
        min_size=1,
        max_size=8,
    )
)
@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_a_classs_counts_equal_a_plain_recount(tmp_path, told):
    posts = [
        post(" ".join(f"{d} gave me nausea." for d in drugs), author=author, hours=hours)
        for author, drugs, hours, _ in told
    ]
    deletions = [Deletion(p.id) for p, (*_, deleted) in zip(posts, told, strict=True) if deleted]
    authors_by_day = {}
    for written, (author, drugs, _, deleted) in zip(posts, told, strict=True):
        if not deleted and any(IN_THE_CLASS[drug] for drug in drugs):
            authors_by_day.setdefault(written.created_at.date(), []).append(author)

    with Monitor(tmp_path / "a.db", f"dataset-{next(_datasets)}") as monitor:
        monitor.ingest([*posts, *deletions])
        counts = monitor.counts("GLP-1")

    recount = {day: (len(authors), len(set(authors))) for day, authors in authors_by_day.items()}
    for name in ("GLP-1 agonists", "GLP-1 agonists → nausea"):
        assert {c.bucket.date(): (c.posts, c.reports) for c in counts if c.name == name} == recount


def test_evidence_answers_to_a_class_a_group_and_a_typed_pair(local):
    local.ingest([post("Ozempic gave me nausea"), post("Mounjaro gave me diarrhea")])

    assert len(local.evidence("GLP-1")) == len(local.evidence("GLP-1", "gastrointestinal")) == 2
    assert len(local.evidence("Wegovy nausea")) == 1


def test_a_changed_table_applies_without_the_text(tmp_path):
    table = tmp_path / "groups.csv"
    with Monitor(tmp_path / "a.db", evidence_days=0) as monitor:
        monitor.ingest([post("Ozempic gave me nausea"), post("Zoloft gave me nausea")])

    for members, expected in (("Ozempic; Zoloft", (2, 2)), ("Zoloft", (1, 1))):
        table.write_text(f"name,members\nOur drugs,{members}\n")
        with Monitor(tmp_path / "a.db", groups=table) as monitor:
            assert [(c.posts, c.reports) for c in monitor.counts("our drugs nausea")] == [expected]
    with Monitor(tmp_path / "a.db") as monitor:
        assert monitor.counts("our drugs")[0].posts == 1


def test_the_text_outranks_the_platform_and_the_platform_the_author(local, tmp_path):
    where = {"country": "Spain", "location": "Little Snoring, England"}
    local.ingest(
        [
            post("Measles outbreak in Liberia", **where),
            post("Measles outbreak at our school", **where),
            post("Measles outbreak at our college", location=where["location"]),
            post("Measles outbreak at our nursery", country="NA"),
        ]
    )

    for country in ("LR", "es", "United Kingdom"):
        assert totals(local, country=country) == {"measles": (1, 0)}
    assert totals(local, country="NA") == {}
    assert not any(b"Snoring" in file.read_bytes() for file in tmp_path.glob("a.db*"))


def test_other_languages_count_as_posts_and_never_as_reports_or_pairs(local):
    tally = local.ingest(
        [
            post("Le pain est chaud"),
            post("El Ozempic me da náuseas"),
            post("Tengo fiebre y tos desde el lunes en Madrid"),
            post("Risque d'Ebola", language="fr-FR"),
            post("Ho la febbre e il covid", language="it"),
        ]
    )

    assert (tally.relevant, tally.other_language) == (3, 5)
    assert totals(local) == dict.fromkeys(["nausea", "fever", "cough", "Ebola"], (1, 0))
    (flu,) = local.counts("flu-like", country="ES")
    assert (flu.posts, flu.reports) == (1, 0)


@pytest.mark.parametrize("context", [{"about": "Ozempic"}, {"community": "r/Ozempic"}])
def test_a_post_is_about_its_review_or_community(local, context):
    tally = local.ingest([post("It gave me nausea", **context), post("Never again", **context)])

    assert tally.relevant == 2
    assert totals(local)[PAIR] == (1, 1)


def test_analyze_gives_the_language_and_the_country():
    analyses = sidewatch.analyze(["Le pain est chaud", "Cholera spreads in Haiti"])

    assert [(a.language, a.country) for a in analyses] == [("fr", None), ("en", "HT")]
    assert (analyses[0].adr, analyses[0].entities) == (False, ())


def test_a_store_from_before_classes_marks_the_posts_that_name_no_member(monitor, store_url):
    monitor.ingest([post("SSRIs gave me nausea")])
    named = totals(monitor)
    with Store(store_url) as store, store.write() as connection:
        old_name = func.replace(series.c.name, " (unspecified)", "")
        connection.execute(series.update().values(name=old_name))
        connection.execute(datasets.update().values(groupings=None))

    assert totals(monitor) == named
    assert "SSRIs (unspecified) → nausea" in named
