"""To be like a diagnosis is not to state it: "gastric discomfort" is no gastroparesis."""

from rapidfuzz import fuzz

from sidewatch.text.vocabulary import Concept

_SURE_OF_A_DISEASE, _SURE_OF_A_GRAVE_SYMPTOM = 0.75, 0.65
_SLIGHT_WORDS = frozenset({"a", "disease", "disorder", "in", "infection", "my", "of", "the", "to"})
_SHORTEST_WITH_A_SLIP = 5
_LEAST_SPELLING_RATIO = 78


def may_link(phrase: str, concept: Concept, likeness: float) -> bool:
    """A disease or a grave symptom must be very like the phrase, or be stated in it."""
    if concept.type == "disease":
        return likeness >= _SURE_OF_A_DISEASE or _states(phrase, concept)
    return not concept.important or likeness >= _SURE_OF_A_GRAVE_SYMPTOM or _states(phrase, concept)


def _states(phrase: str, concept: Concept) -> bool:
    """Whether the phrase, in normal form, has some form of each word of one of the names."""
    words = phrase.split()
    return any(
        all(
            any(_same_word(word, needed) for word in words)
            for needed in set(name.split()) - _SLIGHT_WORDS or name.split()
        )
        for name in concept.names
    )


def _same_word(word: str, other: str) -> bool:
    """Alike but for an ending or a slip. "Gastric" is not "gastritis"."""
    if min(len(word), len(other)) < _SHORTEST_WITH_A_SLIP:
        return word.removesuffix("s") == other.removesuffix("s")
    return fuzz.ratio(word, other) >= _LEAST_SPELLING_RATIO
