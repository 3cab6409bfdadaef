import json

import pytest


@pytest.fixture
def saved(tmp_path):
    """Save text, bytes, or a list of records as JSON lines, and return the path."""

    def save(content, name="posts", encoding="utf-8"):
        if isinstance(content, list):
            content = "".join(f"{json.dumps(record)}\n" for record in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save
