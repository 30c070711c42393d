"""Check a command against the run that it is to resume, of which only the budget may grow."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from dragoman.config import (
    BUDGET_KEYS,
    Settings,
    TrainingConfig,
    describe_duration,
)
from dragoman.data.cleaning import clean_corpus
from dragoman.data.parts import Part
from dragoman.data.prepared import CleanCorpus
from dragoman.errors import DragomanError
from dragoman.presets import auto
from dragoman.training.run import Run
from dragoman.training.schedule import Budget
from dragoman.workflows.training import fine_tuning
from dragoman.workflows.training.launch import TrainingRequest

log = logging.getLogger(__name__)


def resumed_run(request: TrainingRequest, run: Run) -> tuple[Settings, CleanCorpus]:
    """Check a request against an existing run. The settings returned are the frozen ones, unless it is extended."""
    launch, folder = run.launch, request.folder
    if launch.init != fine_tuning.identity(request.trained):
        raise refusal(folder, f"was started {'with another' if launch.init else 'without'} --init")
    if request.languages != (launch.direction.source, launch.direction.target):
        raise refusal(folder, f"translates {launch.direction.source} to {launch.direction.target}")
    if request.both_directions != bool(launch.reverse):
        raise refusal(folder, f"was started {'with' if launch.reverse else 'without'} --both-directions")
    if request.preset not in (None, launch.preset):
        raise refusal(folder, f"has the preset {launch.preset}, not {request.preset}")
    settings = launch.settings.changed(*request.layers)
    if settings.training.accumulation is None:  # It was left to the device, which has chosen.
        settings = settings.changed({"training.accumulation": launch.settings.training.accumulation})
    if changes := launch.settings.differences(settings, ignoring=BUDGET_KEYS):
        raise refusal(folder, f"has {changes}")
    if settings != launch.settings and not run.finished:
        raise DragomanError(
            f"The run in {folder} is part-way through its budget of {describe_budget(launch.settings.training)}, which "
            "sets its learning rate. Finish it with that budget, and then give a larger one."
        )
    if settings != launch.settings and launch.preset == "auto":
        settings = settings.changed(auto.PLAIN_TRAINING, *request.layers)
        settings = settings.changed({"training.accumulation": launch.settings.training.accumulation})
    corpus = as_begun(
        request.parts, request.valid_parts, settings, lambda each: each.fingerprint == launch.corpus_fingerprint
    )
    if corpus.fingerprint != launch.corpus_fingerprint:
        changed = [name for name, digest in corpus.part_hashes.items() if digest not in launch.part_hashes]
        cause = f"{', '.join(changed[:3])} is new or changed" if changed else "a file is missing, or out of turn"
        raise refusal(folder, f"was started on other training or validation text: {cause}")
    if launch.settings.corpus.weights and launch.corpus_ends != tuple(corpus.ends.values()):
        raise refusal(folder, "has weights, and its files were divided differently among the corpora")
    return settings, corpus


def as_begun(
    parts: list[Part], valid_parts: list[Part] | None, settings: Settings, fits: Callable[[CleanCorpus], bool]
) -> CleanCorpus:
    """Return a corpus as it is read now or, if only that `fits` the run, as release 890f2ff read it."""
    corpus = clean_corpus(parts, valid_parts, settings.corpus)
    if not fits(corpus) and any(part.open_literally for part in (*parts, *(valid_parts or ()))):
        literal_parts, literal_valid = ([part.literal() for part in each or ()] for each in (parts, valid_parts))
        with suppress(DragomanError):
            if fits(earlier := clean_corpus(literal_parts, literal_valid, settings.corpus)):
                log.warning(
                    "This run goes on with its corpus as an earlier release read it. A new run reads it better."
                )
                return earlier
    return corpus


def extend(run: Run, settings: Settings, steps_per_epoch: int, folder: Path) -> None:
    """Give a finished run a larger budget, with a warm-up and decay of its own."""
    if not Budget.of(settings.training, steps_per_epoch, run.earlier).left(run.clock):
        raise DragomanError(
            f"The run in {folder} has trained for {run.clock.steps:,} steps ({run.clock.steps / steps_per_epoch:.1f} "
            f"epochs, {describe_duration(run.clock.seconds)}), and a budget of {describe_budget(settings.training)} "
            "counts those. Give a larger one, or another --out."
        )
    run.launch = run.launch.model_copy(update={"settings": settings})
    run.budget_start, run.finished, run.validations_since_best = run.clock, False, 0


def refusal(folder: Path, difference: str, what: str = "run") -> DragomanError:
    remedy = "Repeat its command to resume it, or choose another --out."
    return DragomanError(f"The {what} in {folder} {difference}. {remedy}")


def describe_budget(config: TrainingConfig) -> str:
    if config.time:
        return describe_duration(config.time)
    if config.flops:
        return f"{config.flops:.3g} FLOPs"
    amount, unit = (config.steps, "step") if config.steps else (config.epochs, "epoch")
    return f"{amount:,.10g} {unit}{'' if amount == 1 else 's'}"
