"""Start a run from a trained model, ours or imported. docs/fine-tuning.md says how the recipe was chosen."""

import logging
import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from torch import nn

from dragoman.config import OPTIMIZERS, Layer, flatten, merge, resolve
from dragoman.data.prepared import CleanCorpus
from dragoman.errors import DragomanError
from dragoman.presets.auto import DEFAULT_SECONDS
from dragoman.presets.workload import Workload
from dragoman.storage.folder import StoredModel, network_with
from dragoman.storage.manifest import Direction
from dragoman.storage.tensors import checksum
from dragoman.training.checkpoints import algorithm_of
from dragoman.training.run import Launch

log = logging.getLogger(__name__)

PRESET = "fine-tune"
RECIPE: Layer = {
    "model.dropout": 0.1,
    "corpus.stand_ins": 0.8,
    "corpus.split_long": True,
    "training.batch_tokens": 1024,
    "training.optimizer": "adam",
    "training.label_smoothing": 0.0,
    "training.schedule": "linear",
    "training.warmup_share": 0.1,
    "training.decay_share": 0.9,
}
DEFAULT_EPOCHS = 5
RATE_SHARE = 0.002  # Of the size of a typical weight, which is several times larger in T5 than in Marian or in ours.
UPDATE_RATE_SHARE = 0.35


def identity(model: StoredModel | None) -> str | None:
    """Return a checksum that tells whether a run is resumed with the model that it began from."""
    return checksum(model.network.state_dict(), model.vocabularies.fingerprint) if model else None


def recipe_for(model: StoredModel, layers: Sequence[Layer], workload: Workload, direction: Direction) -> Layer:
    manifest = model.manifest
    if not manifest.matching(direction.source, direction.target):
        log.warning(
            f"The model translates {manifest.describe_directions()}, so {direction.source} to {direction.target} is "
            "taken as a new direction, which it will start poorly. If it is one of those, use the model's own codes."
        )
    own = inherited(model, layers)
    return own | _fit(workload, model, [own, *layers])


def inherited(model: StoredModel, layers: Sequence[Layer]) -> Layer:
    """Return the settings that come from the model, and refuse a change to those that can't be changed."""
    manifest, algorithm = model.manifest, algorithm_of(model.vocabularies.source)
    fixed = flatten({"model": manifest.model.model_dump(exclude={"dropout"})})
    fixed |= {"vocabulary.size": manifest.vocabulary_size, "vocabulary.algorithm": algorithm}
    layer = fixed | flatten({"decoding": manifest.decoding.model_dump()})
    if manifest.model.positions == "learned":
        layer["corpus.max_tokens"] = min(manifest.model.learned_positions, resolve().corpus.max_tokens)
    asked = resolve(layer, *layers).layer()
    if changed := [key for key, value in fixed.items() if asked[key] != value]:
        raise DragomanError(f"{changed[0]} comes from the model of --init, and can't be changed. Leave it out.")
    return layer


def update_recipe(model: StoredModel, corpus: CleanCorpus, corpora: int, layers: Sequence[Layer]) -> Layer:
    """Return what changes in the recipe when a model is tuned on its old text together with new.

    Each corpus is weighed by the square root of its size, so that a month's text counts beside years. The old text
    keeps the model from forgetting, so one of our own can go on with the optimiser and a share of the rate of `auto`.
    """
    layer: Layer = {"corpus.validate_each": True}
    sizes = [stop - start for start, stop in pairwise([0, *corpus.ends.values()])]
    if len(sizes) == corpora and all(sizes):
        layer["corpus.weights"] = [round(math.sqrt(size / max(sizes)), 4) for size in sizes]
    if not model.manifest.base_model and merge(*layers).get("training.optimizer", "muon") == "muon":
        rate = UPDATE_RATE_SHARE * OPTIMIZERS["muon"][0] * math.sqrt(128 / model.manifest.model.d_model)
        layer |= {"training.optimizer": "muon", "training.learning_rate": round(rate, 4)}
    return layer


def _fit(workload: Workload, model: StoredModel, layers: Sequence[Layer]) -> Layer:
    """Fit the recipe's budget and validations to the workload, and its rate to the size of the model's weights."""
    config = resolve(RECIPE, *layers).training
    token_flops = 6 * model.parameters
    tokens = workload.speed.tokens_in(config.time or DEFAULT_SECONDS, token_flops, config.batch_tokens)
    if config.flops:
        tokens = config.flops / token_flops
    epochs = config.epochs or tokens / workload.tokens
    budget = {}
    if config.steps:
        epochs = config.steps * config.batch_tokens / workload.tokens
    elif not (config.time or config.epochs or config.flops):
        budget = {"training.time": DEFAULT_SECONDS} if epochs < DEFAULT_EPOCHS else {"training.epochs": DEFAULT_EPOCHS}
        epochs = min(epochs, DEFAULT_EPOCHS)
    steps, validations = epochs * workload.tokens / config.batch_tokens, min(20, max(2, round(epochs)))
    matrices = (module.weight for module in model.network.modules() if isinstance(module, nn.Linear))
    weight_size = statistics.median(matrix.square().mean().sqrt().item() for matrix in matrices)
    return RECIPE | {
        "training.learning_rate": float(f"{RATE_SHARE * weight_size:.2g}"),
        "training.validate_steps": max(50, 10 * math.ceil(1.2 * steps / validations / 10)),
        **budget,
    }


def model_to_tune(model: StoredModel, launch: Launch, longest_source: int) -> StoredModel:
    """Return the model with only the directions to tune: the others get worse, and nothing validates them."""
    changes = {
        "model": launch.settings.model,
        "decoding": launch.settings.decoding,
        "directions": launch.directions,
        "languages": {},
        "max_source_tokens": max(model.manifest.max_source_tokens, longest_source),
        "corpus_fingerprint": launch.corpus_fingerprint,
    }
    manifest = model.manifest.model_copy(update=changes)
    return replace(model, manifest=manifest, network=network_with(model.network.state_dict(), manifest))
