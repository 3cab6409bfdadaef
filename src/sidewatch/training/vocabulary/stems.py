"""The beginnings of words that open the gate: they let "seroquil" and "#zoloftlife" through."""

from collections.abc import Iterator, Sequence

from wordfreq import top_n_list

_ORDINARY_WORDS = 100_000
_SHORTEST_STEM, _SHORTEST_SLIP, _SHORTEST_STEM_OF_A_SLIP = 5, 7, 9
_SOUND_ALIKE = ("aeiouy", "ck", "csz", "xz")


def stems(drugs: Sequence[str], often_misspelt: Sequence[str]) -> list[str]:
    """For each drug and each likely misspelling, its shortest beginning that no other word has."""
    names = [name for name in often_misspelt if name.isalpha()]
    ordinary = set(top_n_list("en", _ORDINARY_WORDS))
    # Common misspellings are in the list of words too.
    ordinary -= {*drugs, *(slip for name in drugs if len(name) > 7 for slip in _slips(name))}
    taken = {word[:length] for word in ordinary for length in range(len(word) + 1)}

    def stem(word: str, shortest: int) -> str | None:
        starts = (word[:length] for length in range(shortest, len(word) + 1))
        return next((start for start in starts if start not in taken), None)

    # A short stem of a long name would also begin many names of people and places.
    found = {stem(d, max(_SHORTEST_STEM, min(len(d) - 2, 6))) for d in drugs if d.isalpha()}
    slips = {slip for name in names for slip in _slips(name) if len(slip) >= _SHORTEST_SLIP}
    found |= {stem(slip, min(len(slip), _SHORTEST_STEM_OF_A_SLIP)) for slip in slips}
    kept = set(filter(None, found))
    return sorted(s for s in kept if not any(s[:length] in kept for length in range(len(s))))


def _slips(name: str) -> Iterator[str]:
    """The name with a letter doubled, dropped, swapped or replaced by one that sounds like it."""
    for at, letter in enumerate(name):
        before, after = name[:at], name[at + 1 :]
        for other in {other for group in _SOUND_ALIKE if letter in group for other in group}:
            if at or letter not in _SOUND_ALIKE[0] or other in "aeio":
                yield before + other + after
        if at:
            yield before + after
            yield before + after[:1] + letter + after[1:]
            if letter in "lmnprst":
                yield before + letter * 2 + after
