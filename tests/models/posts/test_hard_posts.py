import tomllib
from pathlib import Path

import pytest

import sidewatch
from sidewatch.training.posts import sources

POSTS = tomllib.loads(Path(__file__).with_name("hard_posts.toml").read_text("utf-8"))["posts"]
STILL_WRONG = pytest.mark.xfail(reason="The shipped model misreads it.", strict=False)


def either(expected):
    drug, _, effects = expected.partition(" > ")
    return {f"{drug} > {effect}" for effect in effects.split("|")}


@pytest.mark.parametrize(
    "post",
    [pytest.param(p, id=p["text"], marks=[STILL_WRONG] * p.get("still_wrong", 0)) for p in POSTS],
)
def test_a_hard_post_is_read_right(post):
    (found,) = sidewatch.analyze(post["text"], device="cpu")
    names = [entity.name for entity in found.entities]
    effects = [r for r in found.relations if r.type == "adverse_effect"]
    pairs = {f"{names[r.drug]} > {names[r.condition] or '?'}" for r in effects}
    situations = {f"{names[s.drug]} > {s.type}" for s in found.situations if s.drug is not None}

    assert all(either(pair) & pairs for pair in post.get("pairs", []) + post.get("among", []))
    if "pairs" in post:
        assert pairs <= {pair for expected in post["pairs"] for pair in either(expected)}
    if "blamed" in post:
        assert {names[r.drug] for r in effects} == set(post["blamed"])
    assert situations >= set(post.get("situations", ()))
    assert set(names) >= set(post.get("names", ()))
    assert found.adr == post.get("adr", found.adr)
    assert found.serious == post.get("serious", found.serious)


def test_none_of_them_was_trained_on():
    assert {post["text"] for post in POSTS}.isdisjoint(post.text for post in sources.written())
