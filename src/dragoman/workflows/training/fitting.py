"""Take one model through its training: assemble its parts, restore any checkpoint, and run the trainer."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace

from dragoman.config import BUDGET_KEYS, Layer, Settings, describe_duration
from dragoman.data.augmentation import turned
from dragoman.data.encoding import cached_vocabulary
from dragoman.data.prepared import CleanCorpus
from dragoman.formats.pairs import Pair
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import Direction
from dragoman.storage.tokenizers import Vocabularies
from dragoman.text.extension import extended
from dragoman.training.checkpoints import Checkpoint, read_checkpoint
from dragoman.training.curve import TensorBoardWriter
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.distributed.protocol import ReplicaConfig, leading_step
from dragoman.training.hardware import is_worth_compiling, packs
from dragoman.training.run import Run
from dragoman.training.schedule import Budget, Clock
from dragoman.training.step import precision_on
from dragoman.training.trainer import Progress, Trainer
from dragoman.workflows.training import fine_tuning, launch, resuming
from dragoman.workflows.training.assembly import PairCounts, make_sampler, make_validator, new_model
from dragoman.workflows.training.extending import added_rows, with_pieces
from dragoman.workflows.training.launch import TrainingRequest

log = logging.getLogger(__name__)

MIN_USEFUL_CHRF = 20


@dataclass(frozen=True)
class Fitter:
    """A fitter has what all the models of one command share."""

    group: ProcessGroup
    compile: bool | None
    progress: Callable[[Progress], None]

    @contextmanager
    def trainer(
        self,
        request: TrainingRequest,
        run: Run,
        asked: Settings,
        corpus: CleanCorpus,
        checkpoint: Checkpoint | None,
        writer: TensorBoardWriter | None = None,
    ) -> Iterator[tuple[Trainer, PairCounts]]:
        """Yield a trainer that is ready to go on with `run`, under the `asked` budget."""
        group, added = self.group, run.launch.added_pieces
        trained = request.trained and with_pieces(request.trained, added)
        if trained:
            vocabularies = trained.vocabularies
        else:
            learned = (
                checkpoint.vocabulary
                if checkpoint
                else cached_vocabulary(corpus, asked.vocabulary, asked.corpus.stand_ins)
            )
            vocabularies = Vocabularies(*[extended(learned, added)] * 2)
        packing = run.packing if checkpoint else packs(group.device)
        sampler, counts = make_sampler(corpus, vocabularies, run.launch.directions, asked, packing)
        run.packing = sampler.packing
        if asked != run.launch.settings:
            resuming.extend(run, asked, sampler.steps_per_epoch, request.folder)
        if trained:
            model = fine_tuning.model_to_tune(trained, run.launch, sampler.longest_source)
        else:
            model = new_model(run.launch, vocabularies.source, sampler.longest_source, None if checkpoint else sampler)
        non_commercial = model.manifest.non_commercial or request.non_commercial
        changes = {"corpus_fingerprint": corpus.fingerprint, "non_commercial": non_commercial}
        model = replace(model, manifest=model.manifest.model_copy(update=changes))
        model.network.to(group.device)
        validators = [
            make_validator(model, pairs, protect=bool(asked.corpus.stand_ins), direction=direction)
            for direction, pairs in by_direction(corpus.valid, run.launch.directions)
        ]
        budget = Budget.of(asked.training, sampler.steps_per_epoch)
        compile = is_worth_compiling(group.device, budget) if self.compile is None else self.compile
        compile = compile and not run.finished
        new_rows = added_rows(request.trained, model) if request.trained else {}
        replica = ReplicaConfig(manifest=model.manifest, training=asked.training, compiled=compile, new_rows=new_rows)
        _log_start(run, model, _describe_hardware(run, group, compile), request.layers)
        if run.packing and asked.training.sampled_softmax:
            log.info("Packed batches score the whole vocabulary, so training.sampled_softmax isn't used.")
        if run.packing and compile:
            log.info("Compiling the step, which takes up to a minute. The budget doesn't count that.")
        with leading_step(model.network, replica, sampler, group) as step:
            trainer = Trainer(run, model, step, sampler, validators, request.folder, writer, corpus.valid_sets)
            if checkpoint:
                trainer.restore(checkpoint.tensors)
            yield trainer, counts

    def fit(self, request: TrainingRequest, corpus: CleanCorpus) -> Clock:
        """Train a model that only serves to make pairs, or resume it, and return what that has cost."""
        checkpoint = read_checkpoint(request.folder)
        run = checkpoint.run if checkpoint else launch.new_run(request, corpus, corpus, self.group, Clock())
        if request.trained:  # Training changes the weights in place, and the next model starts from them too.
            request = replace(request, trained=replace(request.trained, network=deepcopy(request.trained.network)))
        with self.trainer(request, run, run.launch.settings, corpus, checkpoint) as (trainer, _):
            trainer.train(self.progress)
        if run.best and run.best.chrf < MIN_USEFUL_CHRF:
            log.warning(
                f"The reverse model has a chrF of only {run.best.chrf:.0f}, so its translations may do more harm than "
                "good. Give it a larger budget or more pairs, or leave out --target-text."
            )
        return run.clock


def by_direction(pairs: Sequence[Pair], directions: Sequence[Direction]) -> list[tuple[Direction, Sequence[Pair]]]:
    """Return a model's one or two directions, each with these pairs as it reads them."""
    return [(each, list(turned(pairs)) if index else pairs) for index, each in enumerate(directions)]


def _describe_hardware(run: Run, group: ProcessGroup, compiled: bool) -> str:
    parts = [f"{group.device.type} in {precision_on(group.device, run.launch.settings.training)}"]
    if run.packing:
        parts.append("packed")
    if compiled:
        parts.append("compiled")
    if group.size > 1:
        parts.append(f"in {group.size} processes")
    return ", ".join(parts)


def _log_start(run: Run, model: StoredModel, where: str, layers: Sequence[Layer]) -> None:
    shape, config = run.launch.settings.model, run.launch.settings.training
    log.info(
        f"Preset {run.launch.preset}: {shape.encoder_layers}+{shape.decoder_layers} layers, d_model {shape.d_model}, "
        f"d_ff {shape.d_ff}, {shape.heads} heads, {model.manifest.vocabulary_size:,} pieces, dropout {shape.dropout:g} "
        f"{f'with R-Drop at {config.r_drop:g} ' if config.r_drop else ''}"
        f"({model.parameters:,} parameters); {config.optimizer.title()} on "
        f"{config.batch_tokens:,} tokens a step, on the {where}."
    )
    budget = resuming.describe_budget(config)
    if run.earlier.seconds and not config.epochs:
        budget += f", with the {describe_duration(run.earlier.seconds)} that making pairs took"
    if run.finished:
        log.info(f"This run has finished its budget of {budget}. Give a larger one to train it further.")
    elif run.clock.steps:
        log.info(f"Resuming from step {run.clock.steps:,}, towards a budget of {budget} in all.")
    elif any(layer.get(key) for layer in layers for key in BUDGET_KEYS):
        log.info(f"The budget is {budget}.")
    else:
        log.info(f"No budget was given, so it is {budget}. Choose your own with --time, --steps or --epochs.")
