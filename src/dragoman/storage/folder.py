"""Save and load a model with its tokenizers."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from dragoman.errors import DragomanError
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.flops import parameter_count
from dragoman.model.many_to_many import transformer_class
from dragoman.model.signature import have_changed, plugin_signature
from dragoman.model.transformer import Transformer
from dragoman.plugins import describe_plugins, plugin_classes
from dragoman.storage.manifest import (
    FORMAT_VERSION,
    MANIFEST,
    WEIGHTS,
    Manifest,
    damaged_file_error,
    read_manifest,
    write_json,
)
from dragoman.storage.tensors import Tensors, read_tensors, write_tensors
from dragoman.storage.tokenizers import Vocabularies, read_vocabularies, write_vocabularies
from dragoman.text.vocabulary import PAD

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredModel:
    """A stored model is the content of a model folder, in memory."""

    manifest: Manifest
    network: EncoderDecoder
    vocabularies: Vocabularies

    @property
    def parameter_count(self) -> int:
        """Return the number of the network's parameters."""
        return sum(parameter.numel() for parameter in self.network.parameters())


def save_model(folder: Path, model: StoredModel, weights: Mapping[str, Tensor]) -> None:
    """Write `model` with these weights. The manifest goes last: a folder that has a manifest is complete."""
    write_vocabularies(folder, model.manifest, model.vocabularies)
    signature = plugin_signature(model.manifest.model)
    write_tensors(folder / WEIGHTS, weights, note=" ".join(map(str, signature)))
    write_json(folder / MANIFEST, model.manifest.model_dump(mode="json") | {"format_version": FORMAT_VERSION})


def load_model(folder: Path, device: torch.device) -> StoredModel:
    """Read and check a model folder, and put its network on `device`."""
    manifest = read_manifest(folder)
    try:
        plugin_classes(manifest.model)
    except DragomanError as error:
        raise DragomanError(f"Can't open {folder}: {error}") from error
    vocabularies = read_vocabularies(folder, manifest)
    try:
        weights, note = read_tensors(folder / WEIGHTS)
        network = build_network(weights, manifest)
        if manifest.model.plugins and have_changed(manifest.model, list(map(float, note.split()))):
            # It may be an experiment, so it isn't refused.
            log.warning(
                f"The plugin {describe_plugins(manifest.model)} computes something else than when {folder} was saved. "
                "Its weights were trained with the earlier class."
            )
    except ValueError as error:
        raise damaged_file_error(folder / WEIGHTS, str(error)) from error
    return StoredModel(manifest, network.to(device), vocabularies)


def build_network(weights: Tensors, manifest: Manifest) -> Transformer:
    """Return a network in evaluation mode that takes over these tensors. Raise ValueError if they don't fit it."""
    if not all(tensor.sum().isfinite() for tensor in weights.values()):
        raise ValueError("some weights aren't finite numbers")
    if manifest.model.plugins:
        return _build_with_plugins(weights, manifest)
    mismatch = ValueError(f"the weights don't have the shape in {MANIFEST}")
    architecture = manifest.model
    # The weights are counted first, so that a wrong number in the manifest can't make us build an enormous model.
    expected_count = parameter_count(architecture, manifest.vocabulary_size, manifest.source_vocabulary_size)
    if sum(tensor.numel() for tensor in weights.values()) != expected_count:
        raise mismatch
    network_class = transformer_class(architecture)
    with _SkipInitialization():
        network = network_class(architecture, manifest.vocabulary_size, PAD, manifest.source_vocabulary_size)
    try:
        network.load_state_dict({name: tensor.float() for name, tensor in weights.items()}, assign=True)
    except RuntimeError as error:
        raise mismatch from error
    return network.eval()


def _build_with_plugins(weights: Tensors, manifest: Manifest) -> Transformer:
    """Build a network in full, as a plugin may draw constants or tie its weights, and copy the weights into it."""
    with torch.random.fork_rng(devices=[]):
        network = Transformer(manifest.model, manifest.vocabulary_size, PAD, manifest.source_vocabulary_size)
    shapes = {name: tensor.shape for name, tensor in network.state_dict().items()}
    for name in sorted(shapes.keys() | weights.keys()):
        if name not in weights or weights[name].shape != shapes.get(name):
            raise DragomanError(
                f"The model's weights don't fit the plugin {describe_plugins(manifest.model)}, first at {name}. "
                "Use the class as it was when the model was trained."
            )
    network.load_state_dict(weights)
    return network.eval()


class _SkipInitialization(TorchFunctionMode):
    """A mode that skips initialisation, which takes longer than reading the weights, and as much memory again."""

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        is_initializer = getattr(func, "__module__", None) == nn.init.__name__
        if is_initializer:
            return None
        return func(*args, **(kwargs or {}))
