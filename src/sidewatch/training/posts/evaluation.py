"""Score analyses by whichever labels their posts have."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import product
from pathlib import Path

from msgspec.structs import replace

from sidewatch.errors import SidewatchError
from sidewatch.models.loading import load_model
from sidewatch.models.posts import layout
from sidewatch.records import Analysis, Entity, Relation
from sidewatch.settings import Settings
from sidewatch.training.examples import EITHER, Example, Mention
from sidewatch.training.posts import sources
from sidewatch.training.posts.conventions import CONVENTIONS
from sidewatch.training.posts.label_files import is_condition
from sidewatch.training.scoring import Score, binary_f1, macro_f1, set_f1, share

Judged = Sequence[tuple[Example, Analysis]]


def evaluate(settings: Settings, data: Sequence[Path], split: str) -> list[Score]:
    sets = [named for path in data for named in _labelled_sets(path, split)]
    model = load_model(settings)
    scores = []
    for name, posts in sets:
        if not (own := score(posts, model.analyze([post.text for post in posts]), name)):
            raise SidewatchError(f"{name} has no posts with `adr`, `voice` or `entities` to score.")
        scores += own
    return scores


def score(posts: Sequence[Example], analyses: Sequence[Analysis], name: str) -> list[Score]:
    judged = list(zip(posts, analyses, strict=True))
    kinds = (_reaction_scores, _voice_scores, _entity_scores, _relation_scores, _harm_scores)
    return [replace(row, data=name) for kind in kinds for row in kind(judged) if row.support]


def _labelled_sets(path: Path, split: str) -> Iterator[tuple[str, list[Example]]]:
    """A folder of corpora stands for each that is known, and for Sidewatch's labels of them."""
    corpora = [path / name for name in CONVENTIONS if (path / name).is_dir()]
    for source in corpora or [path]:
        yield source.name, sources.read_labels(source, split)
    if len(corpora) == len(CONVENTIONS):
        for name in sources.LABEL_SETS:
            if posts := sources.model_labelled(path, split, name):
                yield name.replace("model_", "model-"), posts
        if split != "train":
            hard, written = (
                sources.model_labelled(path, split, "hard_passages"),
                sources.written(split),
            )
            yield "hard_passages and written", hard + written


def _reaction_scores(judged: Judged) -> Iterator[Score]:
    adr = [(post.adr, bool(found.adr)) for post, found in judged if post.adr is not None]
    if all(gold for gold, _ in adr):
        yield share("ADR recall", [found for _, found in adr])
    else:
        yield _binary("ADR F1", adr)
    reports = [
        (post.adr and post.voice == "personal", bool(found.adr) and found.voice == "personal")
        for post, found in judged
        if post.adr is not None and post.voice
    ]
    yield _binary("ADR report F1", reports)
    serious = [(p.serious, _stated_serious(found)) for p, found in judged if p.serious is not None]
    yield _binary("serious F1", serious)


def _stated_serious(analysis: Analysis) -> bool:
    """Labels never give `medically_important`, which follows from an effect's concept."""
    criteria = {relation.serious for relation in analysis.relations if relation.serious}
    return bool(analysis.serious) and criteria != {"medically_important"}


def _harm_scores(judged: Judged) -> Iterator[Score]:
    judged = [(post, found) for post, found in judged if post.situations is not None]
    for kind in layout.SITUATIONS:
        sides = [
            [any(s.type == kind for s in one.situations or ()) for one in pair] for pair in judged
        ]
        yield _binary(f"{kind} F1", [(gold, found) for gold, found in sides])
    effects = [
        (mention, relation)
        for post, found in judged
        for mention, relation in product(post.entities or (), found.relations)
        if relation.type == "adverse_effect"
        and _overlap(mention, found.entities[relation.condition])
    ]
    stated = [
        (m.serious, r.serious)
        for m, r in effects
        if m.serious or r.serious != "medically_important"
    ]
    yield _binary("serious effect F1, of effects found", [(bool(a), bool(b)) for a, b in stated])
    yield share("criterion, accuracy", [a == b for a, b in stated if a and b])
    yield _binary(
        "on stopping F1, of effects found", [(m.on_stopping, r.on_stopping) for m, r in effects]
    )


def _voice_scores(judged: Judged) -> Iterator[Score]:
    voices = [(post.voice.split(EITHER), found.voice) for post, found in judged if post.voice]
    clear = [(gold, found) for gold, found in voices if len(gold) == 1 or "personal" not in gold]
    personal = [("personal" in gold, found == "personal") for gold, found in clear]
    if len({gold for gold, _ in personal}) == 2:
        yield macro_f1("personal or not, macro F1", *zip(*personal, strict=True))
    else:
        yield share("personal or not, accuracy", [gold == found for gold, found in personal])
    exact = [
        (gold == ["figurative"], found == "figurative") for gold, found in voices if len(gold) == 1
    ]
    if all(gold for gold, _ in exact):
        yield share("figurative recall", [found for _, found in exact])
    else:
        yield _binary("figurative F1", exact)


def _entity_scores(judged: Judged) -> Iterator[Score]:
    judged = [(post, found) for post, found in judged if post.entities is not None]
    with_conditions = [pair for pair in judged if "symptom" not in pair[0].unmarked]
    complete = [pair for pair in judged if not pair[0].unmarked]
    for measure, pairs, kinds in (
        ("drug and condition", with_conditions, ("drug", "condition")),
        ("drug", judged, ("drug",)),
        ("condition", with_conditions, ("condition",)),
        ("test", complete, ("test",)),
        ("treatment", complete, ("treatment",)),
    ):
        gold = [_spans(post.entities or (), post.text, kinds) for post, _ in pairs]
        found = [_spans(analysis.entities, analysis.text, kinds) for _, analysis in pairs]
        yield set_f1(f"{measure} span F1", gold, found)
        unjudged = [_unjudged_drugs(*pair) for pair in pairs]
        if len(kinds) > 1 and any(unjudged):
            judged_only = [spans - left for spans, left in zip(found, unjudged, strict=True)]
            yield set_f1(f"{measure} span F1, less unlabelled drugs", gold, judged_only)

    matched = [
        (mention, entity)
        for post, analysis in complete
        for mention, entity in product(post.entities or (), analysis.entities)
        if _overlap(mention, entity)
    ]
    yield _binary("negation F1", [(bool(gold.negated), found.negated) for gold, found in matched])
    typed = [gold.type == found.type for gold, found in matched if gold.type in layout.CONDITIONS]
    yield share("symptom or disease, accuracy", typed)


def _unjudged_drugs(post: Example, analysis: Analysis) -> set[Hashable]:
    """The drugs found where the labels do not say whether there is one."""

    def left_open(entity: Entity) -> bool:
        there = [one.type.split(EITHER) for one in post.entities or () if _overlap(one, entity)]
        if there:
            return all("drug" in types and len(types) > 1 for types in there)
        return "drug" in post.unmarked

    return _spans([one for one in analysis.entities if left_open(one)], analysis.text, ("drug",))


def _relation_scores(judged: Judged) -> Iterator[Score]:
    """End to end. An entity stands for the labelled one that it overlaps."""
    judged = [(post, found) for post, found in judged if post.relations is not None]
    for measure, kinds in (
        ("relation F1", layout.RELATIONS),
        ("adverse effect F1", layout.RELATIONS[:1]),
    ):
        gold = [
            {
                (link.type, link.head, link.tail)
                for link in post.relations or ()
                if link.type in kinds
            }
            for post, _ in judged
        ]
        chosen = [_links(post, found, found.relations, kinds) for post, found in judged]
        every = [_links(post, found, _every_pair(found), kinds) for post, found in judged]
        yield set_f1(measure, gold, chosen)
        yield set_f1(f"{measure}, pairing all", gold, every)


def _every_pair(analysis: Analysis) -> list[Relation]:
    """The baseline: adverse effects in a post that reports one, and indications elsewhere."""
    kind = "adverse_effect" if analysis.adr else "indication"
    return [
        Relation(kind, drug, condition)
        for (drug, first), (condition, second) in product(enumerate(analysis.entities), repeat=2)
        if first.type == "drug" and second.type in layout.CONDITIONS
    ]


def _links(
    post: Example, analysis: Analysis, relations: Sequence[Relation], kinds: Sequence[str]
) -> set[Hashable]:
    def labelled(index: int) -> Hashable:
        entity = analysis.entities[index]
        found = (at for at, mention in enumerate(post.entities or ()) if _overlap(mention, entity))
        return next(found, ("unlabelled", index))

    return {(r.type, labelled(r.drug), labelled(r.condition)) for r in relations if r.type in kinds}


def _spans(entities: Sequence[Mention | Entity], text: str, kinds: Sequence[str]) -> set[Hashable]:
    return {
        (entity.start + (text[entity.start] == "#"), entity.end, kind)
        for entity in entities
        if (kind := "condition" if is_condition(entity.type) else entity.type) in kinds
    }


def _overlap(mention: Mention, entity: Entity) -> bool:
    return mention.start < entity.end and entity.start < mention.end


def _binary(measure: str, pairs: Sequence[tuple[bool, bool]]) -> Score:
    return binary_f1(measure, [gold for gold, _ in pairs], [found for _, found in pairs])
