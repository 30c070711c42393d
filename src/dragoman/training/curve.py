"""Write the learning curve, as numbers, as a picture and for TensorBoard."""

from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from dragoman.errors import DragomanError
from dragoman.runtime.files import replacing, write_whole
from dragoman.training.run import Point, Run, Validation

METRICS = "metrics.jsonl"
CURVE = "learning-curve.png"


def write_metrics(folder: Path, run: Run) -> None:
    """Write `metrics.jsonl` anew from the run's record, so that a resumed run repeats no line."""
    lines: list[Point | Validation] = [*run.points, *run.validations]
    lines.sort(key=lambda line: line.step)
    write_whole(folder / METRICS, "".join(f"{line.model_dump_json(exclude_none=True)}\n" for line in lines))


def can_draw() -> bool:
    return find_spec("matplotlib") is not None


def draw_curve(folder: Path, run: Run) -> None:
    from matplotlib.figure import Figure

    validations = [validation for validation in run.validations if validation.averaged == 1]
    steps = [each.step for each in validations]
    figure = Figure(figsize=(10, 4), dpi=110)
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.13, top=0.91)
    loss, quality = figure.subplots(1, 2, sharex=True)

    loss.set(title="Loss (lower is better)", ylabel="Nats for each token")
    losses = [point.loss for point in run.points]
    loss.plot([point.step for point in run.points], losses, label="Training, with label smoothing")
    loss.plot(steps, np.log([each.perplexity for each in validations]), "o-", label="Validation")

    quality.set(title="Validation, greedy search (higher is better)", ylabel="Score")
    quality.plot(steps, [each.chrf for each in validations], "s-", color="C2", label="chrF")
    quality.plot(steps, [each.bleu for each in validations], "o-", color="C4", label="BLEU")
    if best := run.best:
        label = "Kept" if best.averaged == 1 else f"Kept: mean of the last {best.averaged}"
        quality.plot([best.step] * 2, [best.chrf, best.bleu], "k*", markersize=12, label=label)

    for axes in (loss, quality):
        axes.set(xlabel="Step", xlim=(0, None), ylim=(0, 1.08 * axes.get_ylim()[1]))
        axes.grid(alpha=0.3)
        axes.legend()
    with replacing(folder / CURVE) as file:
        figure.savefig(file, format="png")


class TensorBoardWriter:
    """The writer catches up whenever the run is saved, so it never shows a step that a kill could undo."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._points, self._validations = folder, 0, 0
        self._writer: Any = None
        try:  # Now, and not at the first save. It isn't made yet, as it may lie in a folder that must start empty.
            TemporaryFile(dir=next(filter(Path.exists, (folder, *folder.absolute().parents)))).close()
        except OSError as error:
            raise DragomanError(f"Can't write to {folder}: {error.strerror}. Give --tensorboard another.") from error

    def update(self, run: Run) -> None:
        from torch.utils.tensorboard import SummaryWriter

        # Each launch writes the run's whole record, so TensorBoard must forget what it had.
        self._writer = self._writer or SummaryWriter(str(self._folder), purge_step=0)
        for point in run.points[self._points :]:
            for name in ("loss", "learning_rate"):
                self._writer.add_scalar(f"training/{name}", getattr(point, name), point.step)
        for validation in run.validations[self._validations :]:
            group = "validation" if validation.averaged == 1 else "averaged"
            for name in ("perplexity", "bleu", "chrf"):
                self._writer.add_scalar(f"{group}/{name}", getattr(validation, name), validation.step)
        self._points, self._validations = len(run.points), len(run.validations)
        self._writer.flush()

    def close(self) -> None:
        if self._writer:
            self._writer.close()
