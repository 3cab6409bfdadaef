from itertools import pairwise, product
from random import Random

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sidewatch.models.tagging import best_paths, legal_transitions
from sidewatch.models.windows import windows

PIECES = st.sampled_from(
    [
        "Zoloft",
        " gave me ",
        "nausea",
        " ",
        "\n",
        "#",
        "@ann ",
        "😵",
        "é",
        "sooooo",
        "’",
        "http://a.b",
    ]
)


def test_a_post_is_analysed_the_same_alone_and_in_any_batch(model, texts):
    posts = [*texts[:60], "", " ".join(texts[:20])]
    alone = {post: model.analyze([post])[0] for post in posts}
    Random(0).shuffle(posts)
    assert model.analyze(posts) == [alone[post] for post in posts]


@settings(max_examples=150)
@given(st.lists(PIECES | st.text(max_size=4), max_size=12).map("".join))
@example("\x00\ud83d zoloft \u200b")
def test_any_text_gives_a_consistent_analysis(model, text):
    (found,) = model.analyze([text])
    assert found.text == text and 0 <= found.adr_score <= 1
    assert all(e.text and e.text == text[e.start : e.end] for e in found.entities)
    assert all(first.end <= second.start for first, second in pairwise(found.entities))
    for relation in found.relations:
        assert found.entities[relation.drug].type == "drug"
        assert found.entities[relation.condition].type in ("symptom", "disease")


def test_adverse_effects_come_only_with_a_reaction(model, texts):
    for found in model.analyze(texts):
        effects = [r for r in found.relations if r.type == "adverse_effect"]
        assert found.adr or not (effects or found.serious)
        assert not any(found.entities[r.condition].negated for r in effects)


def test_offsets_are_into_the_post_as_written(model):
    post = "@ann_b 😵😵 https://t.co/x1 omggg #Ozempic gave me naaausea"
    (found,) = model.analyze([post])
    assert [post[e.start : e.end] for e in found.entities] == ["Ozempic", "naaausea"]


def test_a_reaction_at_the_end_of_a_long_post_is_found(model):
    post = "We drove to the coast and had lunch by the harbour. " * 60 + "Ozempic gave me nausea."
    (found,) = model.analyze([post])
    assert found.adr
    assert [(e.text, e.start) for e in found.entities] == [
        (word, post.index(word)) for word in ("Ozempic", "nausea")
    ]


@pytest.mark.parametrize("post", ["", " \n "])
def test_an_empty_post_says_nothing(model, post):
    (found,) = model.analyze([post])
    assert (found.adr, found.voice, found.entities) == (False, "general", ())


@given(st.integers(0, 2000))
def test_windows_answer_for_every_token_once(length):
    parts = windows(length, size=126, overlap=16)
    assert [at for part in parts for at in range(part.keep_start, part.keep_end)] == [
        *range(length)
    ]
    for part in parts:
        assert part.start <= part.keep_start <= part.keep_end <= part.end <= part.start + 126


def test_decoding_finds_the_best_of_all_paths():
    random = np.random.default_rng(0)
    transitions = legal_transitions(1) + random.normal(size=(4, 3)).astype(np.float32)
    emissions = [random.normal(size=(n, 3)).astype(np.float32) for n in (3, 0, 5, 1, 4)]

    def best(scores):
        def total(path):
            steps = zip(scores, (-1, *path), path, strict=False)
            return sum(word[tag] + transitions[before, tag] for word, before, tag in steps)

        return list(max(product(range(3), repeat=len(scores)), key=total))

    assert best_paths(emissions, transitions) == list(map(best, emissions))
