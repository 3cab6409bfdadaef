"""`sidewatch.analyze`: the model in the caller's own process."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from sidewatch.files.frames import Results, results_of
from sidewatch.pipeline.intake.reading import PostReader
from sidewatch.records import Analysis, Post
from sidewatch.settings import Settings
from sidewatch.streams.dumps.flat import UNDATED

_loaded = lru_cache(maxsize=4)(PostReader)


def analyze(
    texts: str | Iterable[str], about: str | Iterable[str | None] | None = None, **settings: Any
) -> Results[Analysis]:
    """One result for each text, in order. The texts may be a list or a data frame's column.

    `about` names the drug that all of them are about, or that each is, as with reviews. Settings
    include `model`, `device` and `vocabulary`. The model is read at the first call and kept.
    """
    texts = [texts] if isinstance(texts, str) else _column("texts", texts)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            hint = ". Fill or drop the missing values" * (text is None or isinstance(text, float))
            raise TypeError(f"texts[{index}] is {type(text).__name__}, not str{hint}")
    same = about is None or isinstance(about, str)
    drugs = [about] * len(texts) if same else _column("about", about)
    if len(drugs) != len(texts):
        raise ValueError(f"There are {len(texts):,} texts, but `about` has {len(drugs):,} values.")
    # A frame has NaN or NA where a review names no drug.
    posts = [
        Post("", text, UNDATED, about=drug) if isinstance(drug, str) else text
        for text, drug in zip(texts, drugs, strict=True)
    ]
    return results_of(Analysis, _loaded(Settings.load(**settings)).analyze(posts))


def _column(name: str, values: Any) -> list[Any]:
    # Going through a whole frame would give the names of its columns, and they would be analysed.
    if isinstance(values, Mapping) or hasattr(type(values), "columns"):
        raise TypeError(f'`{name}` is a whole table. Give one column of it, such as frame["text"].')
    return list(values.to_pylist() if hasattr(values, "to_pylist") else values)
