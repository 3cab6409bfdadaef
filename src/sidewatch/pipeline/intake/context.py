"""Work out a post's language, its country and the drug that it is about."""

from sidewatch.records import Context, CountrySource, Post
from sidewatch.text.about import AboutDrug
from sidewatch.text.countries import country_code
from sidewatch.text.languages import identify_language, stated_language
from sidewatch.text.masking import own_words
from sidewatch.text.places import country_in_text, country_of_location


def context_of(post: Post, drugs: AboutDrug) -> Context:
    """All but the thread, which must be hashed. The author's location goes no further."""
    language = stated_language(post.language) or identify_language(post.text)
    country, source = _country(post, language)
    titled = drugs.of_title(post.about)
    of_community = drugs.of_community(post.community)
    return Context(
        platform=post.platform,
        language=language,
        community=post.community,
        country=country,
        country_source=source,
        about=titled or of_community,
        about_from_community=bool(of_community and not titled),
    )


def _country(post: Post, language: str) -> tuple[str | None, CountrySource | None]:
    if country := country_in_text(own_words(post.text), language):
        return country, "text"
    # In a table "NA" is far more often a missing value than Namibia.
    if post.country and post.country != "NA" and (country := country_code(post.country)):
        return country, "platform"
    if post.location and (country := country_of_location(post.location)):
        return country, "author"
    return None, None
