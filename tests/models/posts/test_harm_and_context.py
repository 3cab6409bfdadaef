"""Seriousness, situations and context, as the shipped model reads plain posts."""

import pytest

OZEMPIC = "drug:semaglutide"


def effects(found):
    return {
        (found.entities[r.drug].name, found.entities[r.condition].name): r
        for r in found.relations
        if r.type == "adverse_effect"
    }


def test_a_hospital_stay_belongs_to_its_own_drug_and_effect(model):
    post = "Lamotrigine gave me a rash that put me in the ICU. Metformin just gives me diarrhea."
    found = effects(model.analyze([post])[0])
    assert {pair: relation.serious for pair, relation in found.items()} == {
        ("lamotrigine", "rash"): "hospital",
        ("metformin", "diarrhoea"): None,
    }


def test_an_important_effect_is_serious_whatever_the_wording(model):
    (found,) = model.analyze(["tramadol gave me a little seizure, no big deal"])
    assert found.serious
    assert effects(found)["tramadol", "seizure"].serious == "medically_important"


def test_effects_of_stopping_are_told_from_effects_of_taking(model):
    stopped, taken = model.analyze(["dizzy ever since I came off Paxil", "Paxil makes me dizzy"])
    assert [effects(one)["paroxetine", "dizziness"].on_stopping for one in (stopped, taken)] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("post", "situation"),
    [
        ("the brain zaps since I quit Cymbalta are brutal", "withdrawal"),
        ("Zyrtec stopped working for me this spring", "lack_of_effect"),
        ("I took Zoloft all through my pregnancy", "pregnancy"),
        ("used to snort my roommate's Ritalin to get high", "misuse"),
        ("my brother overdosed on Tylenol last year", "overdose"),
        ("accidentally took my Synthroid twice this morning", "medication_error"),
        ("my Mounjaro pen was broken and leaked everywhere", "product_quality"),
    ],
)
def test_a_situation_belongs_to_its_drug(model, post, situation):
    (found,) = model.analyze([post])
    drugs = [found.entities[one.drug].type for one in found.situations if one.type == situation]
    assert drugs == ["drug"]


@pytest.mark.parametrize("padding", [0, 40])
def test_an_effect_of_it_is_an_effect_of_the_drug_that_the_thread_is_about(model, padding):
    post = "We had a lovely lunch by the harbour. " * padding + "It gave me awful nausea."
    (found,) = model.analyze([post], [OZEMPIC])
    drug = found.entities[effects(found)["semaglutide", "nausea"].drug]
    assert drug.from_context and drug.text == ""
    assert [post[e.start : e.end] for e in found.entities] == ["nausea", ""]


def test_context_is_no_mention_unless_something_is_blamed_on_it(model):
    posts = ["Thanks, great thread!", "Metformin gave me diarrhea", "Wegovy gave me nausea"]
    idle, other, named = model.analyze(posts, [OZEMPIC] * 3)
    assert not any(e.from_context for one in (idle, other, named) for e in one.entities)
    assert list(effects(other)) == [("metformin", "diarrhoea")]
    assert list(effects(named)) == [("semaglutide", "nausea")]
