"""How well a relation model finds adverse effects in sentences of case reports.

python -m benchmarks.case_relations [--model relations] [--split test]
"""

import argparse

from benchmarks.corpora import CORPORA
from sidewatch.models.loading import load_model
from sidewatch.records import Analysis
from sidewatch.settings import Settings
from sidewatch.training.examples import read_split
from sidewatch.training.scoring import set_f1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="relations")
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()

    marked = {e.id: e for e in read_split(CORPORA / "ade_relations", arguments.split)}
    sentences = read_split(CORPORA / "ade_sentences", arguments.split)
    examples = [marked.get(sentence.id, sentence) for sentence in sentences]
    model = load_model(Settings(model=arguments.model))
    entities = model.tagger.entities([example.text for example in examples])
    rows = [
        (
            set(example.relations or ()),
            found(example, model.relate(Analysis(example.text, entities=its))),
        )
        for example, its in zip(examples, entities, strict=True)
    ]
    with_relation = [(gold, given) for gold, given in rows if gold]
    for title, some in (("All sentences", rows), ("Those with an adverse effect", with_relation)):
        score = set_f1(title, *zip(*some, strict=True))
        print(
            f"{title}: F1 {score.value:.3f} ({score.low:.3f}-{score.high:.3f}), "
            f"precision {score.precision:.3f}, recall {score.recall:.3f}, of {score.support}"
        )


def found(example, analysis):
    """Each adverse effect as the marked relation that it matches, or else as itself.

    Overlap is enough, since the tagger learnt where entities end from another corpus.
    """

    def matches(relation, link):
        drug, effect = analysis.entities[relation.drug], analysis.entities[relation.condition]
        head, tail = example.entities[link.head], example.entities[link.tail]
        return all(a.start < b.end and b.start < a.end for a, b in ((drug, head), (effect, tail)))

    return {
        next((link for link in example.relations or () if matches(relation, link)), relation)
        for relation in analysis.relations
        if relation.type == "adverse_effect"
    }


if __name__ == "__main__":
    main()
