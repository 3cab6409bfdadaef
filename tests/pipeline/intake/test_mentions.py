"""Which series a post counts in, given what was read in it."""

import pytest
from msgspec.structs import replace

from sidewatch.pipeline.intake.mentions import mentions_in
from sidewatch.records import Analysis, Entity, Relation, Situation
from sidewatch.settings import Settings
from sidewatch.text.groupings import load_groupings
from tests.desk.clinic import reading

GROUPINGS = load_groupings(Settings())


def entity(name, **fields):
    concept = GROUPINGS.vocabulary.find(name)
    return Entity(0, 0, name, concept.type, concept.id, concept.name, **fields)


def effect(drug, condition, **fields):
    return Relation("adverse_effect", drug, condition, **fields)


def counted(entities, relations=(), situations=(), **fields):
    """Each series' name, with the first letters of the flags that it has."""
    analysis = Analysis(
        "",
        entities=tuple(entity(e) if isinstance(e, str) else e for e in entities),
        relations=tuple(relations),
        situations=tuple(situations),
        **{"adr": bool(relations), "voice": "personal"} | fields,
    )
    direct = mentions_in(analysis)
    mentions = [*direct, *GROUPINGS.expand(direct)]
    assert len({mention.subject.concept for mention in mentions}) == len(mentions)
    flags = "report", "reaction", "serious"
    return {m.subject.name: {flag for flag in flags if getattr(m, flag)} for m in mentions}


def test_serious_stays_with_its_drug_and_its_effect():
    series = counted(
        ["lamotrigine", "rash", "metformin", "diarrhoea"],
        [effect(0, 1, serious="hospital"), effect(2, 3)],
        serious=True,
    )

    serious = {name for name, flags in series.items() if "serious" in flags}
    assert {"lamotrigine", "rash", "lamotrigine → rash", "anticonvulsants"} <= serious
    assert not any("metformin" in name or "diarrhoea" in name for name in serious)


def test_an_older_models_serious_post_marks_its_reactions_and_no_bystander():
    series = counted(["lamotrigine", "rash", "metformin"], [effect(0, 1)], serious=True)

    assert "serious" in series["lamotrigine → rash"]
    assert series["metformin"] == {"report"}


def test_a_reaction_counts_for_its_drug_and_class_though_it_is_unlinked():
    series = counted(["Ozempic", Entity(0, 0, "the wibbles", "symptom")], [effect(0, 1)])

    assert series["semaglutide"] == series["GLP-1 agonists"] == {"report", "reaction"}
    assert not any("→" in name for name in series)


def test_an_effect_of_stopping_is_no_pair():
    series = counted(["Effexor", "brain zaps"], [effect(0, 1, on_stopping=True)])

    assert "report" in series["venlafaxine → brain zaps (on stopping)"]
    assert "report" in series["SNRIs → brain zaps (on stopping)"]
    assert "venlafaxine → brain zaps" not in series


def test_a_situation_counts_alone_and_with_its_drug():
    series = counted(["Zoloft"], situations=[Situation("lack_of_effect", 0), Situation("overdose")])

    assert {"lack of effect", "sertraline → lack of effect", "SSRIs → lack of effect"} < set(series)
    assert [name for name in series if "overdose" in name] == ["overdose"]


def test_a_title_is_counted_only_for_a_reply_that_blames_its_drug():
    title = entity("Ozempic", from_context=True)

    assert "semaglutide" not in counted(["nausea", title])
    assert "semaglutide → nausea" in counted(["nausea", title], [effect(1, 0)])


def test_a_syndrome_takes_no_condition_that_is_denied_or_blamed_on_a_drug():
    def syndromes(*analysis, **fields):
        series = counted(*analysis, **fields)
        return {g.name for g in GROUPINGS.by_id.values() if g.rule and g.name in series}

    booster = ["fever", "muscle pain", "covid booster"]
    unlinked = ["fever", "muscle pain", Entity(0, 0, "zzz", "drug")]
    assert syndromes(booster) == {"flu-like illness"}
    assert syndromes(["fever", "rash"]) == {"fever with rash"}
    assert not syndromes([entity("fever", negated=True), "rash"])
    assert not syndromes(booster, [effect(2, 0), effect(2, 1)])
    assert not syndromes(booster, [effect(2, 0), effect(2, 1)], voice="general")
    assert not syndromes(unlinked, [effect(2, 0), effect(2, 1)])
    assert not syndromes(["fever", "muscle pain"], adr=True)


@pytest.mark.parametrize(
    ("text", "conditions", "blamed"),
    [
        ("Honestly, insulin wrecked me", [], True),
        ("My insulin shot wrecked me", [], True),
        ("That shot wrecked me. I cut back my insulin", [], False),
        ("That shot wrecked me. I cut back my insulin, then vomiting started", ["vomiting"], False),
        ("Whatever they gave me caused vomiting, so I skipped insulin", ["vomiting"], False),
        ("Whatever they gave me caused the wibbles, so I skipped insulin", ["wibbles"], False),
    ],
)
def test_an_unpaired_reaction_is_the_only_drugs_only_beyond_doubt(text, conditions, blamed):
    also = [("insulin", "drug"), *((words, "symptom") for words in conditions)]
    analysis = replace(reading(text, also=also), adr=True, serious=True)

    [insulin] = [m for m in mentions_in(analysis) if m.subject.kind == "drug"]

    assert insulin.reaction == insulin.serious == blamed


def test_an_unpaired_reaction_in_a_review_is_its_drugs():
    about = entity("Ozempic", from_context=True)
    analysis = Analysis("That shot wrecked me", adr=True, voice="personal", entities=(about,))

    assert [(m.subject.name, m.reaction) for m in mentions_in(analysis)] == [("semaglutide", True)]
