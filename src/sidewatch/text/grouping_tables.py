"""Definitions of classes, groups and syndromes, as they are shipped and as users write them."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from msgspec import Struct

from sidewatch.errors import SidewatchError
from sidewatch.files.tables import Row, read_table
from sidewatch.records import GroupingKind
from sidewatch.text.vocabulary import normal_form

_SHIPPED: dict[GroupingKind, str] = {
    "class": "classes.toml",
    "group": "groups.toml",
    "syndrome": "syndromes.toml",
}
_COLUMNS = {
    "name": (*get_args(GroupingKind), "drug class", "class name", "group name", "grouping"),
    "members": ("member", "drug", "drugs", "condition", "conditions", "effect", "term", "terms"),
    "rule": ("definition", "case definition"),
    "kind": ("type",),
    "synonyms": ("synonym", "aliases", "alias", "other names", "also known as"),
}
_KINDS: dict[str, GroupingKind] = {
    "class": "class",
    "drug class": "class",
    "group": "group",
    "syndrome": "syndrome",
}
_LONGEST_NAME = 200


class Definition(Struct):
    name: str
    kind: GroupingKind | None
    """Where a table does not say, the members do: drugs make a class, and conditions a group."""
    synonyms: list[str]
    members: list[tuple[str, str]]
    """Each name, and where it was written."""
    rule: str = ""
    where: str = ""
    is_body_system: bool = False


def shipped_definitions() -> Iterator[Definition]:
    for kind, file in _SHIPPED.items():
        entries = tomllib.loads((Path(__file__).parent / "data" / file).read_text("utf-8"))
        for name, entry in entries.items():
            members = [(member, file) for member in _names(entry.get("members", ""), ",")]
            synonyms = _names(entry.get("synonyms", ""), ",")
            rule, is_body_system = entry.get("rule", ""), entry.get("body_system", False)
            yield Definition(name, kind, synonyms, members, rule, file, is_body_system)


def read_definitions(path: str | Path) -> list[Definition]:
    """A grouping's members may share a cell, or have a row each."""
    definitions: dict[str, Definition] = {}
    for row in read_table(path, _COLUMNS, required=["name"]):
        name = " ".join(row["name"].split())
        if not normal_form(name):
            raise SidewatchError(f"{row.where} has no name. Name the grouping on every row.")
        if len(name) > _LONGEST_NAME:
            raise SidewatchError(f"{row.where}: a name has at most {_LONGEST_NAME} characters.")
        blank = Definition(name, None, [], [], where=row.where)
        _add_row(definitions.setdefault(normal_form(name), blank), row)
    if not definitions:
        raise SidewatchError(f"{path} has a header but no class, group or syndrome.")
    for definition in definitions.values():
        if not (definition.members or definition.rule):
            raise SidewatchError(
                f"{definition.where}: {definition.name} needs a `members` or a `rule` column."
            )
    return list(definitions.values())


def _add_row(definition: Definition, row: Row) -> None:
    stated = normal_form(row.optional("kind"))
    if stated and stated not in _KINDS:
        raise SidewatchError(f"{row.where}: '{row['kind']}' is not class, group or syndrome.")
    members, rule = row.optional("members"), row.optional("rule")
    kind = _KINDS.get(stated) or ("syndrome" if rule else definition.kind)
    if kind != (definition.kind or kind):
        raise SidewatchError(f"{row.where}: {definition.name} is already a {definition.kind}.")
    if (rule and members) or (kind == "syndrome" and definition.members):
        raise SidewatchError(
            f"{row.where}: {definition.name} has both members and a rule. Keep one."
        )
    definition.kind = kind
    definition.synonyms += _names(row.optional("synonyms"), r"[;|,\n]")
    if kind == "syndrome":
        # Several rows, like several members, are alternatives.
        alternatives = filter(None, [definition.rule, *_names(rule or members, r"[;|]")])
        definition.rule = " or ".join(alternatives)
    else:
        definition.members += [(name, row.where) for name in _names(members or rule, r"[;|\n]")]


def _names(text: str, separator: str) -> list[str]:
    return [" ".join(name.split()) for name in re.split(separator, text) if name.strip()]
