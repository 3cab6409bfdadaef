"""A country is given only where there is good reason."""

import pytest

from benchmarks.places import score, tweets
from sidewatch import SidewatchError
from sidewatch.text.countries import country_code, country_name, find_country
from sidewatch.text.places import country_in_text, country_of_location


@pytest.mark.parametrize(
    ("text", "country"),
    [
        ("Ebola spreads in Sierra Leone", "SL"),
        ("Guinea reports new cases", "GN"),
        ("Measles in Papua New Guinea", "PG"),
        ("New Mexico confirms plague", "US"),
        ("flu everywhere in madrid this week", "ES"),
        ("#PrayForNepal cholera fears", "NP"),
        ("U.S. sends doctors to fight Ebola in Liberia", "LR"),
        ("U.S. aid worker with Ebola leaves Liberia", "LR"),
        ("First Ebola case in the US", "US"),
        ("Measles in Paris, Texas", "US"),
        ("Measles in Paris, TX", "US"),
        ("MERS cases rise in Jordan", "JO"),
        ("got food poisoning in Turkey", "TR"),
        ("Flu is bad in Atlanta, Georgia", "US"),
        ("I quit Zoloft cold turkey", None),
        ("Turkey gave me food poisoning", None),
        ("Jordan has the flu", None),
        ("I read it in Jordan Peterson's book", None),
        ("Flu is bad in Georgia", None),
        ("Reading gives me a headache", None),
        ("Worse than the Spanish flu", None),
        ("I feel like a guinea pig", None),
        ("West Nile virus and Lyme disease", None),
        ("Marburg is deadlier than Ebola", None),
        ("says the New England Journal of Medicine", None),
        ("the New York Times wrote about Ozempic", None),
        ("it made us all sick", None),
        ("THIS DRUG IS KILLING US", None),
        ("thanks @Canada https://example.org/brazil", None),
    ],
)
def test_the_country_that_a_post_speaks_of(text, country):
    assert country_in_text(text) == country


@pytest.mark.parametrize(
    ("text", "language", "country"),
    [
        ("Brote de dengue en Perú", "es", "PE"),
        ("Como siempre, gripe", "es", None),
        ("Rougeole : alerte en Côte d’Ivoire", "fr", "CI"),
        ("Masern in der Schweiz", "de", "CH"),
        ("Nach dem Essen hatte ich Durchfall", "de", None),
        ("comi peru no Natal e tive diarreia", "pt", None),
        ("Dengue em São Paulo", "pt", "BR"),
    ],
)
def test_in_other_languages(text, language, country):
    assert country_in_text(text, language) == country


@pytest.mark.parametrize(
    ("location", "country"),
    [
        ("Leeds, UK", "GB"),
        ("Austin, TX", "US"),
        ("san francisco, ca", "US"),
        ("Toronto, CA", "CA"),
        ("London, Ontario", "CA"),
        ("Berlin, DE", "DE"),
        ("Deutschland", "DE"),
        ("Turkey", "TR"),
        ("Tbilisi, Georgia", "GE"),
        ("Reading, England", "GB"),
        ("somewhere in Texas", "US"),
        ("🇵🇹", "PT"),
        ("Georgia", None),
        ("Reading", None),
        ("CA", None),
        ("London | New York", None),
        ("she/her", None),
        ("in my head, or not", None),
        ("Earth", None),
        ("Home", None),
        ("Paradise", None),
        ("51.5074, -0.1278", None),
    ],
)
def test_the_country_of_an_authors_location(location, country):
    assert country_of_location(location) == country


def test_a_country_is_named_by_any_code_or_name():
    assert {country_code(name) for name in ("es", "ESP", " Spain", "España", "Espagne")} == {"ES"}
    assert (find_country("UK"), country_name("GB")) == ("GB", "United Kingdom")
    with pytest.raises(SidewatchError, match=r"Did you mean Spain \(ES\)"):
        find_country("Spaine")


def test_geocorpora(shared):
    figures = score(tweets(shared / "corpora", "reported"))

    assert figures["right, where the annotators marked a country"] >= 0.88
    # A tweet whose only place is "Africa" must get no country.
    assert figures["given, of those whose place is in a country"] >= 0.72
