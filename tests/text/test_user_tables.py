import csv
import io

import pytest
from openpyxl import Workbook

from sidewatch.errors import SidewatchError
from sidewatch.files.spreadsheets import write_csv
from sidewatch.files.tables import read_table

COLUMNS = {"name": ["drug"], "synonym": ["also known as"]}
CLEAN = "name,synonym\nsertraline,Zoloft\ncaffeine,café\n"
ROWS = [("sertraline", "Zoloft"), ("caffeine", "café")]


def rows_of(path, content=None):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(row["name"], row["synonym"]) for row in read_table(path, COLUMNS)]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", separator) for separator in (",", ";", "\t", "|", " , ")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n,\n")),
        CLEAN.replace("name,synonym", "DRUG,Also-Known-As"),
        f"Our list\n\n{CLEAN}",
    ],
)
def test_a_table_as_people_save_it(tmp_path, content):
    assert rows_of(tmp_path / "list.csv", content) == ROWS


def test_a_workbook_is_read_from_the_sheets_that_have_the_columns(tmp_path):
    workbook = Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet()
    for row in [tuple(COLUMNS), *ROWS]:
        sheet.append(row)
    workbook.save(tmp_path / "list.xlsx")
    assert rows_of(tmp_path / "list.xlsx") == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read .*No such file"),
        ("", "needs a header row"),
        ("name\nsertraline\n", "columns: name, synonym"),
        (f"{CLEAN}a,b,c\n", "line 4 has more cells"),
        (b"PK\x03\x04 damaged", "not a sound .xlsx"),
    ],
)
def test_a_bad_table_names_the_cause(tmp_path, content, message):
    with pytest.raises(SidewatchError, match=message):
        rows_of(tmp_path / "list.csv", content)


def test_what_was_guarded_against_a_spreadsheet_reads_back_as_it_was(tmp_path):
    file = io.StringIO()
    write_csv([{"name": "@ann so dizzy", "synonym": "-1"}], list(COLUMNS), file)
    assert rows_of(tmp_path / "list.csv", file.getvalue()) == [("@ann so dizzy", "-1")]


def test_a_spreadsheet_never_runs_what_is_written():
    file = io.StringIO()
    write_csv([{"a": "=1+1", "b": " @SUM(A1)", "c": -1, "d": None}], "abcd", file)
    assert list(csv.reader(io.StringIO(file.getvalue())))[1] == ["'=1+1", "' @SUM(A1)", "-1", ""]
