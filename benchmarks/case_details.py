"""How often a case's dose, onset and outcome are right, on 200 real posts.

`data/case_details.jsonl` points to each post by its corpus and line, and marks one drug and one
effect in it. Its model-made labels list the right answers. Null is among them where the post does
not state the detail outright. The patterns were written on other posts.
"""

import gzip
import json
from collections import Counter
from functools import cache
from pathlib import Path

from benchmarks.corpora import CORPORA
from sidewatch.desk.details import details_of
from sidewatch.records import Analysis, Entity
from sidewatch.storage.cases.findings import Finding

DETAILS = "dose", "onset", "outcome"


def answers(corpora=CORPORA):
    """Each post's number, each detail's name, what was read, and the right answers."""

    @cache
    def lines(corpus, split):
        return gzip.decompress((corpora / corpus / f"{split}.jsonl.gz").read_bytes()).splitlines()

    labelled = (Path(__file__).parent / "data/case_details.jsonl").read_text().splitlines()
    for number, label in enumerate(map(json.loads, labelled)):
        text = json.loads(lines(label["corpus"], label["split"])[label["line"]])["text"]
        entities = tuple(Entity(a, b, text[a:b], *rest) for a, b, *rest in label["entities"])
        finding = Finding(drug_entity=label["drug"], effect_entity=label["effect"])
        details = details_of(Analysis(text, entities=entities), finding)
        for name in DETAILS:
            yield number, name, getattr(details, name), label[name]


def scores(corpora=CORPORA):
    tallies = {name: Counter() for name in DETAILS}
    for _, name, read, right in answers(corpora):
        given, stated = read is not None, None not in right
        tallies[name].update(
            given=given,
            right=given and read in right,
            stated=stated,
            found=stated and read in right,
        )
    return tallies


if __name__ == "__main__":
    for name, n in scores().items():
        print(
            f"{name}: {n['right']} right of {n['given']} given; "
            f"{n['found']} found of {n['stated']} that the posts state"
        )
