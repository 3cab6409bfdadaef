"""Real effect phrases, model-labelled with the shipped concepts."""

from pathlib import Path

import msgspec
from msgspec import Struct

from sidewatch.errors import SidewatchError
from sidewatch.models.linking import Request
from sidewatch.training.posts.sources import posts_by_id

_LABELS = Path(__file__).parents[1] / "data" / "phrases"


class _Label(Struct, frozen=True):
    id: str
    start: int
    end: int
    concept: str | None


def labelled_phrases(corpora: Path, split: str) -> list[tuple[Request, str | None]]:
    """Each phrase with its concept's id, or with None if it states no condition.

    The labels ship without their texts, which are found in `corpora` by id.
    """
    encoded = (_LABELS / f"{split}.jsonl").read_bytes()
    phrases = []
    for label in msgspec.json.Decoder(_Label).decode_lines(encoded):
        corpus, corpus_split, _ = label.id.split("-")
        if not (post := posts_by_id(corpora / corpus, corpus_split).get(label.id)):
            raise SidewatchError(f"{corpora / corpus} lacks the post {label.id}")
        phrase = post.text[label.start : label.end]
        phrases.append((Request(phrase, "symptom", post.text, label.start), label.concept))
    return phrases
