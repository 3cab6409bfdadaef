"""Which country a post speaks of, or an author lives in. Unknown is better than wrong."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache

from sidewatch.text.countries import country_code
from sidewatch.text.gazetteer import Needs, Place, load_gazetteer
from sidewatch.text.phrases import Phrase, Phrases, Word, phrase_key, words_of

_LONGEST_LOCATION = 200
_PREPOSITIONS = {
    "en": frozenset(
        {"in", "near", "across", "throughout", "around", "outside", "hits", "visiting"}
    ),
    "es": frozenset({"en"}),
    "fr": frozenset({"a", "en", "au", "aux"}),
    "de": frozenset({"in", "nach"}),
    "pt": frozenset({"em", "no", "na", "nos"}),
}
# "To Charlotte" and "from Jordan" are as often people, so these serve only for names that are not.
_WEAK_PREPOSITIONS = frozenset({"to", "from", "of", "at", "for", "de", "do", "da", "aus"})
_PARTS_OF_A_PLACE = frozenset(
    {"north", "south", "east", "west", "central", "downtown", "rural", "greater"}
    | {"northern", "southern", "eastern", "western", "northeast", "northwest", "southeast"}
    | {"southwest", "ne", "nw", "se", "sw"}
)
# A place's name before one of these is a newspaper, a company, a team, a food or a disease.
_NOT_A_PLACE_BEFORE = frozenset(
    {"times", "post", "journal", "tribune", "herald", "globe", "magazine", "airlines", "airways"}
    | {"syndrome", "variant", "strain", "scale", "criteria", "protocol", "method", "diet"}
    | {"pig", "pigs", "worm", "fowl", "nut", "nuts", "sprouts", "sandwich", "chicken", "dollars"}
)
_TITLES = frozenset({"mr", "mrs", "ms", "miss", "dr", "doctor", "prof", "aunt", "uncle"})
_FLAG = re.compile("[\U0001f1e6-\U0001f1ff]{2}")
_FIRST_FLAG_LETTER = 0x1F1E6
_STATE_AFTER = re.compile(r", ?([A-Z]{2,3})\b")
# Kenya and Liberia have them too, but their posts name the country.
_AMERICAN_COUNTY = re.compile(r"\b(?:in|for|across|near) (?:[A-Z][a-z]+ ){1,2}County\b")
_ALSO_WORDS = frozenset({"OK", "OR", "IN", "ME", "HI", "MD", "MS", "PA", "ID", "ON", "NB", "DE"})
_FANCIFUL_HOMES = frozenset({"paradise", "eden", "hope", "liberty", "wonderland", "gotham", "zion"})
_LOCATION_PARTS = re.compile(r"[,/|;·•]| - ")


def country_in_text(text: str, language: str = "en") -> str | None:
    """The country named most, by its own name or its places'. "In Guinea" counts double."""
    if language not in _PREPOSITIONS:
        return None
    words = words_of(text)
    found = list(_phrases(language).found_in(text, words))
    votes: defaultdict[str, float] = defaultdict(float)
    for phrase, following in zip(found, [*found[1:], None], strict=False):
        if following and _locates(text, words, following, phrase):
            continue  # "Paris, Texas" is Texas's to count.
        located = _follows(words, phrase, _PREPOSITIONS[language])
        if state := _state_after(text, words, phrase):
            votes[state] += 1 + located
        elif phrase.meaning.country and _means_the_place(text, words, phrase, language):
            # In "U.S. aid worker leaves Liberia" the letters say who, and not where.
            is_adjective = _written(text, words, phrase) in ("US", "U.S")
            votes[phrase.meaning.country] += 2 if located else 0.5 if is_adjective else 1
    if votes:
        return max(votes, key=votes.__getitem__)
    return "US" if " County" in text and _AMERICAN_COUNTY.search(text) else None


@lru_cache(maxsize=20_000)
def country_of_location(location: str) -> str | None:
    """From what an author wrote in their profile. It must point to one country only."""
    location = location[:_LONGEST_LOCATION]
    parts = [part.strip() for part in _LOCATION_PARTS.split(location) if phrase_key(part)]
    regions: set[str] = set()
    towns: set[str] = set()
    for at, part in enumerate(parts):
        # A code alone could be a state's or a country's: CA, DE, IN.
        state = load_gazetteer().states.get(part.upper()) if at else None
        if state and _town_is_in(parts[at - 1], country_code(part)):
            state = None
        for place in [Place(state, Needs.NOTHING, True)] if state else _places_in(part, at > 0):
            (regions if place.is_region else towns).add(place.country)
    # After a comma a region says where the town is, but "London | Texas" is two places.
    only_commas = set(_LOCATION_PARTS.findall(location)) <= {","}
    countries = (regions - {""} if only_commas else set()) or (regions | towns) - {""}
    countries = countries or set(_flags(location))
    return countries.pop() if len(countries) == 1 else None


def _places_in(part: str, may_be_code: bool) -> list[Place]:
    key = phrase_key(part)
    if (may_be_code or len(key) > len("USA")) and key != "georgia" and (code := country_code(part)):
        return [Place(code, Needs.NOTHING, True)]
    if key in _FANCIFUL_HOMES:
        return []
    gazetteer = load_gazetteer()
    for places in (gazetteer.places, *gazetteer.translations.values()):
        if key in places:
            return [places[key]]
    words = words_of(part)
    found = _phrases("en").found_in(part, words)
    return [p.meaning for p in found if _means_the_place(part, words, p, "en")]


def _town_is_in(town: str, country: str | None) -> bool:
    return any(place.country == country for place in _places_in(town, may_be_code=False))


def _flags(text: str) -> Iterator[str]:
    for flag in _FLAG.findall(text):
        if code := country_code("".join(chr(ord(c) - _FIRST_FLAG_LETTER + ord("A")) for c in flag)):
            yield code


def _means_the_place(text: str, words: list[Word], phrase: Phrase[Place], language: str) -> bool:
    place, written = phrase.meaning, _written(text, words, phrase)
    after = words[phrase.stop] if phrase.stop < len(words) else None
    if after and after.plain in _NOT_A_PLACE_BEFORE and _adjacent(text, words, phrase.stop):
        return False
    if written.replace(".", "").casefold() == "us":
        return _means_the_united_states(text, words, phrase, written, language)
    needs = place.needs
    if language != "en" and not place.is_region:
        needs = max(needs, Needs.PREPOSITION)  # Towns were checked only against English words.
    if needs == Needs.NOTHING:
        return True
    located = _follows(words, phrase, _PREPOSITIONS[language])
    if needs == Needs.WHOLE_FIELD:
        return False
    if not written[0].isupper():
        return needs == Needs.CAPITAL and located
    if needs == Needs.PREPOSITION:
        return located and not _name_goes_on(text, words, phrase)
    return (
        located
        or _follows(words, phrase, _WEAK_PREPOSITIONS)
        # In a headline every word has a capital, and few people have a country for a surname.
        or country_code(written) is not None
        or not _ends_a_name(text, words, phrase)
    )


def _means_the_united_states(
    text: str, words: list[Word], phrase: Phrase[Place], written: str, language: str
) -> bool:
    """The letters must stand out from its sentence, and not be "us" shouted or an ultrasound."""
    before = words[phrase.first - 1].plain if phrase.first else ""
    if "." in written or (language == "en" and before == "the"):
        return True
    around = text[max(words[phrase.first].start - 12, 0) : words[phrase.first].end + 12]
    shouted = sum(map(str.isupper, around)) > sum(map(str.islower, around))
    return written == "US" and not shouted and before not in ("an", "my", "pelvic", "abdominal")


def _written(text: str, words: list[Word], phrase: Phrase[Place]) -> str:
    return text[words[phrase.first].start : words[phrase.stop - 1].end]


def _follows(words: list[Word], phrase: Phrase[Place], prepositions: frozenset[str]) -> bool:
    at = phrase.first - 1
    while at > 0 and words[at].plain in _PARTS_OF_A_PLACE:
        at -= 1
    return at >= 0 and words[at].plain in prepositions


def _adjacent(text: str, words: list[Word], at: int) -> bool:
    """Whether only a space or a hyphen parts this word from the one before."""
    return 0 < at < len(words) and text[words[at - 1].end : words[at].start] in (" ", "-", "")


def _ends_a_name(text: str, words: list[Word], phrase: Phrase[Place]) -> bool:
    """As in "Whitney Houston" or "Dr. Sheffield"."""
    if not phrase.first:
        return False
    before = words[phrase.first - 1]
    capitalised = text[before.start : before.end].istitle() and _adjacent(text, words, phrase.first)
    opens_sentence = not _adjacent(text, words, phrase.first - 1)
    return before.plain in _TITLES or (
        capitalised and not opens_sentence and before.plain not in _PARTS_OF_A_PLACE
    )


def _name_goes_on(text: str, words: list[Word], phrase: Phrase[Place]) -> bool:
    """As in "in Jordan Peterson's book" or "in Charlotte's case"."""
    if phrase.stop == len(words):
        return False
    after = words[phrase.stop]
    capitalised = text[after.start : after.end].istitle() and len(after.plain) > 1
    return after.plain == "s" or (capitalised and _adjacent(text, words, phrase.stop))


def _locates(text: str, words: list[Word], region: Phrase[Place], town: Phrase[Place]) -> bool:
    between = text[words[town.stop - 1].end : words[region.first].start]
    return region.meaning.is_region and not town.meaning.is_region and between.strip() in (",", "")


def _state_after(text: str, words: list[Word], town: Phrase[Place]) -> str | None:
    """The country of the state in "Paris, TX"."""
    match = _STATE_AFTER.match(text, words[town.stop - 1].end)
    if not match or not text[words[town.first].start].isupper():
        return None
    if match[1] in _ALSO_WORDS or country_code(match[1]) == town.meaning.country:
        return None
    return load_gazetteer().states.get(match[1])


@cache
def _phrases(language: str) -> Phrases[Place]:
    gazetteer = load_gazetteer()
    return Phrases(gazetteer.places | gazetteer.translations.get(language, {}))
