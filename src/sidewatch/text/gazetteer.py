"""The shipped names of countries and places. `training.places` compiles them."""

import gzip
from enum import IntEnum
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

SHIPPED = Path(__file__).parent / "data" / "places.json.gz"


class Needs(IntEnum):
    """What it takes for a name in a post to be read as the place."""

    NOTHING = 0
    """It means nothing else: "liberia"."""
    CAPITAL = 1
    """It must have a capital letter, and not be part of a longer name."""
    PREPOSITION = 2
    """It is also a word or a person's name, so it must be "in Turkey" or "to Charlotte"."""
    WHOLE_FIELD = 3
    """Never in a post, but it is enough as all of an author's location: "LA", "Nice"."""


class Place(Struct, frozen=True, array_like=True, gc=False):
    country: str
    """Empty where the name is shared by places in several countries, or is of no one country."""
    needs: Needs
    is_region: bool = False
    """A country, a state or the like, which can say where the town before it lies."""


class Gazetteer(Struct, frozen=True):
    countries: dict[str, str]
    """English names, by ISO 3166-1 alpha-2 code."""
    codes: dict[str, str]
    """Alpha-2 codes, by alpha-3 code and by each country's names in `normal_form`."""
    places: dict[str, Place]
    """By name, in `normal_form`."""
    translations: dict[str, dict[str, Place]]
    """For each other language, the names that differ in it."""
    states: dict[str, str]
    """Countries, by the abbreviations of their states and provinces."""


@cache
def load_gazetteer() -> Gazetteer:
    return msgspec.json.decode(gzip.decompress(SHIPPED.read_bytes()), type=Gazetteer)
