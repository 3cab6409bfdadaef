import pytest
from hypothesis import given
from msgspec import convert

from sidewatch.streams.platforms.bluesky import PostView
from sidewatch.text.cleaning import clean
from sidewatch.text.masking import bare_words, mask, own_words
from tests.text.test_cleaning import posts


@given(posts)
def test_masking_keeps_every_offset(post):
    assert len(mask(post)) == len(own_words(post)) == len(post)


@pytest.mark.parametrize(
    "identifier",
    ["@annabel", "@annabel.bsky.social", "@annabel@mas.to", "u/annabel", "/u/annabel",
     "annabel@example.org", "annabel.o'neil@example.org", "annabel.o’neil@example.org",
     "thanks@annabel", "https://example.org/annabel", "www.annabel.org", "WWW.ANNABEL.COM",
     "pic.twitter.com/annabel", "https://example.org/wiki/Ann_(nurse)/annabel",
     "https://example.org/a)b?user=annabel", "[me](https://example.org/annabel)"],
)  # fmt: skip
def test_masking_hides_who_but_reads_the_same_to_the_model(identifier):
    post = f"ask {identifier} about nausea"

    assert "annabel" not in mask(post).lower()
    assert clean(mask(post)).text == clean(post).text


@pytest.mark.parametrize(
    "link",
    ["bsky.app/profile/annabel", "annabel.bsky.social", "ANNABEL.COM", "t.me/annabel",
     "annabel.co.uk/about?x=1", "linktr.ee/annabel", "anna_bel.tumblr.com"],
)  # fmt: skip
@pytest.mark.parametrize("before", [" ", " (mine)", "...", ":"])
def test_a_link_without_a_scheme_is_masked(before, link):
    cleaned = clean(mask(f"see{before}{link} for nausea")).text

    assert set(mask(link)) == {"•", "."}
    assert bare_words(mask(f"see{before}{link} for nausea"))[-2:] == ["for", "nausea"]
    assert " link" in cleaned
    assert "anna" not in cleaned.lower()


@pytest.mark.parametrize(
    "number",
    ["555-123-4567", "(555) 123-4567", "1-800-555-0199", "555.123.4567", "5551234567",
     "+44 20 7946 0958", "+33 6 12 34 56 78", "+1 (555) 123-4567", "+447700900123",
     "07700 900123", "020 7946 0958", "(02) 9876 5432", "98765 43210"],
)  # fmt: skip
def test_a_phone_number_is_masked(number):
    assert set(mask(f"call {number}, 10 mg")[5:-7]) <= {"•", "."}
    assert mask(f"call {number} 10 mg").endswith(" 10 mg")


@pytest.mark.parametrize(
    "post",
    ["went 250-500-1000 in a month", "100 200 1000 mg", "0.25 0.5 1.0 1.7 2.4", "50,000 IU",
     "10.mg/day", "0.5.ml/week", "25-50-75-100-150", "SW 285 CW 210 GW 180", "+10 20 30 40 50 lbs",
     "since 01-02-2024 10:30", "2024-03-01 12:00", "120/80 130/85 140/90", "5mg 10mg 20mg",
     "felt sick.no headache", "on zoloft.it hurts", "dizzy.so tired", "x@nax", "meds@9pm",
     "awww.that hurts", "and/or", "the flu/covid", "20 U/day", "20U/day", "an U/S scan",
     "20 u/day"],
)  # fmt: skip
def test_doses_dates_and_words_are_left_alone(post):
    assert mask(post) == post


@pytest.mark.parametrize("handle", ["U/annabel", "\N{FULLWIDTH COMMERCIAL AT}annabel"])
def test_a_handle_is_masked_as_phones_write_it(handle):
    assert clean(mask(f"{handle} had it too")).text == clean("@annabel had it too").text


def test_what_bluesky_marks_as_a_link_is_masked():
    text = "😵 annabel.me says Zoloft helps"
    link = [{"$type": "app.bsky.richtext.facet#link", "uri": "https://annabel.me"}]
    facets = [
        {"index": {"byteStart": 5, "byteEnd": 15}, "features": link},
        {"index": {"byteStart": 21, "byteEnd": 27}, "features": link},
    ]
    record = {"text": text, "createdAt": "2024-03-01T12:00:00Z", "facets": facets}
    (post,) = convert(
        {"uri": "at://a", "author": {"did": "d"}, "record": record}, PostView
    ).events()

    assert mask(post.text, post.links) == "😵 •••••••.•• says Zoloft helps"


@pytest.mark.parametrize(
    ("post", "own"),
    [
        ("> ozempic made me sick\nNot me", "Not me"),
        (">ozempic made me sick\nNot me", "Not me"),
        ("> 2 weeks of nausea\n\nNot me", "Not me"),
        (">1. Nausea\n\nNot me", "Not me"),
        ("wow RT @ann: ozempic made me sick", "wow"),
    ],
)
def test_quoted_words_are_not_the_authors(post, own):
    assert own_words(post).strip() == own


@pytest.mark.parametrize(
    "post",
    [">2 weeks on sertraline and still dizzy", "> 2 weeks on sertraline and still dizzy",
     "Update\n>100mg gives me headaches\nAnyone?", ">=3 migraines a week", ">!so sick!<"],
)  # fmt: skip
def test_more_than_is_no_quotation(post):
    assert own_words(post) == post
