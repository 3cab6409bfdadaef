"""How much the score on Symptom2Disease depends on which random fifth of its rows is tested.

python -m benchmarks.random_rows
"""

from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.corpora import CORPORA
from sidewatch.training.recipe import Job
from sidewatch.training.research.corpora import public
from sidewatch.training.research.protocols import random_rows

CORPUS = "symptom2disease"


def main():
    job = Job(output=Path(), corpora=CORPORA)
    fixed = public(CORPUS, job)
    report("Fixed splits", fixed)
    for seed in range(10):
        report(f"Rows, seed {seed}", random_rows(CORPUS, fixed, job, seed))


def report(title, splits):
    """TF-IDF has no randomness of its own, so only the draw moves its score."""
    texts, tested = ([example.text for example in part] for part in (splits.train, splits.test))
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    model = make_pipeline(words, LogisticRegression(C=10))
    model.fit(texts, [example.label for example in splits.train])
    accuracy = model.score(tested, [example.label for example in splits.test])
    repeats = sum(text in texts for text in tested)
    print(f"{title}: accuracy {accuracy:.3f}; {repeats} of {len(tested)} were trained on")


if __name__ == "__main__":
    main()
