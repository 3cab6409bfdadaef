import errno
import re
import stat
from pathlib import Path

import pytest
from click.testing import CliRunner

from sidewatch.cli import sidewatch
from sidewatch.errors import SidewatchError
from sidewatch.files.saving import saving


@pytest.fixture
def report(told, tmp_path):
    def write(*options):
        output = tmp_path / "report.html"
        arguments = ["report", "--db", told.settings.db, "--output", str(output), *options]
        CliRunner().invoke(sidewatch, arguments, catch_exceptions=False)
        return output.read_text("utf-8")

    return write


def test_a_report_has_signals_and_charts_but_no_post_text_or_link(report):
    html = report()
    assert "Signal: semaglutide → nausea" in html
    assert "2 Mar to 21 Mar 2026" in html
    assert '<rect class="is-alarm"' in html
    assert "<script" not in html
    assert "I get" not in html
    assert not re.search(r"\b(href|src)=", html)


def test_posts_are_quoted_when_asked_for(report):
    assert report("--with-text").count("I get <mark") == 5


def test_a_period_leaves_out_later_signals(report):
    html = report("--since", "2026-03-05", "--until", "2026-03-10")
    assert "5 Mar to 9 Mar 2026" in html
    assert "nausea" not in html


def test_a_watch_list_leaves_out_other_drugs(report, tmp_path):
    names = tmp_path / "watched.csv"
    names.write_text("Drug;Owner\nLipitor;cardiology\n", encoding="utf-8-sig")
    html = report("--watch", "Zoloft", "--watch-list", str(names))
    assert "Report on sertraline, atorvastatin" in html
    assert "No post was counted under it" in html
    assert "semaglutide" not in html


def test_a_refused_report_leaves_the_last_one(report, tmp_path):
    (tmp_path / "report.html").write_text("yesterday's")
    with pytest.raises(SidewatchError, match="Did you mean ozempic"):
        report("--watch", "ozmepic")
    assert (tmp_path / "report.html").read_text() == "yesterday's"


def test_a_test_or_treatment_is_refused_as_not_counted(report):
    with pytest.raises(SidewatchError, match="HbA1c is a test"):
        report("--watch", "A1C")


def test_a_watch_list_may_have_a_column_for_each_type(report, tmp_path):
    names = tmp_path / "watched.csv"
    names.write_text("Drugs,Diseases\nLipitor,measles\nZoloft,\n")
    assert "Report on atorvastatin, measles, sertraline" in report("--watch-list", str(names))


def test_a_private_report_stays_private_and_survives_a_full_disk(report, tmp_path):
    output = tmp_path / "report.html"
    output.touch(0o600)
    report()
    with pytest.raises(SidewatchError, match="No space"), saving(output) as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert output.read_text("utf-8").endswith("</html>")
    assert stat.S_IMODE(output.stat().st_mode) == 0o600


@pytest.mark.parametrize("scheme", ["", "sqlite:///"])
def test_a_report_never_overwrites_the_store(scene, scheme):
    db = scene.settings.db
    result = CliRunner().invoke(sidewatch, ["report", "--db", scheme + db, "--output", db])
    assert "is the store" in str(result.exception)
    assert Path(db).read_bytes().startswith(b"SQLite")
