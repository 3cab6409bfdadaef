from contextlib import closing
from datetime import timedelta

import pytest

from sidewatch import SidewatchError
from sidewatch.desk.cases import desk
from sidewatch.desk.cases.filters import CaseFilter
from tests.desk.clinic import NOON, Clinic

NAUSEA = "semaglutide", "nausea"
PANCREATITIS = "semaglutide", "pancreatitis"
INSOMNIA = "sertraline", "insomnia"
RASH = "metformin", "rash"
PREGNANCY = "sertraline", "pregnancy"


@pytest.fixture
def filled(store_url, tmp_path):
    known = tmp_path / "known.csv"
    known.write_text("drug,effect\nozempic,nausea\nozempic,pancreatitis\nzoloft,headache\n")
    with closing(Clinic(store_url, known_effects=known)) as clinic:
        clinic.tell(
            "Ozempic: pancreatitis in hospital, and nausea",
            ("Ozempic", "nausea"),
            ("Ozempic", "pancreatitis", "hospital"),
        )
        clinic.tell("Zoloft gave me insomnia", ("Zoloft", "insomnia"), country="GB", score=0.6)
        clinic.tell("pregnant on Zoloft", situations=[("Zoloft", "pregnancy")])
        clinic.tell("metformin gave me a rash", ("metformin", "rash"))
        clinic.tell("I take metformin", also=[("metformin", "drug")])
        yield clinic


def test_serious_cases_come_first_then_unknown_effects_then_the_newest(filled):
    assert filled.listed() == [PANCREATITIS, NAUSEA, INSOMNIA, RASH, PREGNANCY]
    assert [row.known for row in filled.monitor.listing()] == [True, True, False, None, None]
    pages = [filled.desk.queue(None, limit=3, offset=offset) for offset in (0, 3)]
    assert [[len(case.rows) for case in page] for page in pages] == [[2, 1, 1], [1]]
    assert (filled.desk.count(None), filled.desk.count(None, at_most=2)) == (4, 2)


def test_a_listing_that_is_read_in_pages_has_each_row_once(filled, monkeypatch):
    for _ in range(3):
        filled.tell("metformin gave me a rash", ("metformin", "rash"), created_at=NOON)
    whole = filled.monitor.listing()
    monkeypatch.setattr(desk, "_CASES_PER_READ", 1)
    monkeypatch.setattr(desk, "_PLACES_PER_READ", 2)
    assert (filled.monitor.listing(), len(whole)) == (whole, 8)


def test_each_filter_keeps_only_the_rows_that_meet_it(filled):
    for wanted, rows in (
        ({"drug": "wegovy"}, [PANCREATITIS, NAUSEA]),
        ({"drug": "SSRIs"}, [INSOMNIA, PREGNANCY]),
        ({"drug": "ozempic", "effect": "nausea"}, [NAUSEA]),
        ({"situation": "pregnancy"}, [PREGNANCY]),
        ({"serious": True}, [PANCREATITIS]),
        ({"serious": False, "drug": "ozempic"}, [NAUSEA]),
        ({"criterion": "death"}, []),
        ({"known": False}, [INSOMNIA]),
        ({"known": True}, [PANCREATITIS, NAUSEA]),
        ({"country": "gb"}, [INSOMNIA]),
        ({"min_score": 0.7, "drug": "zoloft"}, [PREGNANCY]),
        ({"status": "confirmed"}, []),
        ({"since": NOON + timedelta(minutes=4)}, [RASH]),
        ({"until": "2024-03-01T12:02"}, [PANCREATITIS, NAUSEA]),
    ):
        assert filled.listed(**wanted) == rows, wanted
    assert filled.listed("rash", "pregnancy") == [RASH, PREGNANCY]
    assert filled.listed("Ozempic nausea") == [NAUSEA]
    system = filled.desk.names.groupings.body_system("symptom:nausea")
    assert NAUSEA in (digestive := filled.listed(system.id)) and RASH not in digestive
    [whole] = filled.desk.queue(None, CaseFilter(effect="nausea"))
    assert len(whole.rows) == 2


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        ({"drug": "ozempik"}, "Did you mean"),
        ({"known": False}, "--known-effects"),
        ({"status": "done"}, "new, confirmed, rejected"),
        ({"situation": "nausea"}, "A situation is one of"),
        ({"since": "last week"}, "last week"),
        ({"colour": "red"}, "colour"),
    ],
)
def test_a_filter_that_means_nothing_is_refused(new_clinic, wanted, cause):
    clinic = new_clinic()
    clinic.tell("Ozempic gave me nausea", ("Ozempic", "nausea"))
    with pytest.raises(SidewatchError, match=cause):
        clinic.listed(**wanted)


def test_copies_and_retellings_are_marked_as_duplicates_of_the_first(clinic):
    pair, long = ("Ozempic", "nausea"), "Ozempic gave me nausea for the whole of last week, it did"
    first = clinic.tell(long, pair, author="ann")
    copy = clinic.tell(long, pair, author="bob")
    retold = clinic.tell("more nausea on Ozempic", pair, author="ann")
    others = [
        clinic.tell("more nausea on Ozempic", pair, author="cat"),
        clinic.tell("Ozempic: nausea, rash", pair, ("Ozempic", "rash"), author="ann"),
        clinic.tell("Ozempic nausea, in hospital", (*pair, "hospital"), author="ann"),
    ]
    marks = {row.case: row.duplicate_of for row in clinic.monitor.listing()}
    assert marks == {first: None, copy: first, retold: first, **dict.fromkeys(others)}


def test_an_effect_that_the_vocabulary_lacks_is_listed_in_the_posts_words(clinic):
    clinic.tell("Ozempic gave me the wibbles", ("Ozempic", "wibbles"))
    [row] = clinic.monitor.listing()
    assert (row.drug, row.drug_words) == ("semaglutide", "Ozempic")
    assert (row.effect, row.effect_concept) == ("wibbles", None)


def test_a_periodic_report_sets_the_period_against_all_time(filled):
    late = NOON + timedelta(days=40)
    filled.tell("Zoloft: rash, nausea", ("Zoloft", "rash"), ("Zoloft", "nausea"), created_at=late)
    filled.tell("Prozac insomnia, hospital", ("Prozac", "insomnia", "hospital"), created_at=late)
    wrong = filled.tell("Prozac and a rash", ("Prozac", "rash", "death"), created_at=late)
    filled.monitor.review(wrong, "reject", who="ann", why="a joke")

    report = filled.desk.periodic(None, "SSRIs", since=late)

    table = report.table
    assert (table.cases.period, table.cases.period_serious, table.cases.all_time) == (2, 1, 4)
    effects = {line.name: line.figures for system in table.systems for line in system.effects}
    assert {name: (f.period, f.all_time) for name, f in effects.items()} == {
        "insomnia": (1, 2),
        "rash": (1, 1),
        "nausea": (1, 1),
    }
    assert [(line.name, line.figures.all_time) for line in table.situations] == [("pregnancy", 1)]
    assert sorted(line.name for line in table.unknown_effects) == ["nausea", "rash"]
    assert [case.rows[0].drug for case in report.serious_cases] == ["fluoxetine"]
    assert filled.desk.periodic(None, "metformin").table.unknown_effects is None


def test_an_effect_of_stopping_lists_only_the_cases_that_came_of_stopping(clinic):
    taking = clinic.tell("Effexor gives me brain zaps", ("Effexor", "brain zaps"))
    stopping = clinic.tell("off Effexor: brain zaps", ("Effexor", "brain zaps", None, True))

    def cases(name):
        return {row.case for row in clinic.monitor.listing(name)}

    assert cases("Effexor brain zaps on stopping") == {stopping}
    assert cases("Effexor brain zaps") == {taking, stopping}
