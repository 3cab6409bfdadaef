import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

import pytest

from sidewatch.errors import SidewatchError
from sidewatch.literature import importing as cases
from sidewatch.literature.articles import parse_articles
from sidewatch.literature.pubmed import PubMed
from sidewatch.settings import Settings
from sidewatch.storage.db.store import Store

REPORTS = {
    "1": "A 70-year-old man presented with chest pain. He was diagnosed with pneumonia.",
    "2": "A 34-year-old woman presented with fever. She was diagnosed with pneumonia. "
    "There was no evidence of tuberculosis. The pneumonia resolved, as did the pain in her chest.",
    "3": "A 6-year-old girl was admitted with seizures. She was diagnosed with tuberculosis.",
}


@pytest.fixture(autouse=True)
def _loaded_once(clinical, monkeypatch):
    monkeypatch.setattr(cases, "open_tagger", lambda name, settings: clinical)


class EUtilities(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.server.asked.append((self.path, form))
        status, body = self.server.script.pop(0) if self.server.script else (200, self.answer(form))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def answer(self, form):
        if self.path.endswith("/esearch.fcgi"):
            ids = "".join(f"<Id>{key}</Id>" for key in list(REPORTS)[: int(form["retmax"])])
            return f"<eSearchResult><Count>3</Count><IdList>{ids}</IdList></eSearchResult>"
        articles = (
            f"<PubmedArticle><MedlineCitation><PMID>{key}</PMID><Article>"
            "<ArticleTitle>A <i>case</i> report.</ArticleTitle>"
            f"<Abstract><AbstractText Label='CASE'>{REPORTS[key]}</AbstractText></Abstract>"
            "</Article></MedlineCitation></PubmedArticle>"
            for key in form["id"].split(",")
        )
        return f"<PubmedArticleSet>{''.join(articles)}</PubmedArticleSet>"

    def log_message(self, *_):
        pass


@pytest.fixture
def ncbi():
    with HTTPServer(("127.0.0.1", 0), EUtilities) as server:
        server.asked, server.script = [], []
        url = f"http://127.0.0.1:{server.server_port}/eutils"
        server.settings = Settings(pubmed_url=url, pubmed_key="secret")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_reports_are_added_once_searched_counted_and_removed(run, store_url, tmp_path):
    folder, db = tmp_path / "reports", ("--db", store_url)
    folder.mkdir()
    for key, text in (REPORTS | {"copy": REPORTS["1"]}).items():
        (folder / f"{key}.txt").write_text(text)

    def ids(query):
        return [hit["id"] for hit in run("cases", "search", query, *db)]

    def table(*by):
        rows = run("cases", "prevalence", *(f"--by={name}" for name in by), *db)
        return [tuple(row.values())[:-1] for row in rows]

    assert "added: 3. Already there: 1." in run("cases", "add", folder, *db, rows=False)
    assert sorted(ids("chest pain")) == ["1.txt", "2.txt"]
    assert ids('"chest pain"') == ["1.txt"]
    assert ids("Seizure") == ["3.txt"]
    assert ids("'; DROP TABLE case_reports; --") == []
    assert table("disease") == [("pneumonia", 2, 3), ("tuberculosis", 1, 3)]
    assert table("sex") == [("female", 2, 3), ("male", 1, 3)]
    assert table("age", "sex", "disease") == [
        ("1-17", "female", "tuberculosis", 1, 1),
        ("18-44", "female", "pneumonia", 1, 1),
        ("65 and over", "male", "pneumonia", 1, 1),
    ]

    run("cases", "remove", "3.txt", *db, rows=False)
    assert (ids("seizure"), table("disease")) == ([], [("pneumonia", 2, 2)])


def test_pubmed_is_asked_politely_and_only_for_what_is_new(ncbi, run, tmp_path):
    db, pauses = str(tmp_path / "cases.db"), []
    ncbi.script.append((429, ""))
    with Store(db) as store:
        first = cases.fetch_cases(store, ncbi.settings, "fever", 2, sleep=pauses.append)
        second = cases.fetch_cases(store, ncbi.settings, "fever", 3, sleep=pauses.append)

    assert (first, second) == ((cases.Added(2), 3), (cases.Added(1, 2), 3))
    assert [form["id"] for path, form in ncbi.asked if path == "/eutils/efetch.fcgi"] == [
        "1,2",
        "3",
    ]
    assert all(form["api_key"] == "secret" and "secret" not in path for path, form in ncbi.asked)
    assert len(pauses) == 4 and min(pauses) >= 0.1
    [hit] = run("cases", "search", "seizures", "--db", db)
    assert (hit["id"], hit["title"], hit["age"]) == ("PMID:3", "A case report.", 6)


def changed(level, tag, part):
    notice = f"<{level}List><{tag}>{part}</{tag}></{level}List>"
    return 200, f"<eSearchResult><Count>0</Count><IdList/>{notice}</eSearchResult>"


def test_a_search_that_merely_finds_nothing_is_no_error(ncbi):
    ncbi.script.append(changed("Warning", "OutputMessage", "No items found."))

    assert PubMed(ncbi.settings, sleep=lambda _: None).search("fever", 5) == ([], 0)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((400, "API key invalid: secret"), "answered 400"),
        ((200, "<eSearchResult><ERROR>Invalid query</ERROR></eSearchResult>"), "Invalid query"),
        ((200, "<eSearchResult><Cou"), "not sound XML"),
        (changed("Error", "PhraseNotFound", "ozempicc"), "not know the term 'ozempicc'"),
        (changed("Error", "FieldNotFound", "titel"), "not know the field 'titel'"),
        (changed("Warning", "QuotedPhraseNotFound", "brain zapz"), "the phrase 'brain zapz'"),
        (changed("Warning", "PhraseIgnored", "not"), "ignores 'not'"),
    ],
)
def test_a_failed_search_names_the_cause_and_not_the_key(ncbi, answer, cause):
    ncbi.script.append(answer)

    with pytest.raises(SidewatchError, match=cause) as failure:
        PubMed(ncbi.settings, sleep=lambda _: None).search("fever", 5)
    assert "secret" not in str(failure.value)


def test_a_full_article_gives_only_what_is_about_its_patient():
    [document] = parse_articles(
        b"<article><front><article-meta><article-id pub-id-type='pmid'>9</article-id>"
        b"<title-group><article-title>Gout</article-title></title-group></article-meta></front>"
        b"<body><sec><title>Case presentation</title><p>A man.</p><fig><p>Toe.</p></fig></sec>"
        b"<sec><title>Discussion</title><p>Others had lupus.</p></sec></body></article>",
        "a.xml",
    )

    assert (document.id, document.text) == ("PMID:9", "Gout\n\nA man.")


def test_an_article_keeps_its_review_of_systems_but_no_table_within_a_paragraph():
    [document] = parse_articles(
        b"<article><body><sec><title>Review of systems</title><p>He had gout<table-wrap>"
        b"<table><tr><td>Urate</td><td>9</td></tr></table></table-wrap>and no fever.</p></sec>"
        b"</body></article>",
        "a.xml",
    )

    assert document.text == "He had gout and no fever."


@pytest.mark.parametrize(
    ("phrase", "years"),
    [
        ("45-year-old", 45),
        ("Sixty-two year old", 62),
        ("six-month-old", 0.5),
        ("2 years and 3 months", 2),
        ("in her 70s", 70),
        ("newborn", 0),
        ("elderly", None),
        ("2019", None),
    ],
)
def test_ages(phrase, years):
    assert cases.age_in_years(phrase) == years
