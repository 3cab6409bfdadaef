import pytest

from sidewatch.errors import SidewatchError
from sidewatch.literature.documents import read_document, read_documents
from sidewatch.literature.pdf import highlight
from sidewatch.models.research.negation import is_negated
from sidewatch.models.research.pairs import pairs
from sidewatch.records import Entity
from sidewatch.training.examples import Mention
from tests.models.research.tiny import highlights, write_pdf


def test_a_pdf_reads_as_whole_words(tmp_path):
    page = "A 45-year-\nold man had drug-\ninduced hyper-\ntension and atrial \ufb01brillation."
    document = read_document(write_pdf(tmp_path / "a.pdf", page, "", "He went home."))

    assert " ".join(document.text.split()) == (
        "A 45-year-old man had drug-induced hypertension and atrial fibrillation. He went home."
    )
    assert document.text[document.pages[2] :].startswith("He went")


def test_highlights_lie_on_their_words_across_lines_and_pages(tmp_path):
    path = write_pdf(tmp_path / "a.pdf", "Café staff had chest\npain and a sore", "throat today.")
    text = read_document(path).text
    spans = [
        (text.index(a), text.index(b) + len(b)) for a, b in (("chest", "pain"), ("sore", "throat"))
    ]
    entities = [Entity(start, end, text[start:end], "Sign") for start, end in spans]

    highlight(path, entities, tmp_path / "b.pdf")

    assert highlights(tmp_path / "b.pdf") == [(1, "chest pain"), (1, "sore"), (2, "throat")]
    with pytest.raises(SidewatchError, match="is the original"):
        highlight(path, entities, path)


def test_a_folder_is_read_however_its_files_were_saved(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text("Ménière’s disease", encoding="utf-16")
    (tmp_path / "b.csv").write_text("PMID;Abstract\n7;Ménière’s disease\n8;\n", encoding="cp1252")
    (tmp_path / "c.jsonl").write_text('{"text": "Ménière’s disease"}\n', encoding="utf-8-sig")
    (tmp_path / "._b.csv").write_bytes(b"\0\5")

    found = {document.id: document.text for document in read_documents([tmp_path])}

    assert found == dict.fromkeys(["7", "c.jsonl:1", "in/a.txt"], "Ménière’s disease")


def test_rows_of_files_with_one_name_get_different_ids(tmp_path):
    for ward in "ab":
        (tmp_path / ward).mkdir()
        (tmp_path / ward / "notes.csv").write_text("id,text\nNA,fever\n7,NA\n")

    assert [found.id for found in read_documents([tmp_path])] == ["a/notes.csv:2", "b/notes.csv:2"]


def test_an_unreadable_document_is_refused_with_the_cause(tmp_path):
    write_pdf(tmp_path / "scan.pdf", "")
    (tmp_path / "cut.pdf").write_bytes(b"%PDF-1.4 and no more")
    (tmp_path / "word.docx").write_bytes(b"PK\3\4\0\0\0\x81\x8d" * 9)
    (tmp_path / "page.xml").write_text("<html/>")
    (tmp_path / "odd.xml").write_text('<?xml version="1.0" encoding="Shift_JIS"?><article/>')
    causes = {"scan.pdf": "OCR", "cut.pdf": "not a sound PDF", "word.docx": "not plain text"}
    causes |= {"odd.xml": "not sound XML", "page.xml": "not PubMed's", "gone.txt": "No such file"}

    for name, cause in causes.items():
        with pytest.raises(SidewatchError, match=cause):
            list(read_documents([tmp_path / name]))


@pytest.mark.parametrize(
    ("sentence", "negated"),
    [
        ("There was no fever, cough or [rash].", True),
        ("She denied\nany [chest pain].", True),
        ("CT did not show [metastasis].", True),
        ("She didn't have a [fever].", True),
        ("[Tuberculosis] was ruled out.", True),
        ("She had no fever but had a [rash].", False),
        ("He had no fever. [Asthma] was known.", False),
        ("A man with no history presented with [pneumonia].", False),
        ("There was no improvement in his [asthma].", False),
    ],
)
def test_negation(sentence, negated):
    start, end = sentence.index("["), sentence.index("]") - 1

    assert is_negated(sentence.replace("[", "").replace("]", ""), start, end) is negated


def test_a_pair_is_marked_within_its_sentence():
    text = "Rash [1] followed aspirin. Then fever."
    entities = [Mention(0, 4, "sign"), Mention(18, 25, "drug"), Mention(32, 37, "sign")]

    [pair] = pairs(text, entities, {("drug", "sign")}, reach=40)

    assert (pair.head, pair.tail, pair.marked) == (1, 0, "{Rash} (1) followed [aspirin].")
