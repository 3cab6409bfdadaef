"""How often a tweet's text gives the right country, on GeoCorpora.

    python -m benchmarks.places CORPORA [--half tuning|reported] [--errors]

The rules were tuned on the odd-numbered tweets. The even-numbered ones are for reporting.
"""

import argparse
import gzip
import json
from pathlib import Path

from sidewatch.text.places import country_in_text


def tweets(corpora: Path, half: str) -> list[dict]:
    with gzip.open(corpora / "geocorpora" / "dev.jsonl.gz") as file:
        return [json.loads(line) for line in file][half == "reported" :: 2]


def countries_of(tweet: dict) -> set[str]:
    return {place["country"] for place in tweet["places"] if place["country"]}


def score(rows: list[dict]) -> dict[str, float]:
    """A country is right if the annotators put any of the tweet's places in it."""
    answers = [(country_in_text(row["text"]), countries_of(row), row["places"]) for row in rows]
    given = [answer in gold for answer, gold, _ in answers if answer]
    judged = [answer in gold for answer, gold, _ in answers if answer and gold]
    in_a_country = [bool(answer) for answer, gold, _ in answers if gold]
    with_a_place = [bool(answer) for answer, _, places in answers if places]
    return {
        "tweets": len(rows),
        "countries given": len(given),
        "right": sum(given) / len(given),
        # The annotators marked no place at all in many tweets that plainly name one.
        "right, where the annotators marked a country": sum(judged) / len(judged),
        "given, of tweets with a place": sum(with_a_place) / len(with_a_place),
        "given, of those whose place is in a country": sum(in_a_country) / len(in_a_country),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--half", choices=["tuning", "reported"], default="reported")
    parser.add_argument("--errors", action="store_true", help="print the tweets that went wrong")
    arguments = parser.parse_args()
    rows = tweets(arguments.corpora, arguments.half)
    for row in rows if arguments.errors else ():
        answer = country_in_text(row["text"])
        if answer not in (countries_of(row) or {None}):
            print(answer, [(p["text"], p["country"]) for p in row["places"]], repr(row["text"]))
    for name, value in score(rows).items():
        print(f"{name}: {value:.4g}")
