"""What the shipped model must make of plain posts. None of them is a training post."""

import pytest

from sidewatch.training.posts import sources

REACTIONS = [
    ("day 3 on sertraline, so dizzy 😵", "sertraline", "dizzy"),
    ("Metformin has given me diarrhea every day this week", "Metformin", "diarrhea"),
    ("my dad got a rash from the amoxicillin they gave him", "amoxicillin", "rash"),
    ("missed two doses of effexor and the brain zaps are unreal", "effexor", "brain zaps"),
    ("ever since I started lisinopril I've had this cough", "lisinopril", "cough"),
    ("seroquil makes me sooooo drowsy", "seroquil", "drowsy"),
    ("started topamax last week and now I have nausea, anyone else?", "topamax", "nausea"),
    ("woke up with a fever after my flu shot yesterday", "flu shot", "fever"),
]
INDICATIONS = [
    ("took ibuprofen for my headache", "ibuprofen", "headache"),
    ("Zofran is the only thing that helps my nausea", "Zofran", "nausea"),
    ("doctor put me on Lexapro for anxiety today", "Lexapro", "anxiety"),
    ("two Tylenol and this toothache still won't quit", "Tylenol", "toothache"),
]
NOT_REACTIONS = {
    "a denial": "no nausea on sertraline so far",
    "another denial": "Wellbutrin never gave me headaches",
    "a question": "does Ozempic cause hair loss?",
    "a fear": "scared to start accutane in case it makes me depressed",
    "lack of effect": "melatonin does absolutely nothing for me",
    "a wanted effect": "down 20 lbs on Wegovy and feeling great",
    "an illness": "home with the flu, fever and chills all night",
    "an advert": "Buy cheap Viagra online, no prescription needed! https://example.com",
    "a figure of speech": "this traffic gives me a migraine",
}
VOICES = [
    ("personal", "picked up my first Adderall prescription this morning"),
    ("personal", "my sister has been in bed with covid all week"),
    ("general", "FDA approves new drug for type 2 diabetes"),
    ("general", "Study links long-term omeprazole use to kidney disease"),
    ("figurative", "this traffic gives me a migraine"),
    ("figurative", "the new phone is basically a laptop on steroids"),
]


@pytest.fixture
def read(model):
    return lambda post: model.analyze([post])[0]


def relations(analysis):
    names = [entity.text for entity in analysis.entities]
    return {(names[r.drug], r.type, names[r.condition]) for r in analysis.relations}


@pytest.mark.parametrize(("post", "drug", "effect"), REACTIONS)
def test_a_patient_reports_a_reaction(read, post, drug, effect):
    found = read(post)
    assert (found.adr, found.voice, found.serious) == (True, "personal", False)
    assert relations(found) == {(drug, "adverse_effect", effect)}


@pytest.mark.parametrize(("post", "drug", "condition"), INDICATIONS)
def test_what_a_drug_is_taken_for_is_not_its_effect(read, post, drug, condition):
    found = read(post)
    assert not found.adr
    assert relations(found) == {(drug, "indication", condition)}


@pytest.mark.parametrize("post", NOT_REACTIONS.values(), ids=NOT_REACTIONS)
def test_it_is_not_a_reaction(read, post):
    found = read(post)
    assert not found.adr
    assert all(relation.type == "indication" for relation in found.relations)


@pytest.mark.parametrize(("voice", "post"), VOICES)
def test_whose_experience_it_is(read, voice, post):
    assert read(post).voice == voice


def test_an_absent_symptom_is_negated_and_a_present_one_is_not(read):
    found = read("week two of citalopram: no nausea, but it gives me a headache")
    assert {e.text: e.negated for e in found.entities} == {
        "citalopram": False,
        "nausea": True,
        "headache": False,
    }
    assert relations(found) == {("citalopram", "adverse_effect", "headache")}


def test_a_lack_that_is_the_symptom_is_not_negated(read):
    found = read("vyvanse leaves me with no appetite")
    assert [(e.text, e.negated) for e in found.entities][1:] == [("no appetite", False)]


def test_one_post_gives_a_reason_and_an_effect(read):
    assert relations(read("I take gabapentin for back pain but it makes me dizzy")) == {
        ("gabapentin", "indication", "back pain"),
        ("gabapentin", "adverse_effect", "dizzy"),
    }


def test_each_drug_gets_its_own_effect(read):
    assert relations(read("Zoloft gave me nausea, then Wellbutrin gave me insomnia")) == {
        ("Zoloft", "adverse_effect", "nausea"),
        ("Wellbutrin", "adverse_effect", "insomnia"),
    }


def test_sarcasm_in_words_of_praise_is_a_report(read):
    assert read("thanks a lot prednisone, really enjoying the insomnia").adr


def test_hospital_care_makes_a_reaction_serious(read):
    found = read("penicillin gave me anaphylaxis and I spent two nights in the ICU")
    assert found.adr and found.serious


def test_tests_and_treatments_are_told_from_drugs(read):
    found = read("had an MRI today, so it's surgery next month and naproxen until then")
    types = {entity.text: entity.type for entity in found.entities}
    assert types == {"MRI": "test", "surgery": "treatment", "naproxen": "drug"}


@pytest.mark.parametrize("drug", ["Cymbalta", "aspirin", "Humira", "veltrazamine"])
def test_the_sentence_decides_and_not_the_name_of_the_drug(read, drug):
    assert relations(read(f"this {drug} is giving me hives")) == {(drug, "adverse_effect", "hives")}
    assert not read(f"need to refill my {drug} tomorrow").adr


def test_these_posts_were_not_trained_on():
    posts = [
        *(row[0] for row in REACTIONS + INDICATIONS),
        *NOT_REACTIONS.values(),
        *(post for _, post in VOICES),
    ]
    assert {post.lower() for post in posts}.isdisjoint(p.text.lower() for p in sources.written())
