"""Recipes say what to train, in TOML. Their `task` names the module that does it."""

import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from sidewatch.errors import SidewatchError
from sidewatch.settings import Device, Positive

SHIPPED = Path(__file__).parent / "recipes"

Rate = Annotated[float, Meta(gt=0)]
Shape = TypeVar("Shape")


class Schedule(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A recipe's `[schedule]` table."""

    epochs: Positive = 3
    batch_tokens: Positive = 1000
    optimiser: Literal["adamw", "adamp", "adam", "rmsprop", "sgd"] = "adamw"
    learning_rate: Rate = 5e-5
    head_learning_rate: Rate | None = None
    """For parameters outside the network's `encoder`. By default, the same."""
    weight_decay: float = 0.01
    warmup: Annotated[float, Meta(ge=0, lt=1)] = 0.06
    decay: bool = True
    """Whether the rate falls in a line to nothing after the warm-up."""
    patience: Positive = 3
    """Stop after this many epochs without a better dev score."""
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class Job:
    """What the user gave besides the recipe."""

    output: Path
    corpora: Path | None = None
    data: tuple[Path, ...] = ()
    """The user's own labelled files or corpus folders."""
    dev: tuple[Path, ...] = ()
    device: Device = "auto"
    report: Callable[[str], None] = lambda message: None

    def corpus(self, name: str) -> Path:
        if self.corpora is None or not (self.corpora / name).is_dir():
            raise SidewatchError(f"This needs the '{name}' corpus: give its parent as --corpora.")
        return self.corpora / name


def shipped_recipes() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_recipe(name_or_file: str | Path, changes: Iterable[str] = ()) -> dict[str, Any]:
    """A shipped recipe or a file, with `changes` such as `schedule.epochs=5` made to it."""
    names = shipped_recipes()
    path = SHIPPED / f"{name_or_file}.toml" if name_or_file in names else Path(name_or_file)
    if not path.is_file():
        raise SidewatchError(f"No recipe '{name_or_file}'. Name a file, or: {', '.join(names)}.")
    try:
        recipe = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise SidewatchError(f"{path} is not TOML in UTF-8: {error}") from None
    for change in changes:
        _apply(change, recipe)
    return recipe


def parse_recipe(recipe: Mapping[str, Any], shape: type[Shape]) -> Shape:
    try:
        return msgspec.convert(recipe, shape)
    except msgspec.ValidationError as error:
        raise SidewatchError(f"Bad recipe: {error}".replace("`$.", "`")) from None


def _apply(change: str, recipe: dict[str, Any]) -> None:
    key, equals, written = change.partition("=")
    *tables, name = key.strip().split(".")
    for table in tables:
        recipe = recipe.setdefault(table, {}) if isinstance(recipe, dict) else recipe
    if not equals or not isinstance(recipe, dict):
        raise SidewatchError(f"'{change}' is not a change like schedule.epochs=5")
    try:
        recipe[name] = tomllib.loads(f"value = {written}")["value"]
    except tomllib.TOMLDecodeError:
        recipe[name] = written  # The shell has taken a string's quotes.
