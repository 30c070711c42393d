"""Train a model folder from a corpus."""

import json
import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from typing import Unpack

from dragoman.data.augmentation import augmented
from dragoman.data.prepared import count_seen
from dragoman.errors import DragomanError, need_extra
from dragoman.interop.locate import model_folder, warn_of_limits
from dragoman.options import TrainingOptions, with_defaults
from dragoman.presets import preset_name
from dragoman.runtime.devices import choose_device
from dragoman.runtime.files import PathLike, listed, user_path
from dragoman.runtime.folders import locked_folder
from dragoman.storage.folder import load_model
from dragoman.storage.manifest import read_manifest
from dragoman.text.languages import checked_direction
from dragoman.training.checkpoints import CHECKPOINTS, RESUME, read_checkpoint
from dragoman.training.curve import TensorBoardWriter
from dragoman.training.distributed.process_group import open_process_group
from dragoman.training.distributed.protocol import dismiss_workers, run_worker
from dragoman.training.trainer import Progress
from dragoman.workflows.training import launch
from dragoman.workflows.training.confidence import calibrated, uncalibrated, write_calibrations
from dragoman.workflows.training.fitting import Fitter
from dragoman.workflows.training.launch import TrainingRequest
from dragoman.workflows.training.made_pairs import make_pairs
from dragoman.workflows.training.phases import read_phases, with_first_settings
from dragoman.workflows.training.report import TrainingReport, report_of, write_card
from dragoman.workflows.training.resuming import resumed_run
from dragoman.workflows.training.side_by_side import measure

log = logging.getLogger(__name__)


def train(
    corpus: PathLike | Sequence[PathLike],
    *,
    progress: Callable[[Progress], None] | None = None,
    **options: Unpack[TrainingOptions],
) -> TrainingReport:
    """Train a translator from `source` to `target` into the folder `out`, or resume the run that is there.

    `progress` is called after each step, and messages go to the `dragoman` logger. Ctrl-C saves, and then raises
    KeyboardInterrupt. Under torchrun, each process returns the report.
    """
    options = with_defaults(TrainingOptions, options)
    checked_direction(options["source"], options["target"])
    if options["init"] and options["preset"]:
        raise DragomanError("--init has a recipe of its own. Leave out --preset, and change settings with --set.")
    if options["source_text"] and not options["teacher"]:
        raise DragomanError("--source-text is for a teacher to translate. Add --teacher MODEL.")
    if tensorboard := options["tensorboard"]:
        need_extra("--tensorboard", "tensorboard", "tensorboard")
    with open_process_group(choose_device(options["device"]), options["processes"]) as group, ExitStack() as stack:
        if group.rank:
            return TrainingReport(**json.loads(run_worker(group)))
        request = _request(corpus, options)
        stack.enter_context(locked_folder(request.folder, "run", record=CHECKPOINTS, private=RESUME))
        writer = stack.enter_context(closing(TensorBoardWriter(user_path(tensorboard)))) if tensorboard else None
        report = _train_on_rank_0(request, Fitter(group, options["compile"], progress or (lambda _: None)), writer)
        dismiss_workers(group, json.dumps(asdict(report)))
        return report


def _request(corpus: PathLike | Sequence[PathLike], options: TrainingOptions) -> TrainingRequest:
    """Find a command's files and models."""
    languages, layers = checked_direction(options["source"], options["target"]), launch.user_layers(options)
    parts, init, teacher, non_commercial = launch.locate_corpus(corpus, options), None, None, False
    if name := options["init"]:
        warn_of_limits(name, read_manifest(init := model_folder(name)), is_to_be_tuned=True)
    if name := options["teacher"]:
        warn_of_limits(name, manifest := read_manifest(teacher := model_folder(name)))
        non_commercial = manifest.non_commercial
        if not manifest.matching(*languages):
            wanted = "{} to {}".format(*languages)
            raise DragomanError(
                f"The teacher translates {manifest.describe_directions()}, not {wanted}. Choose another."
            )
    return TrainingRequest(
        *parts,
        languages=languages,
        both_directions=options["both_directions"],
        trained=load_model(init, choose_device("cpu")) if init else None,
        init=init,
        preset=options["preset"] and preset_name(options["preset"]),
        layers=layers,
        folder=user_path(options["out"]),
        teacher=teacher,
        source_text=list(map(user_path, listed(options["source_text"]))),
        target_text=list(map(user_path, listed(options["target_text"]))),
        encoding=options["encoding"],
        non_commercial=non_commercial,
    )


def _train_on_rank_0(request: TrainingRequest, fitter: Fitter, writer: TensorBoardWriter | None) -> TrainingReport:
    folder, device = request.folder, fitter.group.device
    checkpoint, phases = read_checkpoint(folder), read_phases(folder)
    if checkpoint:
        asked, own = resumed_run(request, checkpoint.run)
    else:
        request = with_first_settings(request, phases) if phases else request
        own = launch.first_reading(request, device)
    try:
        made = make_pairs(request, own, phases, not checkpoint, device, fitter.fit)
    except KeyboardInterrupt:
        log.info("Stopped while making pairs. The same command resumes there.")
        raise
    corpus = augmented(own, made.pairs, request.both_directions)
    run = checkpoint.run if checkpoint else launch.new_run(request, own, corpus, fitter.group, made.spent)
    asked = asked if checkpoint else run.launch.settings
    if request.both_directions and (seen := count_seen([pair.target for pair in own.valid], corpus.fingerprint)):
        log.warning(f"In the other direction, {seen:,} of {len(own.valid):,} validation sentences are also trained on.")
    first = uncalibrated(own, made.pairs, run.launch.directions, request.init)  # Now, while the cache has the corpus.

    with fitter.trainer(request, run, asked, corpus, checkpoint, writer) as (trainer, counts):
        try:
            trainer.train(fitter.progress)
        except KeyboardInterrupt:
            if any(folder.glob(CHECKPOINTS)):
                write_card(folder, run, report_of(trainer, own.held_out, counts, made.reports), trainer.model.manifest)
                write_calibrations(folder, first)
                log.info(f"Stopped. The model in {folder} is usable, and the same command resumes its training.")
            raise
    report, manifest = report_of(trainer, own.held_out, counts, made.reports), trainer.model.manifest
    del trainer  # With it goes the optimiser's state.
    if run.best and not run.best.step:
        log.warning(
            f"Nothing validated better than the model of --init, so {folder} has its weights unchanged. Try more "
            "pairs, or a lower training.learning_rate."
        )
    write_card(folder, run, report, manifest)
    log.info("Calibrating the confidence on the validation set.")
    write_calibrations(folder, calibrated(folder, own.valid, first, device))
    if request.teacher:
        log.info("Setting the student beside its teacher.")
        teacher, student = (measure(each, request.languages, own.valid, device) for each in (request.teacher, folder))
        write_card(folder, run, report := replace(report, teacher=teacher, student=student), manifest)
    return report
