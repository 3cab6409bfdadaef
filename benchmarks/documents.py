"""Time the shipped research models and PDFs on one thread, and check the rule for negation."""

import argparse
import csv
import tempfile
import textwrap
import time
from pathlib import Path

from benchmarks.corpora import CORPORA
from benchmarks.processes import run_python

CORPUS_OF = {"clinical": "maccrobat", "disease": "symptom2disease", "specialty": "naver_specialty"}
LINES_PER_PAGE, LINE_WIDTH = 45, 85


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a fifth of the texts")
    arguments = parser.parse_args()
    scale = 1 if arguments.quick else 5

    # First, while this process is small: a child's peak memory is never less than its parent's.
    print(f"{'One text, from the command line':<44}{'CPU s':>10}{'MB':>8}")
    for model in CORPUS_OF:
        used = run_python(
            "-m", "sidewatch", "analyze", "--model", model, "--text", "I have a cough"
        )
        print(f"{model:<44}{used.cpu:>10.1f}{used.megabytes:>8,.0f}")

    from sidewatch.models.loading import load_model
    from sidewatch.settings import Settings
    from sidewatch.training.examples import read_split

    tested = {model: read_split(CORPORA / name, "test") for model, name in CORPUS_OF.items()}
    reports = [example.text for example in tested["clinical"][: 2 * scale]]
    print(f"\n{'':<44}{'per CPU s':>10}")
    for name in CORPUS_OF:
        texts = reports if name == "clinical" else [e.text for e in tested[name][: 40 * scale]]
        model = load_model(Settings(model=name, device="cpu"))
        model.analyze(texts[:1])
        print_rate(f"{name}: {CORPUS_OF[name]} texts", len(texts), model.analyze, texts)
    print_rate("the same reports, transformers' pipeline", len(reports), plain_pipeline(), reports)
    time_pdf(reports)
    print_negation(CORPORA / "maccrobat", tested["clinical"])


def print_rate(title, count, work, *arguments):
    start = time.process_time()
    work(*arguments)
    print(f"{title:<44}{count / (time.process_time() - start):>10,.1f}")


def plain_pipeline():
    """BioEN as its authors run it. An untrained head costs as much as a trained one."""
    import torch
    from transformers import AutoModelForTokenClassification, pipeline

    torch.set_num_threads(1)
    name = "distilbert/distilbert-base-uncased"
    model = AutoModelForTokenClassification.from_pretrained(name, num_labels=83)
    return pipeline(
        "ner", model, tokenizer=name, aggregation_strategy="max", stride=16, device="cpu"
    )


def time_pdf(reports):
    from more_itertools import chunked

    from sidewatch.literature.documents import read_document
    from sidewatch.literature.pdf import highlight
    from sidewatch.models.research.tagger import open_tagger
    from sidewatch.settings import Settings
    from tests.models.research.tiny import write_pdf

    lines = textwrap.wrap(" ".join(reports), LINE_WIDTH)
    pages = ["\n".join(some) for some in chunked(lines, LINES_PER_PAGE)]
    tagger, found = open_tagger("clinical", Settings(device="cpu")), []
    with tempfile.TemporaryDirectory() as folder:
        pdf, copy = write_pdf(Path(folder, "in.pdf"), *pages), Path(folder, "out.pdf")
        print_rate("PDF pages read", len(pages), read_document, pdf)
        texts = [read_document(pdf).text]
        print_rate("PDF pages tagged", len(pages), lambda: found.extend(tagger.analyze(texts)))
        print_rate("PDF pages highlighted", len(pages), highlight, pdf, found[0].entities, copy)


def print_negation(corpus, examples):
    from sidewatch.models.research.negation import is_negated
    from sidewatch.training.scoring import binary_f1

    with (corpus / "attributes.csv").open() as file:
        denied = {(r["id"], int(r["entity"])) for r in csv.DictReader(file) if r["value"] == "NEG"}
    answers = [
        ((example.id, index) in denied, is_negated(example.text, mention.start, mention.end))
        for example in examples
        for index, mention in enumerate(example.entities)
        if mention.type in ("Sign_symptom", "Disease_disorder")
    ]
    score = binary_f1("", *zip(*answers, strict=True))
    print(
        f"\nNegation of {score.support} signs and diseases in MACCROBAT's test split: "
        f"precision {score.precision:.2f}, recall {score.recall:.2f}"
    )


if __name__ == "__main__":
    main()
