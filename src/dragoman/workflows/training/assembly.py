"""Assemble a trainer from a plan and its data: the batch sampler, the model, the validators and the training step."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from dragoman.config import Settings, describe_duration
from dragoman.data.augmentation import reverse_pairs
from dragoman.data.packing import Packing, choose_packing
from dragoman.data.sampler import BatchSampler
from dragoman.data.token_store import Integers
from dragoman.evaluation.validator import Validator
from dragoman.formats.pairs import Pair
from dragoman.inference.backends.cuda import make_backend
from dragoman.inference.loading import LoadedModel
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import Direction
from dragoman.training.curve import TensorBoardWriter
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.distributed.protocol import ReplicaConfig, leading_step
from dragoman.training.hardware import is_worth_compiling
from dragoman.training.schedule import Budget
from dragoman.training.step import precision_on
from dragoman.training.trainer import Trainer
from dragoman.training.validation import ValidationSuite
from dragoman.translation.translator import Translator
from dragoman.workflows.training.budgets import describe_budget
from dragoman.workflows.training.plan import ModelPlan
from dragoman.workflows.training.preparing import TrainingData
from dragoman.workflows.training.resuming import extend_budget

log = logging.getLogger(__name__)


@contextmanager
def assemble(
    plan: ModelPlan, data: TrainingData, group: ProcessGroup, tensorboard: TensorBoardWriter | None = None
) -> Iterator[Trainer]:
    """Yield a trainer that is ready to go on with the plan's run. Its workers live until the block ends."""
    sampler = _make_sampler(plan, data)
    if plan.settings != plan.run.launch.settings:  # A budget in epochs has a size only now that there are batches.
        extend_budget(plan.run, plan.settings, sampler.steps_per_epoch, plan.folder)
    model = _make_model(plan, data, sampler)
    model.network.to(group.device)
    validation_suite = _make_validation_suite(plan, data, model)
    replica = ReplicaConfig(
        manifest=model.manifest,
        training=plan.settings.training,
        compiled=_should_compile(plan, sampler, group),
        new_rows=plan.builder.new_rows,
    )
    _log_start(plan, model, group, replica.compiled)
    with leading_step(model.network, replica, sampler, group) as step:
        trainer = Trainer(plan.run, model, step, sampler, validation_suite, plan.folder, tensorboard)
        if plan.state:
            trainer.restore(plan.state)
        yield trainer


def _make_sampler(plan: ModelPlan, data: TrainingData) -> BatchSampler:
    settings = plan.settings
    # The packed batches' shapes are chosen once, and the run's record keeps them.
    if plan.packed and not plan.run.packing:
        plan.run.packing = packing_for(data.store.lengths[data.pairs], settings)
    sampler = BatchSampler(
        data.store,
        data.pairs,
        batch_tokens=settings.training.batch_tokens,
        accumulation=settings.training.accumulation or 1,
        seed=settings.training.seed,
        mix=data.mix,
        joined=settings.corpus.joined,
        prefix_tokens=len(plan.run.launch.direction.prefix),
        packing=plan.run.packing,
    )
    if settings.corpus.weights:
        repeats = ", ".join(f"{times:.3g}" for times in sampler.repeats[: len(settings.corpus.weights)])
        log.info(f"By their weights, an epoch goes through the corpora {repeats} times.")
    return sampler


def packing_for(lengths: Integers, settings: Settings) -> Packing:
    """Choose the shapes of packed batches, for pairs of these `[pairs, side]` lengths."""
    pass_tokens = settings.training.batch_tokens // (settings.training.accumulation or 1)
    return choose_packing(lengths, pass_tokens, moves_tag=settings.model.start == "language")


def _make_model(plan: ModelPlan, data: TrainingData, sampler: BatchSampler) -> StoredModel:
    model = plan.builder.build(plan.run.launch, sampler)
    changes = {
        "corpus_fingerprint": data.fingerprint,  # It covers any made and reversed pairs too.
        "non_commercial": model.manifest.non_commercial or plan.non_commercial,
    }
    return replace(model, manifest=model.manifest.model_copy(update=changes))


def _make_validation_suite(plan: ModelPlan, data: TrainingData, model: StoredModel) -> ValidationSuite:
    # A model that trains with placeholders (`stand_ins`) is validated with its spans protected by them too.
    protect = bool(plan.settings.corpus.stand_ins)
    validators = [
        make_validator(model, pairs, split=not plan.validates_whole, protect=protect, direction=direction)
        for direction, pairs in pairs_by_direction(data.valid, plan.run.launch.directions).items()
    ]
    return ValidationSuite(validators, data.valid_sets)


def pairs_by_direction(pairs: list[Pair], directions: Sequence[Direction]) -> dict[Direction, list[Pair]]:
    """Return these pairs as each of a model's one or two directions reads them."""
    by_direction = {directions[0]: pairs}
    if len(directions) > 1:
        by_direction[directions[1]] = list(reverse_pairs(pairs))
    return by_direction


def make_validator(
    model: StoredModel,
    pairs: Sequence[Pair],
    *,
    split: bool,
    protect: bool = False,
    direction: Direction | None = None,
) -> Validator:
    """Make a validator of the weights as they are at each call. The guard against loops is off, so faults show."""
    return Validator(
        lambda: Translator(with_backend(model, direction)), pairs, split=split, protect=protect, guard=False
    )


def with_backend(model: StoredModel, direction: Direction | None = None, int8: bool = False) -> LoadedModel:
    """Give a model that is in memory a backend to translate with, by default in its first direction."""
    backend = make_backend([model.network], model.vocabularies.target, int8)
    return LoadedModel(model.manifest, direction or model.manifest.directions[0], model.vocabularies, backend)


def _should_compile(plan: ModelPlan, sampler: BatchSampler, group: ProcessGroup) -> bool:
    if plan.run.finished:
        return False
    if plan.compile is not None:
        return plan.compile
    return is_worth_compiling(group.device, Budget.from_config(plan.settings.training, sampler.steps_per_epoch))


def _log_start(plan: ModelPlan, model: StoredModel, group: ProcessGroup, compiled: bool) -> None:
    config = plan.settings.training
    log.info(
        f"Preset {plan.run.launch.preset}: {_describe_model(plan.settings, model)}; {config.optimizer.title()} on "
        f"{config.batch_tokens:,} tokens a step, on the {_describe_hardware(plan, group, compiled)}."
    )
    log.info(_describe_progress(plan))
    if plan.packed and config.sampled_softmax:
        log.info("Packed batches score the whole vocabulary, so training.sampled_softmax isn't used.")
    if plan.packed and compiled:
        log.info("Compiling the step, which takes up to a minute. The budget doesn't count that.")


def _describe_model(settings: Settings, model: StoredModel) -> str:
    config = settings.model
    description = (
        f"{config.encoder_layers}+{config.decoder_layers} layers, d_model {config.d_model}, d_ff {config.d_ff}, "
        f"{config.heads} heads, {model.manifest.vocabulary_size:,} pieces, dropout {config.dropout:g}"
    )
    if settings.training.r_drop:
        description += f" with R-Drop at {settings.training.r_drop:g}"
    return f"{description} ({model.parameter_count:,} parameters)"


def _describe_hardware(plan: ModelPlan, group: ProcessGroup, compiled: bool) -> str:
    facts = [f"{group.device.type} in {precision_on(group.device, plan.settings.training)}"]
    if plan.packed:
        facts.append("packed")
    if compiled:
        facts.append("compiled")
    if group.size > 1:
        facts.append(f"in {group.size} processes")
    return ", ".join(facts)


def _describe_progress(plan: ModelPlan) -> str:
    """Say what the budget is, and where the run stands in it."""
    run = plan.run
    budget = describe_budget(plan.settings.training)
    if run.earlier.seconds and not plan.settings.training.epochs:
        budget += f", with the {describe_duration(run.earlier.seconds)} that making pairs took"
    if run.finished:
        return f"This run has finished its budget of {budget}. Give a larger one to train it further."
    if run.clock.steps:
        return f"Resuming from step {run.clock.steps:,}, towards a budget of {budget} in all."
    if plan.has_default_budget:
        return f"No budget was given, so it is {budget}. Choose your own with --time, --steps or --epochs."
    return f"The budget is {budget}."
