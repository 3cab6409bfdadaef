"""brat's standoff format: a text file, and beside it an `.ann` file of offsets into it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from sidewatch.errors import SidewatchError
from sidewatch.literature.documents import read_text
from sidewatch.training.examples import Example, Link, Mention

_ENTITY = re.compile(r"(T\d+)\s+(\S+) (\d+ \d+(?:;\d+ \d+)*)\s(.*)")
_NEGATED = "Negated"
_LONGEST_NAME = 100


def read_folder(folder: Path) -> list[Example]:
    """CADEC keeps its entities in `original`, beside other layers, and its texts in `text`."""
    layer = folder / "original" if (folder / "original").is_dir() else folder
    paths = [path for path in sorted(layer.rglob("*.ann")) if not path.name.startswith(".")]
    if not paths:
        raise SidewatchError(f"{folder} holds neither brat's .ann files nor a train.jsonl.")
    return list(map(read, paths))


def read(path: Path) -> Example:
    """An event stands for its trigger, and a set of equivalents for a chain of relations."""
    places = path.with_suffix(".txt"), path.parent.parent / "text" / f"{path.stem}.txt"
    source = next(filter(Path.is_file, places), None)
    if source is None:
        raise SidewatchError(f"{path} has no {path.stem}.txt beside it.")
    lines = [line for line in re.split(r"\r\n?|\n", read_text(path)) if line.strip()]
    text, mentions = _entities(read_text(source), lines, path)
    numbers = {key: number for number, key in enumerate(mentions)}
    records = [line.split() for line in lines if len(line.split()) > 1]
    for key, trigger, *_ in records:
        if key.startswith("E") and _target(trigger) in numbers:
            numbers[key] = numbers[_target(trigger)]
    entities, links = list(mentions.values()), []
    for key, name, *arguments in records:
        ends = [numbers[end] for end in map(_target, arguments) if end in numbers]
        if key == "*":
            ends.sort(key=lambda end: entities[end].start)
        if key.startswith(("R", "*")):
            links += [Link(name, head, tail) for head, tail in pairwise(ends)]
        elif key.startswith("N") and ends and len(arguments) > 1:
            entities[ends[0]] = replace(entities[ends[0]], concept=arguments[1])
        elif key.startswith(("A", "M")) and ends and _denies(name, arguments):
            entities[ends[0]] = replace(entities[ends[0]], negated=True)
    return Example(text, path.stem, entities=tuple(entities), relations=tuple(links))


def write_folder(examples: Sequence[Example], folder: Path, types: Iterable[str] = ()) -> None:
    """With the configuration that brat needs to offer `types`, and any others that occur."""
    if folder.exists() and any(folder.iterdir()):
        raise SidewatchError(f"{folder} is not empty, and may hold corrections. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for number, example in enumerate(examples, 1):
        name = f"{number:04}-" + re.sub(r"[^\w-]+", "_", example.id or "text")[-_LONGEST_NAME:]
        for suffix, content in (("txt", example.text), ("ann", "".join(_lines(example)))):
            (folder / f"{name}.{suffix}").write_bytes(content.encode(errors="replace"))
    names = {*types, *(mention.type for e in examples for mention in e.entities or ())}
    links = {link.type for example in examples for link in example.relations or ()}
    sections = [
        "[entities]",
        *sorted(map(_one_word, names)),
        "[relations]",
        *sorted(f"{_one_word(name)}\tArg1:<ENTITY>, Arg2:<ENTITY>" for name in links),
        "[events]",
        "[attributes]",
        f"{_NEGATED}\tArg:<ENTITY>\n",
    ]
    (folder / "annotation.conf").write_text("\n".join(sections), encoding="utf-8")


def _entities(text: str, lines: Sequence[str], path: Path) -> tuple[str, dict[str, Mention]]:
    """And the text, with the line ends that its offsets count: Windows may have changed them."""
    mentions, wordings = {}, {}
    for line in lines:
        if found := _ENTITY.fullmatch(line):
            key, name, offsets, wordings[key] = found.groups()
            spans = sorted((int(a), int(b)) for a, b in map(str.split, offsets.split(";")))
            several = tuple(spans) if len(spans) > 1 else ()
            mentions[key] = Mention(spans[0][0], spans[-1][1], name, spans=several)
        elif line.startswith("T"):
            raise SidewatchError(
                f"{path}: '{line[:60]}' is not like 'T1<tab>Drug 0 7<tab>aspirin'."
            )

    def misplaced(candidate: str) -> list[str]:
        return [key for key in mentions if not _matches(candidate, mentions[key], wordings[key])]

    text = min(text, text.replace("\r\n", "\n"), key=lambda candidate: len(misplaced(candidate)))
    if wrong := misplaced(text):
        raise SidewatchError(
            f"{path}: {wrong[0]}'s offsets do not point at '{wordings[wrong[0]]}'."
        )
    return text, {key: _rejoined(text, mention) for key, mention in mentions.items()}


def _rejoined(text: str, mention: Mention) -> Mention:
    """Parts with only a line break between them are one."""
    gaps = (text[end:start] for (_, end), (start, _) in pairwise(mention.spans))
    return mention if any(gap.strip("\r\n") for gap in gaps) else replace(mention, spans=())


def _matches(text: str, mention: Mention, wording: str) -> bool:
    """Letters alone count. A few of CADEC's mentions cover only part of their wording."""
    there = Counter(c for start, end in _spans(mention) for c in text[start:end] if c.isalnum())
    wanted = Counter(filter(str.isalnum, wording))
    inside = mention.start < mention.end <= len(text)
    part = mention.spans or f" {text[mention.start : mention.end]} " in f" {wording} "
    return inside and (there <= wanted if part else there == wanted)


def _lines(example: Example) -> Iterator[str]:
    for number, mention in enumerate(example.entities or (), 1):
        # brat's spans cannot hold a line break, so it parts them there.
        spans = [
            line.span()
            for span in _spans(mention)
            for line in re.compile(r"[^\r\n]+").finditer(example.text, *span)
        ]
        offsets = ";".join(f"{start} {end}" for start, end in spans)
        wording = " ".join(example.text[start:end] for start, end in spans)
        yield f"T{number}\t{_one_word(mention.type)} {offsets}\t{wording}\n"
        if mention.negated:
            yield f"A{number}\t{_NEGATED} T{number}\n"
    for number, link in enumerate(example.relations or (), 1):
        yield f"R{number}\t{_one_word(link.type)} Arg1:T{link.head + 1} Arg2:T{link.tail + 1}\n"


def _spans(mention: Mention) -> Sequence[tuple[int, int]]:
    return mention.spans or [(mention.start, mention.end)]


def _denies(attribute: str, arguments: Sequence[str]) -> bool:
    return attribute in (_NEGATED, "Negation") or (attribute, arguments[-1]) == ("POLARITY", "NEG")


def _target(argument: str) -> str:
    return argument.rpartition(":")[2]


def _one_word(name: str) -> str:
    return "_".join(name.split())
