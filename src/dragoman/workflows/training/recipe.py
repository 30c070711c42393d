"""Decide a new run's settings: a recipe fitted to the corpus, the budget and the device.

The user's own settings override the recipe. The "draft" is the settings as known before the corpus is read.
"""

import math
from typing import NamedTuple

import torch

from dragoman.config import Layer, Settings, merge, resolve
from dragoman.data.augmentation import TrainingCorpus
from dragoman.data.pair_file import Pairs, sample_of
from dragoman.errors import DragomanError
from dragoman.model.flops import parameter_count
from dragoman.model.signature import plugin_signature
from dragoman.presets import auto, preset_layer
from dragoman.presets.workload import NO_DEVICE, SAMPLE_PAIRS, Speed, Workload
from dragoman.runtime.devices import memory_bytes
from dragoman.runtime.threads import thread_pool_size
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import Direction
from dragoman.text.extension import extend_vocabulary
from dragoman.text.language_tags import tag_for
from dragoman.text.vocabulary import FIRST_TAG
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.hardware import expected_speed, has_packed_batches, needed_bytes, with_accumulation
from dragoman.training.plugin_checks import check_plugins, refuse_faulty_plugins
from dragoman.training.run import Launch, Run
from dragoman.training.schedule import Clock, with_budget_left, with_budget_spent_added
from dragoman.workflows.training import fine_tuning
from dragoman.workflows.training.budgets import budget_layer
from dragoman.workflows.training.extending import extension_for
from dragoman.workflows.training.request import TrainingRequest


class _Recipe(NamedTuple):
    """What a preset, or fine-tuning, decides for a run."""

    name: str
    layer: Layer
    directions: list[Direction]
    added_pieces: tuple[str, ...]


def draft_settings(request: TrainingRequest) -> Settings:
    """Return the settings as far as they are known before the corpus is read. They say how to read it."""
    if not request.initial_model:
        return resolve(preset_layer(request.preset or "auto"), *request.layers)
    layer = fine_tuning.RECIPE | fine_tuning.inherited_layer(request.initial_model, request.layers)
    if request.files.corpus_count > 1:  # It is an update, on old text and new.
        layer["corpus.validate_each"] = True
    return resolve(layer, *request.layers)


def check_draft(request: TrainingRequest, draft: Settings, device: torch.device) -> None:
    """Refuse now what would otherwise fail after a long wait."""
    model = request.initial_model
    if model and request.both_directions and not _shares_vocabulary(model):
        raise DragomanError(
            "The model of --init has a vocabulary for each side, so it can't be turned round. Leave out "
            "--both-directions, or choose another model."
        )
    if not model and draft.model.start == "language":
        raise DragomanError("model.start = language is only for models that began as M2M100 or NLLB. Leave it out.")
    refuse_faulty_plugins(draft.model)
    check_memory(draft, device, is_tuned=model is not None)
    weights = draft.corpus.weights
    if weights and len(weights) != request.files.corpus_count:
        raise DragomanError(
            f"Corpora: {request.files.corpus_count}. Weights: {len(weights)}. Give one for each, as in 3,1."
        )


def _shares_vocabulary(model: StoredModel) -> bool:
    return model.vocabularies.source.fingerprint == model.vocabularies.target.fingerprint


def new_run(
    request: TrainingRequest, draft: Settings, corpus: TrainingCorpus, group: ProcessGroup, earlier: Clock
) -> Run:
    """Return the record of a new run, with its settings frozen. `earlier` is what making pairs has cost."""
    training_layer = {key: value for key, value in merge(*request.layers).items() if key.startswith("training.")}
    asked = resolve(training_layer).training
    workload = workload_of(corpus.train, expected_speed(group, asked))
    remaining_budget = budget_layer(with_budget_left(asked, earlier))
    layers_to_fit = [*request.layers, remaining_budget]
    if request.initial_model:
        recipe = _fine_tuning_recipe(request, request.initial_model, draft, corpus, workload, layers_to_fit)
    else:
        recipe = _preset_recipe(request, workload, layers_to_fit)

    settings = with_accumulation(resolve(recipe.layer, *request.layers), group)
    if not budget_layer(settings.training):
        raise DragomanError("The run has no budget. Give --time, --steps or --epochs.")
    if not budget_layer(asked):  # A preset's own budget is for this model alone, so making pairs comes on top.
        settings = settings.with_layers(budget_layer(with_budget_spent_added(settings.training, earlier)))
    check_plugins(settings.model, has_packed_batches(group.device))
    check_memory(settings, group.device, is_tuned=request.initial_model is not None)

    launch = Launch(
        preset=recipe.name,
        settings=settings,
        direction=recipe.directions[0],
        reverse=recipe.directions[1] if request.both_directions else None,
        corpus_fingerprint=corpus.original.fingerprint,
        part_hashes=tuple(corpus.original.part_hashes.values()),
        corpus_ends=tuple(corpus.original.ends.values()),
        init=request.initial_checksum(),
        added_pieces=recipe.added_pieces,
    )
    return Run(launch=launch, plugin_signature=plugin_signature(settings.model), earlier=earlier)


def _preset_recipe(request: TrainingRequest, workload: Workload, layers_to_fit: list[Layer]) -> _Recipe:
    """Return the recipe of a model from scratch. With two directions, each is asked for by a tag of its target."""
    preset = request.preset or "auto"
    layer = auto.fit_recipe(workload, layers_to_fit) if preset == "auto" else preset_layer(preset)
    directions = []
    tags: list[str] = []
    for source, target in request.directions:
        if request.both_directions:
            directions.append(Direction(source=source, target=target, prefix=(FIRST_TAG + len(tags),)))
            tags.append(tag_for(target))
        else:
            directions.append(Direction(source=source, target=target))
    return _Recipe(preset, layer, directions, tuple(tags))


def _fine_tuning_recipe(
    request: TrainingRequest,
    model: StoredModel,
    draft: Settings,
    corpus: TrainingCorpus,
    workload: Workload,
    layers_to_fit: list[Layer],
) -> _Recipe:
    added_pieces, directions = extension_for(model, corpus.train, request.directions, draft.vocabulary)
    layer = fine_tuning.recipe_for(model, layers_to_fit, workload, directions[0])
    layer["vocabulary.size"] = len(extend_vocabulary(model.vocabularies.target, added_pieces))
    if draft.corpus.validate_each:
        layer |= fine_tuning.update_recipe(model, corpus.original, request.files.corpus_count, request.layers)
    return _Recipe(fine_tuning.PRESET, layer, directions, added_pieces)


def workload_of(pairs: Pairs, speed: Speed = NO_DEVICE) -> Workload:
    return Workload.from_sample(sample_of(pairs, SAMPLE_PAIRS), len(pairs), speed)


def check_memory(settings: Settings, device: torch.device, is_tuned: bool = False) -> None:
    """Refuse a model whose training can't fit in the device's memory."""
    parameters = parameter_count(settings.model, settings.vocabulary.size)
    threads = min(thread_pool_size(device), settings.training.accumulation or math.inf)
    needed = needed_bytes(parameters, threads)
    available = memory_bytes(device)
    if needed <= available:
        return
    remedy = "Lower model.d_model, model.d_ff or the number of layers"
    if is_tuned:
        remedy = "Give --init a smaller model"
    if threads > 1:
        remedy += ", or add --set training.accumulation=1, which needs less"
    raise DragomanError(
        f"A model of {parameters:,} parameters needs at least {needed / 1e9:,.1f} GB to train, and the "
        f"{device} has {available / 1e9:,.1f} GB. {remedy}."
    )
