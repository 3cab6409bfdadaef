"""The posts behind a figure, with one entry for each that the figure counts."""

from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from zlib import crc32

from more_itertools import unique_everseen
from msgspec import Struct
from sqlalchemy import Connection

from sidewatch.dashboards.folding import Fold
from sidewatch.records import Analysis
from sidewatch.storage.posts.evidence import evidence_by_key

POSTS_PER_PAGE = 10
_MOST_TEXTS_IN_AN_ENTRY = 5


class Quote(Struct, frozen=True):
    created_at: datetime
    analysis: Analysis
    link: str | None


class Entry(Struct, frozen=True):
    """`quotes` has its different texts, as far as they are kept."""

    id: str
    """Lets a page keep an entry as it is while newer ones come in above it."""
    quotes: list[Quote]
    posts: int
    texts: int
    authors: int


class QuotePage(Struct, frozen=True):
    entries: list[Entry]
    without_text: int
    number: int
    more: bool


def quote_page(
    connection: Connection, folds: Iterable[Fold], number: int = 1, size: int = POSTS_PER_PAGE
) -> QuotePage:
    read = list(islice(folds, (number - 1) * size, number * size + 1))
    texts = [list(unique_everseen(fold, key=lambda post: post.wording)) for fold in read[:size]]
    wanted = [post.key for posts in texts for post in posts[:_MOST_TEXTS_IN_AN_ENTRY]]
    kept = evidence_by_key(connection, wanted)
    entries = [
        Entry(_anchor(fold), quotes, len(fold), len(posts), len({post.author for post in fold}))
        for fold, posts in zip(read, texts, strict=False)
        if (quotes := [Quote(p.created_at, *kept[p.key]) for p in posts if p.key in kept])
    ]
    # Text expires from the oldest on, so there is no point in paging beyond a page with none.
    return QuotePage(entries, len(texts) - len(entries), number, len(read) > size and bool(entries))


def _anchor(fold: Fold) -> str:
    return f"post-{crc32(str(fold[0].key).encode()):x}"
