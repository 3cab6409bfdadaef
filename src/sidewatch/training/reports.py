"""What a training run leaves beside its bundle: curves, a confusion matrix and metrics."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec

from sidewatch.files.spreadsheets import write_csv
from sidewatch.training.checkpoints import Epoch
from sidewatch.training.scoring import Score


def write_metrics(scores: Sequence[Score], folder: Path) -> None:
    (folder / "metrics.json").write_bytes(msgspec.json.format(msgspec.json.encode(scores)) + b"\n")


def write_curves(history: Sequence[Epoch], folder: Path) -> None:
    from matplotlib.figure import Figure

    with (folder / "curves.csv").open("w", encoding="utf-8", newline="") as file:
        write_csv(map(msgspec.structs.asdict, history), Epoch.__struct_fields__, file)
    figure = Figure(figsize=(8, 3), layout="constrained")
    for place, field in enumerate(("loss", "dev_score"), 1):
        axes = figure.add_subplot(1, 2, place, xlabel="epoch", title=field.replace("_", " "))
        axes.plot([row.epoch for row in history], [getattr(row, field) for row in history], "o-")
        axes.locator_params("x", integer=True)
    figure.savefig(folder / "curves.png")


def write_confusion(gold: Sequence[str], found: Sequence[str], folder: Path) -> None:
    """A row for each true label, and a column for each predicted one."""
    counts = Counter(zip(gold, found, strict=True))
    labels, corner = sorted({*gold, *found}), "true / predicted"
    rows = ({corner: row} | {column: counts[row, column] for column in labels} for row in labels)
    with (folder / "confusion.csv").open("w", encoding="utf-8", newline="") as file:
        write_csv(rows, [corner, *labels], file)
