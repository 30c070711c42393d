"""Describe a model or a preset."""

from dataclasses import dataclass
from typing import Any

import torch

from dragoman.config import Layer, resolve
from dragoman.interop.locate import model_folder
from dragoman.model.flops import parameter_count
from dragoman.presets import preset_layer
from dragoman.runtime.files import PathLike
from dragoman.storage.folder import load_model


@dataclass(frozen=True)
class Description:
    """What `dragoman info` shows: the number of parameters, and a model's manifest or a preset's settings."""

    parameters: int
    config: dict[str, Any]


def describe_model(model: PathLike) -> Description:
    """Return a model's size and manifest. It is loaded whole, so this also checks its files."""
    stored = load_model(model_folder(model), torch.device("cpu"))
    return Description(stored.parameter_count, stored.manifest.model_dump(mode="json"))


def describe_preset(name: str, changes: Layer) -> Description:
    """Return the size and the settings of the model that a preset would train, with these changes."""
    settings = resolve(preset_layer(name, changes), changes)
    parameters = parameter_count(settings.model, settings.vocabulary.size)
    return Description(parameters, settings.model_dump(mode="json"))
