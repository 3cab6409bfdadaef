"""Read case reports into a dataset: who the patient was, and what was found."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct

from sidewatch.errors import SidewatchError
from sidewatch.literature import database as cases
from sidewatch.literature.articles import pubmed_id
from sidewatch.literature.database import DISEASE, CaseReport, Finding
from sidewatch.literature.document import Document
from sidewatch.literature.pubmed import PubMed
from sidewatch.models.research.tagger import Tagger, open_tagger
from sidewatch.records import Entity
from sidewatch.settings import Settings
from sidewatch.storage.db.store import Store
from sidewatch.text.vocabulary import Vocabulary, load_vocabulary

_VOCABULARY_TYPES = {DISEASE: "disease", "Sign_symptom": "symptom", "Medication": "drug"}
_NUMBERS = {
    word: value
    for values, words in (
        (range(1, 11), "one two three four five six seven eight nine ten"),
        (range(11, 17), "eleven twelve thirteen fourteen fifteen sixteen"),
        (range(17, 20), "seventeen eighteen nineteen"),
        (range(20, 100, 10), "twenty thirty forty fifty sixty seventy eighty ninety"),
    )
    for value, word in zip(values, words.split(), strict=True)
}
_UNITS_PER_YEAR = {"year": 1, "month": 12, "week": 52, "day": 365, "hour": 8766}
_OLDEST = 120
_SEXES = {
    "female": re.compile(r"\b(?:female|woman|girl|lady|primigravida|f)\b", re.IGNORECASE),
    "male": re.compile(r"\b(?:male|man|boy|gentleman|m)\b", re.IGNORECASE),
}
_TITLE_CHARACTERS = 80


class Added(Struct):
    added: int = 0
    already_there: int = 0
    empty: int = 0


def add_cases(
    store: Store,
    settings: Settings,
    documents: Iterable[Document],
    dataset: str = "cases",
    on_report: Callable[[], object] = lambda: None,
) -> Added:
    """Each report is committed alone, so a run that was cut short can simply be repeated."""
    return _add(store, _Reader(settings), documents, dataset, on_report)


def fetch_cases(
    store: Store,
    settings: Settings,
    query: str,
    limit: int = 100,
    dataset: str = "cases",
    on_report: Callable[[], object] = lambda: None,
    sleep: Callable[[float], None] = time.sleep,
) -> tuple[Added, int]:
    """Add PubMed's newest matching case reports. Also returns how many match in all."""
    pubmed = PubMed(settings, sleep)
    ids, matching = pubmed.search(query, limit)
    reader = _Reader(settings)
    with store.read() as connection:
        known = cases.known_ids(connection, dataset, reader.version)
    new = [pmid for pmid in ids if pubmed_id(pmid) not in known]
    result = _add(store, reader, pubmed.fetch(new), dataset, on_report)
    result.already_there += len(ids) - len(new)
    return result, matching


def age_in_years(phrase: str) -> float | None:
    """Of "45-year-old", "six months old", "in her 70s" or "newborn"."""
    phrase = phrase.lower()
    figure = re.search(r"\d+(?:\.\d+)?", phrase)
    spelt = sum(_NUMBERS.get(word, 0) for word in re.findall(r"[a-z]+", phrase.split("year")[0]))
    if not figure and not spelt:
        return 0.0 if re.search("newborn|neonat", phrase) else None
    unit = re.search("|".join(_UNITS_PER_YEAR), phrase)
    years = (float(figure[0]) if figure else spelt) / _UNITS_PER_YEAR[unit[0] if unit else "year"]
    return round(years, 3) if years <= _OLDEST else None


class _Reader:
    def __init__(self, settings: Settings) -> None:
        name = "clinical" if settings.model == "default" else settings.model
        self._tagger: Tagger = open_tagger(name, settings)
        if missing := {"Age", "Sex", DISEASE} - set(self._tagger.config.types):
            raise SidewatchError(f"'{name}' finds no {min(missing)}. Use one like 'clinical'.")
        self._vocabulary = load_vocabulary(settings)
        self.version = f"{self._tagger.version}+{self._vocabulary.version}"

    def __call__(self, document: Document) -> CaseReport:
        """The patient is the first person whose age or sex is given."""
        text = document.text
        entities = self._tagger.entities([text])[0]
        ages = (age_in_years(entity.text) for entity in entities if entity.type == "Age")
        sexes = (
            sex
            for entity in entities
            if entity.type == "Sex"
            for sex, words in _SEXES.items()
            if words.search(entity.text)
        )
        return CaseReport(
            id=document.id,
            title=document.title or text.strip().partition("\n")[0][:_TITLE_CHARACTERS].strip(),
            text=text,
            age=next((age for age in ages if age is not None), None),
            sex=next(sexes, None),
            analyser=self.version,
            findings=tuple(_findings(text, entities, self._vocabulary)),
        )


def _add(
    store: Store,
    read: _Reader,
    documents: Iterable[Document],
    dataset: str,
    on_report: Callable[[], object],
) -> Added:
    result = Added()
    for given in documents:
        # PostgreSQL refuses NUL.
        key, text, title = (s.replace("\0", " ") for s in (given.id, given.text, given.title))
        document = Document(key, text, title)
        with store.read() as connection:
            known = cases.has_report(connection, dataset, document.text, read.version)
        if known:
            result.already_there += 1
        elif not document.text.strip():
            result.empty += 1
        else:
            report = read(document)
            with store.write() as connection:
                cases.save_report(connection, dataset, report)
            result.added += 1
        on_report()
    return result


def _findings(text: str, entities: Sequence[Entity], vocabulary: Vocabulary) -> Iterator[Finding]:
    """Under one name for each thing: the vocabulary's, and not the report's own abbreviation."""
    spelt_out: dict[str, str] = {}
    previous: Finding | None = None
    for entity in entities:
        kind = _VOCABULARY_TYPES.get(entity.type)
        concept = vocabulary.lookup(entity.text, kind) if kind else None
        name = concept.name if concept else " ".join(entity.text.lower().split())
        short = kind and entity.text.isupper()
        if short and previous and text[previous.end : entity.start].strip() == "(":
            spelt_out[entity.text] = previous.name if previous.type == entity.type else name
        name = spelt_out.get(entity.text, name)
        previous = Finding(
            entity.start, entity.end, entity.type, name, entity.negated, entity.score
        )
        yield previous
