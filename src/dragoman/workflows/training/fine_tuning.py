"""The recipe of a run that starts from a trained model, ours or imported."""

import logging
import math
import statistics
from collections.abc import Sequence

from torch import nn

from dragoman.config import OPTIMIZERS, RATE_WIDTH, Layer, TrainingConfig, flatten, merge, resolve
from dragoman.data.prepared import CleanCorpus
from dragoman.errors import DragomanError
from dragoman.presets.auto import DEFAULT_SECONDS
from dragoman.presets.workload import Workload
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import Direction
from dragoman.training.checkpoints import algorithm_of
from dragoman.workflows.training.budgets import budget_layer

log = logging.getLogger(__name__)

PRESET = "fine-tune"
RECIPE: Layer = {
    "model.dropout": 0.1,
    "corpus.stand_ins": 0.8,  # This trains the model with placeholders for protected spans.
    "corpus.split_long": True,
    "training.batch_tokens": 1024,
    "training.optimizer": "adam",
    "training.label_smoothing": 0.0,
    "training.schedule": "linear",
    "training.warmup_share": 0.1,
    "training.decay_share": 0.9,
}
DEFAULT_EPOCHS = 5
# The learning rate is this share of a typical weight, which is several times larger in T5 than in Marian or in our own
# models. For t5-small, BLEU is best with a smaller share, perplexity with a slightly larger share, and twice this share
# is worse by both measures. The share isn't tuned for other models.
RATE_SHARE = 0.002
UPDATE_RATE_SHARE = 0.35  # Of the rate that `auto` gives a model of the same width.
FLOPS_PER_PARAMETER = 6  # For each token, forwards and backwards.
MIN_VALIDATIONS = 2
MAX_VALIDATIONS = 20
MIN_VALIDATE_STEPS = 50


def inherited_layer(model: StoredModel, layers: Sequence[Layer]) -> Layer:
    """Return the settings that come from the model, and refuse `layers` that change a fixed setting."""
    manifest = model.manifest
    fixed = flatten({"model": manifest.model.model_dump(exclude={"dropout"})})
    fixed["vocabulary.size"] = manifest.vocabulary_size
    fixed["vocabulary.algorithm"] = algorithm_of(model.vocabularies.source)
    layer = fixed | flatten({"decoding": manifest.decoding.model_dump()})
    if manifest.model.positions == "learned":
        layer["corpus.max_tokens"] = min(manifest.model.learned_positions, resolve().corpus.max_tokens)

    asked = resolve(layer, *layers).layer()
    for key, value in fixed.items():
        if asked[key] != value:
            raise DragomanError(f"{key} comes from the model of --init, and can't be changed. Leave it out.")
    return layer


def recipe_for(model: StoredModel, layers: Sequence[Layer], workload: Workload, direction: Direction) -> Layer:
    """Fit the recipe's budget and validations to the workload, and its rate to the size of the model's weights."""
    manifest = model.manifest
    if not manifest.matching_directions(direction.source, direction.target):
        log.warning(
            f"The model translates {manifest.describe_directions()}, so {direction.source} to {direction.target} is "
            "taken as a new direction, which it will start poorly. If it is one of those, use the model's own codes."
        )
    inherited = inherited_layer(model, layers)
    config = resolve(RECIPE, inherited, *layers).training
    recipe = inherited | RECIPE
    epochs = _expected_epochs(config, workload, model.parameter_count)
    if not budget_layer(config):  # The default budget is DEFAULT_SECONDS or DEFAULT_EPOCHS, whichever ends sooner.
        if epochs < DEFAULT_EPOCHS:
            recipe["training.time"] = DEFAULT_SECONDS
        else:
            recipe["training.epochs"] = DEFAULT_EPOCHS
            epochs = DEFAULT_EPOCHS
    recipe["training.learning_rate"] = float(f"{RATE_SHARE * _typical_weight(model):.2g}")
    recipe["training.validate_steps"] = _validate_steps(epochs, steps=epochs * workload.tokens / config.batch_tokens)
    return recipe


def _expected_epochs(config: TrainingConfig, workload: Workload, parameters: int) -> float:
    """Return about how many epochs the budget allows, or the default time allows if there is no budget."""
    if config.steps:
        return config.steps * config.batch_tokens / workload.tokens
    if config.epochs:
        return config.epochs
    token_flops = FLOPS_PER_PARAMETER * parameters
    if config.flops:
        return config.flops / token_flops / workload.tokens
    return workload.speed.tokens_in(config.time or DEFAULT_SECONDS, token_flops, config.batch_tokens) / workload.tokens


def _validate_steps(epochs: float, steps: float) -> int:
    """Return the steps between validations, for about one validation an epoch.

    The run's steps are divided evenly among the validations, increased by a fifth, and rounded up to tens.
    """
    validations = min(MAX_VALIDATIONS, max(MIN_VALIDATIONS, round(epochs)))
    return max(MIN_VALIDATE_STEPS, 10 * math.ceil(1.2 * steps / validations / 10))


def _typical_weight(model: StoredModel) -> float:
    """Return the median over the linear layers of their weights' root mean square."""
    matrices = (module.weight for module in model.network.modules() if isinstance(module, nn.Linear))
    return statistics.median(matrix.square().mean().sqrt().item() for matrix in matrices)


def update_recipe(model: StoredModel, corpus: CleanCorpus, corpus_count: int, layers: Sequence[Layer]) -> Layer:
    """Return what changes in the recipe when a model is tuned on its old text together with new.

    Each corpus is weighed by the square root of its size, so that a small new corpus still counts beside a large old
    corpus. The old text keeps the model from forgetting, so a model that Dragoman trained from scratch can go on with
    Muon, at a share of the learning rate of `auto`. A published model keeps the Adam recipe.
    """
    layer: Layer = {"corpus.validate_each": True}
    sizes = list(corpus.sizes.values())
    if len(sizes) == corpus_count and all(sizes):
        layer["corpus.weights"] = [round(math.sqrt(size / max(sizes)), 4) for size in sizes]
    # An imported tokenizer always has a `pieces` file, which keeps the published ids, and ours never has one, even once
    # it is extended. `base_model` wouldn't tell the two apart, as it is empty for a model imported from a local folder.
    is_ours = model.manifest.source_tokenizer.pieces is None
    if is_ours and merge(*layers).get("training.optimizer", "muon") == "muon":
        auto_rate = OPTIMIZERS["muon"].learning_rate
        rate = UPDATE_RATE_SHARE * auto_rate * math.sqrt(RATE_WIDTH / model.manifest.model.d_model)
        layer["training.optimizer"] = "muon"
        layer["training.learning_rate"] = round(rate, 4)
    return layer
