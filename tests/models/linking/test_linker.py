import pytest

from sidewatch import analyze
from sidewatch.models.linking import Linker, Request
from sidewatch.settings import Settings
from sidewatch.text.vocabulary import Concept, Vocabulary, load_vocabulary


@pytest.fixture(scope="module")
def link():
    linker = Linker(load_vocabulary(Settings()))
    return lambda phrase, kind: getattr(linker.link(phrase, kind), "name", None)


@pytest.mark.parametrize(
    ("phrase", "name"),
    [
        ("seroquil", "quetiapine"),
        ("sitalopram", "citalopram"),
        ("Wellbutrin XL 300mg", "bupropion"),
        ("Zyrtec allergy", "cetirizine"),
        ("Zyrtec-D", "cetirizine and pseudoephedrine"),
        ("Monjouro", "tirzepatide"),
        ("Trentillex", "vortioxetine"),
        ("Escopalitram", "escitalopram"),
        ("Elontril", "bupropion"),
        ("Pfizer BioNTech coronavirus vaccine", "Pfizer-BioNTech COVID-19 vaccine"),
        ("Lantus insulin", "insulin glargine"),
        ("Ozempic and metformin", None),
        ("ceramides", None),
        ("Neutrogena", None),
        ("vitamin Q", None),
        ("my new tablets", None),
        ("quaxatide", None),
    ],
)
def test_a_drug_links_by_its_spelling_and_never_by_likeness(link, phrase, name):
    assert link(phrase, "drug") == name


@pytest.mark.parametrize(
    ("phrase", "name"),
    [
        ("can't sleep", "insomnia"),
        ("couldn't get any sleep at all", "insomnia"),
        ("my hair is coming out in clumps", "hair loss"),
        ("put on forty pounds", "weight gain"),
        ("diarhea", "diarrhoea"),
        ("the parking fine", None),
    ],
)
def test_a_condition_links_by_its_meaning_or_not_at_all(link, phrase, name):
    assert link(phrase, "symptom") == name


def test_an_ordinary_word_is_no_misspelling(link):
    assert link("swearing", "symptom") != "sweating"


def test_a_users_concepts_link_by_meaning_without_retraining():
    own = [
        Concept("1", "symptom", "Alopecia", ("alopecia", "loss of hair")),
        Concept("2", "symptom", "Cephalgia", ("cephalgia", "pain in head")),
    ]

    assert Linker(Vocabulary(own)).link("my head aches", "symptom").name == "Cephalgia"


def test_a_makers_name_is_its_vaccine_to_a_patient_but_not_in_business_news():
    patient, news = analyze(["Pfizer gave me a headache", "Pfizer raises its bid for AstraZeneca"])

    assert patient.entities[0].name == "Pfizer-BioNTech COVID-19 vaccine"
    assert not any(entity.concept for entity in news.entities)


@pytest.mark.parametrize(
    ("post", "is_vaccine"),
    [
        ("Moderna stock gave me a headache today", False),
        ("Moderna jab gave me a headache, so I missed my job interview", True),
    ],
)
def test_talk_of_business_means_the_maker_even_in_the_first_person(post, is_vaccine):
    (concept,) = Linker(load_vocabulary(Settings())).link_all([Request("Moderna", "drug", post)])

    assert (concept is not None) == is_vaccine


def test_a_misspelt_condition_that_was_taken_for_a_drug_is_still_the_condition(link):
    assert link("insomia", "drug") == "insomnia"
