import gzip
import json

import pytest

from sidewatch.settings import Settings
from sidewatch.text.gate import Gate
from sidewatch.text.vocabulary import load_vocabulary
from sidewatch.training.posts.sources import model_labelled


@pytest.fixture(scope="module")
def gate():
    return Gate(load_vocabulary(Settings()))


@pytest.mark.parametrize(
    "post",
    [
        "OZEMPIC week 3",
        "seroquil is no joke",
        "#zoloftlife",
        "I can’t sleep again",
        "so diiiizzy today",
        "Measles confirmed at two schools",
        "they're trialling something called newaglutide",
        "my meds ran out",
        "started sitalopram today",
        "week two of monjouro",
        "awful diarhea",
        "Oropouche is back",
        "so sleepy and sore",
    ],
)
def test_medical_talk_passes(gate, post):
    assert gate.passing(["hello", post, "no"]) == [False, True, False]


@pytest.mark.parametrize(
    "post",
    [
        "cold night, high winds",
        "Kendrick was on fire",
        "that's odd",
        "add me to the list",
        "",
        "Flashback to June",
        "sleepy sleepy cat",
        "coconut oil is magic",
    ],
)
def test_everyday_senses_of_medical_words_do_not(gate, post):
    assert gate.passing([post]) == [False]


def test_no_name_is_pieced_together_from_two_posts(gate):
    assert gate.passing(["I can't", "sleep well, all", "ÿ\ud83d"]) == [False, False, False]


def test_nearly_all_adverse_reactions_and_few_background_posts_pass(gate, shared):
    corpora = shared / "corpora"
    reactions = [post.text for post in model_labelled(corpora, "test") if post.adr]
    with gzip.open(corpora / "background_tweets/unlabelled.jsonl.gz") as lines:
        background = [json.loads(line)["text"] for line in lines]

    assert sum(gate.passing(reactions)) >= 0.98 * len(reactions) > 0
    assert sum(gate.passing(background)) <= 0.012 * len(background)
