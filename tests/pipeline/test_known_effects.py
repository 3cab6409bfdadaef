"""Lists of known effects, as users write them and as their publishers offer them."""

import gzip
import json
import zipfile

import pytest

from sidewatch import SidewatchError
from sidewatch.pipeline.known_effects import read_known_effects
from sidewatch.settings import Settings
from sidewatch.text.names import load_names

NAMES = load_names(Settings())


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "cache")


def verdicts(path, *pairs):
    known = read_known_effects(Settings(known_effects=str(path)))
    return [known.verdict(pair.drug, pair.effect) for pair in map(NAMES.find, pairs)]


def written(folder, files):
    for name, text in files.items():
        data = text.encode()
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return folder / next(iter(files))


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def test_standard_terms_are_matched_and_an_unread_one_makes_the_rest_unsure(tmp_path):
    rows = [
        "SEMAGLUTIDE,Gastrooesophageal reflux disease",
        "Ozempic,Impaired gastric emptying",
        "tirzepatide,Heartburn",
        "tirzepatide,Zzyzx",
    ]
    path = written(tmp_path, {"known.csv": "\n".join(["drug,effect", *rows])})

    expected = {
        "Ozempic heartburn": "yes",
        "Ozempic gastroparesis": "yes",
        "Ozempic hair loss": "no",
        "Mounjaro hair loss": "unsure",
        "Zoloft nausea": None,
        "GLP-1 heartburn": "yes",
        "GLP-1 gastroparesis": "unsure",
        "Ozempic gastrointestinal": "yes",
        "Ozempic lack of effect": None,
    }
    assert dict(zip(expected, verdicts(path, *expected), strict=True)) == expected


def test_a_class_or_a_group_in_the_list_stands_for_its_members(tmp_path):
    table = "drug,effect\nSSRIs,Suicidality\nwarfarin,Haemorrhage\nwarfarin,Skin disorders\n"
    path = written(tmp_path, {"known.csv": table})

    assert verdicts(path, "Zoloft suicide attempt", "warfarin nosebleed") == ["yes", "yes"]
    assert "yes" not in verdicts(path, "warfarin brain haemorrhage", "warfarin SJS")


SIDER = {
    "meddra_all_se.tsv.gz": "CID100005203\tCID000068617\tC0027497\tPT\tC0027497\tNausea\n",
    "drug_names.tsv": "CID100005203\tsertraline\n",
}
ONSIDES_2 = {
    "adverse_reactions.csv.gz": "ingredients_rxcuis,ingredients_names,pt_meddra_id,pt_meddra_term\n"
    '1,sertraline,2,Nausea\n"3, 4","sertraline, unobtainium",5,Alopecia\n'
}
ONSIDES_3 = {
    "product_adverse_effect.csv": "product_label_id,effect_id,effect_meddra_id\n7,1,2\n",
    "product_to_rxnorm.csv": "label_id,rxnorm_product_id\n7,8\n",
    "vocab_rxnorm_ingredient_to_product.csv": "ingredient_id,product_id\n1,8\n",
    "vocab_rxnorm_ingredient.csv": "rxnorm_id,rxnorm_name\n1,sertraline\n",
    "vocab_meddra_adverse_effect.csv": "meddra_id,meddra_name\n2,Nausea\n5,Alopecia\n",
}
LABEL = {
    "openfda": {"generic_name": ["SERTRALINE HYDROCHLORIDE"], "brand_name": ["Zoloft"]},
    "indications_and_usage": ["It is indicated for the treatment of alopecia."],
    "adverse_reactions": ["In trials in patients with alopecia, nausea (26%) was common."],
}
OPENFDA = {"drug-label-0001-of-0013.json": json.dumps({"results": [{"openfda": {}}, LABEL]})}


@pytest.mark.parametrize("files", [SIDER, ONSIDES_2, ONSIDES_3, OPENFDA], ids=range(4))
def test_a_published_list_is_read_as_a_file_a_folder_or_an_archive(tmp_path, files):
    (folder := tmp_path / "download").mkdir()
    plain = {f"csv/{name.removesuffix('.gz')}": text for name, text in files.items()}

    for path in (written(folder, files), folder, zipped(tmp_path / "download.zip", plain)):
        assert verdicts(path, "Zoloft nausea", "Zoloft hair loss") == ["yes", "no"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (dict([*SIDER.items()][:1]), "drug_names.tsv"),
        (dict([*ONSIDES_3.items()][:1]), "whole folder"),
        ({"label.json": '{"results": ['}, "not laid out as it was published"),
        ({"known.csv": "drug,effect\nzzyzx,nausea\n"}, "no row whose drug and effect"),
    ],
    ids=range(4),
)
def test_a_list_that_cannot_be_read_says_why(tmp_path, files, message):
    with pytest.raises(SidewatchError, match=message):
        verdicts(written(tmp_path, files))


def test_a_long_list_is_kept_until_it_changes(tmp_path):
    long = "drug,effect\n" + "sertraline,nausea\n" * 6_000
    path = written(tmp_path, {"known.csv": long})
    assert verdicts(path, "Zoloft insomnia") == ["no"]
    assert len(list((tmp_path / "cache").iterdir())) == 1

    path.write_text(f"{long}sertraline,insomnia\n")

    assert verdicts(path, "Zoloft insomnia") == ["yes"]
