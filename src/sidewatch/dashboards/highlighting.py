"""Cut a post into plain and marked stretches, for a template to escape."""

from collections.abc import Iterator

from sidewatch.records import Analysis, Entity


def stretches(analysis: Analysis) -> Iterator[tuple[str, Entity | None]]:
    """Together they spell the text. Of overlapping entities, the first is marked."""
    reached = 0
    for entity in sorted(analysis.entities, key=lambda entity: (entity.start, -entity.end)):
        if entity.start >= reached and not entity.from_context:
            yield analysis.text[reached : entity.start], None
            yield analysis.text[entity.start : entity.end], entity
            reached = entity.end
    yield analysis.text[reached:], None
