"""Train the model that back-translation needs, from the target language to the source."""

import logging
import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

from dragoman.config import Layer
from dragoman.data.augmentation import TrainingCorpus, reverse_corpus, training_corpus
from dragoman.data.pair_file import sample_of
from dragoman.data.prepared import CleanCorpus
from dragoman.runtime.files import remove_drafts
from dragoman.training.checkpoints import RESUME, read_checkpoint
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.schedule import Clock
from dragoman.training.trainer import StepProgress
from dragoman.workflows.training import recipe
from dragoman.workflows.training.assembly import assemble
from dragoman.workflows.training.budgets import budget_layer, budget_of
from dragoman.workflows.training.phases import REVERSE, MadePairs
from dragoman.workflows.training.plan import Plan, plan_from_checkpoint, plan_from_start
from dragoman.workflows.training.preparing import prepare
from dragoman.workflows.training.request import TrainingRequest

log = logging.getLogger(__name__)

BUDGET_SHARE = 0.2  # Of the whole run's budget.
MAX_VALID_PAIRS = 200  # Validating on a thousand pairs would take a fifth of a short run's time.
MIN_USEFUL_CHRF = 20


def train_reverse_model(
    request: TrainingRequest,
    corpus: CleanCorpus,
    settings: Layer,
    group: ProcessGroup,
    progress: Callable[[StepProgress], None],
) -> Clock:
    """Train or resume the reverse model of a request with the user's `settings`, and return what that has cost."""
    source, target = request.languages
    reverse_request = _reverse_request(request, settings)
    log.info(f"First, a model from {target} to {source} is trained, to translate the {target} text.")
    remove_drafts(reverse_request.folder)
    remove_drafts(reverse_request.folder / RESUME)
    corpus = replace(corpus, valid=sample_of(corpus.valid, MAX_VALID_PAIRS), valid_sets={})

    plan = _plan(reverse_request, training_corpus(reverse_corpus(corpus)), group)
    data = prepare(plan.corpus, plan.builder.vocabularies, plan.run.launch.directions, plan.settings)
    with assemble(plan, data, group) as trainer:
        trainer.train(progress)

    best = plan.run.best
    if best and best.chrf < MIN_USEFUL_CHRF:
        log.warning(
            f"The reverse model has a chrF of only {best.chrf:.0f}, so its translations may do more harm than "
            "good. Give it a larger budget or more pairs, or leave out --target-text."
        )
    return plan.run.clock


def _reverse_request(request: TrainingRequest, settings: Layer) -> TrainingRequest:
    """Return the request for the reverse model.

    The reverse model starts from the model of `init` only if that model translates in reverse.
    """
    source, target = request.languages
    budget = _share_of_budget(settings)
    reverse = replace(
        request,
        languages=(target, source),
        both_directions=False,
        folder=request.folder / REVERSE,
        layers=[settings, budget],
    )
    model = request.initial_model
    if not model:
        return reverse
    if model.manifest.matching_directions(target, source):
        # Training changes the weights in place, and the main model starts from them too.
        return replace(reverse, initial_model=replace(model, network=deepcopy(model.network)))
    # The user's other settings were meant for fine-tuning.
    seed = {key: value for key, value in settings.items() if key == "training.seed"}
    return replace(reverse, init=None, initial_model=None, layers=[seed, budget])


def _share_of_budget(settings: Layer) -> Layer:
    """Return the reverse model's part of the user's budget. Epochs aren't shared: each model gets the full number."""
    budget = budget_layer(budget_of(settings))
    for key, amount in budget.items():
        if key == "training.steps":
            budget[key] = math.ceil(BUDGET_SHARE * amount)
        elif key != "training.epochs":
            budget[key] = BUDGET_SHARE * amount
    return budget


def _plan(request: TrainingRequest, corpus: TrainingCorpus, group: ProcessGroup) -> Plan:
    """Plan the reverse model. Its request needs no check, as the record of the phases has vouched for it."""
    checkpoint = read_checkpoint(request.folder)
    if checkpoint:
        return plan_from_checkpoint(request, checkpoint, checkpoint.run.launch.settings, corpus, MadePairs())
    run = recipe.new_run(request, recipe.draft_settings(request), corpus, group, earlier=Clock())
    return plan_from_start(request, run, corpus, MadePairs(), group)
