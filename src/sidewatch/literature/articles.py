"""Articles from the XML that PubMed and PMC export."""

from collections.abc import Iterable, Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from sidewatch.errors import SidewatchError
from sidewatch.literature.document import Document

_NOT_PROSE = {"table-wrap", "fig", "ref-list", "supplementary-material"}
_ABOUT_THE_PATIENT = ("case", "review of systems")
_ABOUT_OTHER_PATIENTS = ("intro", "background", "discussion", "conclusion", "literature", "review")


def pubmed_id(pmid: str) -> str:
    return f"PMID:{pmid}"


def parse_articles(data: bytes, source: str) -> Iterator[Document]:
    """A PubMed record gives its abstract, and a PMC article the sections about its patient."""
    root = parse_xml(data, source)
    if root.tag not in ("PubmedArticleSet", "PubmedArticle", "pmc-articleset", "article"):
        cause = text_of(root.find(".//ERROR")) or "it is not PubMed's or PMC's XML"
        raise SidewatchError(f"Cannot read {source}: {cause}")
    for record in root.iter("MedlineCitation"):
        key, title = pubmed_id(text_of(record.find("PMID"))), record.find("Article/ArticleTitle")
        yield _document(key, title, record.iterfind("Article/Abstract/AbstractText"))
    for number, article in enumerate(root.iter("article"), 1):
        pmid = text_of(article.find("front/article-meta/article-id[@pub-id-type='pmid']"))
        _blank_all_but_prose(article)
        parts = article.findall("front/article-meta/abstract") + article.findall("body")
        yield _document(
            pubmed_id(pmid) if pmid else f"{source}:{number}",
            article.find("front/article-meta/title-group/article-title"),
            (paragraph for part in parts for paragraph in _paragraphs(part)),
        )


def _document(key: str, title: Element | None, paragraphs: Iterable[Element]) -> Document:
    return Document(key, "\n\n".join(map(text_of, [title, *paragraphs])).strip(), text_of(title))


def _blank_all_but_prose(article: Element) -> None:
    """A table or a figure may stand within a paragraph, as well as between two."""
    for element in [element for element in article.iter() if element.tag in _NOT_PROSE]:
        element.text = " "
        del element[:]


def _paragraphs(section: Element) -> Iterator[Element]:
    for child in section:
        if child.tag == "p":
            yield child
        elif not _is_about_others(text_of(child.find("title")).lower()):
            yield from _paragraphs(child)


def _is_about_others(heading: str) -> bool:
    if any(word in heading for word in _ABOUT_THE_PATIENT):
        return False
    return any(word in heading for word in _ABOUT_OTHER_PATIENTS)


def parse_xml(data: bytes, source: str) -> Element:
    try:
        return ElementTree.fromstring(data)
    except (ElementTree.ParseError, LookupError, ValueError) as error:  # Or a strange encoding.
        raise SidewatchError(f"{source} is not sound XML: {error}") from None


def text_of(element: Element | None) -> str:
    return "" if element is None else " ".join("".join(element.itertext()).split())
