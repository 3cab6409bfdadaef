"""Classes, groups, syndromes and countries on the pages and in the report."""

import pytest

from sidewatch.buckets import DAY, HOUR
from sidewatch.dashboards.maps import outlines
from sidewatch.records import Analysis, Entity, Post
from tests.dashboards.web import story
from tests.dashboards.web.reading import Page
from tests.dashboards.web.story import items


@pytest.fixture
def mapped(scene):
    """Six posts on measles: three from Spain, one from Malta and two from nowhere."""
    analysis = Analysis(
        "measles", entities=(Entity(0, 7, "measles", "disease", "disease:measles", "measles"),)
    )
    posts = [
        Post(str(n), "measles", scene.now - DAY + n * HOUR, str(n), country=country)
        for n, country in enumerate(["ES", "ES", "ES", "MT", None, None])
    ]
    story.store_analysed(scene, analysis, posts)
    return story.client_of(scene)


def test_a_class_is_found_by_name_and_compares_its_members(reader):
    assert items(reader, "series", q="glp")[0]["kind"] == "class"
    page = Page(reader.get("/search", params={"q": "GLP-1"}))
    members = page.text.partition("Its members")[2]
    assert "Drug class" in page.text
    assert "semaglutide 106 106 30" in members
    assert "liraglutide" in members.partition("with no post in this period")[2]


def test_the_heat_map_takes_classes_for_rows_and_groups_for_columns(reader):
    def corner(**sides):
        heat = reader.get("/api/heatmap", params={"about": "GLP-1", **sides}).json()
        [drug], effect = heat["drugs"], next(iter(heat["effects"]))
        return drug.partition(":")[0], effect.partition(":")[0], heat["cells"][0][0]["reports"]

    assert corner() == ("drug", "symptom", 30)
    assert corner(groups=True) == ("drug", "group", 30)
    assert corner(classes=True, groups=True) == ("class", "group", 30)


def test_a_report_on_a_class_holds_its_members(reader):
    text = Page(reader.get("/report", params={"concept": "GLP-1"})).text
    assert "semaglutide 106 106 30" in text.partition("its members")[2]
    assert "semaglutide → nausea" in text
    assert "metformin" not in text


@pytest.mark.parametrize("path", ["/map", "/series?concept=measles", "/report"])
def test_a_map_says_what_share_of_posts_has_no_country(mapped, path):
    page = Page(mapped.get(path))
    assert "33% of its 6 posts have no country. Spain 3 Malta 1" in page.text
    coloured = [e["d"] for e in page.elements if e["tag"] == "path" and "class" in e]
    assert coloured == [outlines().shapes["ES"], outlines().dots["MT"]]


def test_a_country_leads_to_its_own_posts(mapped):
    [spain] = (link for link in Page(mapped.get("/map")).values("href") if "country=ES" in link)
    page = Page(mapped.get(spain))
    assert (page.figures(), len(page.quotes())) == (["3"], 3)
    assert "measles in Spain" in page.text
    assert (
        sum(p["posts"] or 0 for p in items(mapped, "counts", concept="measles", country="Spain"))
        == 3
    )
    assert len(items(mapped, "posts", concept="measles", country="mt")) == 1
    assert mapped.get("/api/countries?concept=measles").json()["without_country"] == 2


def test_what_is_not_counted_by_country_says_so_and_is_not_zero(reader):
    for path in ("/api/counts?concept=Ozempic&country=ES", "/api/countries?concept=Ozempic"):
        assert "by country" in reader.get(path).json()["detail"]
