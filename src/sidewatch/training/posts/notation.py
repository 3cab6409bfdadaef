"""The inline notation of docs/labelling.md: `P1 | [sertraline|D] made me [dizzy|S^1]`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from sidewatch.errors import SidewatchError, needs_utf8
from sidewatch.models.posts.layout import CRITERIA, SITUATIONS
from sidewatch.records import Criterion, Situation
from sidewatch.training.examples import Example, Link, Mention

_LINE = re.compile(r"([PGF])([01])(!?)((?: [a-z_]+(?:=\d+)?)*)(?:\t| \| )(.+)")
_ENTITY = re.compile(
    rf"\[([^\[\]|]+)\|([DSXTR])(-?)((?:[\^=]\d+)*)(~?)(?:!({'|'.join(CRITERIA)}))?\]"
)
_LEFTOVER_TAG = re.compile(r"\|[^\s\[\]]*\]")
_VOICES = {"P": "personal", "G": "general", "F": "figurative"}
_TYPES = {"D": "drug", "S": "symptom", "X": "disease", "T": "test", "R": "treatment"}
_RELATIONS = {"^": "adverse_effect", "=": "indication"}


def read_notation(path: Path) -> list[Example]:
    with needs_utf8(path):
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    examples = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                examples.append(parse_line(line.strip()))
        except ValueError as error:
            raise SidewatchError(f"{path}, line {number}: {error}") from None
    return examples


def parse_line(line: str) -> Example:
    if not (parts := _LINE.fullmatch(line)):
        raise ValueError("it does not begin with flags such as 'P1 | '")
    voice, adr, serious, situations, marked = parts.groups()
    example = parse_marked(marked)
    entities = example.entities or ()
    return replace(
        example,
        adr=adr == "1",
        voice=_VOICES[voice],
        serious=bool(serious) or any(entity.serious for entity in entities),
        situations=parse_situations(situations.split(), entities),
    )


def parse_situations(
    words: Sequence[str], entities: Sequence[Mention]
) -> tuple[Situation, ...] | None:
    """From words such as `withdrawal=1`, `misuse` or `none`. With no word, nothing is said."""
    found = []
    for name, _, number in (word.partition("=") for word in words if word != "none"):
        if name not in SITUATIONS:
            raise ValueError(f"the situation '{name}' is none of {', '.join(SITUATIONS)}")
        found.append(Situation(name, _drug(number, entities) if number else None))
    return tuple(found) if words else None


def parse_marked(marked: str) -> Example:
    """The part after the flags."""
    text, position = "", 0
    entities: list[Mention] = []
    wanted: list[tuple[str, str, int]] = []
    for match in _ENTITY.finditer(marked):
        words, tag, negated, relations, on_stopping, serious = match.groups()
        text += marked[position : match.start()]
        wanted += [(sign, n, len(entities)) for sign, n in re.findall(r"(\D)(\d+)", relations)]
        entities.append(
            Mention(
                len(text),
                len(text) + len(words),
                _TYPES[tag],
                bool(negated),
                serious=cast(Criterion | None, serious),
                on_stopping=bool(on_stopping),
            )
        )
        text, position = text + words, match.end()
    text += marked[position:]

    if leftover := _LEFTOVER_TAG.search(text):
        raise ValueError(f"'{leftover[0]}' is not a tag")
    links = (Link(_RELATIONS[sign], _drug(number, entities), at) for sign, number, at in wanted)
    return Example(text, entities=tuple(entities), relations=tuple(links))


def as_line(post: Example) -> str:
    voice = next(letter for letter, name in _VOICES.items() if name == post.voice)
    flags = f"{voice}{bool(post.adr):d}{'!' * bool(post.serious)}"
    return f"{flags} {as_situations(post)} | {as_marked(post)}"


def as_situations(post: Example) -> str:
    words = [
        one.type if one.drug is None else f"{one.type}={_drug_number(one.drug, post)}"
        for one in post.situations or ()
    ]
    return " ".join(words) or "none"


def as_marked(post: Example) -> str:
    """The notation's own signs and line breaks in the text become look-alikes and spaces."""
    letters, signs = ({name: mark for mark, name in one.items()} for one in (_TYPES, _RELATIONS))
    text = re.sub(r"\s", " ", post.text).translate(str.maketrans("[]|", "()/"))
    for at, entity in sorted(enumerate(post.entities or ()), key=lambda pair: -pair[1].start):
        links = [link for link in post.relations or () if link.tail == at]
        tag = letters[entity.type] + "-" * bool(entity.negated)
        tag += "".join(f"{signs[link.type]}{_drug_number(link.head, post)}" for link in links)
        tag += "~" * entity.on_stopping + (f"!{entity.serious}" if entity.serious else "")
        text = (
            f"{text[: entity.start]}[{text[entity.start : entity.end]}|{tag}]{text[entity.end :]}"
        )
    return text


def _drug_number(index: int, post: Example) -> int:
    entities = post.entities or ()
    return sum(one.type == "drug" and one.start <= entities[index].start for one in entities)


def _drug(number: str, entities: Sequence[Mention]) -> int:
    """The index among the entities of the line's first, second or later drug."""
    drugs = [index for index, entity in enumerate(entities) if entity.type == "drug"]
    if not (number.isdecimal() and 1 <= int(number) <= len(drugs)):
        raise ValueError("a relation or a situation names a drug that is not there")
    return drugs[int(number) - 1]
