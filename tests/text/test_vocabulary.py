from itertools import chain

import pytest

from sidewatch.errors import SidewatchError
from sidewatch.settings import Settings
from sidewatch.text.concept_changes import concept_changes
from sidewatch.text.gate import Gate
from sidewatch.text.vocabulary import load_vocabulary

SHIPPED = load_vocabulary(Settings())


@pytest.fixture
def with_file(tmp_path):
    def load(text, encoding="utf-8", **settings):
        path = tmp_path / "names.csv"
        path.write_text(text, encoding)
        return load_vocabulary(Settings(vocabulary=str(path), **settings))

    return load


@pytest.mark.parametrize(
    ("names", "concept"),
    [
        (["Ozempic", "WEGOVY", "rybelsus"], "drug:semaglutide"),
        (["Tylenol", "paracetamol"], "drug:acetaminophen"),
        (["Inderal", "propranolol"], "drug:propranolol"),
        (["Aimovig", "erenumab"], "drug:erenumab"),
        (["norethisterone"], "drug:norethindrone"),
        (["can't sleep", "#CantSleep"], "symptom:insomnia"),
        (["Crohn’s", "crohns-disease"], "disease:crohns-disease"),
    ],
)
def test_every_name_of_a_thing_is_one_concept(names, concept):
    assert {SHIPPED.find(name).id for name in names} == {concept}


def test_an_unknown_name_is_refused_with_suggestions():
    with pytest.raises(SidewatchError, match="Did you mean ozempic"):
        SHIPPED.find("ozempik", "drug")


def test_a_file_adds_drugs_and_names(with_file):
    vocabulary = with_file(
        "name,type,concept,synonyms\nZorvex,drug,quaxatide,zorv; ZX pen\n"
        "the skinny pen,drug,Ozempic,\n"
    )

    assert {vocabulary.find(name).id for name in ("zorvex", "zx pen")} == {"drug:quaxatide"}
    assert vocabulary.find("the skinny pen") == vocabulary.find("wegovy")
    assert [Gate(v).passing(["on Zorvex"]) for v in (SHIPPED, vocabulary)] == [[False], [True]]
    assert vocabulary.version != SHIPPED.version


@pytest.mark.parametrize("nothing", ["NA", "#N/A", "nan", "-"])
def test_a_cell_that_says_it_is_empty_names_nothing(with_file, nothing):
    rows = "".join(f"{name},drug,{nothing},{nothing}\n" for name in ("Zorvex", "Quaxa"))
    vocabulary = with_file(f"name,type,concept,synonyms\n{rows}", replace_vocabulary=True)

    assert [(c.id, c.names) for c in vocabulary.concepts] == [
        ("drug:zorvex", ("zorvex",)),
        ("drug:quaxa", ("quaxa",)),
    ]


def test_a_file_may_give_a_concept_by_its_id(with_file):
    vocabulary = with_file("name,type,concept\nthe skinny pen,drug,drug:semaglutide\n")

    assert vocabulary.find("the skinny pen").id == "drug:semaglutide"


def test_a_file_can_take_a_name_from_a_shipped_concept(with_file):
    vocabulary = with_file("name,type,concept\nozempic,drug,\nwegovy,drug,semaglutide 2.4 mg\n")

    assert vocabulary.find("wegovy").name == "semaglutide 2.4 mg"
    assert vocabulary.find("ozempic").name == "semaglutide"


def test_a_file_can_be_the_whole_vocabulary(with_file):
    vocabulary = with_file(
        "My terms\n\nLLT name;PT name;Type\n"
        "Céphalée;Headache;Symptoms\nHead pain;Headache;symptom\n",
        "cp1252",
        replace_vocabulary=True,
    )

    assert [(c.name, c.names) for c in vocabulary.concepts] == [
        ("Headache", ("headache", "cephalee", "head pain"))
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name\nzorvex\n", "columns: name, type"),
        ("name,type\n", "no names"),
        ("name,type\nzorvex,potion\n", "line 2: the type 'potion'"),
        ("name,type,important\nrash,symptom,very\n", "line 2: 'important' is yes, no or empty"),
        ("name,type\n,drug\n", "line 2 has no name"),
        ("name,type,concept\nzx,drug,alphazol\nzx,drug,betazol\n", "line 3: 'zx' is already"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(with_file, text, cause):
    with pytest.raises(SidewatchError, match=cause):
        with_file(text)


@pytest.mark.parametrize(
    ("names", "title"),
    [
        (["Gastrooesophageal reflux disease", "Gastroesophageal reflux disease"], "heartburn"),
        (["Impaired gastric emptying"], "gastroparesis"),
        (["Oedema peripheral", "Edema peripheral", "peripheral edema"], "swollen limbs"),
        (["Hypokalaemia", "Hypokalemia", "Blood potassium decreased"], "low potassium"),
        (["Electrocardiogram QT prolonged"], "QT prolongation"),
        (["difficulty sleeping", "Initial insomnia"], "insomnia"),
        (["lack of concentration", "Disturbance in attention"], "poor concentration"),
        (["Hospitalization", "hospitalised"], "hospitalisation"),
    ],
)
def test_a_reactions_standard_names_resolve_in_either_spelling(names, title):
    assert {SHIPPED.find(name).name for name in names} == {title}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("akathisia", "restlessness"),
        ("QT prolongation", "arrhythmia"),
        ("double vision", "blurred vision"),
        ("tachycardia", "palpitations"),
        ("throat tightness", "anaphylaxis"),
    ],
)
def test_what_clinicians_keep_apart_is_apart(one, other):
    assert SHIPPED.find(one) != SHIPPED.find(other)


def test_designated_medical_events_are_important_and_everyday_effects_are_not(shared):
    events = (shared / "reference/designated_medical_events.txt").read_text().splitlines()
    conditions = [event for event in events if "product" not in event.lower()]

    assert [event for event in conditions if not SHIPPED.find(event).important] == []
    assert not any(SHIPPED.find(name).important for name in ("nausea", "rash", "insomnia"))


def test_an_id_that_was_merged_leads_to_the_concept_that_took_it_in():
    changes = concept_changes()
    kept = {*changes.merged.values(), *changes.split, *chain(*changes.split.values())}

    assert SHIPPED.find("symptom:sleep-abnormality").name == "insomnia"
    assert kept <= SHIPPED.by_id.keys()
    assert changes.merged.keys().isdisjoint(SHIPPED.by_id)


def test_a_row_that_is_its_own_concept_splits_a_shipped_one(with_file):
    vocabulary = with_file(
        "name,type,concept\nlocked jaw,symptom,jaw clenching\njaw clenching,symptom,jaw clenching\n"
    )

    assert {vocabulary.find(n).id for n in ("locked jaw", "jaw clenching")} == {
        "symptom:jaw-clenching"
    }
    assert vocabulary.find("bruxism").id == "symptom:teeth-grinding"


@pytest.mark.parametrize(
    ("rows", "name"),
    [
        ("Somnolence,symptom,Somnolence\n", "somnolence"),
        ("Sleepiness,symptom,Sleepiness\nDrowsiness,symptom,Sleepiness\n", "sleepiness"),
        ("groggy,symptom,\n", "groggy"),
    ],
)
def test_another_word_for_a_whole_concept_splits_nothing(with_file, rows, name):
    assert with_file(f"name,type,concept\n{rows}").find(name).id == "symptom:drowsiness"


def test_a_file_says_what_is_medically_important(with_file):
    vocabulary = with_file(
        "name,type,Medically important\nrash,symptom,Yes\nseizure,symptom,no\ncoma,symptom,\n"
    )

    assert [vocabulary.find(n).important for n in ("rash", "seizure", "coma")] == [1, 0, 1]
