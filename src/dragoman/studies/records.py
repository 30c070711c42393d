"""A study's folder: the plan that was frozen at its first launch, and the outcome of each run."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from dragoman.config import Layer, Record, Settings, describe_duration, explain, flatten
from dragoman.errors import DragomanError
from dragoman.runtime.files import write_whole
from dragoman.storage.manifest import Direction
from dragoman.studies.trials import TrialResult
from dragoman.text.vocabulary import Vocabulary
from dragoman.training.run import Versioned
from dragoman.workflows.training.resuming import refusal

STUDY_VERSION = 2  # Raise it unless older files stay right, as they do when a new setting's default changes nothing.
PLAN, RUNS, OUTCOME = "study.json", "runs", "outcome.json"
VOCABULARY = f"{RUNS}/tokenizer.model"

Stored = TypeVar("Stored", bound=BaseModel)


class StudyRequest(Record):
    """What a command asked for, less the rows and seeds, which may change from one launch to the next."""

    study: str
    direction: Direction
    corpus_fingerprint: str
    preset: str | None
    pairs: int | None
    settings: Layer  # Those that were given, the budget among them.


class Plan(Record):
    version: int = STUDY_VERSION
    request: StudyRequest
    pairs: int  # How many of the corpus's to use.
    base: Settings  # Its budget is in steps.
    auto: Settings | None = None  # What `auto` would train in its place. Plans of version 1 have none.
    flops: float = 1.0  # About what those steps cost, once they have been counted.
    packed: bool = False  # It began on a GPU, so its Transformers train on packed batches.

    @property
    def steps(self) -> int:
        return self.base.training.steps or 1


def read_plan(folder: Path) -> Plan | None:
    path, remedy = folder / PLAN, "Restore the file, or choose another --out."
    if not path.exists():
        return None
    if _read(path, Versioned, remedy).version > STUDY_VERSION:
        raise DragomanError(f"{path} was written by a later Dragoman. Upgrade this one to resume it.")
    return _read(path, Plan, remedy)


def check_resumable(folder: Path, plan: Plan, request: StudyRequest) -> None:
    """Refuse a request that changes what was asked for at first. It may leave that out."""
    old = flatten(plan.base.model_dump(exclude={"training": {"steps"}})) | {"--preset": "auto"} | _choices(plan.request)
    new = _choices(request)
    if changes := [key for key in new if new[key] != old.get(key)]:
        differences = (f"{key} = {_shown(key, old.get(key))}, not {_shown(key, new[key])}" for key in changes)
        raise refusal(folder, f"began with {'; '.join(differences)}", "study")
    if plan.request.corpus_fingerprint != request.corpus_fingerprint:
        raise refusal(folder, "began with other text", "study")


def read_outcomes(folder: Path) -> dict[str, TrialResult]:
    paths = sorted(folder.glob(f"{RUNS}/*/{OUTCOME}"))
    outcomes = (_read(path, TrialResult, "Delete its folder, and the run will be made again.") for path in paths)
    return {outcome.trial.name: outcome for outcome in outcomes}


def write_plan(folder: Path, plan: Plan, vocabulary: Vocabulary) -> None:
    write_whole(folder / VOCABULARY, vocabulary.serialized)
    write_record(folder / PLAN, plan)


def read_vocabulary(folder: Path) -> Vocabulary:
    try:
        return Vocabulary((folder / VOCABULARY).read_bytes())
    except (OSError, RuntimeError) as error:
        raise DragomanError(f"{folder / VOCABULARY} is missing or damaged. Copy it back from a run.") from error


def write_record(path: Path, record: BaseModel) -> None:
    write_whole(path, record.model_dump_json(indent=1) + "\n")


def _choices(request: StudyRequest) -> Layer:
    flags = {"study": request.study, "--from": request.direction.source, "--to": request.direction.target}
    optional = {"--preset": request.preset, "--pairs": request.pairs}
    return flags | {flag: value for flag, value in optional.items() if value} | request.settings


def _shown(key: str, value: Any) -> str:
    return "none" if value is None else describe_duration(value) if key == "training.time" else str(value)


def _read(path: Path, record: type[Stored], remedy: str) -> Stored:
    try:
        return record.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise DragomanError(f"{path} is damaged: {explain(error)[:200]}. {remedy}") from error
