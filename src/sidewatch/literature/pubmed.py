"""Case reports from NCBI's E-utilities."""

import time
from collections.abc import Callable, Iterable, Iterator
from xml.etree.ElementTree import Element

import requests
from more_itertools import chunked
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from sidewatch.errors import SidewatchError
from sidewatch.literature.articles import parse_articles, parse_xml, text_of
from sidewatch.literature.document import Document
from sidewatch.settings import Settings

MOST_RESULTS = 9_999
"""PubMed gives no more for one search."""
_IDS_PER_REQUEST = 100
_TIMEOUT_SECONDS = 120
# NCBI allows three requests a second, or ten with a key.
_PAUSE_SECONDS, _PAUSE_SECONDS_WITH_KEY = 0.34, 0.11
# The parts of eSearch's answer that name what it left out of a query, or searched for loosely.
_CHANGES = {
    "ErrorList/PhraseNotFound": "does not know the term",
    "ErrorList/FieldNotFound": "does not know the field",
    "WarningList/QuotedPhraseNotFound": "does not know the phrase",
    "WarningList/PhraseIgnored": "ignores",
}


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
        result = parse_xml(body, "PubMed's answer")
        if result.tag != "eSearchResult" or result.find("Count") is None:
            raise SidewatchError(f"PubMed refused the search: {text_of(result.find('.//ERROR'))}")
        _refuse_if_changed(result)
        return list(map(text_of, result.iterfind("IdList/Id"))), int(text_of(result.find("Count")))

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


def _refuse_if_changed(result: Element) -> None:
    """PubMed runs what is left of a query, which may match every case report that it has."""
    changes = [
        f"{change} '{text_of(part)}'"
        for path, change in _CHANGES.items()
        for part in result.iterfind(path)
    ]
    if changes:
        raise SidewatchError(
            f"PubMed {' and '.join(changes)}, and would find unrelated articles. "
            "Correct that part of the query, or leave it out."
        )
