"""Published case reports and what was found in them. They stand apart from posts."""

import hashlib
import re
from collections.abc import Collection, Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    Table,
    Text,
    case,
    func,
    select,
)

from sidewatch.errors import SidewatchError
from sidewatch.literature import word_index
from sidewatch.literature.word_index import stems
from sidewatch.storage.db.bulk import delete_among, insert_rows, select_among
from sidewatch.storage.db.schema import metadata
from sidewatch.storage.db.types import Key

Dimension = Literal["age", "sex", "disease"]
DISEASE = "Disease_disorder"
UNKNOWN = "unknown"
_AGE_BANDS = {1: "under 1", 18: "1-17", 45: "18-44", 65: "45-64", 200: "65 and over"}
_EXCERPT_CHARACTERS = 70

reports = Table(
    "case_reports",
    metadata,
    # A hash of the dataset and the text, so that a report counts once however it is named.
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("dataset", Text, nullable=False),
    Column("id", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("length", Integer, nullable=False),
    Column("age", Double),
    Column("sex", Text),
    Column("analyser", Text, nullable=False),
    Index(None, "dataset", "id"),
)

findings = Table(
    "case_findings",
    metadata,
    Column("report", BigInteger, primary_key=True),
    Column("start", Integer, primary_key=True),
    Column("end", Integer, nullable=False),
    Column("type", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("negated", Boolean, nullable=False),
    Column("score", Double, nullable=False),
)


class Finding(Struct, frozen=True):
    start: int
    end: int
    type: str
    name: str
    negated: bool
    score: float


class CaseReport(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    text: str
    age: float | None
    """In years."""
    sex: str | None
    analyser: str
    findings: tuple[Finding, ...]


class Hit(Struct, frozen=True):
    id: str
    title: str
    age: float | None
    sex: str | None
    diseases: str
    excerpt: str
    score: float


def report_key(dataset: str, text: str) -> int:
    digest = hashlib.blake2b(repr((dataset, text.split())).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def has_report(connection: Connection, dataset: str, text: str, analyser: str) -> bool:
    same = reports.c.key == report_key(dataset, text), reports.c.analyser == analyser
    return connection.scalar(select(reports.c.key).where(*same)) is not None


def known_ids(connection: Connection, dataset: str, analyser: str) -> set[str]:
    same = reports.c.dataset == dataset, reports.c.analyser == analyser
    return set(connection.scalars(select(reports.c.id).where(*same)))


def save_report(connection: Connection, dataset: str, report: CaseReport) -> None:
    """In place of any with the same text."""
    key, found = report_key(dataset, report.text), stems(report.text)
    _delete(connection, [key])
    row = asdict(report) | {"key": key, "dataset": dataset, "length": len(found)}
    insert_rows(connection, findings, [asdict(f) | {"report": key} for f in report.findings])
    insert_rows(connection, reports, [{column.name: row[column.name] for column in reports.c}])
    word_index.index_report(connection, key, found)


def remove_reports(connection: Connection, dataset: str, ids: Collection[str]) -> int:
    query = select(reports.c.key).where(reports.c.dataset == dataset)
    keys = [key for (key,) in select_among(connection, query, reports.c.id, ids)]
    _delete(connection, keys)
    word_index.purge(connection)
    return len(keys)


def find_case_dataset(connection: Connection, name: str | None) -> str:
    """The dataset of that name or, with no name, the only one."""
    known = sorted(connection.scalars(select(reports.c.dataset).distinct()))
    matching = [dataset for dataset in known if name in (None, dataset)]
    if not known:
        raise SidewatchError("The store has no case reports. Add some with `sidewatch cases add`.")
    if len(matching) != 1:
        raise SidewatchError(f"Give --dataset one of: {', '.join(known)}")
    return str(matching[0])


def search(connection: Connection, dataset: str, query: str, limit: int = 20) -> list[Hit]:
    """The reports with every word and "quoted phrase" of the query, best first."""
    wanted = set(stems(query))
    if not wanted:
        raise SidewatchError("Give a word to search for.")
    phrases = [f" {' '.join(stems(part))} " for part in re.split('["“”]', query)[1::2]]
    hits: list[Hit] = []
    here = set(connection.scalars(select(reports.c.key).where(reports.c.dataset == dataset)))
    for key, score in word_index.ranked(connection, wanted):
        if key not in here:
            continue
        row = connection.execute(select(reports).where(reports.c.key == key)).one()
        stemmed = f" {' '.join(stems(row.text))} " if phrases else ""
        if all(phrase in stemmed or phrase.isspace() for phrase in phrases):
            names = select(findings.c.name).where(findings.c.report == key, *_affirmed(DISEASE))
            diseases = "; ".join(
                dict.fromkeys(connection.scalars(names.order_by(findings.c.start)))
            )
            excerpt = _excerpt(row.text, wanted)
            hits.append(
                Hit(row.id, row.title, row.age, row.sex, diseases, excerpt, round(score, 4))
            )
        if len(hits) == limit:
            break
    return hits


def prevalence(
    connection: Connection, dataset: str, by: Sequence[Dimension], finding: str = DISEASE
) -> list[dict[str, Any]]:
    """How many `reports` each group has, `of` how many of that age and sex, or of all.

    `disease` counts the reports that affirm an entity of the type `finding`, by its name.
    """
    age = case(*((reports.c.age < n, band) for n, band in _AGE_BANDS.items()), else_=UNKNOWN)
    sex = func.coalesce(reports.c.sex, UNKNOWN)
    chosen = select(reports.c.key, age.label("age"), sex.label("sex"))
    people = chosen.where(reports.c.dataset == dataset).subquery()
    strata = [people.c[name] for name in ("age", "sex") if name in by]
    sizes = select(*strata, func.count()).select_from(people).group_by(*strata)
    totals = {tuple(group): count for *group, count in connection.execute(sizes)}
    if "disease" in by:
        query = select(*strata, findings.c.name, func.count(people.c.key.distinct()))
        query = query.join_from(people, findings, findings.c.report == people.c.key)
        counted = connection.execute(
            query.where(*_affirmed(finding)).group_by(*strata, findings.c.name)
        )
        rows = [(group, {"disease": name}, n, totals[tuple(group)]) for *group, name, n in counted]
    else:
        rows = [(list(group), {}, n, sum(totals.values())) for group, n in totals.items()]
    order = [*_AGE_BANDS.values(), "female", "male", UNKNOWN]
    rows.sort(key=lambda row: ([order.index(value) for value in row[0]], -row[2], str(row[1])))
    return [
        {column.name: value for column, value in zip(strata, group, strict=True)}
        | named
        | {"reports": count, "of": total, "share": round(count / total, 4)}
        for group, named, count, total in rows
    ]


def finding_types(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(findings.c.type).distinct()))


def _affirmed(entity_type: str) -> tuple[Any, ...]:
    return findings.c.type == entity_type, ~findings.c.negated


def _excerpt(text: str, wanted: set[str]) -> str:
    matches = (word for word in re.finditer(r"\S+", text) if wanted & set(stems(word[0])))
    middle = next((word.start() for word in matches), 0)
    start, end = max(middle - _EXCERPT_CHARACTERS, 0), middle + _EXCERPT_CHARACTERS
    return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))


def _delete(connection: Connection, keys: Sequence[int]) -> None:
    for column in (word_index.words.c.report, findings.c.report, reports.c.key):
        delete_among(connection, column, keys)
