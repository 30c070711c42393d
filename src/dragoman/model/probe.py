"""A probe is a shallow network with a model's plugins and random weights. The checks of plugins run on it."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from dragoman.config import ModelConfig
from dragoman.model.transformer import Transformer
from dragoman.plugins import LayerName, plugin_classes

VOCABULARY_SIZE = 32
FIRST_WORD = 2  # The ids before it are padding and the end token.
LENGTH = 70  # A fault that shows only in longer sentences isn't found.
MATRIX_NOISE = 0.7  # Over the square root of the fan-in.
VECTOR_NOISE = 0.3
TOLERANCE = 1e-4  # For states, whose numbers are near 1.

_LIBRARIES = (Path(__file__).parents[1], Path(torch.__file__).parent)

Check = Callable[[Transformer], str | None]
"""It runs a probe's network, and returns what is wrong, in words that follow a plugin's name, or else None."""


class Plugin(NamedTuple):
    name: LayerName
    layer_class: type

    def __str__(self) -> str:
        return f"{self.name} ({self.layer_class.__name__})"


@dataclass(frozen=True)
class Probe:
    """Two probes are equal if they have the same widths and the very same classes, so a verdict can be cached."""

    config: ModelConfig  # It names no plugin.
    plugins: tuple[Plugin, ...]

    @classmethod
    def of_config(cls, config: ModelConfig) -> Self:
        """Return the probe of a model that is yet to be built, from the classes that are registered now."""
        return cls._of(config, plugin_classes(config))

    @classmethod
    def of_network(cls, network: Transformer) -> Self:
        """Return the probe of a network's own classes, whose names may since have been given to others."""
        classes = {}
        for setting in network.config.plugins:
            owner = network if setting == "positions" else network.decoder[0]
            classes[setting] = type(getattr(owner, setting))
        return cls._of(network.config, classes)

    @classmethod
    def _of(cls, config: ModelConfig, classes: dict[str, type]) -> Self:
        plugins = [Plugin(LayerName(setting, name), classes[setting]) for setting, name in config.plugins.items()]
        changes = {
            "encoder_layers": 1,
            "decoder_layers": 1,
            "dropout": 0.0,
            "learned_positions": max(config.learned_positions, 2 * LENGTH),
        }
        return cls(config.without_plugins().model_copy(update=changes), tuple(plugins))

    @contextmanager
    def network(self) -> Iterator[Transformer]:
        """Yield the network in evaluation mode. The block has random numbers of its own, always the same."""
        with torch.inference_mode(False), torch.no_grad(), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            network = Transformer(self.config, VOCABULARY_SIZE)
            network.config = self.config.model_copy(update=dict(plugin.name for plugin in self.plugins))
            for plugin in self.plugins:
                for owner in (network, *network.encoder, *network.decoder):
                    if hasattr(owner, plugin.name.setting):
                        setattr(owner, plugin.name.setting, plugin.layer_class(network.config))
            network.initialize()
            _add_noise(network)
            yield network.eval()

    def find_fault(self, check: Check) -> str | None:
        """Run a check, and return a sentence that names the plugin at fault, or None if there is no fault."""
        if not self.plugins:
            return None
        fault = self._run(check)
        if not fault:
            return None
        if len(self.plugins) == 1:
            return f"The plugin {self.plugins[0]} {fault}."
        for plugin in self.plugins:
            fault_alone = type(self)(self.config, (plugin,)).find_fault(check)
            if fault_alone:
                return fault_alone
        return f"Together, the set of plugins {' and '.join(map(str, self.plugins))} {fault}."

    def _run(self, check: Check) -> str | None:
        try:
            with self.network() as network:
                return check(network)
        except Exception as error:  # Users' code can raise anything.
            return f"fails with {describe_exception(error)}"


def _add_noise(network: nn.Module) -> None:
    """Move every weight, so that a gate that starts shut hides no fault. A positive scale stays positive."""
    for weight in network.parameters():
        if weight.dim() > 1:
            weight.add_(torch.randn_like(weight), alpha=MATRIX_NOISE / weight[0].numel() ** 0.5)
        else:
            weight.add_(torch.rand_like(weight), alpha=VECTOR_NOISE)


def describe_exception(error: Exception) -> str:
    """Return an error's first line, with the last line of users' code that ran before it."""
    first_line, _, _ = str(error).partition("\n")
    description = f"{type(error).__name__}: {first_line.rstrip('.')}"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        if path.name != "contextlib.py" and not any(path.is_relative_to(library) for library in _LIBRARIES):
            return f"{description}, in {frame.name} at line {frame.lineno} of {path.name}"
    return description


def random_ids(rows: int, length: int) -> Tensor:
    return torch.randint(FIRST_WORD, VOCABULARY_SIZE, (rows, length))


def differ(states: Tensor, other_states: Tensor) -> bool:
    return not torch.allclose(states, other_states, rtol=TOLERANCE, atol=TOLERANCE)
