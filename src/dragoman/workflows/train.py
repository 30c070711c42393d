"""Train a model folder from a corpus."""

import json
import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import Unpack

from dragoman.config import BUDGET_KEYS, Layer
from dragoman.data.encoding import cached_vocabulary
from dragoman.data.pair_file import sample_of
from dragoman.data.prepared import CleanCorpus
from dragoman.errors import DragomanError, need_extra
from dragoman.evaluation.calibration import calibrate
from dragoman.interop.locate import model_folder
from dragoman.options import TrainingOptions, with_defaults
from dragoman.presets import preset_name
from dragoman.protect.masking import mask
from dragoman.runtime.devices import choose_device
from dragoman.runtime.files import PathLike, user_path
from dragoman.runtime.folders import locked_folder
from dragoman.storage.calibration import Calibration, read_calibration, write_calibration
from dragoman.storage.folder import StoredModel, load_model
from dragoman.storage.manifest import Direction
from dragoman.storage.tokenizers import Vocabularies
from dragoman.text.languages import checked_direction
from dragoman.training.checkpoints import CHECKPOINTS, RESUME, read_checkpoint
from dragoman.training.curve import TensorBoardWriter
from dragoman.training.distributed.process_group import ProcessGroup, open_process_group
from dragoman.training.distributed.protocol import DistributedStep, ReplicaConfig, dismiss_workers, run_worker
from dragoman.training.run import Run
from dragoman.training.schedule import Budget
from dragoman.training.step import precision_on
from dragoman.training.trainer import Progress, Trainer
from dragoman.translation.familiarity import SAMPLE_SENTENCES, familiar_hashes
from dragoman.workflows import fine_tuning, launch
from dragoman.workflows.assembly import as_loaded, make_sampler, make_validator, new_model
from dragoman.workflows.report import TrainingReport, write_report

log = logging.getLogger(__name__)

WORTH_COMPILING = {"steps": 10_000, "seconds": 1800, "flops": 1e17}  # Compiling takes minutes.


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
    source, target = checked_direction(options["source"], options["target"])
    init, preset, tensorboard = options["init"], options["preset"], options["tensorboard"]
    if init and preset:
        raise DragomanError("--init has a recipe of its own. Leave out --preset, and change settings with --set.")
    if tensorboard:
        need_extra("--tensorboard", "tensorboard", "tensorboard")
    with open_process_group(choose_device(options["device"]), options["processes"]) as group, ExitStack() as stack:
        if group.rank:
            return TrainingReport(**json.loads(run_worker(group)))
        layers, direction = launch.user_layers(options), Direction(source=source, target=target)
        init_folder = model_folder(init) if init else None
        trained = load_model(init_folder, choose_device("cpu")) if init_folder else None
        request = launch.TrainingRequest(
            *launch.locate_corpus(corpus, options),
            direction=fine_tuning.direction_in(trained.manifest, source, target) if trained else direction,
            trained=trained,
            init=init_folder,
            preset=preset and preset_name(preset),
            layers=layers,
            folder=user_path(options["out"]),
        )
        stack.enter_context(locked_folder(request.folder, "run", record=CHECKPOINTS, private=RESUME))
        writer = stack.enter_context(closing(TensorBoardWriter(user_path(tensorboard)))) if tensorboard else None
        report = _train_on_rank_0(request, group, options["compile"], writer, progress or (lambda _: None))
        dismiss_workers(group, json.dumps(asdict(report)))
        return report


def _train_on_rank_0(
    request: launch.TrainingRequest,
    group: ProcessGroup,
    compile: bool | None,
    writer: TensorBoardWriter | None,
    progress: Callable[[Progress], None],
) -> TrainingReport:
    trained, folder, checkpoint = request.trained, request.folder, read_checkpoint(request.folder)
    run, asked, corpus = launch.resumed_run(request, checkpoint.run) if checkpoint else launch.new_run(request, group)
    known = trained.vocabularies.source if trained else checkpoint.vocabulary if checkpoint else None
    vocabulary = known or cached_vocabulary(corpus, asked.vocabulary, asked.corpus.stand_ins)
    vocabularies = trained.vocabularies if trained else Vocabularies(vocabulary, vocabulary)
    sampler, dropped = make_sampler(corpus, vocabularies, request.direction, asked)
    if asked != run.launch.settings:
        launch.extend(run, asked, sampler.steps_per_epoch, folder)
    if trained:
        model = fine_tuning.model_to_tune(trained, run.launch, sampler.longest_source)
    else:
        model = new_model(run.launch, vocabulary, sampler.longest_source, None if checkpoint else sampler)
    model.network.to(group.device)
    validator = make_validator(model, corpus.valid, protect=bool(asked.corpus.stand_ins))
    familiar = _familiar(corpus, request.init)  # Now, while the cache is sure to have the corpus.
    if compile is None:
        budget = Budget.of(asked.training, sampler.steps_per_epoch)
        compile = group.device.type == "cuda" and budget.amount >= WORTH_COMPILING[budget.unit]
    replica = ReplicaConfig(manifest=model.manifest, training=asked.training, compiled=compile)

    with replica.thread_pool(group) as pool:
        training_step = DistributedStep(model.network, replica, sampler, pool, group)
        where = f"{group.device.type} in {precision_on(group.device, asked.training)}{', compiled' * compile}"
        _log_start(run, model, where + (f", in {group.size} processes" if group.size > 1 else ""), request.layers)
        trainer = Trainer(run, model, training_step, sampler, validator, folder, writer, corpus.valid_sets)
        if checkpoint:
            trainer.restore(checkpoint.tensors)
        try:
            trainer.train(progress)
        except KeyboardInterrupt:
            if any(folder.glob(CHECKPOINTS)):
                write_report(trainer, corpus.held_out, dropped)
                write_calibration(folder, Calibration(familiar=familiar))
                log.info(f"Stopped. The model in {folder} is usable, and the same command resumes its training.")
            raise
    if run.best and not run.best.step:
        log.warning(
            f"Nothing validated better than the model of --init, so {folder} has its weights unchanged. Try more "
            "pairs, or a lower training.learning_rate."
        )
    report = write_report(trainer, corpus.held_out, dropped)
    log.info("Calibrating the confidence on the validation set.")
    write_calibration(folder, calibrate(as_loaded(load_model(folder, group.device)), corpus.valid, familiar))
    return report


def _familiar(corpus: CleanCorpus, init: Path | None) -> frozenset[int] | None:
    """Return the words and word pairs that the model will know well. Those of a published model can't be told."""
    known = read_calibration(init).familiar if init else frozenset()
    sources = (mask(pair.source).text for pair in sample_of(corpus.train, SAMPLE_SENTENCES))
    return None if known is None else known | familiar_hashes(sources)


def _log_start(run: Run, model: StoredModel, where: str, layers: Sequence[Layer]) -> None:
    shape, config = run.launch.settings.model, run.launch.settings.training
    log.info(
        f"Preset {run.launch.preset}: {shape.encoder_layers}+{shape.decoder_layers} layers, d_model {shape.d_model}, "
        f"d_ff {shape.d_ff}, {shape.heads} heads, {model.manifest.vocabulary_size:,} pieces, dropout {shape.dropout:g} "
        f"({model.parameters:,} parameters); {config.optimizer.title()} on "
        f"{config.batch_tokens:,} tokens a step, on the {where}."
    )
    budget = launch.describe_budget(config)
    if run.finished:
        log.info(f"This run has finished its budget of {budget}. Give a larger one to train it further.")
    elif run.clock.steps:
        log.info(f"Resuming from step {run.clock.steps:,}, towards a budget of {budget} in all.")
    elif any(layer.get(key) for layer in layers for key in BUDGET_KEYS):
        log.info(f"The budget is {budget}.")
    else:
        log.info(f"No budget was given, so it is {budget}. Choose your own with --time, --steps or --epochs.")
