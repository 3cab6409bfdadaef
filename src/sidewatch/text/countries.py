"""Countries, by their ISO 3166-1 alpha-2 codes."""

from sidewatch.errors import SidewatchError
from sidewatch.text.gazetteer import load_gazetteer
from sidewatch.text.vocabulary import normal_form


def country_name(code: str) -> str:
    return load_gazetteer().countries.get(code, code)


def country_code(code_or_name: str) -> str | None:
    """From a code of two or three letters, or a name in any of the five languages."""
    gazetteer, given = load_gazetteer(), code_or_name.strip()
    if given.upper() in gazetteer.countries:
        return given.upper()
    return gazetteer.codes.get(normal_form(given).removeprefix("the "))


def find_country(code_or_name: str) -> str:
    """The code that a user means. An unknown country is refused, with suggestions."""
    from rapidfuzz import process, utils

    if code := country_code(code_or_name):
        return code
    countries = load_gazetteer().countries
    near = process.extract(
        code_or_name, countries, processor=utils.default_process, score_cutoff=80, limit=3
    )
    options = ", ".join(f"{name} ({code})" for name, _, code in near)
    hint = f"Did you mean {options}?" if near else "Give its name, or a code such as ES."
    raise SidewatchError(f"No country is called {code_or_name!r}. {hint}")
