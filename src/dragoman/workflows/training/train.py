"""Train a model folder from a corpus: request, plan, prepare, assemble, train, report."""

import json
import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import asdict, replace
from typing import Unpack

import torch

from dragoman.notebook.progress import progress_or_bar
from dragoman.options import TrainingOptions, with_defaults
from dragoman.runtime.devices import choose_device
from dragoman.runtime.files import PathLike, user_path
from dragoman.runtime.folders import locked_folder
from dragoman.storage.calibration import Calibration
from dragoman.storage.manifest import Manifest
from dragoman.training.checkpoints import CHECKPOINTS, RESUME, read_checkpoint
from dragoman.training.curve import TensorBoardWriter
from dragoman.training.distributed.process_group import ProcessGroup, open_process_group
from dragoman.training.distributed.protocol import dismiss_workers, run_worker
from dragoman.training.trainer import StepProgress
from dragoman.workflows.training.assembly import assemble
from dragoman.workflows.training.confidence import calibrate_directions, initial_calibrations, write_calibrations
from dragoman.workflows.training.model_card import write_card
from dragoman.workflows.training.plan import Plan
from dragoman.workflows.training.planning import new_plan, resumed_plan
from dragoman.workflows.training.preparing import prepare
from dragoman.workflows.training.report import TrainingReport, make_report
from dragoman.workflows.training.request import TrainingRequest, check_options, make_request
from dragoman.workflows.training.side_by_side import measure_model

log = logging.getLogger(__name__)


def train(
    corpus: PathLike | Sequence[PathLike],
    *,
    progress: Callable[[StepProgress], None] | None = None,
    **options: Unpack[TrainingOptions],
) -> TrainingReport:
    """Train a translator from `source` to `target` into the folder `out`, or resume the run that is there.

    `progress` is called after each step, in place of a notebook's bar. Messages go to the `dragoman` logger. Ctrl-C
    saves, and then raises KeyboardInterrupt. Under torchrun, each process returns the report.
    """
    options = with_defaults(TrainingOptions, options)
    check_options(options)
    with open_process_group(choose_device(options["device"]), options["processes"]) as group:
        if group.rank:
            return TrainingReport(**json.loads(run_worker(group)))
        request = make_request(corpus, options)
        with (
            locked_folder(request.folder, "run", record=CHECKPOINTS, private=RESUME),
            _open_tensorboard(options["tensorboard"]) as tensorboard,
            progress_or_bar(progress) as show,
        ):
            report = _train_on_rank_0(request, group, show, tensorboard)
            dismiss_workers(group, json.dumps(asdict(report)))
            return report


def _train_on_rank_0(
    request: TrainingRequest,
    group: ProcessGroup,
    progress: Callable[[StepProgress], None],
    tensorboard: TensorBoardWriter | None,
) -> TrainingReport:
    plan = _plan(request, group, progress)
    # These read the corpus, so they are made now: the cache may be cleared during a long run.
    calibrations = initial_calibrations(plan, request.init)
    data = prepare(plan.corpus, plan.builder.vocabularies, plan.run.launch.directions, plan.settings)
    with assemble(plan, data, group, tensorboard) as trainer:
        manifest = trainer.model.manifest
        try:
            trainer.train(progress)
        except KeyboardInterrupt:
            _leave_usable(plan, make_report(plan, data.counts, trainer), manifest, calibrations)
            raise
    report = make_report(plan, data.counts, trainer)
    del trainer, data  # This frees the optimiser's state and the corpus's ids.

    _finish_folder(plan, report, manifest, calibrations, group.device)
    if request.teacher:
        log.info("Setting the student beside its teacher.")
        valid = plan.corpus.original.valid
        teacher = measure_model(request.teacher.folder, request.languages, valid, group.device)
        student = measure_model(plan.folder, request.languages, valid, group.device)
        report = replace(report, teacher=teacher, student=student)
        write_card(plan.folder, plan.run, report, manifest)
    return report


def _plan(request: TrainingRequest, group: ProcessGroup, progress: Callable[[StepProgress], None]) -> Plan:
    checkpoint = read_checkpoint(request.folder)
    if checkpoint:
        return resumed_plan(request, checkpoint, group, progress)
    return new_plan(request, group, progress)


def _open_tensorboard(folder: PathLike | None) -> AbstractContextManager[TensorBoardWriter | None]:
    if not folder:
        return nullcontext()
    return closing(TensorBoardWriter(user_path(folder)))


def _leave_usable(plan: Plan, report: TrainingReport, manifest: Manifest, calibrations: list[Calibration]) -> None:
    """Complete the folder of an interrupted run, if it has saved anything."""
    if not any(plan.folder.glob(CHECKPOINTS)):
        return
    write_card(plan.folder, plan.run, report, manifest)
    write_calibrations(plan.folder, calibrations)
    log.info(f"Stopped. The model in {plan.folder} is usable, and the same command resumes its training.")


def _finish_folder(
    plan: Plan, report: TrainingReport, manifest: Manifest, calibrations: list[Calibration], device: torch.device
) -> None:
    """Complete the folder of a finished run, with its model card and the calibration of its confidence."""
    if report.best_step == 0:
        log.warning(
            f"Nothing validated better than the model of --init, so {plan.folder} has its weights unchanged. Try more "
            "pairs, or a lower training.learning_rate."
        )
    write_card(plan.folder, plan.run, report, manifest)
    log.info("Calibrating the confidence on the validation set.")
    write_calibrations(plan.folder, calibrate_directions(plan.folder, plan.corpus.original.valid, calibrations, device))
