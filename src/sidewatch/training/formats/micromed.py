"""Micromed: JSON lines of tweet ids and offsets. The texts are in a table beside them."""

from pathlib import Path

import msgspec
from msgspec import Struct

from sidewatch.errors import SidewatchError
from sidewatch.literature.documents import read_text
from sidewatch.training.examples import Example, Mention

_TEXTS = "tweets.tsv"


class _Location(Struct):
    start: int
    end: int


class _Entity(Struct):
    type: str
    locations: list[_Location]


class _Tweet(Struct):
    tid: str | int
    entities: list[_Entity] = []


def read(path: Path) -> list[Example]:
    """Tweets without a text are left out, since many have been deleted."""
    table = path.with_name(_TEXTS)
    rows = read_text(table).split("\n") if table.is_file() else ()
    texts = {key: text.rstrip("\r") for key, _, text in (row.partition("\t") for row in rows)}
    examples = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            tweet = msgspec.json.decode(line, type=_Tweet) if line.strip() else None
            if tweet and (text := texts.get(str(tweet.tid))):
                entities = tuple(_mention(entity) for entity in tweet.entities if entity.locations)
                examples.append(Example(text, str(tweet.tid), entities=entities))
        except (msgspec.DecodeError, ValueError) as error:
            raise SidewatchError(f"{path}, line {number}: {error}") from None
    if not examples:
        raise SidewatchError(f"{path} needs its tweets in {table}: an id, a tab and a text a line.")
    return examples


def _mention(entity: _Entity) -> Mention:
    spans = tuple(sorted((place.start, place.end) for place in entity.locations))
    return Mention(spans[0][0], spans[-1][1], entity.type, spans=spans if len(spans) > 1 else ())
