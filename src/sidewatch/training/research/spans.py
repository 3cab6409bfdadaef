"""Score a tagger's spans."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import asdict, replace

from sidewatch.errors import SidewatchError
from sidewatch.files.spreadsheets import write_csv
from sidewatch.models.research.pairs import Typed
from sidewatch.models.research.passages import Span, opening
from sidewatch.models.research.tagger import Tagger, log_odds
from sidewatch.models.tagging import OUTSIDE
from sidewatch.records import Entity
from sidewatch.training.examples import Example
from sidewatch.training.reports import write_confusion
from sidewatch.training.research.tags import gold_tags
from sidewatch.training.scoring import Score, set_f1, share

_FEWEST_TO_CALIBRATE = 50


def entity_f1(
    examples: Sequence[Example], found: Sequence[Sequence[Entity]], only: str | None = None
) -> Score:
    """Exact span and type. Overlapping and discontinuous mentions count, though BIO loses them."""
    gold = [{(m.spans or ((m.start, m.end),), m.type) for m in e.entities or ()} for e in examples]
    given: list[set[tuple[tuple[Span, ...], str]]]
    given = [{(((e.start, e.end),), e.type) for e in entities} for entities in found]
    if only:
        gold, given = ([{x for x in its if x[1] == only} for its in side] for side in (gold, given))
    return set_f1("entity F1", gold, given)


def new_word_f1(
    examples: Sequence[Example], found: Sequence[Sequence[Entity]], taught: Sequence[Example]
) -> Score:
    """Of the entities, marked or found, with a word that no text of `taught` has."""
    known = {word for example in taught for word in opening(example.text.lower()).strings()}

    def new(text: str, spans: Iterable[Typed]) -> set[tuple[int, int, str]]:
        return {
            (span.start, span.end, span.type)
            for span in spans
            if not known.issuperset(opening(text[span.start : span.end].lower()).strings())
        }

    gold = [new(example.text, example.entities or ()) for example in examples]
    given = [new(example.text, its) for example, its in zip(examples, found, strict=True)]
    return set_f1("entity F1 on new words", gold, given)


def calibrate(tagger: Tagger, examples: Sequence[Example]) -> None:
    """Platt scaling, so that of the entities scored 0.7, seven in ten are exactly right."""
    from sklearn.linear_model import LogisticRegression

    config = tagger.config
    tagger.config, tagger.floor = replace(config, calibration=(1.0, 0.0)), 0.0
    odds, right = [], []
    for example, found in zip(examples, tagger.entities([e.text for e in examples]), strict=True):
        gold = {(mention.start, mention.end, mention.type) for mention in example.entities or ()}
        odds += [[log_odds(entity.score)] for entity in found]
        right += [(entity.start, entity.end, entity.type) in gold for entity in found]
    if min(right.count(True), right.count(False)) >= _FEWEST_TO_CALIBRATE:
        line = LogisticRegression().fit(odds, right)
        fitted = round(line.coef_.item(), 4), round(line.intercept_.item(), 4)
        config = replace(config, calibration=fitted)
    tagger.config, tagger.floor = config, config.floor


def report_tagging(
    tagger: Tagger,
    examples: Sequence[Example],
    data: str,
    folder: Path | None = None,
    taught: Sequence[Example] = (),
) -> list[Score]:
    """Word accuracy comes with what tagging nothing would score, which is most of it."""
    if not examples:
        raise SidewatchError(f"No text in {data} has `entities`.")
    marked = (mention.type for example in examples for mention in example.entities or ())
    types = list(dict.fromkeys([*tagger.config.types, *marked]))
    tagged = tagger.tag([example.text for example in examples])
    gold, found = [], []
    for example, parts in zip(examples, tagged, strict=True):
        for part in parts:
            gold += gold_tags(part.passage, example, types)
            found += part.tags
    entities = [tagger.entities_in(parts) for parts in tagged]
    if folder:
        _write_by_type(examples, entities, types, folder)
        names = ["none", *(name for name in types for _ in "BI")]
        write_confusion([names[tag] for tag in gold], [names[tag] for tag in found], folder)
    scores = [
        entity_f1(examples, entities),
        share(
            "word accuracy", [wanted == given for wanted, given in zip(gold, found, strict=True)]
        ),
        share("word accuracy of tagging nothing", [tag == OUTSIDE for tag in gold]),
        *([new_word_f1(examples, entities, taught)] if taught else []),
    ]
    return [replace(score, data=data) for score in scores]


def _write_by_type(
    examples: Sequence[Example],
    found: Sequence[Sequence[Entity]],
    types: Sequence[str],
    folder: Path,
) -> None:
    rows = ({"type": name} | asdict(entity_f1(examples, found, name)) for name in types)
    with (folder / "types.csv").open("w", encoding="utf-8", newline="") as file:
        write_csv(rows, ["type", "value", "low", "high", "precision", "recall", "support"], file)
