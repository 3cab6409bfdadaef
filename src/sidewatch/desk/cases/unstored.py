"""The rows of a listing for posts that are only analysed, and not stored."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import asdict

from sidewatch.agents.local.texts import analyze
from sidewatch.desk.cases.rows import Row, finding_cells
from sidewatch.files.frames import Results, results_of
from sidewatch.literature.documents import Document
from sidewatch.pipeline.known_effects import read_known_effects
from sidewatch.records import Analysis, Post, Repost
from sidewatch.settings import Settings
from sidewatch.storage.cases.findings import findings_in
from sidewatch.streams.dumps.flat import UNDATED
from sidewatch.streams.dumps.own_columns import PostWithColumns
from sidewatch.text.known_effects import KnownEffects


def listing(
    texts: str | Iterable[str], about: str | Iterable[str | None] | None = None, **settings: Any
) -> Results[Row]:
    """As `analyze`, but one row for each drug and effect or situation that a text reports.

    A row's `case` is the position of its text, from "0".
    """
    known = read_known_effects(Settings.load(**settings))
    rows = (
        row
        for position, analysis in enumerate(analyze(texts, about, **settings))
        for row in _rows(Post(str(position), "", UNDATED), analysis, known)
    )
    return results_of(Row, rows)


def rows_with_own_columns(
    known: KnownEffects | None, post: Post | Repost | Document, analysis: Analysis
) -> list[dict[str, Any]]:
    """A user's column is renamed `own_...` only if the listing has another of its name."""
    own = post.columns if isinstance(post, PostWithColumns) else {}
    kept = {
        f"own_{name}" if name in Row.__struct_fields__ else name: value
        for name, value in own.items()
        if (name, value) != ("text", analysis.text)
    }
    return [asdict(row) | kept for row in _rows(post, analysis, known)]


def _rows(
    post: Post | Repost | Document, analysis: Analysis, known: KnownEffects | None
) -> list[Row]:
    time = UNDATED if isinstance(post, Document) else post.created_at
    return [
        Row(
            case=post.id,
            created_at=None if time == UNDATED else time,
            status="new",
            country=analysis.country,
            duplicate_of=None,
            corrected=False,
            link=getattr(post, "link", None),
            simulated=False,
            **finding_cells(finding, analysis, known),
        )
        for finding in findings_in(analysis)
    ]
