"""Write the learning curve, as numbers, as a picture and for TensorBoard."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

import numpy as np

from dragoman.errors import DragomanError
from dragoman.runtime.files import atomic_writer, write_atomically
from dragoman.training.run import LossPoint, Run, Validation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

METRICS = "metrics.jsonl"
CURVE = "learning-curve.png"


def write_metrics(folder: Path, run: Run) -> None:
    """Write `metrics.jsonl` anew from the run's record, so that a resumed run repeats no line."""
    lines: list[LossPoint | Validation] = [*run.points, *run.validations]
    lines.sort(key=lambda line: line.step)
    write_atomically(folder / METRICS, "".join(f"{line.model_dump_json(exclude_none=True)}\n" for line in lines))


def can_draw() -> bool:
    return find_spec("matplotlib") is not None


def draw_curve(folder: Path, run: Run) -> None:
    """Draw the loss and the validation scores side by side, into `learning-curve.png`."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), dpi=110)
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.13, top=0.91)
    loss_axes, quality_axes = figure.subplots(1, 2, sharex=True)
    unaveraged = [validation for validation in run.validations if validation.averaged == 1]
    _plot_losses(loss_axes, run.points, unaveraged)
    _plot_quality(quality_axes, unaveraged, run.best)
    for axes in (loss_axes, quality_axes):
        _, top = axes.get_ylim()
        axes.set(xlabel="Step", xlim=(0, None), ylim=(0, 1.08 * top))
        axes.grid(alpha=0.3)
        axes.legend()
    with atomic_writer(folder / CURVE) as file:
        figure.savefig(file, format="png")


def _plot_losses(axes: "Axes", points: Sequence[LossPoint], validations: Sequence[Validation]) -> None:
    axes.set(title="Loss (lower is better)", ylabel="Nats for each token")
    training_steps = [point.step for point in points]
    training_losses = [point.loss for point in points]
    axes.plot(training_steps, training_losses, label="Training, with label smoothing")
    validation_steps = [validation.step for validation in validations]
    validation_losses = np.log([validation.perplexity for validation in validations])
    axes.plot(validation_steps, validation_losses, "o-", label="Validation")


def _plot_quality(axes: "Axes", validations: Sequence[Validation], best: Validation | None) -> None:
    axes.set(title="Validation, greedy search (higher is better)", ylabel="Score")
    steps = [validation.step for validation in validations]
    axes.plot(steps, [validation.chrf for validation in validations], "s-", color="C2", label="chrF")
    axes.plot(steps, [validation.bleu for validation in validations], "o-", color="C4", label="BLEU")
    if best:
        label = "Kept"
        if best.averaged != 1:
            label = f"Kept: mean of the last {best.averaged}"
        axes.plot([best.step, best.step], [best.chrf, best.bleu], "ko", markersize=13, fillstyle="none", label=label)


class TensorBoardWriter:
    """The writer catches up whenever the run is saved, so it never shows a step that a kill could undo."""

    def __init__(self, folder: Path) -> None:
        _check_can_write_in(folder)
        self._folder = folder
        self._points_written = 0
        self._validations_written = 0
        self._writer: Any = None

    def update(self, run: Run) -> None:
        """Write the points and validations that the run has gained since the last call."""
        from torch.utils.tensorboard import SummaryWriter

        if self._writer is None:
            # Each launch writes the run's whole record, so TensorBoard must forget what it had.
            self._writer = SummaryWriter(str(self._folder), purge_step=0)
        for point in run.points[self._points_written :]:
            self._writer.add_scalar("training/loss", point.loss, point.step)
            self._writer.add_scalar("training/learning_rate", point.learning_rate, point.step)
        for validation in run.validations[self._validations_written :]:
            group = "validation" if validation.averaged == 1 else "averaged"
            self._writer.add_scalar(f"{group}/perplexity", validation.perplexity, validation.step)
            self._writer.add_scalar(f"{group}/bleu", validation.bleu, validation.step)
            self._writer.add_scalar(f"{group}/chrf", validation.chrf, validation.step)
        self._points_written = len(run.points)
        self._validations_written = len(run.validations)
        self._writer.flush()

    def close(self) -> None:
        if self._writer:
            self._writer.close()


def _check_can_write_in(folder: Path) -> None:
    """Fail now, and not at the first save.

    The folder isn't made yet, as it may lie in a folder that must start empty.
    """
    try:
        nearest_existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        TemporaryFile(dir=nearest_existing).close()
    except OSError as error:
        raise DragomanError(f"Can't write to {folder}: {error.strerror}. Give --tensorboard another.") from error
