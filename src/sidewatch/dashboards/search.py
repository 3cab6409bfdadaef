"""Find series by any name that their concepts go by, or the start of one."""

from bisect import bisect_left
from itertools import takewhile

from sidewatch.dashboards.scope import Scope
from sidewatch.desk.naming import concept_named
from sidewatch.records import Subject
from sidewatch.settings import Settings
from sidewatch.storage.counts.subjects import find_series, match_series
from sidewatch.text.names import Names
from sidewatch.text.vocabulary import normal_form

_MOST_COMPLETIONS = 2_000


class Search:
    def __init__(self, names: Names) -> None:
        self.names = names
        self._sorted = sorted(names.all_names())

    def series(self, scope: Scope, phrase: str, limit: int, offset: int = 0) -> list[Subject]:
        meant = [subject.concept for subject in self.names.meanings(phrase)]
        perhaps = self._completions(normal_form(phrase))
        return match_series(scope.connection, scope.dataset, phrase, meant, perhaps, limit, offset)

    def _completions(self, start: str) -> set[str]:
        first = bisect_left(self._sorted, (start, ""))
        following = self._sorted[first : first + _MOST_COMPLETIONS] if start else []
        return {concept for _, concept in takewhile(lambda n: n[0].startswith(start), following)}


def subject_named(scope: Scope, settings: Settings, names: Names, name_or_id: str) -> Subject:
    """What a name or an id stands for, whether or not a post has mentioned it."""
    connection, dataset = scope.connection, scope.dataset
    if stored := find_series(connection, dataset, name_or_id):
        return stored[1]
    concept = concept_named(connection, dataset, settings, name_or_id)
    if stored := find_series(connection, dataset, concept):
        return stored[1]
    return names.find(concept)
