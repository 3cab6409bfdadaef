"""The labelled texts that a run trains, stops and reports on."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TypeVar

import msgspec

from sidewatch.errors import SidewatchError
from sidewatch.models.research.passages import Passage, passages
from sidewatch.training.examples import Example, read_split
from sidewatch.training.formats import read_annotated
from sidewatch.training.posts import sources
from sidewatch.training.recipe import Job

WRITTEN = Path(__file__).parents[1] / "data" / "research"
SPLITS = ("train", "dev", "test")
HELD_OUT_SHARE = 0.1
_LANGUAGE_DEV_SHARE = 0.02
_FEWEST_TEXTS = 3

Item = TypeVar("Item")


@dataclass(frozen=True)
class Splits:
    train: list[Example]
    dev: list[Example]
    test: list[Example]

    def each(self, change: Callable[[list[Example]], list[Example]]) -> "Splits":
        return Splits(change(self.train), change(self.dev), change(self.test))

    def __repr__(self) -> str:
        """Short, and enough to tell whether a checkpoint is of the same data."""
        return hashlib.sha256(msgspec.json.encode([self.train, self.dev])).hexdigest()


def gather(corpus: str | None, job: Job, seed: int, test_share: float = 0.0) -> Splits:
    """The recipe's corpus and the user's labels together.

    With no dev texts given, a tenth of the rest is held out. With no test texts, there is no test
    score, and the run reports on dev.
    """
    given = public(corpus, job) if corpus else Splits([], [], [])
    train, dev, test = given.train, given.dev, given.test
    for path in job.data:
        train += read_labelled([path], "train")
        if _is_split(path):
            dev += read_split(path, "dev") if any(path.glob("dev.jsonl*")) else []
            test += read_split(path, "test") if any(path.glob("test.jsonl*")) else []
    dev = read_labelled(job.dev, "dev") or dev
    train = [example for example in train if example.text.strip()]
    if len(train) < _FEWEST_TEXTS:
        raise SidewatchError(f"Training needs {_FEWEST_TEXTS} labelled texts or more.")
    if test_share and not test:
        train, test = hold_out(train, test_share, Random(seed))
    if not dev:
        train, dev = hold_out(train, HELD_OUT_SHARE, Random(seed))
    return Splits(train, dev, test)


def public(corpus: str, job: Job) -> Splits:
    if corpus == "model_labelled":
        corpora = job.corpus("medication_phm").parent
        return Splits(*(sources.model_labelled(corpora, split) for split in SPLITS))
    return Splits(*(read_split(job.corpus(corpus), split) for split in SPLITS))


def read_labelled(paths: Iterable[Path], split: str) -> list[Example]:
    """Files and brat folders whole, and that split of corpus folders."""
    return [
        example
        for path in paths
        for example in (read_split(path, split) if _is_split(path) else read_annotated(path))
    ]


def hold_out(
    examples: Sequence[Item], share: float, random: Random
) -> tuple[list[Item], list[Item]]:
    """The rest, and a random share."""
    shuffled = random.sample(examples, len(examples))
    count = max(1, round(share * len(shuffled)))
    return shuffled[count:], shuffled[:count]


def sampled(
    most: Mapping[str, int], job: Job, random: Random, withheld: Sequence[Example] = ()
) -> list[str]:
    """At most that many texts of each corpus: none of its dev or test split, nor of `withheld`."""
    texts = []
    barred = {key for example in withheld for key in (example.id, example.text) if key}
    for corpus, count in most.items():
        folder = job.corpus(corpus)
        split = "unlabelled" if any(folder.glob("unlabelled.*")) else "train"
        available = [
            example.text
            for example in read_split(folder, split)
            if example.text.strip() and barred.isdisjoint((example.id, example.text))
        ]
        texts += random.sample(available, min(count, len(available)))
    return texts


def unlabelled_passages(texts: Sequence[str], words: int) -> tuple[list[Passage], list[Passage]]:
    """For a language model: passages to learn from and, from other texts, ones to be scored on."""
    distinct = list(dict.fromkeys(texts))
    train, dev = (
        [part.part(0, words) for text in some for part in passages(text, words) if part.words[1:]]
        for some in hold_out(distinct, _LANGUAGE_DEV_SHARE, Random(0))
    )
    if not train or not dev:
        raise SidewatchError("A language model needs more texts, of two words or more.")
    return train, dev


def written(name: str) -> list[Example]:
    """The training split of a set of model-written texts."""
    if not (WRITTEN / name).is_dir():
        names = ", ".join(sorted(path.name for path in WRITTEN.iterdir()))
        raise SidewatchError(f"Bad recipe: '{name}' is none of {names}.")
    return read_split(WRITTEN / name, "train")


def _is_split(path: Path) -> bool:
    return any(any(path.glob(f"{split}.jsonl*")) for split in SPLITS)
