"""Where labelled posts come from: a user's files, public corpora, and Sidewatch's own labels."""

import json
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from sidewatch.errors import SidewatchError
from sidewatch.training.examples import Example, read_split, to_example
from sidewatch.training.posts.conventions import CONVENTIONS
from sidewatch.training.posts.label_files import checked, read_label_file
from sidewatch.training.posts.notation import read_notation

_DATA = Path(__file__).parents[1] / "data"
LABEL_SETS = {
    "model_labelled": "labels",
    "forum_passages": "labels/forum_passages",
    "hard_passages": "labels/hard_passages",
}
"""Sidewatch's own labels of real posts, by the names that recipes know them by."""
_SPLITS = ("train", "dev", "test")


def read_labels(path: Path, split: str) -> list[Example]:
    """A file of labels, or that split of a corpus folder."""
    examples = read_split(path, split) if path.is_dir() else read_label_file(path)
    corpus = path.resolve() if path.is_dir() else path.resolve().parent
    if corpus.name in CONVENTIONS and (path.is_dir() or path.name.split(".")[0] in _SPLITS):
        return list(map(CONVENTIONS[corpus.name], examples))
    return checked(examples, path)


def written(split: str = "train") -> list[Example]:
    """The model-written posts that ship with Sidewatch."""
    paths = _DATA.glob("written/*.txt" if split == "train" else f"written/{split}/*.txt")
    return [post for path in sorted(paths) for post in read_notation(path)]


def model_labelled(corpora: Path, split: str, name: str = "model_labelled") -> list[Example]:
    """Sidewatch ships these labels without their texts, which it finds in `corpora` by id."""
    path, examples = _DATA / LABEL_SETS[name] / f"{split}.jsonl", []
    for line in path.read_text(encoding="utf-8").splitlines() if path.exists() else ():
        row = json.loads(line)
        corpus, corpus_split = row.get("from") or row["id"].split("-")[:2]
        if not (post := posts_by_id(corpora / corpus, corpus_split).get(row["id"])):
            raise SidewatchError(f"{corpora / corpus} lacks the post {row['id']}")
        text = post.text[slice(*row.get("passage", [None]))]
        text = " ".join(text.split()) if row.get("collapsed") else text
        text = f"{row['about']}: {text}" if "about" in row else text
        examples.append(replace(to_example(row | {"text": text}), label=post.label))
    return examples


@cache
def posts_by_id(corpus: Path, split: str) -> dict[str | None, Example]:
    return {post.id: post for post in read_split(corpus, split)}
