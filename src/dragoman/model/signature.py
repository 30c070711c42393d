"""A signature is a few numbers that a model's plugins compute from a fixed input. It shows if a class has changed."""

import math
from collections.abc import Sequence
from functools import lru_cache

import torch

from dragoman.config import ModelConfig
from dragoman.model.probe import LENGTH, Probe, random_ids

SIGNATURE_NUMBERS = 8
SIGNATURE_TOLERANCE = 1e-4


def plugin_signature(config: ModelConfig) -> tuple[float, ...]:
    """Return the signature of the classes that are registered now. It is empty for a model without plugins."""
    if not config.plugins:
        return ()
    return _signature_of(Probe.of_config(config))


def have_changed(config: ModelConfig, signature: Sequence[float]) -> bool:
    """Tell whether a model's plugins compute something else than they did when they gave this signature."""
    return any(
        abs(new - old) > SIGNATURE_TOLERANCE for new, old in zip(plugin_signature(config), signature, strict=False)
    )


@lru_cache
def _signature_of(probe: Probe) -> tuple[float, ...]:
    with probe.network() as network:
        states = network.train().states(random_ids(2, LENGTH), random_ids(2, LENGTH)).flatten()
        projections = torch.randn(SIGNATURE_NUMBERS, len(states)) @ states / math.sqrt(len(states))
    return tuple(round(number, 6) for number in projections.tolist())
