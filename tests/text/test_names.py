"""Whatever a user types finds its series."""

import pytest

from sidewatch.settings import Settings
from sidewatch.text.names import NotCountedError, UnknownNameError, load_names


@pytest.fixture(scope="module")
def names():
    return load_names(Settings())


@pytest.mark.parametrize(
    ("typed", "concept"),
    [
        ("Ozempic", "drug:semaglutide"),
        ("GLP-1", "class:glp-1-agonists"),
        (" ssri ", "class:ssris"),
        ("drug:ssris", "drug:ssris"),
        ("covid jab", "class:covid-19-vaccine"),
        ("sleep aid", "class:sleeping-pills"),
        ("suicidality", "group:suicidality"),
        ("hemorrhage", "group:any-bleeding"),
        ("flu-like", "syndrome:flu-like-illness"),
        ("gastrointestinal", "syndrome:gastrointestinal-illness"),
        ("lack_of_effect", "situation:lack_of_effect"),
        ("Lack of efficacy", "situation:lack_of_effect"),
        ("Ozempic nausea", "drug:semaglutide|symptom:nausea"),
        ("nausea on Ozempic", "drug:semaglutide|symptom:nausea"),
        ("semaglutide → nausea", "drug:semaglutide|symptom:nausea"),
        ("drug:semaglutide|symptom:nausea", "drug:semaglutide|symptom:nausea"),
        ("GLP-1 gastrointestinal", "class:glp-1-agonists|group:digestive-system"),
        ("Claritin D insomnia", "drug:loratadine-and-pseudoephedrine|symptom:insomnia"),
        ("Effexor withdrawal", "drug:venlafaxine|situation:withdrawal"),
        ("Effexor brain zaps on stopping", "drug:venlafaxine|symptom:brain-zaps|stopping"),
    ],
)
def test_a_name_finds_its_series(names, typed, concept):
    assert names.find(typed).concept == concept


def test_every_groupings_own_name_finds_it(names):
    for grouping in names.groupings.by_id.values():
        assert names.find(grouping.name) == names.find(grouping.id) == grouping.subject


def test_posts_that_name_no_member_do_not_pass_for_the_class(names):
    assert names.find("drug:ssris").name == "SSRIs (unspecified)"
    assert names.find("SSRIs (unspecified)").concept == "drug:ssris"


@pytest.mark.parametrize(
    ("typed", "error", "message"),
    [
        ("suicidalty", UnknownNameError, "Did you mean suicidality"),
        ("statinz", UnknownNameError, "Did you mean statin"),
        ("", UnknownNameError, "No concept"),
        ("ozempic " * 5_000, UnknownNameError, "No concept"),
        ("MRI", NotCountedError, "is a test"),
    ],
    ids=range(5),
)
def test_a_name_with_no_series_is_refused(names, typed, error, message):
    with pytest.raises(error, match=message):
        names.find(typed)
