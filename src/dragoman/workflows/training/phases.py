"""The record of the phases that come before a run's own training, from which a killed one resumes."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from dragoman.config import Layer, explain, merge, resolve
from dragoman.errors import DragomanError
from dragoman.presets.auto import RECIPE
from dragoman.runtime.files import write_whole
from dragoman.training.checkpoints import CHECKPOINTS, RESUME
from dragoman.training.schedule import Clock
from dragoman.workflows.training.launch import TrainingRequest
from dragoman.workflows.training.resuming import refusal

PHASES, REVERSE = f"{RESUME}/phases.json", f"{RESUME}/reverse"

Kind = Literal["distillation", "back_translation"]
FLAGS: dict[Kind, str] = {"distillation": "--teacher", "back_translation": "--target-text"}


class Phase(BaseModel):
    """A phase makes pairs by translating some text. Back-translation first trains its model."""

    inputs: str  # A hash of its text, its corpus and any teacher.
    trained: Clock | None = None  # What training its model took, once that is over.
    translated: int = 0
    seconds: float = 0.0  # Of translating.
    finished: bool = False


class Phases(BaseModel):
    version: Literal[1] = 1
    preset: str | None
    settings: Layer  # The user's own.
    by_kind: dict[Kind, Phase] = {}

    @property
    def spent(self) -> Clock:
        clocks = [each.trained or Clock() for each in self.by_kind.values()]
        clocks += [Clock(seconds=each.seconds) for each in self.by_kind.values()]
        return Clock(*map(sum, zip(*clocks, strict=True)))

    def write(self, folder: Path) -> None:
        write_whole(folder / PHASES, self.model_dump_json())


def read_phases(folder: Path) -> Phases | None:
    """Return the record, unless nothing was done that could be resumed."""
    if not (path := folder / PHASES).exists():
        return None
    try:
        phases = Phases.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise DragomanError(f"Can't resume from {path}: {explain(error)}. Train afresh into another --out.") from error
    has_begun = any(each.trained or each.translated for each in phases.by_kind.values())
    return phases if has_begun or any((folder / REVERSE).glob(CHECKPOINTS)) else None


def with_first_settings(request: TrainingRequest, phases: Phases) -> TrainingRequest:
    """Return a request with the settings that its first phase began with, which it may leave out but not change."""
    if request.preset not in (None, phases.preset or "auto"):
        raise refusal(request.folder, f"has the preset {phases.preset or 'auto'}, not {request.preset}")
    old, new = resolve(RECIPE, phases.settings), resolve(RECIPE, phases.settings, *request.layers)
    if changes := old.differences(new) or ", ".join(sorted(merge(*request.layers).keys() - phases.settings.keys())):
        raise refusal(request.folder, f"was started with other settings ({changes})")
    return replace(request, preset=phases.preset, layers=[phases.settings])


def check_inputs(folder: Path, phases: Phases | None, inputs: dict[Kind, str]) -> None:
    """Refuse to go on with a run that made its pairs from something else."""
    for kind, flag in FLAGS.items():
        begun = phases.by_kind.get(kind) if phases else None
        if (begun and begun.inputs) != inputs.get(kind):
            how = f"without {flag}" if not begun else f"with {flag}" + ", on other text or models" * (kind in inputs)
            raise refusal(folder, f"was started {how}")
