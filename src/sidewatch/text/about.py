"""Which drug a review's product, a thread's title or a community's name is about."""

import re
from functools import cached_property, lru_cache

from sidewatch.text.groupings import shipped_groupings
from sidewatch.text.phrases import Phrases, words_of
from sidewatch.text.vocabulary import Vocabulary, normal_form

_CHARACTERS_READ = 300
_SHORTEST_NAME_THAT_BEGINS_A_COMMUNITY = 6
_BETWEEN_INGREDIENTS = re.compile(r"\s*[/+&]\s*|(?<=[a-z]{5})-(?=[A-Za-z]{5})")


class AboutDrug:
    """Each method gives a concept's id, or None where there is no drug or more than one."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        # Every reply repeats its community, and every review its product.
        self.of_title = lru_cache(maxsize=10_000)(self._of_title)
        self.of_community = lru_cache(maxsize=10_000)(self._of_community)

    def _of_title(self, title: str | None) -> str | None:
        """A title that is just a name may be an everyday word too, as a product's is: "Iron"."""
        if not title:
            return None
        title = title[:_CHARACTERS_READ]
        ingredients = _BETWEEN_INGREDIENTS.split(title)
        for name in (title, " and ".join(ingredients), " and ".join(reversed(ingredients))):
            concept = self._vocabulary.lookup(name, "drug") or self._vocabulary.by_id.get(name)
            if concept and concept.type == "drug":
                return concept.id
        return self._only_drug_in(title)

    def _of_community(self, community: str | None) -> str | None:
        """As in r/lexapro, OzempicForWeightLoss or mounjarouk."""
        if not community:
            return None
        name = community[:_CHARACTERS_READ].rpartition("/")[2]
        if drug := self._only_drug_in(" ".join(f"#{part}" for part in name.split("_"))):
            return drug
        letters = normal_form(name).replace(" ", "")
        for length in range(len(letters), _SHORTEST_NAME_THAT_BEGINS_A_COMMUNITY - 1, -1):
            concept = self._vocabulary.lookup(start := letters[:length], "drug")
            if concept and concept.common and start not in concept.everyday:
                return concept.id
        return None

    def _only_drug_in(self, text: str) -> str | None:
        drugs = {phrase.meaning for phrase in self._drug_names.found_in(text, words_of(text))}
        # In "Is Zoloft the best SSRI?", the class is not a second drug.
        for drug in sorted(drugs) if len(drugs) > 1 else ():
            whole = shipped_groupings(self._vocabulary).lookup(
                self._vocabulary.by_id[drug].name, "class"
            )
            if whole and whole.members & (drugs - {drug}):
                drugs.remove(drug)
        return drugs.pop() if len(drugs) == 1 else None

    @cached_property
    def _drug_names(self) -> Phrases[str]:
        return Phrases(
            {
                name: concept.id
                for concept in reversed(self._vocabulary.concepts)
                if concept.type == "drug" and concept.common
                for name in concept.names
                if name not in concept.everyday
            }
        )
