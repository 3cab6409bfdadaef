"""What patients' words must link to, and what they must not."""

from random import Random

import pytest

from sidewatch.models.linking import Linker, Request
from sidewatch.models.linking.senses import read_table
from sidewatch.settings import Settings
from sidewatch.text.vocabulary import load_vocabulary
from sidewatch.training.linking import evaluate
from sidewatch.training.linking.contrasts import read_contrasts

SHIPPED = load_vocabulary(Settings())


@pytest.fixture(scope="module")
def linker():
    return Linker(SHIPPED)


def request_in(marked):
    """The phrase in [brackets], in its post."""
    before, phrase, after = marked.replace("]", "[").split("[")
    return Request(phrase, "symptom", before + phrase + after, len(before))


@pytest.mark.parametrize(
    ("marked", "name"),
    [
        # Never the opposite
        ("It is [harder to fall asleep]", "insomnia"),
        ("It has made [falling asleep harder]", "insomnia"),
        ("I [couldn't wake up] in the mornings", "oversleeping"),
        ("I was [unable to hold my urine]", "incontinence"),
        ("I [cant talk properly]", "speech problems"),
        ("My [blood sugar tanked]", "low blood sugar"),
        ("My [sex drive went through the roof]", "increased libido"),
        # Never a diagnosis that the words do not state
        ("Only [mild gastric discomfort]", "upset stomach"),
        ("It left me [burnt out]", "fatigue"),
        ("My [ears feel congested]", "ear congestion"),
        ("I am [losing my mind]", "feeling abnormal"),
        ("I [almost died]", "life-threatening reaction"),
        ("I very nearly [died] of it", "life-threatening reaction"),
        ("I'm literally [dying] here", None),
        ("My father [died] of it", "death"),
        ("I thought I was having a [heart attack]", None),
        ("It nearly put me in [hospital]", None),
        ("It put me in [hospital]", "hospitalisation"),
        # Words with two senses
        ("Sertraline has left me [numb]", "emotional blunting"),
        ("My left hand went [numb]. So depressing", "numbness"),
        ("I am still [numb]. The dentist used lidocaine", "numbness"),
        ("I caught a [cold]", "common cold"),
        ("It makes me so [cold]", "feeling cold"),
        ("It makes me [cold] and distant", "emotional blunting"),
        ("I felt [faint]", "near fainting"),
        ("I tried to [kill myself]", "suicide attempt"),
        ("Since the IUD I have had [bleeding]", "vaginal bleeding"),
        ("Warfarin caused [bleeding]", "bleeding"),
        ("Heavy flow and [clots]", "heavy periods"),
        ("I [gained the weight] back", "weight regain"),
        # Oblique wordings of grave things. Not all are names in the vocabulary.
        ("I [contemplated dying]", "suicidal thoughts"),
        ("I kept contemplating [dying]", "suicidal thoughts"),
        ("I [couldn't wake up]", "oversleeping"),
        ("It would be [easier if I wasn’t here]", "suicidal thoughts"),
        ("I [didn't want to be around anymore]", "suicidal thoughts"),
        ("I hoped to [go to sleep and not wake up]", "suicidal thoughts"),
        ("I [saw no reason to go on living]", "suicidal thoughts"),
        ("She [attempted to take her own life]", "suicide attempt"),
        ("I [tried taking my own life]", "suicide attempt"),
        # Slang, abbreviations and weights
        ("It made me [want to kms]", "suicidal thoughts"),
        ("I [cut my arm on purpose]", "self-harm"),
        ("It put me in [EDKA]", "ketoacidosis"),
        ("It caused [NAION]", "ischaemic optic neuropathy"),
        ("I [put on 3 stone]", "weight gain"),
        ("I [dropped 11 kilos]", "weight loss"),
    ],
)
def test_a_phrase_links_to_what_it_means_in_its_post(linker, marked, name):
    (concept,) = linker.link_all([request_in(marked)])

    assert (concept and concept.name) == name


def test_a_phrases_likeness_does_not_depend_on_the_rest_of_its_batch(linker):
    phrases = [f"my head has hurt for {days} days" for days in range(12)]

    alone = [linker.nearest([phrase], "symptom")[0] for phrase in phrases]

    assert linker.nearest(phrases, "symptom") == alone


def test_the_tables_of_senses_and_contrasts_name_shipped_concepts():
    words, contrasts = read_table().words, read_contrasts()
    ids = {id for word in words for id in (*word.linked, *(s.means for s in word.senses)) if id}
    titles = {title for _, title in contrasts.wordings(Random(0))} | {*contrasts.rivals_by_title()}

    assert ids <= SHIPPED.by_id.keys()
    assert titles <= {concept.name for concept in SHIPPED.concepts if concept.common}


def test_fresh_real_phrases_link_and_link_rightly(shared):
    linked, right = evaluate(Settings(model="linker"), [shared / "corpora"], "test")

    assert (linked.support, linked.value >= 0.95, right.value >= 0.92) == (400, True, True)
