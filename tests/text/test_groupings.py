"""The shipped classes, groups and syndromes, and users' own."""

import pytest

from sidewatch import SidewatchError
from sidewatch.settings import Settings
from sidewatch.text.grouping_members import MemberFinder
from sidewatch.text.grouping_tables import shipped_definitions
from sidewatch.text.groupings import load_groupings
from sidewatch.text.syndrome_rules import parse_rule

SHIPPED = load_groupings(Settings())
VOCABULARY = SHIPPED.vocabulary


def members(groupings, name):
    concepts = (VOCABULARY.by_id[member] for member in groupings.lookup(name).members)
    return {concept.name for concept in concepts if concept.common}


@pytest.fixture
def own(tmp_path):
    def load(table):
        (tmp_path / "groups.csv").write_text(table, encoding="utf-8-sig")
        return load_groupings(Settings(groups=str(tmp_path / "groups.csv")))

    return load


def test_every_name_in_a_shipped_definition_is_known():
    finder = MemberFinder(VOCABULARY, lambda *_: set())

    def known(name, kind="group"):
        name = name.removeprefix("not ")
        assert SHIPPED.lookup(name, kind) or finder.concepts_named(name, kind), name
        return {name}

    for definition in shipped_definitions():
        for name, _ in definition.members:
            known(name, definition.kind)
        if definition.rule:
            parse_rule(definition.rule, known)


def test_more_than_1400_common_drugs_have_a_class_and_common_conditions_a_body_system():
    common = [concept for concept in VOCABULARY.concepts if concept.common]
    conditions = [c.id for c in common if c.type in ("symptom", "disease")]

    assert sum(bool(SHIPPED.containing(c.id)) for c in common if c.type == "drug") > 1_400
    assert sum(bool(SHIPPED.body_system(c)) for c in conditions) > 0.95 * len(conditions)


@pytest.mark.parametrize(
    ("name", "inside", "outside"),
    [
        ("GLP-1", "tirzepatide", "teduglutide"),
        ("statins", "atorvastatin", "nystatin"),
        ("PPIs", "omeprazole", "aripiprazole"),
        ("opioids", "oxycodone and acetaminophen", "acetaminophen"),
        ("antidepressants", "sertraline", "naltrexone and bupropion"),
        ("psychiatric medicines", "bupropion", "naltrexone and bupropion"),
        ("vaccines", "Moderna COVID-19 vaccine", "nirsevimab"),
        ("Z-drugs", "zolpidem", "sleeping pills"),
        ("mRNA vaccines", "Moderna COVID-19 vaccine", "COVID-19 vaccine"),
        ("liver injury", "jaundice", "hepatitis A"),
    ],
)
def test_members(name, inside, outside):
    assert members(SHIPPED, name) & {inside, outside} == {inside}


@pytest.mark.parametrize(
    "table",
    [
        "name,member\nOur drugs,Ozempic\nour  drugs,Zoloft\n",
        "Class;Drug\r\nOur drugs;Ozempic\r\n;\r\nOur drugs;Zoloft \r\n",
        'name,kind,members\nOur drugs,Drug class,"Ozempic, Zoloft"\n',
        "name,members,rule\nOur drugs,Ozempic; Zoloft,NA\n",
    ],
)
def test_a_users_class_as_people_write_it(own, table):
    groupings = own(table)

    assert groupings.lookup("OUR DRUGS").id == "class:our-drugs"
    single = {name for name in members(groupings, "our drugs") if " and " not in name}
    assert single == {"semaglutide", "sertraline"}


@pytest.mark.parametrize(
    ("name", "kind", "whole"),
    [
        ("Wegovy", "drug", "semaglutide"),
        ("pethidine", "drug", "meperidine"),
        ("jaw clenching", "symptom", "teeth grinding"),
        ("high temperature", "symptom", "fever"),
    ],
)
def test_a_split_concept_and_its_part_stay_in_the_shipped_groupings(tmp_path, name, kind, whole):
    (tmp_path / "names.csv").write_text(f"name,type,concept\n{name},{kind},{name}\n")
    (tmp_path / "groups.csv").write_text(f"name,members\nRest,{whole}\nPart,{name}\n")
    tables = {"vocabulary": str(tmp_path / "names.csv"), "groups": str(tmp_path / "groups.csv")}
    groupings = load_groupings(Settings(**tables))
    part, rest = groupings.vocabulary.find(name).id, VOCABULARY.find(whole).id

    assert part != rest
    for before in SHIPPED.by_id.values():
        gained = {part} if rest in before.members else set()
        assert groupings.by_id[before.id].members == before.members | gained
    assert part not in groupings.lookup("Rest").members
    assert groupings.lookup("Part").members == {part}


def test_a_user_can_replace_or_adjust_a_shipped_class(own):
    groupings = own("name,members\nGLP-1,GLP-1; not tirzepatide\nSSRIs,sertraline\n")

    assert members(SHIPPED, "GLP-1") - members(groupings, "GLP-1 agonists") == {"tirzepatide"}
    assert members(groupings, "class:ssris") == {"sertraline"}
    assert groupings.version != SHIPPED.version


@pytest.mark.parametrize(
    ("conditions", "holds"),
    [
        ("fever rash", True),
        ("fever", False),
        ("fever rash measles", False),
        ("fever nosebleed", True),
        ("hand-foot-and-mouth-disease", True),
    ],
)
def test_a_users_syndrome(own, conditions, holds):
    rule = 'fever AND (rash or bleeding) and not measles or ""hand, foot and mouth disease""'
    syndrome = own(f'name,rule\nMystery,"{rule}"\n').lookup("mystery")

    assert syndrome.rule.holds({VOCABULARY.find(c).id for c in conditions.split()}) is holds


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("name,member\nOurs,Ozempic\nOurs,sertralinne\n", "line 3.*Did you mean sertraline"),
        ("name,member\nOurs,sertralinne\n", "line 2.*Did you mean sertraline"),
        ("name,member\nOurs,Ozempic\nOurs,nausea\n", "line 3: No drug is called 'nausea'"),
        ("name,member\nOurs,Ozempic\n,Zoloft\n", "line 3 has no name"),
        ("name,kind,member\nOurs,family,Ozempic\n", "'family' is not class, group or syndrome"),
        ("name\nOurs\n", "needs a `members` or a `rule`"),
        ("name,member\n", "no class, group or syndrome"),
        ("name,rule\nOurs,fever and\n", "line 2.*lacks a name at its end"),
        ("name,rule\nOurs,(fever or cough\n", "closing bracket"),
        ("name,rule\nOurs,not fever\n", "names no condition at all"),
        (f"name,rule\nOurs,{'(' * 99}fever{')' * 99}\n", "at most 30 deep"),
        ("name,members,rule\nOurs,cough,fever and rash\n", "line 2.*both members and a rule"),
        ("name,members,rule\nOurs,cough,\nOurs,,fever\n", "line 3.*both members and a rule"),
    ],
    ids=range(13),
)
def test_a_bad_table_names_its_fault(own, table, message):
    with pytest.raises(SidewatchError, match=message):
        own(table)
