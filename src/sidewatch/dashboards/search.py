"""Find series by any name that their concepts go by, or the start of one."""

from bisect import bisect_left
from itertools import takewhile

from sidewatch.dashboards.scope import Scope
from sidewatch.storage.counts.subjects import Series, match_series
from sidewatch.text.vocabulary import Concept, Vocabulary, normal_form

_MOST_COMPLETIONS = 2_000


class Search:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._names = sorted(
            (name, concept.id) for concept in vocabulary.concepts for name in concept.names
        )

    def meant(self, phrase: str) -> list[Concept]:
        """The drug and the condition with exactly this name."""
        found = (self.vocabulary.lookup(phrase, kind) for kind in ("drug", "symptom"))
        return [concept for concept in found if concept]

    def series(self, scope: Scope, phrase: str, limit: int, offset: int = 0) -> list[Series]:
        meant = [concept.id for concept in self.meant(phrase)]
        perhaps = self._completions(normal_form(phrase))
        return match_series(scope.connection, scope.dataset, phrase, meant, perhaps, limit, offset)

    def _completions(self, start: str) -> set[str]:
        first = bisect_left(self._names, (start, ""))
        following = self._names[first : first + _MOST_COMPLETIONS] if start else []
        return {concept for _, concept in takewhile(lambda n: n[0].startswith(start), following)}
