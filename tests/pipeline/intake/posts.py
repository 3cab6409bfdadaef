from datetime import UTC, datetime, timedelta
from itertools import count

from sidewatch import Post

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)
REACTION = "Ozempic gave me nausea"
PAIR = "semaglutide → nausea"
_ids = count(1)


def post(text=REACTION, *, hours=0, **fields):
    return Post(
        **{"id": str(next(_ids)), **fields}, text=text, created_at=NOON + timedelta(hours=hours)
    )


def totals(monitor, **selection):
    """Posts and reports by series name."""
    return {c.name: (c.posts, c.reports) for c in monitor.counts(top=100, **selection)}
