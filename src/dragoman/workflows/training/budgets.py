"""Read, write and describe a run's budget, which is a time, or a number of steps, epochs or FLOPs."""

from collections.abc import Sequence

from dragoman.config import BUDGET_KEYS, Layer, TrainingConfig, describe_duration, merge, resolve


def gives_budget(layers: Sequence[Layer]) -> bool:
    return any(layer.get(key) for layer in layers for key in BUDGET_KEYS)


def without_budget(layer: Layer) -> Layer:
    return {key: value for key, value in layer.items() if key not in BUDGET_KEYS}


def budget_of(*layers: Layer) -> TrainingConfig:
    """Return the default training settings, with only the budget taken from these layers, if they give one."""
    budget = {key: value for key, value in merge(*layers).items() if key in BUDGET_KEYS}
    return resolve(budget).training


def budget_layer(config: TrainingConfig) -> Layer:
    """Return a layer that gives this budget. It is empty if there is none."""
    layer = {}
    for key in BUDGET_KEYS:
        amount = getattr(config, key.removeprefix("training."))
        if amount:
            layer[key] = amount
    return layer


def describe_budget(config: TrainingConfig) -> str:
    if config.time:
        return describe_duration(config.time)
    if config.flops:
        return f"{config.flops:.3g} FLOPs"
    if config.steps:
        return _describe_amount(config.steps, "step")
    return _describe_amount(config.epochs or 0, "epoch")


def _describe_amount(amount: float, unit: str) -> str:
    if amount == 1:
        return f"1 {unit}"
    return f"{amount:,.10g} {unit}s"
