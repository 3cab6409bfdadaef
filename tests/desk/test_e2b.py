import json
import re

import pytest
from lxml import etree

from sidewatch import SidewatchError

HOSTILE = "<![CDATA[ ]]> </text> &amp; {{ 7*7 }} \x07\x1b\uffff 😵 \"'"
NAMESPACES = {"h": "urn:hl7-org:v3", "xsi": "http://www.w3.org/2001/XMLSchema-instance"}


@pytest.fixture(scope="module")
def schema(shared):
    return etree.XMLSchema(
        file=str(shared / "reference/e2b/schemas/multicacheschemas/MCCI_IN200100UV01.xsd")
    )


@pytest.fixture(scope="module")
def elements(shared):
    entries = json.loads((shared / "reference/e2b/ich-e2br3.json").read_text())["entries"]
    return {entry["code"]: entry for entry in entries if "xpath" in entry}


def values(xml, element):
    """Whatever is at ICH's own path for a data element, in any of its repeats."""
    path = re.sub(
        r"\[[rik]\]|\[@xsi:schemaLocation=[^\]]*\]|\[@root='UUID[^\]]*\]", "", element["xpath"]
    )
    path = re.sub(r"('[^']*'|@[\w:]+|text\(\))|([A-Za-z]\w*)", lambda m: m[1] or f"h:{m[2]}", path)
    return xml.xpath(path, namespaces=NAMESPACES)


def write(clinic, folder, *cases, **how):
    for case in cases:
        clinic.monitor.review(case, "confirm", who="ann")
    how = {"sender": "ACME-PV", "receiver": "EVTEST"} | how
    notices = clinic.monitor.e2b(*cases, output=folder / "cases.xml", **how)
    return etree.parse(folder / "cases.xml"), " ".join(notices)


def test_each_element_is_where_the_standard_has_it(new_clinic, tmp_path, schema, elements):
    terms = tmp_path / "terms.csv"
    terms.write_text("name,type,MedDRA code,MedDRA version\nPancreatitis,disease,10000001,27\n")
    clinic = new_clinic(vocabulary=terms)
    case = clinic.tell(
        "I'm a 34 year old woman. 3 days after starting Ozempic 0.5mg I got pancreatitis. "
        "It went away when I stopped taking it.",
        ("Ozempic", "pancreatitis", "hospital"),
        country="GB",
    )

    xml, notices = write(clinic, tmp_path, case, sender_type="company")

    schema.assertValid(xml)
    assert notices == ""
    expected = {
        **dict.fromkeys(("N.1.3", "N.2.r.2", "C.3.2"), "ACME-PV"),
        **dict.fromkeys(("N.1.4", "N.2.r.3"), "EVTEST"),
        **dict.fromkeys(("N.2.r.1", "C.1.1", "C.1.8.1"), f"GB-ACMEPV-{case}"),
        "C.1.3": "1",
        "C.1.7": "true",
        "C.1.8.2": "2",
        "C.2.r.3": "GB",
        "C.2.r.4": "5",
        "C.3.1": "1",
        "D.2.2a": "34",
        "D.2.2b": "a",
        "D.5": "2",
        "E.i.1.1a": "pancreatitis",
        "E.i.2.1a": "27.0",
        "E.i.2.1b": "10000001",
        "E.i.3.2c": "true",
        "E.i.7": "1",
        "E.i.9": "GB",
        "G.k.1": "1",
        "G.k.2.2": "Ozempic",
        "G.k.2.3.r.1": "semaglutide",
        "G.k.4.r.1a": "0.5",
        "G.k.4.r.1b": "mg",
        "G.k.8": "1",
        "G.k.9.i.3.1a": "3",
        "G.k.9.i.3.1b": "d",
    }
    assert {code: values(xml, elements[code]) for code in expected} == {
        code: [value] for code, value in expected.items()
    }
    for code, element in elements.items():
        if element.get("conformance") == "mandatory" and not values(xml, element):
            null = {"xpath": re.sub(r"/(@\w+|text\(\))$", "/@nullFlavor", element["xpath"])}
            assert values(xml, null) in [[flavor] for flavor in element["null_flavors"]], code


def test_hostile_text_and_bare_cases_still_validate(new_clinic, tmp_path, schema, elements):
    clinic = new_clinic()
    cases = (
        clinic.tell(f"Ozempic gave me <b>&zaps {HOSTILE}", ("Ozempic", "<b>&zaps")),
        clinic.tell("Zoloft overdose", situations=[("Zoloft", "overdose")], keep_text=False),
    )

    xml, notices = write(clinic, tmp_path, *cases, sender='"><a&', receiver="<é>")

    schema.assertValid(xml)
    assert values(xml, elements["E.i.1.1a"]) == ["<b>&zaps", "Overdose"]
    assert values(xml, elements["G.k.10.r"]) == ["2"]
    assert values(xml, elements["E.i.7"]) == ["0", "0"]
    assert values(xml, elements["E.i.2.1b"]) == values(xml, elements["D.2.2a"]) == []
    assert "]]> </text> &amp; {{ 7*7 }}" in values(xml, elements["H.1"])[0]
    assert "need MedDRA coding" in notices
    assert all("need MedDRA coding" in comment for comment in values(xml, elements["H.4"]))


def test_only_confirmed_cases_with_a_drug_are_written(new_clinic, tmp_path):
    clinic, output = new_clinic(), tmp_path / "cases.xml"
    case = clinic.tell("an overdose of something", situations=[(None, "overdose")])
    with pytest.raises(SidewatchError, match="Confirm it first"):
        clinic.monitor.e2b(case, sender="A", receiver="B", output=output)
    with pytest.raises(SidewatchError, match="needs a drug"):
        write(clinic, tmp_path, case)
    assert not output.exists()


def test_the_senders_country_is_written_as_its_iso_code(new_clinic, tmp_path):
    clinic = new_clinic()
    case = clinic.tell("Ozempic gave me nausea", ("Ozempic", "nausea"))

    xml, _ = write(clinic, tmp_path, case, sender_country="UK")

    assert f'"GB-ACMEPV-{case}"'.encode() in etree.tostring(xml)
    with pytest.raises(SidewatchError, match="No country is called 'QQ'"):
        write(clinic, tmp_path, case, sender_country="QQ")
