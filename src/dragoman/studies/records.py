"""A study's folder: the plan that was frozen at its first launch, and the outcome of each run."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from dragoman.config import Layer, Record, Settings, describe_duration, describe_validation_error, flatten
from dragoman.errors import DragomanError
from dragoman.runtime.files import write_atomically
from dragoman.storage.manifest import Direction
from dragoman.studies.trials import TrialResult
from dragoman.text.vocabulary import Vocabulary
from dragoman.training.run import Versioned
from dragoman.workflows.training.resuming import mismatch_error

# Raise this when the files change, unless older files stay correct, as they do when a new setting's default changes
# nothing.
STUDY_VERSION = 2
PLAN = "study.json"
RUNS = "runs"
OUTCOME = "outcome.json"
VOCABULARY = f"{RUNS}/tokenizer.model"
MAX_REASON_CHARACTERS = 200

Stored = TypeVar("Stored", bound=BaseModel)


class StudyRequest(Record):
    """What a command asked for, except the rows and seeds, which may change from one launch to the next."""

    study: str
    direction: Direction
    corpus_fingerprint: str
    preset: str | None
    pairs: int | None
    settings: Layer  # The user's own settings, the budget among them.


class StudyPlan(Record):
    """What all the runs of a study share. It is frozen at the first launch."""

    version: int = STUDY_VERSION
    request: StudyRequest
    pairs: int  # How many of the corpus's pairs to train on.
    base: Settings  # Its budget is in steps.
    auto: Settings | None = None  # What `auto` would train instead of the base. Plans of version 1 have none.
    flops: float = 1.0  # The approximate cost of the base's steps, once it has been measured.
    packed: bool = False  # It began on a GPU, so its Transformers train on packed batches.

    @property
    def steps(self) -> int:
        return self.base.training.steps or 1


def read_plan(folder: Path) -> StudyPlan | None:
    path = folder / PLAN
    remedy = "Restore the file, or choose another --out."
    if not path.exists():
        return None
    if _read(path, Versioned, remedy).version > STUDY_VERSION:
        raise DragomanError(f"{path} was written by a later Dragoman. Upgrade this one to resume it.")
    return _read(path, StudyPlan, remedy)


def check_resumable(folder: Path, plan: StudyPlan, request: StudyRequest) -> None:
    """Refuse a request that changes what was asked for at first. The request may omit those choices."""
    first_choices = flatten(plan.base.model_dump(exclude={"training": {"steps"}}))
    first_choices["--preset"] = "auto"
    first_choices |= _choices(plan.request)
    differences = []
    for key, value in _choices(request).items():
        first_value = first_choices.get(key)
        if value != first_value:
            differences.append(f"{key} = {_describe_value(key, first_value)}, not {_describe_value(key, value)}")
    if differences:
        raise mismatch_error(folder, f"began with {'; '.join(differences)}", "study")
    if plan.request.corpus_fingerprint != request.corpus_fingerprint:
        raise mismatch_error(folder, "began with other text", "study")


def read_outcomes(folder: Path) -> dict[str, TrialResult]:
    """Return the result of each run that has ended, by its trial's name."""
    results = {}
    for path in sorted(folder.glob(f"{RUNS}/*/{OUTCOME}")):
        result = _read(path, TrialResult, "Delete its folder, and the run will be made again.")
        results[result.trial.name] = result
    return results


def write_plan(folder: Path, plan: StudyPlan, vocabulary: Vocabulary) -> None:
    write_atomically(folder / VOCABULARY, vocabulary.serialized)
    write_record(folder / PLAN, plan)


def read_vocabulary(folder: Path) -> Vocabulary:
    try:
        return Vocabulary((folder / VOCABULARY).read_bytes())
    except (OSError, RuntimeError) as error:
        raise DragomanError(f"{folder / VOCABULARY} is missing or damaged. Copy it back from a run.") from error


def write_record(path: Path, record: BaseModel) -> None:
    write_atomically(path, record.model_dump_json(indent=1) + "\n")


def _choices(request: StudyRequest) -> Layer:
    """Return what a request has chosen, by the flag or the setting's key."""
    choices: Layer = {"study": request.study, "--from": request.direction.source, "--to": request.direction.target}
    if request.preset:
        choices["--preset"] = request.preset
    if request.pairs:
        choices["--pairs"] = request.pairs
    return choices | request.settings


def _describe_value(key: str, value: Any) -> str:
    if value is None:
        return "none"
    if key == "training.time":
        return describe_duration(value)
    return str(value)


def _read(path: Path, record: type[Stored], remedy: str) -> Stored:
    try:
        return record.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise DragomanError(
            f"{path} is damaged: {describe_validation_error(error)[:MAX_REASON_CHARACTERS]}. {remedy}"
        ) from error
