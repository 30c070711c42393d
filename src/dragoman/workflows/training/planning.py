"""Plan a run of `train`, as new or as resumed. The later steps treat both cases alike.

Pairs from a teacher or back-translation are made first, since a new run's recipe depends on how many there are and
on what they cost.
"""

import logging
from collections.abc import Callable

from dragoman.data.augmentation import TrainingCorpus, training_corpus
from dragoman.data.cleaning import clean_corpus
from dragoman.data.prepared import count_seen
from dragoman.training.checkpoints import Checkpoint
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.trainer import StepProgress
from dragoman.workflows.training import recipe, resuming
from dragoman.workflows.training.made_pairs import make_pairs
from dragoman.workflows.training.phases import Phases, read_phases, with_first_settings
from dragoman.workflows.training.plan import Plan, plan_from_checkpoint, plan_from_start
from dragoman.workflows.training.request import TrainingRequest

log = logging.getLogger(__name__)


def new_plan(request: TrainingRequest, group: ProcessGroup, progress: Callable[[StepProgress], None]) -> Plan:
    """Plan a run that has no checkpoint, by fitting a recipe to its corpus, budget and device."""
    phases = read_phases(request.folder)
    if phases:  # An earlier command was stopped while it made pairs.
        request = with_first_settings(request, phases)
    draft = recipe.draft_settings(request)
    recipe.check_draft(request, draft, group.device)
    original = clean_corpus(request.files.parts, request.files.valid_parts, draft.corpus)
    made_pairs = make_pairs(request, original, phases, group, progress)
    corpus = training_corpus(original, made_pairs.pairs, request.both_directions)
    run = recipe.new_run(request, draft, corpus, group, earlier=made_pairs.spent)
    _warn_of_reverse_overlap(corpus)
    return plan_from_start(request, run, corpus, made_pairs, group)


def resumed_plan(
    request: TrainingRequest, checkpoint: Checkpoint, group: ProcessGroup, progress: Callable[[StepProgress], None]
) -> Plan:
    """Plan the rest of a run, refusing a request that changes anything but the budget of a finished one."""
    # A run that has no record of phases made no pairs, and may not begin to now.
    phases = read_phases(request.folder) or Phases(preset=None, settings={})
    settings = resuming.resumed_settings(request, checkpoint.run)
    resuming.check_resumed_plugins(checkpoint.run, request.folder)
    original = resuming.resumed_corpus(request, checkpoint.run.launch, settings)
    made_pairs = make_pairs(request, original, phases, group, progress)
    corpus = training_corpus(original, made_pairs.pairs, request.both_directions)
    _warn_of_reverse_overlap(corpus)
    return plan_from_checkpoint(request, checkpoint, settings, corpus, made_pairs)


def _warn_of_reverse_overlap(corpus: TrainingCorpus) -> None:
    """Warn of validation targets that are also training sources, which flatter the scores of the second direction."""
    if not corpus.has_both_directions:
        return
    valid = corpus.original.valid
    seen_count = count_seen([pair.target for pair in valid], corpus.fingerprint)
    if seen_count:
        log.warning(
            f"In the other direction, {seen_count:,} of {len(valid):,} validation sentences are also trained on."
        )
