"""Work out which drug names a dump was collected by."""

from collections import Counter
from collections.abc import Sequence, Set

_LEAST_POSTS = 100
_MOST_TERMS = 30
_LEAST_SHARE_OF_A_TERM = 0.01
_COVER_OF_MEDICAL_POSTS = 0.8
_COVER_BY_ONE_DRUG = 0.6
_COVER_OF_ALL_POSTS = 0.4


def guess_search_terms(drugs_by_post: Sequence[Set[str]], medical_share: float) -> list[str]:
    """The few drugs that nearly every medical post of a sample names or is about, if there are any.

    They are picked greedily. A drug that mostly comes with those already picked is no search term,
    but something that their posts speak of.
    """
    if len(drugs_by_post) < _LEAST_POSTS:
        return []
    named = Counter(drug for drugs in drugs_by_post for drug in drugs)
    left = list(drugs_by_post)
    terms: list[str] = []
    while len(terms) < _MOST_TERMS:
        alone = Counter(drug for drugs in left for drug in drugs)
        least = _LEAST_SHARE_OF_A_TERM * len(drugs_by_post)
        found = [(n, drug) for drug, n in alone.items() if n >= max(least, named[drug] / 2)]
        if not found:
            break
        terms.append(max(found)[1])
        left = [drugs for drugs in left if terms[-1] not in drugs]
    cover = 1 - len(left) / len(drugs_by_post)
    # Text is often cut short, or names a drug in a way that is not read.
    about_one = bool(terms) and named[terms[0]] >= _COVER_BY_ONE_DRUG * len(drugs_by_post)
    nearly_all = about_one or cover >= _COVER_OF_MEDICAL_POSTS
    enough = nearly_all and cover * medical_share >= _COVER_OF_ALL_POSTS
    return sorted(terms) if enough else []
