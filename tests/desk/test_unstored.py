import csv
import json

import openpyxl
import pandas
import polars
import pytest
from pyarrow import parquet

import sidewatch

REVIEWS = {
    "drug": ["Ozempic", "Zoloft"],
    "stars": ["1", "5"],
    "date": ["2024-03-01", "2024-03-02"],
    "review": ["Ozempic 2mg gave me terrible nausea", "lovely weather today"],
}


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_a_files_rows_keep_its_dates_and_its_own_columns(run, tmp_path, suffix):
    frame, path = pandas.DataFrame(REVIEWS), tmp_path / f"reviews.{suffix}"
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, {"xlsx": "to_excel"}.get(suffix, f"to_{suffix}"))(path, index=False)

    [row] = lines(run("analyze", path, "--listing", "--format", "jsonl", "--workers", 1))

    assert (row["drug"], row["effect"], row["dose"]) == ("semaglutide", "nausea", "2 mg")
    assert (row["created_at"], row["stars"]) == ("2024-03-01T00:00:00Z", "1")
    assert row["own_drug"] == "Ozempic"


def test_an_undated_file_is_listed_to_any_kind_of_file(run, tmp_path):
    (posts := tmp_path / "posts.csv").write_text(
        "text,=site\nOzempic gave me terrible nausea,=A1\n"
    )
    for suffix in ("csv", "xlsx", "parquet"):
        run("analyze", posts, "--listing", "--workers", 1, "--output", tmp_path / f"o.{suffix}")

    [as_csv] = csv.DictReader((tmp_path / "o.csv").open(encoding="utf-8-sig"))
    assert (as_csv["created_at"], as_csv["effect"], as_csv["'=site"]) == ("", "nausea", "'=A1")
    assert parquet.read_table(tmp_path / "o.parquet")["=site"].to_pylist() == ["=A1"]
    assert [row[-1].data_type for row in openpyxl.load_workbook(tmp_path / "o.xlsx").active] == [
        "s"
    ] * 2


def test_about_names_the_drug_that_a_review_leaves_out(run):
    text = "This gave me terrible nausea"
    [row] = lines(
        run("analyze", "--text", text, "--about", "zoloft", "--listing", "--format=jsonl")
    )
    assert (row["drug"], row["drug_words"]) == ("sertraline", None)
    rows = sidewatch.listing([text, text], about=pandas.Series(["Ozempic", None]))
    assert [(row.case, row.drug) for row in rows if row.drug] == [("0", "semaglutide")]


@pytest.mark.parametrize("library", [pandas, polars])
def test_analyze_takes_a_column_and_refuses_a_whole_frame(library):
    frame = library.DataFrame(REVIEWS)
    analyses = sidewatch.analyze(frame["review"])
    assert (
        analyses.to_pandas()["adr"].tolist()
        == analyses.to_polars()["adr"].to_list()
        == [True, False]
    )
    with pytest.raises(TypeError, match="one column"):
        sidewatch.analyze(frame)


def test_the_listing_of_a_file_never_overwrites_that_file(run, tmp_path):
    path = tmp_path / "reviews.csv"
    pandas.DataFrame(REVIEWS).to_csv(path)
    before = path.read_bytes()

    result = run("analyze", path, "--listing", "--output", path)

    assert (result.exit_code, path.read_bytes()) == (2, before)
