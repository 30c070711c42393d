"""Check a command against the run that it is to resume, of which only the budget may grow."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from dragoman.config import BUDGET_KEYS, CorpusConfig, Settings, describe_duration
from dragoman.data.cleaning import clean_corpus
from dragoman.data.prepared import CleanCorpus
from dragoman.errors import DragomanError
from dragoman.model.signature import have_changed
from dragoman.plugins import describe_plugins
from dragoman.presets import auto
from dragoman.training.plugin_checks import check_plugins
from dragoman.training.run import Launch, Run
from dragoman.training.schedule import Budget
from dragoman.workflows.training.budgets import describe_budget
from dragoman.workflows.training.request import CorpusFiles, TrainingRequest

log = logging.getLogger(__name__)

SHOWN_FILES = 3  # An error names at most this many of the files that have changed.


def resumed_settings(request: TrainingRequest, run: Run) -> Settings:
    """Check a request against an existing run. Return the run's frozen settings, unless it gets a larger budget."""
    _check_options(request, run.launch)
    frozen = run.launch.settings
    same_passes = {"training.accumulation": frozen.training.accumulation}
    settings = frozen.with_layers(*request.layers)
    if settings.training.accumulation is None:  # It was left to the device, which has chosen.
        settings = settings.with_layers(same_passes)
    changes = frozen.differences(settings, ignoring=BUDGET_KEYS)
    if changes:
        raise mismatch_error(request.folder, f"has {changes}")
    if settings == frozen:
        return settings

    if not run.finished:
        raise DragomanError(
            f"The run in {request.folder} is part-way through its budget of {describe_budget(frozen.training)}, which "
            "sets its learning rate. Finish it with that budget, and then give a larger one."
        )
    if run.launch.preset == "auto":  # What `auto` chose for a short run doesn't suit a longer run.
        settings = settings.with_layers(auto.PLAIN_TRAINING, *request.layers).with_layers(same_passes)
    return settings


def _check_options(request: TrainingRequest, launch: Launch) -> None:
    folder = request.folder
    if launch.init != request.initial_checksum():
        if launch.init:
            raise mismatch_error(folder, "was started with another --init")
        raise mismatch_error(folder, "was started without --init")
    if request.languages != (launch.direction.source, launch.direction.target):
        raise mismatch_error(folder, f"translates {launch.direction.source} to {launch.direction.target}")
    if launch.reverse and not request.both_directions:
        raise mismatch_error(folder, "was started with --both-directions")
    if request.both_directions and not launch.reverse:
        raise mismatch_error(folder, "was started without --both-directions")
    if request.preset not in (None, launch.preset):
        raise mismatch_error(folder, f"has the preset {launch.preset}, not {request.preset}")


def check_resumed_plugins(run: Run, folder: Path) -> None:
    """Check a run's plugins again, and refuse a class that has been changed since the run began."""
    config = run.launch.settings.model
    check_plugins(config, device_packs=False)
    if have_changed(config, run.plugin_signature):
        raise DragomanError(
            f"The plugin {describe_plugins(config)} computes something else than when the run in {folder} began. "
            "Restore its class, or train into another --out. To go on from these weights, give that folder to --init."
        )


def resumed_corpus(request: TrainingRequest, launch: Launch, settings: Settings) -> CleanCorpus:
    """Return the request's corpus, and refuse it unless it is the one that the run began with."""
    corpus = reread_corpus(request.files, settings.corpus, lambda read: read.fingerprint == launch.corpus_fingerprint)
    if corpus.fingerprint != launch.corpus_fingerprint:
        changed_files = [name for name, digest in corpus.part_hashes.items() if digest not in launch.part_hashes]
        cause = "a file is missing, or out of turn"
        if changed_files:
            cause = f"{', '.join(changed_files[:SHOWN_FILES])} is new or changed"
        raise mismatch_error(request.folder, f"was started on other training or validation text: {cause}")
    if launch.settings.corpus.weights and launch.corpus_ends != tuple(corpus.ends.values()):
        raise mismatch_error(request.folder, "has weights, and its files were divided differently among the corpora")
    return corpus


def reread_corpus(files: CorpusFiles, config: CorpusConfig, is_expected: Callable[[CleanCorpus], bool]) -> CleanCorpus:
    """Read the corpus of a run that is being resumed.

    If today's readers don't give the expected text, but the readers of release 890f2ff do, return that older reading.
    """
    corpus = clean_corpus(files.parts, files.valid_parts, config)
    valid_parts = files.valid_parts or []
    had_other_reader = any(part.open_legacy for part in [*files.parts, *valid_parts])
    if is_expected(corpus) or not had_other_reader:
        return corpus
    with suppress(DragomanError):
        old_reading = clean_corpus(
            [part.as_legacy() for part in files.parts], [part.as_legacy() for part in valid_parts], config
        )
        if is_expected(old_reading):
            log.warning("This run goes on with its corpus as an earlier release read it. A new run reads it better.")
            return old_reading
    return corpus


def extend_budget(run: Run, settings: Settings, steps_per_epoch: int, folder: Path) -> None:
    """Give a finished run a larger budget, with a warm-up and decay of its own."""
    if not Budget.from_config(settings.training, steps_per_epoch, run.earlier).left(run.clock):
        raise DragomanError(
            f"The run in {folder} has trained for {run.clock.steps:,} steps ({run.clock.steps / steps_per_epoch:.1f} "
            f"epochs, {describe_duration(run.clock.seconds)}), and a budget of {describe_budget(settings.training)} "
            "counts those. Give a larger one, or another --out."
        )
    run.launch = run.launch.model_copy(update={"settings": settings})
    run.budget_start = run.clock
    run.finished = False
    run.validations_since_best = 0


def mismatch_error(folder: Path, difference: str, what: str = "run") -> DragomanError:
    """Return the error for a command that differs from the run or study in its folder."""
    remedy = "Repeat its command to resume it, or choose another --out."
    return DragomanError(f"The {what} in {folder} {difference}. {remedy}")
