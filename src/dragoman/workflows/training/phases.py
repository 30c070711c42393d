"""The phases that make pairs before a run's own training: the record that they resume from, and their results."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, TypedDict

from pydantic import BaseModel, ValidationError

from dragoman.config import Layer, describe_validation_error, merge, resolve
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Pair
from dragoman.presets.auto import RECIPE
from dragoman.runtime.files import write_atomically
from dragoman.training.checkpoints import CHECKPOINTS, RESUME
from dragoman.training.schedule import Clock
from dragoman.workflows.training.request import TrainingRequest
from dragoman.workflows.training.resuming import mismatch_error

PHASES = f"{RESUME}/phases.json"
REVERSE = f"{RESUME}/reverse"  # The folder of the model that back-translates.

PhaseKind = Literal["distillation", "back_translation"]
FLAGS: dict[PhaseKind, str] = {"distillation": "--teacher", "back_translation": "--target-text"}


class Phase(BaseModel):
    """A phase makes pairs by translating some text. Back-translation first trains its model."""

    inputs: str  # A hash of its text, its corpus and any teacher.
    trained: Clock | None = None  # What training its model took, once that is over.
    translated: int = 0  # In sentences.
    seconds: float = 0.0  # What translating has taken.
    finished: bool = False

    @property
    def training_cost(self) -> Clock:
        return self.trained or Clock()


class Phases(BaseModel):
    """The record of a run's phases, with the preset and settings that they began with."""

    version: Literal[1] = 1
    preset: str | None
    settings: Layer  # The user's own settings.
    by_kind: dict[PhaseKind, Phase] = {}

    @property
    def spent(self) -> Clock:
        """What the phases have taken of the budget, in training and in translating."""
        training = [phase.training_cost for phase in self.by_kind.values()]
        seconds = [clock.seconds for clock in training] + [phase.seconds for phase in self.by_kind.values()]
        return Clock(
            steps=sum(clock.steps for clock in training),
            seconds=sum(seconds),
            flops=sum(clock.flops for clock in training),
        )

    def write(self, folder: Path) -> None:
        write_atomically(folder / PHASES, self.model_dump_json())


class MadeReport(TypedDict):
    """What came of the sentences that were to be translated."""

    pairs: int
    left_out: dict[str, int]
    seconds: float  # It includes the time of training a reverse model.


@dataclass(frozen=True)
class MadePairs:
    """The pairs of all the phases, with each phase's report, and what the phases took of the budget."""

    pairs: list[Pair] = field(default_factory=list)
    reports: dict[PhaseKind, MadeReport] = field(default_factory=dict)
    spent: Clock = field(default_factory=Clock)


def read_phases(folder: Path) -> Phases | None:
    """Return the record, unless nothing was done that could be resumed."""
    path = folder / PHASES
    if not path.exists():
        return None
    try:
        phases = Phases.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise DragomanError(
            f"Can't resume from {path}: {describe_validation_error(error)}. Train afresh into another --out."
        ) from error
    has_results = any(phase.trained or phase.translated for phase in phases.by_kind.values())
    has_reverse_checkpoint = any((folder / REVERSE).glob(CHECKPOINTS))
    if has_results or has_reverse_checkpoint:
        return phases
    return None


def with_first_settings(request: TrainingRequest, phases: Phases) -> TrainingRequest:
    """Return a request with the settings that its first phase began with, which it may omit but not change."""
    first_preset = phases.preset or "auto"
    if request.preset not in (None, first_preset):
        raise mismatch_error(request.folder, f"has the preset {first_preset}, not {request.preset}")
    first_settings = resolve(RECIPE, phases.settings)
    changed_values = first_settings.differences(resolve(RECIPE, phases.settings, *request.layers))
    added_keys = ", ".join(sorted(merge(*request.layers).keys() - phases.settings.keys()))
    if changed_values or added_keys:
        raise mismatch_error(request.folder, f"was started with other settings ({changed_values or added_keys})")
    return replace(request, preset=phases.preset, layers=[phases.settings])


def check_inputs(folder: Path, phases: Phases, inputs: dict[PhaseKind, str]) -> None:
    """Refuse to go on with a run that made its pairs from something else. `inputs` has a hash for each phase."""
    for kind, flag in FLAGS.items():
        phase = phases.by_kind.get(kind)
        if phase is None:
            if kind in inputs:
                raise mismatch_error(folder, f"was started without {flag}")
        elif kind not in inputs:
            raise mismatch_error(folder, f"was started with {flag}")
        elif phase.inputs != inputs[kind]:
            raise mismatch_error(folder, f"was started with {flag}, on other text or models")
