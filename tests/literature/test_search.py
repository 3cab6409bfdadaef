import pytest

from sidewatch.literature import database
from sidewatch.storage.db import migrate, views
from sidewatch.storage.db.store import Store
from tests import databases


def test_reports_are_found_in_their_own_dataset_and_best_first(store_url):
    texts = {
        "once": "Ménière's disease, and a rash after 5mg. She then went home and was well.",
        "often": "A rash, rashes and a rash.",
        "long": " ".join(["aardvark", *(f"w{number}" for number in range(9000)), "발진"]),
    }
    with Store(store_url) as store, store.write() as connection:
        for dataset, key, text in [*(("a", *item) for item in texts.items()), ("b", "b", "rash")]:
            report = database.CaseReport(
                id=key, title="", text=text, age=None, sex=None, analyser="", findings=()
            )
            database.save_report(connection, dataset, report)

        def ids(query):
            return [hit.id for hit in database.search(connection, "a", query)]

        assert ids("rash") == ["often", "once"]
        assert ids("menieres 5mg") == ids('"a rash after" AND') == ["once"]
        assert ids("aardvark 발진") == ["long"]
        assert ids("rash NOT aardvark*") == []
        database.remove_reports(connection, "a", ["often"])
        assert ids("rash") == ["once"]


@pytest.fixture(params=["sqlite", *databases.SERVERS])
def unmigrated(request, tmp_path):
    if request.param == "sqlite":
        yield str(tmp_path / "old.db")
    else:
        with databases.database(databases.service(request.param)) as url:
            yield url


def test_reports_that_format_0001_stored_are_still_found(unmigrated, monkeypatch):
    with monkeypatch.context() as old:
        old.setattr(migrate, "HEAD", "0001")
        old.setattr(views, "create_views", lambda connection: None)
        with Store(unmigrated) as store, store.write() as connection:
            for statement in (
                "INSERT INTO case_reports (key, dataset, id, title, text, length, analyser) "
                "VALUES (-7, 'cases', 'PMID:1', '', 'Seizures, febrile seizures', 3, '')",
                "INSERT INTO case_words VALUES ('seizur', -7, 2), ('febril', -7, 1)",
            ):
                connection.exec_driver_sql(statement)

    with Store(unmigrated) as store, store.read() as connection:
        assert [hit.id for hit in database.search(connection, "cases", '"febrile seizure"')] == [
            "PMID:1"
        ]
