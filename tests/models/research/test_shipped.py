"""The shipped research models, on plain cases. Their encoders are downloaded on first use."""

from sidewatch.literature import research as documents
from sidewatch.models.bundle import SHIPPED
from sidewatch.models.loading import load_model
from sidewatch.settings import Settings
from tests.models.research.tiny import highlights, write_pdf

REPORT = "A 54-year-old woman presented with chest\npain and no fever. She was given aspirin."
UNRELATED = ["How do I change a flat tyre?", "The concert was sold out.", "1234", ""]


def best(analysis):
    return analysis.labels[0].label if analysis.labels else None


def test_a_pdf_gives_a_table_and_a_highlighted_copy(run, clinical, monkeypatch, tmp_path):
    monkeypatch.setattr(documents, "open_tagger", lambda name, settings: clinical)
    pdf, copy = write_pdf(tmp_path / "case.pdf", "Case report.", REPORT), tmp_path / "marked.pdf"

    rows = run("extract", pdf, "--highlight", copy)

    assert {(row["page"], row["text"], row["type"], row["negated"]) for row in rows} >= {
        (2, "54-year-old", "Age", False),
        (2, "woman", "Sex", False),
        (2, "fever", "Sign_symptom", True),
        (2, "aspirin", "Medication", False),
    }
    assert min(row["score"] for row in rows) >= 0.4
    assert highlights(copy) == [(row["page"], " ".join(row["text"].split())) for row in rows]


def test_analyze_finds_relations_in_a_pdf(run, tmp_path):
    text = "The patient developed a rash caused by amoxicillin."
    pdf = write_pdf(tmp_path / "case.pdf", text)

    [found] = run("analyze", pdf, "--model", "relations", "--workers", 1)

    words = [entity["text"] for entity in found["entities"]]
    assert [(r["type"], words[r["drug"]], words[r["condition"]]) for r in found["relations"]] == [
        ("adverse_effect", "amoxicillin", "rash")
    ]


def test_disease_guesses_or_abstains_and_is_no_diagnosis():
    symptoms = "It burns when I urinate, I need the toilet all the time and my urine is cloudy."
    ill, *others = load_model(Settings(model="disease")).analyze([symptoms, *UNRELATED])

    assert best(ill) == "urinary tract infection"
    assert "not a diagnosis" in ill.note
    assert list(map(best, others)) == [None] * len(UNRELATED)


def test_specialty_answers_in_english_with_a_heat_map(run, tmp_path):
    questions = (
        "My tooth hurts when I chew & my gums bleed. Should I see a dentist in <2 days?",
        "눈이 충혈되고 시력이 떨어졌어요",
    )
    page = tmp_path / "attention.html"

    rows = run("classify", *questions, *UNRELATED, "--top", 2, "--heat-map", page)

    assert [row["label"] for row in rows[:4:2]] == ["Dentistry", "Ophthalmology"]
    assert [row["label"] for row in rows[4:]] == [None] * len(UNRELATED)
    assert "not a diagnosis" in rows[0]["note"]
    html = page.read_text(encoding="utf-8")
    assert ">tooth</mark>" in html and ">&lt;</mark>" in html and "<2" not in html


def test_the_research_weights_are_small():
    names = "clinical", "disease", "specialty", "relations"

    assert sum(path.stat().st_size for n in names for path in (SHIPPED / n).iterdir()) < 13e6
