"""Invented corpora, small and regular enough to be learnt in a second."""

import re
from itertools import product
from random import Random

import pypdfium2
from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from sidewatch.training.examples import Example, Link, Mention, write_examples

DRUGS = ["aspirin", "statin", "insulin", "vitamin d"]
EFFECTS = ["nausea", "rash", "cough", "sore feet"]
VERBS = {"caused": "causes", "cured": "treats", "and": None}
OPENINGS = ["", "today ", "i think ", "they say that "]
WORDS = re.findall(r"\w+", " ".join([*DRUGS, *EFFECTS, *VERBS, *OPENINGS, "we won the game"]))


def sentences():
    for opening, drug, verb, effect in product(OPENINGS, DRUGS, VERBS, EFFECTS):
        text = f"{opening}{drug} {verb} {effect}"
        entities = (
            Mention(len(opening), len(opening + drug), "drug"),
            Mention(len(text) - len(effect), len(text), "effect"),
        )
        links = (Link(VERBS[verb], 0, 1),) if VERBS[verb] else ()
        yield Example(text, label=effect, adr=verb == "caused", entities=entities, relations=links)


def write_corpus(folder, extra=()):
    examples = [*sentences(), *extra]
    Random(0).shuffle(examples)
    folder.mkdir(parents=True)
    for split, part in (
        ("test", examples[:30]),
        ("dev", examples[30:60]),
        ("train", examples[60:]),
    ):
        write_examples(part, folder / f"{split}.jsonl")
    return folder


def write_pdf(path, *pages):
    with rc_context({"pdf.fonttype": 42}), PdfPages(path) as pdf:
        for text in pages:
            figure = Figure(figsize=(8.3, 11.7))
            figure.text(0.08, 0.92, text, va="top", linespacing=1.5, parse_math=False)
            pdf.savefig(figure)
    return path


def highlights(path):
    """Each highlight's page, and the text under each of its boxes."""
    raw, found = pypdfium2.raw, []
    for number, page in enumerate(pypdfium2.PdfDocument(path), 1):
        letters = page.get_textpage()
        for index in range(raw.FPDFPage_GetAnnotCount(page)):
            mark, box, lines = raw.FPDFPage_GetAnnot(page, index), raw.FS_QUADPOINTSF(), []
            for part in range(raw.FPDFAnnot_CountAttachmentPoints(mark)):
                raw.FPDFAnnot_GetAttachmentPoints(mark, part, box)
                lines.append(letters.get_text_bounded(box.x3, box.y3, box.x2, box.y2).strip())
            found.append((number, " ".join(lines)))
    return found
