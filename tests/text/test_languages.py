"""Other languages are recognised, and their diseases and symptoms found by name."""

import csv
import gzip
import json

import pytest

from sidewatch.settings import Settings
from sidewatch.text import translations
from sidewatch.text.languages import COUNTED_BY_NAME, identify_language, stated_language
from sidewatch.text.vocabulary import load_vocabulary

VOCABULARY = load_vocabulary(Settings())


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Le pain est chaud", "fr"),
        ("J'ai la grippe", "fr"),
        ("tengo fiebre", "es"),
        ("El Ozempic me da náuseas", "es"),
        ("Ich habe Fieber", "de"),
        ("Masern: Zahl der Fälle steigt", "de"),
        ("tô com dengue", "pt"),
        ("Ik heb al drie dagen migraine", "nl"),
        ("コロナで熱が出た covid", "ja"),
        ("Ozempic nausea", "en"),
        ("migraine", "en"),
        ("pain", "en"),
        ("Lexapro + Wellbutrin = insomnia", "en"),
        ("sertraline, venlafaxine, mirtazapine, escitalopram, duloxetine, agomelatine", "en"),
        ("Guillain-Barré syndrome", "en"),
        ("Ebola in Côte d'Ivoire", "en"),
        ("flu in LA", "en"),
        ("ima die, flu", "en"),
        ("🤒", "en"),
    ],
)
def test_an_untagged_posts_language(text, language):
    assert identify_language(text) == language


def test_real_short_english_posts_are_not_lost(shared):
    with gzip.open(shared / "corpora/ozempic_reddit/unlabelled.jsonl.gz") as file:
        starts = [" ".join(json.loads(line)["text"].split()[:6]) for line in file]

    assert sum(identify_language(text) == "en" for text in starts) > 0.998 * len(starts)


@pytest.mark.parametrize(
    ("tag", "language"), [("pt-BR", "pt"), ("English", "en"), ("und", None), ("NA", None)]
)
def test_a_platforms_tag(tag, language):
    assert stated_language(tag) == language


def test_150_diseases_and_60_symptoms_have_names_in_all_four_languages():
    with translations.SHIPPED.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["en"] != "-"]
    concepts = {VOCABULARY.find(row["en"], "symptom") for row in rows}

    assert all(row[language] for row in rows for language in COUNTED_BY_NAME)
    assert sum(concept.type == "disease" for concept in concepts) >= 150
    assert sum(concept.type == "symptom" for concept in concepts) >= 60


@pytest.mark.parametrize(
    ("text", "language", "found"),
    [
        ("Brote de SARAMPION y fiebre amarilla", "es", ["measles", "yellow fever"]),
        ("Tengo tos pero no tengo fiebre", "es", ["cough", "no fever"]),
        ("No. Fiebre otra vez", "es", ["fever"]),
        ("La fiebre del oro", "es", []),
        ("Épidémie d’Ebola, mal à la tête", "fr", ["Ebola", "headache"]),
        ("Husten, aber kein Fieber", "de", ["cough", "no fever"]),
        ("#FebreAmarela e dor de cabeça", "pt", ["yellow fever", "headache"]),
    ],
)
def test_conditions_are_found_by_name(text, language, found):
    entities = translations.Translations(VOCABULARY).entities_in(text, language)

    assert ["no " * entity.negated + entity.name for entity in entities] == found
    assert all(text[entity.start : entity.end] == entity.text for entity in entities)
