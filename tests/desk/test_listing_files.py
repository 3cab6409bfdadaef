import csv
import json
import tracemalloc
from datetime import timedelta

import openpyxl
import pandas
import pytest
from pyarrow import parquet

from sidewatch import SidewatchError
from sidewatch.files import spreadsheets
from sidewatch.files.table_writing import save_table
from tests.desk.clinic import NOON

FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(1)", "\t=1+1", "\r=1+1", " =1+1", "＝1+1", "#N/A"]


def test_every_format_holds_the_same_rows(new_clinic, tmp_path):
    clinic = new_clinic()
    text = '=cmd|" /C calc"!A0, Ozempic 😵\nnausea'
    case = clinic.tell(text, ("Ozempic", "nausea"))
    for suffix in ("csv", "xlsx", "jsonl", "parquet"):
        clinic.monitor.export_listing(tmp_path / f"rows.{suffix}")

    [as_json] = map(json.loads, (tmp_path / "rows.jsonl").read_bytes().splitlines())
    [as_csv] = csv.DictReader((tmp_path / "rows.csv").open(encoding="utf-8-sig", newline=""))
    [as_parquet] = parquet.read_table(tmp_path / "rows.parquet").to_pylist()
    as_xlsx = dict(zip(*openpyxl.load_workbook(tmp_path / "rows.xlsx").active.values, strict=True))

    assert list(as_json) == list(as_csv) == list(as_parquet) == list(as_xlsx)
    for row in (as_json, as_parquet, as_xlsx):
        assert (row["case"], row["text"], row["score"], row["known"]) == (case, text, 0.9, None)
    assert as_csv["text"] == f"'{text}"
    posted = NOON + timedelta(minutes=1)
    assert (as_parquet["created_at"], as_xlsx["created_at"]) == (
        posted,
        posted.replace(tzinfo=None),
    )


def test_no_cell_or_header_runs_as_a_formula(tmp_path):
    row, columns = dict(zip(FORMULAS, FORMULAS, strict=True)), dict.fromkeys(FORMULAS, str)
    save_table([row], columns, tmp_path / "t.csv")
    save_table([row], columns, tmp_path / "t.xlsx")

    for cells in csv.reader((tmp_path / "t.csv").open(encoding="utf-8-sig", newline="")):
        assert cells == [f"'{formula}" for formula in FORMULAS[:-1]] + ["#N/A"]
    for cells in openpyxl.load_workbook(tmp_path / "t.xlsx").active:
        assert {cell.data_type for cell in cells} == {"s"}


def test_rows_past_excels_limit_go_on_to_another_sheet(tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheets, "_ROWS_PER_SHEET", 2)
    save_table(({"n": n, "t": "\x07"} for n in range(3)), {"n": int, "t": str}, tmp_path / "t.xlsx")
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert [[row[0] for row in sheet.values] for sheet in book] == [["n", 0, 1], ["n", 2]]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_a_file_is_written_in_constant_memory(tmp_path, suffix):
    save_table([], {"text": str}, tmp_path / f"t.{suffix}")
    tracemalloc.start()
    save_table(
        ({"text": f"{n:>10000}"} for n in range(1_000)), {"text": str}, tmp_path / f"t.{suffix}"
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000


def test_a_failed_listing_leaves_the_old_file(new_clinic, tmp_path):
    clinic, path = new_clinic(), tmp_path / "rows.csv"
    clinic.tell("Ozempic nausea", ("Ozempic", "nausea"))
    path.write_text("last week's")
    with pytest.raises(SidewatchError, match="Did you mean"):
        clinic.monitor.export_listing(path, "ozempik")
    with pytest.raises(SidewatchError, match="must end in"):
        clinic.monitor.export_listing(tmp_path / "rows.xls")
    assert path.read_text() == "last week's"


def test_results_become_frames(new_clinic):
    clinic = new_clinic()
    clinic.tell("Ozempic nausea", ("Ozempic", "nausea"))
    counts, rows = clinic.monitor.counts(kind="pair"), clinic.monitor.listing()

    assert counts.to_pandas()["reports"].sum() == counts.to_polars()["reports"].sum() == 1
    assert rows.to_pandas()["created_at"].dt.year.tolist() == [2024]
    assert rows.to_polars()["effect"].to_list() == ["nausea"]
    for results in (counts, rows, clinic.monitor.datasets()):
        pandas.testing.assert_frame_equal(pandas.DataFrame(results), results.to_pandas())
    assert list(pandas.DataFrame(clinic.monitor.evidence("nausea")[:1])["report"]) == [True]
    nothing = clinic.monitor.listing("zoloft")
    assert list(nothing.to_pandas()) == nothing.to_polars().columns == list(rows.to_pandas())


@pytest.mark.parametrize("in_use", [True, False])
def test_no_output_overwrites_a_store(new_clinic, run, tmp_path, in_use):
    clinic = new_clinic()
    case = clinic.tell("Ozempic gave me nausea", ("Ozempic", "nausea"))
    clinic.monitor.review(case, "confirm", who="ana")
    run("backup", tmp_path / "copy.db", "--db", clinic.db)
    store = clinic.db if in_use else tmp_path / "copy.db"

    for command in (
        ["labels"],
        ["listing", "--format", "csv"],
        ["e2b", case, "--sender", "A", "--receiver", "B"],
    ):
        with pytest.raises(SidewatchError, match="is the store"):
            run(*command, "--db", clinic.db, "--output", store)

    assert case in run("listing", "--db", store).stdout
