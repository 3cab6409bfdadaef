"""Which reports have which words, by the database's own full-text search.

The words are stemmed here, so that SQLite and PostgreSQL find the same reports. They order them
differently: FTS5 by BM25, and PostgreSQL by `ts_rank`. The migration makes each one's index.
"""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from more_itertools import chunked
from sqlalchemy import BigInteger, Column, Connection, Integer, Table, Text, text

from sidewatch.errors import needs_extra
from sidewatch.storage.db.bulk import insert_rows
from sidewatch.storage.db.schema import metadata
from sidewatch.text.vocabulary import normal_form

_LONGEST_WORD = 60
# A tsvector holds at most 1 MB, so the words of a very long report take several rows.
_DISTINCT_WORDS_PER_ROW = 4000
_MATCHES = {
    "sqlite": text("""
        SELECT report, -bm25(literature_search)
        FROM literature_search JOIN literature_words ON id = literature_search.rowid
        WHERE literature_search MATCH '"' || :stem || '"'
    """),
    "postgresql": text("""
        SELECT report, ts_rank(literature_search, query, 1)
        FROM literature_words, plainto_tsquery('simple', :stem) AS query
        WHERE literature_search @@ query
    """),
}

words = Table(
    "literature_words",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("report", BigInteger, nullable=False, index=True),
    # Each stem as often as the report has it, in no order.
    Column("stems", Text, nullable=False),
)


def index_report(connection: Connection, key: int, found: Iterable[str]) -> None:
    parts = chunked(Counter(found).items(), _DISTINCT_WORDS_PER_ROW)
    rows = [{"report": key, "stems": "".join(f"{s} " * n for s, n in part)} for part in parts]
    insert_rows(connection, words, rows)


def ranked(connection: Connection, wanted: Iterable[str]) -> list[tuple[int, float]]:
    """The key and score of each report that has every one of these stems, best first."""
    query = _MATCHES[connection.dialect.name]
    matches: list[dict[int, float]] = [
        dict(connection.execute(query, {"stem": stem}).all()) for stem in wanted
    ]
    keys = set.intersection(*map(set, matches))
    scores = ((key, sum(match[key] for match in matches)) for key in keys)
    return sorted(scores, key=lambda item: (-item[1], item[0]))


def purge(connection: Connection) -> None:
    """FTS5 keeps the words of deleted rows until it next merges its index."""
    if connection.dialect.name == "sqlite":
        connection.execute(
            text("INSERT INTO literature_search (literature_search) VALUES ('optimize')")
        )


def stems(passage: str) -> list[str]:
    return [_stem(word[:_LONGEST_WORD]) for word in normal_form(passage).split()]


@lru_cache(100_000)
def _stem(word: str) -> str:
    with needs_extra("documents"):
        import snowballstemmer
    return str(snowballstemmer.stemmer("english").stemWord(word))
