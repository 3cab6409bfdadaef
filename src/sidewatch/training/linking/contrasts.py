"""Concepts that share their words and differ in sense, and phrases that show the difference.

A general encoder puts "harder to fall asleep" beside "keep falling asleep". Training pushes each
phrase further from its concept's rivals than from other concepts.
"""

import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random

import msgspec
from msgspec import Struct

_WORDINGS_PER_SIDE = 24


class Scale(Struct, frozen=True):
    """Something that can be too low or too high, with the title of the concept for each."""

    words: list[str]
    low: str
    high: str


class Contrasts(Struct, frozen=True):
    falling: list[str]
    rising: list[str]
    scales: list[Scale]
    rivals: list[list[str]]
    blanks: dict[str, list[str]]
    phrases: dict[str, list[str]]

    def rivals_by_title(self) -> dict[str, set[str]]:
        rivals: dict[str, set[str]] = defaultdict(set)
        for group in (*self.rivals, *([scale.low, scale.high] for scale in self.scales)):
            for title in group:
                rivals[title].update(other for other in group if other != title)
        return rivals

    def wordings(self, random: Random) -> Iterator[tuple[str, str]]:
        """Phrases with their concepts' titles, drawn afresh from the templates."""
        for scale in self.scales:
            for title, templates in ((scale.low, self.falling), (scale.high, self.rising)):
                for template in random.sample(templates, _WORDINGS_PER_SIDE):
                    yield template.format(random.choice(scale.words)), title
        for title, templates in self.phrases.items():
            for template in templates:
                fillers = {blank: random.choice(words) for blank, words in self.blanks.items()}
                yield template.format(**fillers), title


def read_contrasts() -> Contrasts:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return msgspec.convert(table, Contrasts)
