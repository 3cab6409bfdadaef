"""A post has its drug and its effect in brackets. Braces mark another drug or condition."""

import re

import pytest

from benchmarks.case_details import scores
from sidewatch.desk.details import details_of
from sidewatch.records import Analysis, Entity
from sidewatch.storage.cases.findings import Finding

DRUGS = "Zoloft", "Ozempic", "Xanax", "vaccine"


def details(marked, **finding):
    text, entities, indexes = re.sub(r"[\[\]{}]", "", marked), [], {}
    for index, found in enumerate(re.finditer(r"[\[{](.*?)[\]}]", marked)):
        start, is_drug = found.start() - 2 * index, found[1] in DRUGS
        entities.append(
            Entity(start, start + len(found[1]), found[1], "drug" if is_drug else "symptom")
        )
        if found[0][0] == "[":
            indexes["drug_entity" if is_drug else "effect_entity"] = index
    return details_of(Analysis(text, entities=tuple(entities)), Finding(**indexes, **finding))


@pytest.mark.parametrize(
    ("post", "dose"),
    [
        ("50mg of [Zoloft] and 1mg of {Xanax}: [nausea]", "50 mg"),
        ("{Xanax} 1mg, [Zoloft] 37,5 mg. [nausea]", "37.5 mg"),
        ("[Ozempic] gave me [nausea] at .25mg and at 1,000 mcg", "0.25 mg, 1000 mcg"),
        ("I take 10-20mg of [Zoloft]", "10-20 mg"),
        ("[Zoloft] gave me [nausea]. I also had 200mg of caffeine", None),
        ("[Ozempic] got my sugar down to 95 mg/dl", None),
        ("[nausea] on [Zoloft]. Should I go up to 100mg?", None),
        ("> 50mg is fine\n[Zoloft] gave me [nausea]", None),
    ],
)
def test_a_dose_is_this_drugs_and_was_taken(post, dose):
    assert details(post).dose == dose


@pytest.mark.parametrize(
    ("post", "onset"),
    [
        ("Three days after starting [Zoloft] I had a [rash]", "3 days"),
        ("[nausea] within half an hour of my [Ozempic] shot", "within 30 minutes"),
        ("[Zoloft] gave me a [rash]. It started 2 or 3 weeks later", "2-3 weeks"),
        ("The night of the [vaccine] I had [chills]", "same day"),
        ("I've been on [Zoloft] for 3 months and have a [rash]", None),
        ("The [nausea] from [Zoloft] went away after two weeks", None),
        ("Two days after stopping [Zoloft] I had [nausea]", None),
        ("After a second dose of the [vaccine] I had a [fever]", None),
        ("The [vaccine] gave me a {fever}. Two days later I had a [rash]", None),
    ],
)
def test_an_onset_runs_from_the_drug_to_the_start_of_the_effect(post, onset):
    assert details(post).onset == onset


def test_an_effect_of_stopping_is_timed_from_stopping():
    post = "Two days after stopping [Zoloft] I had [nausea]"
    assert details(post, on_stopping=True).onset == "2 days"


@pytest.mark.parametrize(
    ("post", "outcome", "stopping_helped"),
    [
        ("[Zoloft] gave me a [rash]. It went away when I stopped taking it.", "recovered", True),
        ("I came off [Zoloft] in May and still have [tinnitus]", "not_recovered", False),
        ("The [nausea] from [Ozempic] is getting better", "recovering", None),
        ("[Zoloft] [nausea] that hasn't gone away", "not_recovered", None),
        ("[Zoloft] gives me [nausea]. I hope it has gone away by Monday", None, None),
        ("[Zoloft] gives me [nausea], but my {anxiety} is gone", None, None),
        ("[Ozempic] gives me [nausea]. It stopped my cravings though", None, None),
        ("The [rash] from [Zoloft] went away, then came back", None, None),
        ("The [rash] from [Zoloft] is unresolved", None, None),
        ("The [nausea] from [Zoloft] continues unabated", None, None),
        ("[Zoloft] gave her a [stroke] and she is deceased", None, None),
        ("[Zoloft] gave me a [rash] that has yet to be resolved", "not_recovered", None),
        ("[Zoloft] gave me a [rash], but it's gone", "recovered", None),
    ],
)
def test_an_outcome_is_this_effects_as_last_told(post, outcome, stopping_helped):
    found = details(post)
    assert (found.outcome, found.stopping_helped) == (outcome, stopping_helped)


@pytest.mark.parametrize(
    ("post", "age", "sex"),
    [
        ("I (24F) get [nausea] from [Zoloft]", 24, "female"),
        ("I am a healthy 61 year old man on [Ozempic]", 61, "male"),
        ("I'm 45 and my 9 year old daughter was put on [Zoloft]", 9, "female"),
        ("I'm 20 pounds down on [Ozempic] and I'm a new woman", None, None),
        ("[Zoloft] made my period late. My husband is 40", None, None),
        ("[Ozempic] gave me [pancreatitis]. My husband took me to the ER", None, None),
        ("I (24F) got [nausea] on [Zoloft], and my husband takes care of me", 24, "female"),
        ("My wife was on the phone when [Zoloft] made me [faint]", None, None),
        ("My son started having [nightmares] on [Zoloft]", None, "male"),
        ("My mom has been on it for a week. [Zoloft] gives her [nausea]", None, "female"),
        ("I'm a woman, 52, on [Zoloft]", 52, "female"),
        ("I'm a woman 30 days into [Ozempic]", None, "female"),
        ("I'm a male, 12.5 mg of [Zoloft]", None, "male"),
        ("I'm a male, 50 mg of [Zoloft]", None, "male"),
        ("30m after my [Ozempic] I had [nausea]", None, None),
    ],
)
def test_age_and_sex_are_the_patients_and_never_guessed(post, age, sex):
    found = details(post)
    assert (found.age, found.sex) == (age, sex)


def test_nine_in_ten_of_the_details_given_for_real_posts_are_right(shared):
    tallies = scores(shared / "corpora").values()
    given, right = (sum(tally[key] for tally in tallies) for key in ("given", "right"))
    assert given >= 80
    assert right >= 0.9 * given
