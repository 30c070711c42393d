"""Describe a model or a preset."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from dragoman.config import Layer, resolve
from dragoman.files import user_path
from dragoman.model.flops import parameter_count
from dragoman.presets import preset_layer
from dragoman.storage.folder import load_model


@dataclass(frozen=True)
class Description:
    parameters: int
    config: dict[str, Any]


def describe_model(folder: Path) -> Description:
    """The model is loaded whole, so a description also vouches for its files."""
    manifest = load_model(user_path(folder), torch.device("cpu")).manifest
    return Description(parameter_count(manifest.model, manifest.vocabulary_size), manifest.model_dump(mode="json"))


def describe_preset(name: str, changes: Layer) -> Description:
    settings = resolve(preset_layer(name), changes)
    return Description(parameter_count(settings.model, settings.vocabulary.size), settings.model_dump(mode="json"))
