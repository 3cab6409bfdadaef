"""`sidewatch.analyze`: the model in the caller's own process."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from sidewatch.pipeline.intake.reading import PostReader
from sidewatch.records import Analysis
from sidewatch.settings import Settings

_loaded = lru_cache(maxsize=4)(PostReader)


def analyze(texts: str | Iterable[str], **settings: Any) -> list[Analysis]:
    """One result for each text, in order. Settings include `model`, `device` and `vocabulary`.

    The model and the vocabulary are read at the first call and kept.
    """
    texts = [texts] if isinstance(texts, str) else list(texts)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"texts[{index}] is {type(text).__name__}, not str")
    return _loaded(Settings.load(**settings)).analyze(texts)
