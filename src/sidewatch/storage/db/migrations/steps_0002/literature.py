"""Case reports' words move to the database's own full-text search."""

from alembic import op
from more_itertools import chunked
from sqlalchemy import BigInteger, Column, Integer, Text, text

_DISTINCT_WORDS_PER_ROW = 4000
_INDEX = {
    "sqlite": (
        """CREATE VIRTUAL TABLE literature_search USING fts5(
            stems, content = literature_words, content_rowid = id, tokenize = ascii
        )""",
        """CREATE TRIGGER literature_search_insert AFTER INSERT ON literature_words BEGIN
            INSERT INTO literature_search (rowid, stems) VALUES (new.id, new.stems);
        END""",
        """CREATE TRIGGER literature_search_delete AFTER DELETE ON literature_words BEGIN
            INSERT INTO literature_search (literature_search, rowid, stems)
            VALUES ('delete', old.id, old.stems);
        END""",
    ),
    "postgresql": (
        """ALTER TABLE literature_words ADD COLUMN literature_search tsvector
            GENERATED ALWAYS AS (to_tsvector('simple', stems)) STORED""",
        "CREATE INDEX literature_search ON literature_words USING gin (literature_search)",
    ),
}


def upgrade() -> None:
    connection = op.get_bind()
    words = op.create_table(
        "literature_words",
        Column("id", Integer, primary_key=True),
        Column("report", BigInteger, nullable=False),
        Column("stems", Text, nullable=False),
    )
    op.create_index("ix_literature_words_report", "literature_words", ["report"])
    for statement in _INDEX[connection.dialect.name]:
        op.execute(statement)
    counted = text("SELECT word, times FROM case_words WHERE report = :key")
    for key in connection.scalars(text("SELECT key FROM case_reports")).all():
        for part in chunked(
            connection.execute(counted, {"key": key}).all(), _DISTINCT_WORDS_PER_ROW
        ):
            stems = "".join(f"{word} " * times for word, times in part)
            connection.execute(words.insert(), {"report": key, "stems": stems})
    op.drop_table("case_words")
