"""The plan of a run: everything that is decided before it trains, in one form whether the run is new or resumed."""

from dataclasses import dataclass, field
from pathlib import Path

from dragoman.config import Settings
from dragoman.data.augmentation import TrainingCorpus
from dragoman.data.encoding import cached_vocabulary
from dragoman.storage.tensors import Tensors
from dragoman.training.checkpoints import Checkpoint
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.hardware import has_packed_batches
from dragoman.training.plugin_checks import can_pack
from dragoman.training.run import Run
from dragoman.workflows.training.budgets import gives_budget
from dragoman.workflows.training.builders import FromScratch, FromTrained, ModelBuilder
from dragoman.workflows.training.phases import MadePairs
from dragoman.workflows.training.request import TrainingRequest


@dataclass(frozen=True, kw_only=True)
class ModelPlan:
    """All that `assemble` needs to know of a run. A study makes one for each of its trials."""

    folder: Path
    run: Run  # The record that the trainer goes on with.
    settings: Settings  # These differ from the run's recorded settings only if a finished run is given a larger budget.
    builder: ModelBuilder
    packed: bool  # Whether the batches are packed rows.
    state: Tensors = field(default_factory=dict)  # A checkpoint's tensors, if there are any to restore.
    compile: bool | None = False  # None leaves it to the device and the budget.
    validates_whole: bool = False  # Whether a validation source is translated without being split into sentences.
    has_default_budget: bool = False
    non_commercial: bool = False  # It learns from a teacher that is only for non-commercial use.


@dataclass(frozen=True, kw_only=True)
class Plan(ModelPlan):
    """The plan of a run of `train`, which also has a corpus to prepare."""

    corpus: TrainingCorpus
    # The pairs from a teacher or back-translation. `corpus` includes them already, and they are here for the report and
    # the calibration.
    made_pairs: MadePairs


def plan_from_start(
    request: TrainingRequest, run: Run, corpus: TrainingCorpus, made_pairs: MadePairs, group: ProcessGroup
) -> Plan:
    """Return the plan of a run that has taken no step. A model from scratch gets its vocabulary here."""
    settings = run.launch.settings
    builder: ModelBuilder
    if request.initial_model:
        builder = FromTrained.with_pieces(request.initial_model, run.launch.added_pieces)
    else:
        vocabulary = cached_vocabulary(corpus, settings.vocabulary, settings.corpus.stand_ins)
        builder = FromScratch.with_pieces(vocabulary, run.launch.added_pieces)
    return Plan(
        folder=request.folder,
        run=run,
        settings=settings,
        builder=builder,
        packed=has_packed_batches(group.device) and can_pack(settings.model),
        compile=request.compile,
        has_default_budget=not gives_budget(request.layers),
        non_commercial=request.has_non_commercial_teacher,
        corpus=corpus.with_weights(settings.corpus.weights),
        made_pairs=made_pairs,
    )


def plan_from_checkpoint(
    request: TrainingRequest, checkpoint: Checkpoint, settings: Settings, corpus: TrainingCorpus, made_pairs: MadePairs
) -> Plan:
    """Return the plan of a run that goes on from a checkpoint, with the vocabulary and batches that it began with."""
    run = checkpoint.run
    builder: ModelBuilder
    if request.initial_model:
        builder = FromTrained.with_pieces(request.initial_model, run.launch.added_pieces)
    else:
        builder = FromScratch.with_pieces(
            checkpoint.vocabulary, run.launch.added_pieces, skips_corpus_initialization=True
        )
    return Plan(
        folder=request.folder,
        run=run,
        settings=settings,
        builder=builder,
        packed=run.packing is not None,
        state=checkpoint.tensors,
        compile=request.compile,
        has_default_budget=not gives_budget(request.layers),
        non_commercial=request.has_non_commercial_teacher,
        corpus=corpus.with_weights(settings.corpus.weights),
        made_pairs=made_pairs,
    )
