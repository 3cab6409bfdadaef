"""What a user can mend is named in one line, and never counted wrongly."""

from math import nan

import psycopg
import pytest
from msgspec.structs import replace
from sqlalchemy.exc import ProgrammingError

from sidewatch import Monitor, SidewatchError
from sidewatch.storage.db.store import Store, StoreError
from tests.pipeline.intake.posts import post


@pytest.fixture
def db(tmp_path):
    return str(tmp_path / "store.db")


@pytest.mark.parametrize(
    ("field", "gap"),
    [("author", nan), ("id", nan), ("id", None), ("text", nan), ("created_at", None)],
)
def test_a_data_frames_gap_is_refused(db, field, gap):
    with Monitor(db) as monitor, pytest.raises(SidewatchError, match=f"{field} must be"):
        monitor.ingest([replace(post(), **{field: gap})])


@pytest.mark.parametrize("selection", [{"bucket": "week"}, {"kind": "drugs"}, {"since": "May"}])
def test_a_selection_that_means_nothing_is_refused(db, selection):
    (given,) = selection.values()
    with Monitor(db) as monitor:
        monitor.ingest([post()])
        with pytest.raises(SidewatchError, match=given):
            monitor.counts(**selection)


@pytest.mark.parametrize("setting", ["evidence_days", "history_days"])
def test_more_days_than_the_calendar_has_are_refused(db, setting):
    with pytest.raises(SidewatchError, match=setting):
        Monitor(db, **{setting: 9_999_999})


def test_a_key_file_of_raw_bytes_is_refused(db, tmp_path, monkeypatch):
    monkeypatch.delenv("SIDEWATCH_KEY")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "key").write_bytes(b"\xff\x00\xfe")

    with Monitor(db, key_file="~/key") as monitor, pytest.raises(SidewatchError, match="hold text"):
        monitor.ingest([post()])


@pytest.mark.parametrize(
    "url", ["postgresql://ann@server/db?password=hunter2", "postgresql://ann:a@hunter2@server/db"]
)
def test_a_store_that_cannot_be_reached_is_named_without_its_password(url, monkeypatch):
    def refuse(*_, **__):
        raise psycopg.OperationalError("connection refused")

    monkeypatch.setattr(psycopg, "connect", refuse)

    with pytest.raises(StoreError) as failure:
        Store(url)
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    ("cause", "raised"),
    [
        (psycopg.errors.InsufficientPrivilege, StoreError),
        (psycopg.errors.SyntaxError, ProgrammingError),
    ],
)
def test_a_missing_privilege_is_the_users_to_mend_and_bad_sql_is_not(db, cause, raised):
    with Store(db) as store, pytest.raises(raised, match="refused"), store.read():
        raise ProgrammingError("CREATE TABLE", None, cause("refused"))
