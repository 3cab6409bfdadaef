"""Lists of known effects, in the forms that their publishers offer for download."""

import csv
import gzip
import mmap
import tempfile
import zipfile
import zlib
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from sidewatch.errors import SidewatchError
from sidewatch.files import grids
from sidewatch.files.tables import read_table

_COLUMNS = {
    "drug": (
        *("drug name", "medicine", "medication", "product", "substance", "ingredient"),
        *("ingredients names", "ingredient names", "drugbank name"),
    ),
    "effect": (
        *("side effect", "adverse effect", "adverse reaction", "adverse event", "reaction"),
        *("event", "symptom", "outcome", "preferred term", "pt", "side effect name"),
        *("pt meddra term", "meddra name", "term"),
    ),
}
_ONSIDES_3 = "product_adverse_effect.csv"
# What is read of a folder or an archive. A JSON file is taken for openFDA's labels.
_PUBLISHED = (
    *("meddra_all_se.tsv", "adverse_reactions.csv", "boxed_warnings.csv"),
    *("warnings_and_precautions.csv", _ONSIDES_3),
)
_GZIP_MAGIC = b"\x1f\x8b"
_MOST_GIB_UNPACKED = 8


class Label(Struct, frozen=True):
    """A product's label, in prose."""

    brand: str
    date: str
    reactions: str
    indications: str


Entry = tuple[str, str | Label]
"""A drug's name, with one term or one label."""


class _Product(Struct):
    generic_name: list[str] = []
    brand_name: list[str] = []


class _OpenFdaLabel(Struct):
    openfda: _Product = msgspec.field(default_factory=_Product)
    effective_time: str = ""
    adverse_reactions: list[str] = []
    boxed_warning: list[str] = []
    warnings_and_cautions: list[str] = []
    warnings: list[str] = []
    indications_and_usage: list[str] = []


class _OpenFdaFile(Struct):
    results: list[msgspec.Raw]


def read_list(path: Path) -> Iterator[Entry]:
    try:
        yield from _folder(path) if path.is_dir() else _file(path)
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, csv.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise SidewatchError(f"Cannot read {path}: {cause}") from error
    except (KeyError, IndexError, msgspec.DecodeError) as error:
        raise SidewatchError(f"{path} is not laid out as it was published: {error}") from error


def _folder(folder: Path) -> Iterator[Entry]:
    for file in sorted(folder.rglob("*.*")):
        name = file.name.removesuffix(".gz").removesuffix(".zip")
        if (name in _PUBLISHED or name.endswith(".json")) and not name.startswith("."):
            yield from _file(file)


def _file(path: Path, beside: Path | None = None) -> Iterator[Entry]:
    """`beside` is the folder with the tables that this one refers to."""
    beside = beside or path.parent
    with path.open("rb") as file:
        start = file.read(100)
    if start.startswith(_GZIP_MAGIC):
        with tempfile.TemporaryDirectory() as folder, gzip.open(path) as packed:
            yield from _file(_unpacked(packed, Path(folder, path.name.removesuffix(".gz"))), beside)
    elif start.startswith(grids.ZIP_MAGIC) and not _is_workbook(path):
        with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if name.endswith((".csv", ".tsv", ".json", ".gz")):
                    with archive.open(name) as member:
                        _unpacked(member, Path(folder, Path(name).name))
            yield from _folder(Path(folder))
    elif start.removeprefix(BOM_UTF8).lstrip().startswith(b"{"):
        yield from _openfda(path)
    elif start.startswith(b"CID1"):
        yield from _sider(path, beside / "drug_names.tsv")
    elif path.name == _ONSIDES_3:
        yield from _onsides_3(path, beside)
    else:
        yield from _table(path)


def _is_workbook(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return grids.is_workbook(archive)


def _unpacked(packed: IO[bytes] | gzip.GzipFile, to: Path) -> Path:
    with to.open("wb") as file:
        while block := packed.read(1 << 20):
            if file.tell() >> 30 >= _MOST_GIB_UNPACKED:
                raise OSError(f"it unpacks to more than the limit of {_MOST_GIB_UNPACKED} GiB")
            file.write(block)
    return to


def _table(path: Path) -> Iterator[Entry]:
    for row in read_table(path, _COLUMNS):
        if effect := row.optional("effect"):
            if not row["drug"]:
                raise SidewatchError(f"{row.where} has no drug. Name it on every row.")
            yield row["drug"], effect


def _sider(path: Path, drug_names: Path) -> Iterator[Entry]:
    """SIDER 4.1's meddra_all_se or meddra_freq: a compound's id first, and the term last."""
    if not drug_names.exists():
        raise SidewatchError(
            f"SIDER names its drugs in drug_names.tsv. Put it in {drug_names.parent}."
        )
    names = {row[0]: row[1] for row in _tab_separated(drug_names)}
    for row in _tab_separated(path):
        if row[3] != "placebo" and row[0] in names and row[-1]:
            yield names[row[0]], row[-1]


def _tab_separated(path: Path) -> Iterator[list[str]]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        yield from (line.rstrip("\n").split("\t") for line in file if line.strip())


def _onsides_3(path: Path, folder: Path) -> Iterator[Entry]:
    """Its effects belong to labels, its labels to products, and its products to ingredients."""

    def pairs(file: Path, key: str, value: str) -> Iterator[tuple[str, str]]:
        if not file.exists():
            raise SidewatchError(f"OnSIDES needs {file.name}. Give its whole folder or archive.")
        with file.open(encoding="utf-8-sig", errors="replace", newline="") as text:
            yield from ((row[key], row[value]) for row in csv.DictReader(text))

    names = dict(pairs(folder / "vocab_rxnorm_ingredient.csv", "rxnorm_id", "rxnorm_name"))
    terms = dict(pairs(folder / "vocab_meddra_adverse_effect.csv", "meddra_id", "meddra_name"))
    ingredients, drugs = defaultdict(set), defaultdict(set)
    of_products = folder / "vocab_rxnorm_ingredient_to_product.csv"
    for product, ingredient in pairs(of_products, "product_id", "ingredient_id"):
        ingredients[product].add(names.get(ingredient, ingredient))
    for label, product in pairs(folder / "product_to_rxnorm.csv", "label_id", "rxnorm_product_id"):
        if product in ingredients:
            drugs[label].add(", ".join(sorted(ingredients[product])))
    for label, effect in pairs(path, "product_label_id", "effect_meddra_id"):
        if effect in terms:
            yield from ((drug, terms[effect]) for drug in drugs.get(label, ()))


def _openfda(path: Path) -> Iterator[Entry]:
    """A download or an answer of openFDA's /drug/label. It is mapped, as it can be a gigabyte."""
    with path.open("rb") as file:
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    data = data[len(BOM_UTF8) :] if bytes(data[:3]) == BOM_UTF8 else data
    for raw in msgspec.json.decode(data, type=_OpenFdaFile).results:
        label = msgspec.json.decode(raw, type=_OpenFdaLabel)
        # Without this section a label is an over-the-counter one, whose warnings list other things.
        if label.adverse_reactions and label.openfda.generic_name:
            warnings = *label.boxed_warning, *label.warnings_and_cautions, *label.warnings
            yield (
                label.openfda.generic_name[0],
                Label(
                    brand="".join(label.openfda.brand_name[:1]).lower(),
                    date=label.effective_time,
                    reactions="\n".join((*label.adverse_reactions, *warnings)),
                    indications="\n".join(label.indications_and_usage),
                ),
            )
