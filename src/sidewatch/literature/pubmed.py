"""Case reports from NCBI's E-utilities, and from the XML that PubMed and PMC export."""

import time
from collections.abc import Callable, Iterable, Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import requests
from more_itertools import chunked
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from sidewatch.errors import SidewatchError
from sidewatch.literature.documents import Document
from sidewatch.settings import Settings

MOST_RESULTS = 9_999
"""PubMed gives no more for one search."""
_IDS_PER_REQUEST = 100
_TIMEOUT_SECONDS = 120
# NCBI allows three requests a second, or ten with a key.
_PAUSE_SECONDS, _PAUSE_SECONDS_WITH_KEY = 0.34, 0.11
_NOT_PROSE = {"table-wrap", "fig", "ref-list", "supplementary-material"}
_ABOUT_THE_PATIENT = ("case", "review of systems")
_ABOUT_OTHER_PATIENTS = ("intro", "background", "discussion", "conclusion", "literature", "review")


class PubMed:
    def __init__(self, settings: Settings, sleep: Callable[[float], None] = time.sleep) -> None:
        self._url, self._sleep = settings.pubmed_url.rstrip("/"), sleep
        self._pause = _PAUSE_SECONDS_WITH_KEY if settings.pubmed_key else _PAUSE_SECONDS
        self._identity = {"email": settings.pubmed_email, "api_key": settings.pubmed_key}
        retry = Retry(
            4, backoff_factor=1, status_forcelist=(429, 500, 502, 503, 504), allowed_methods=None
        )
        self._session = requests.Session()
        self._session.mount(self._url, HTTPAdapter(max_retries=retry.new(raise_on_status=False)))

    def search(self, query: str, limit: int) -> tuple[list[str], int]:
        """The ids of the newest case reports that match, and how many match in all."""
        if not 0 < limit <= MOST_RESULTS:
            raise SidewatchError(f"PubMed gives from 1 to {MOST_RESULTS:,} results for a search.")
        term = f"({query}) AND case reports[pt] AND hasabstract AND english[la]"
        body = self._ask("esearch", term=term, retmax=str(limit), sort="pub_date")
        result = _parsed(body, "PubMed's answer")
        if result.tag != "eSearchResult" or result.find("Count") is None:
            raise SidewatchError(f"PubMed refused the search: {_words(result.find('.//ERROR'))}")
        return list(map(_words, result.iterfind("IdList/Id"))), int(_words(result.find("Count")))

    def fetch(self, ids: Iterable[str]) -> Iterator[Document]:
        for some in chunked(ids, _IDS_PER_REQUEST):
            yield from parse_articles(self._ask("efetch", id=",".join(some)), "PubMed's answer")

    def _ask(self, utility: str, **fields: str) -> bytes:
        """By POST, which keeps the key and the query out of addresses, and so out of errors."""
        self._sleep(self._pause)
        form = {"db": "pubmed", "retmode": "xml", "tool": "sidewatch", **self._identity, **fields}
        try:
            answer = self._session.post(
                f"{self._url}/{utility}.fcgi", form, timeout=_TIMEOUT_SECONDS, allow_redirects=False
            )
        except requests.RequestException as error:
            raise SidewatchError(f"Cannot reach {self._url}: {type(error).__name__}") from None
        if answer.status_code != 200:
            raise SidewatchError(f"PubMed answered {answer.status_code} {answer.reason}.")
        return answer.content


def pubmed_id(pmid: str) -> str:
    return f"PMID:{pmid}"


def parse_articles(data: bytes, source: str) -> Iterator[Document]:
    """A PubMed record gives its abstract, and a PMC article the sections about its patient."""
    root = _parsed(data, source)
    if root.tag not in ("PubmedArticleSet", "PubmedArticle", "pmc-articleset", "article"):
        cause = _words(root.find(".//ERROR")) or "it is not PubMed's or PMC's XML"
        raise SidewatchError(f"Cannot read {source}: {cause}")
    for record in root.iter("MedlineCitation"):
        key, title = pubmed_id(_words(record.find("PMID"))), record.find("Article/ArticleTitle")
        yield _document(key, title, record.iterfind("Article/Abstract/AbstractText"))
    for number, article in enumerate(root.iter("article"), 1):
        pmid = _words(article.find("front/article-meta/article-id[@pub-id-type='pmid']"))
        _blank_all_but_prose(article)
        parts = article.findall("front/article-meta/abstract") + article.findall("body")
        yield _document(
            pubmed_id(pmid) if pmid else f"{source}:{number}",
            article.find("front/article-meta/title-group/article-title"),
            (paragraph for part in parts for paragraph in _paragraphs(part)),
        )


def _document(key: str, title: Element | None, paragraphs: Iterable[Element]) -> Document:
    return Document(key, "\n\n".join(map(_words, [title, *paragraphs])).strip(), _words(title))


def _blank_all_but_prose(article: Element) -> None:
    """A table or a figure may stand within a paragraph, as well as between two."""
    for element in [element for element in article.iter() if element.tag in _NOT_PROSE]:
        element.text = " "
        del element[:]


def _paragraphs(section: Element) -> Iterator[Element]:
    for child in section:
        if child.tag == "p":
            yield child
        elif not _is_about_others(_words(child.find("title")).lower()):
            yield from _paragraphs(child)


def _is_about_others(heading: str) -> bool:
    if any(word in heading for word in _ABOUT_THE_PATIENT):
        return False
    return any(word in heading for word in _ABOUT_OTHER_PATIENTS)


def _parsed(data: bytes, source: str) -> Element:
    try:
        return ElementTree.fromstring(data)
    except (ElementTree.ParseError, LookupError, ValueError) as error:  # Or a strange encoding.
        raise SidewatchError(f"{source} is not sound XML: {error}") from None


def _words(element: Element | None) -> str:
    return "" if element is None else " ".join("".join(element.itertext()).split())
