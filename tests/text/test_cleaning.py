import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidewatch.text.cleaning import _replacements, clean

NOISE = ["😵", "👍🏽", "#SideEffects", "@ann_b", "https://t.co/x", "sooo", "bc", "’", "!!!!!", "\0"]
NOISE += ["idk", "u/ann", "a@b.cc", "WWW.x", "••.••", "`", "-", "?"]
posts = st.lists(st.sampled_from([*NOISE, " ", "\n", "dizzy"]) | st.text(max_size=6)).map("".join)


@pytest.mark.parametrize(
    ("post", "cleaned"),
    [
        ("sooooo siiiick", "so sick"),
        ("can’t sleeeep", "can't sleep"),
        ("@ann @bob.bsky.social see https://t.co/abc", "@user see link"),
        ("#BrainZaps again", "#Brain Zaps again"),
        ("ugh 🤢🤢🤢", "ugh (nauseated face)"),
        ("idk!!!!ppl,im (tho)", "i don't know!!!people,i'm (though)"),
        ("sick" + "\u0301" * 500, "sick" + "\u0301" * 3),
        ("stage III!!!!!!", "stage III!!!"),
    ],
)
def test_noise_becomes_plain_words(post, cleaned):
    assert clean(post).text.split() == cleaned.split()


def test_a_cleaned_word_maps_back_to_the_authors_spelling():
    post = "@ann 😵 soooo diiizzy on #Zoloft"
    view = clean(post)
    start = view.text.index("dizzy")

    assert post[slice(*view.to_original(start, start + len("dizzy")))] == "diiizzy"


@given(posts, posts)
def test_a_word_is_found_again_whatever_surrounds_it(before, after):
    post = f"{before} qwertz {after}"
    view = clean(post)
    span = len(before) + 1, len(before) + 7

    assert view.text[slice(*view.from_original(*span))] == "qwertz"
    assert view.to_original(*view.from_original(*span)) == span


@given(posts, st.data())
def test_every_span_maps_into_the_post(post, data):
    view = clean(post)
    if view.text:
        start = data.draw(st.integers(0, len(view.text) - 1))
        first, last = view.to_original(start, data.draw(st.integers(start + 1, len(view.text))))
        assert 0 <= first <= last <= len(post)


@given(posts)
def test_the_quick_search_misses_no_noise(post):
    expected = post
    for start, length, replacement in reversed(_replacements(post)):
        expected = expected[:start] + replacement + expected[start + length :]

    assert clean(post).text == expected
