"""Check a model's plugins before it trains. A fault that would spoil the model is refused, and others cost speed."""

import logging
from collections.abc import Sequence
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dragoman.config import BUILT_IN_LAYERS, ModelConfig
from dragoman.errors import DragomanError
from dragoman.inference.plugin_checks import CACHED_VERDICTS, cache_warning, sharing_fault
from dragoman.model.copies import cast_copy
from dragoman.model.packing import PackedRows, packed_states
from dragoman.model.positions import Positions
from dragoman.model.probe import LENGTH, Probe, differ, random_ids
from dragoman.model.transformer import Transformer
from dragoman.plugins import describe_plugins
from dragoman.training.forward import EagerForward

log = logging.getLogger(__name__)

SHORT_LENGTH = 5
FUTURE_STARTS = (0, 1, 2, 6, 33, LENGTH - 2)  # The places from which a target is changed.
POSITION_METHODS = ("forward", "rotate", "score_bias")


def refuse_faulty_plugins(config: ModelConfig) -> None:
    """Raise an error that names the plugin, if one is missing, can't be trained, or sees what it must not."""
    fault = _spoiling_fault(Probe.of_config(config))
    if fault:
        raise DragomanError(f"{fault} Nothing was trained. docs/lab.md has the rules for a layer.")


def check_plugins(config: ModelConfig, device_packs: bool) -> None:
    """Refuse faulty plugins, and warn of those that need a slower path."""
    refuse_faulty_plugins(config)
    probe = Probe.of_config(config)
    packing_fault = _packing_fault(probe)
    if device_packs:
        packing_fault = packing_fault or _bfloat16_fault(probe)
    if packing_fault:
        log.warning(f"{packing_fault} So a GPU trains it on padded batches, as a CPU does, which is right but slower.")
    warning = cache_warning(probe)
    if warning:
        log.warning(warning)
    elif sharing_fault(probe):
        log.warning(
            f"The plugin {describe_plugins(config)} needs its keys in order, or in a shape of its own. So the search "
            "will keep a cache for each hypothesis, which is right but slower, above all on a GPU."
        )


def can_pack(config: ModelConfig) -> bool:
    """Tell whether a model may train on packed rows, wholly in bfloat16."""
    probe = Probe.of_config(config)
    return not _packing_fault(probe) and not _bfloat16_fault(probe)


@lru_cache(CACHED_VERDICTS)
def _spoiling_fault(probe: Probe) -> str | None:
    for check in (_check_overrides, _check_tensors, _check_future, _check_batch, _check_training_pass):
        fault = probe.find_fault(check)
        if fault:
            return fault
    return None


@lru_cache(CACHED_VERDICTS)
def _packing_fault(probe: Probe) -> str | None:
    return probe.find_fault(_check_packing)


@lru_cache(CACHED_VERDICTS)
def _bfloat16_fault(probe: Probe) -> str | None:
    fault = probe.find_fault(_check_bfloat16)
    return fault and f"In bfloat16: {fault}"


def _check_overrides(network: Transformer) -> str | None:
    """Find a plugin that would be the built-in layer under another name, as it is if a method's name is misspelt."""
    plugins = network.config.plugins
    if "positions" in plugins and not _overrides(network.positions, Positions, POSITION_METHODS):
        return f"changes nothing, as it has none of the methods {', '.join(POSITION_METHODS)}"
    for setting in BUILT_IN_LAYERS.keys() & plugins.keys() - {"positions"}:
        layer = getattr(network.decoder[0], setting)
        base = next(parent for parent in reversed(type(layer).__mro__) if "setting" in vars(parent))
        methods = [name for name in dir(base) if callable(getattr(base, name))]
        if not _overrides(layer, base, [*methods, "activation", "initialize"]):
            return f"changes nothing, as it overrides no method of {base.__name__}"
    return None


def _overrides(layer: nn.Module, base: type, methods: Sequence[str]) -> bool:
    subclasses = [parent for parent in type(layer).__mro__ if parent not in base.__mro__]
    return any(method in vars(subclass) for subclass in subclasses for method in methods)


def _check_tensors(network: Transformer) -> str | None:
    for name, weight in network.named_parameters():
        if not weight.requires_grad:
            return f"has the frozen parameter {name}. Make a constant a buffer, with register_buffer"
    for name, tensor in network.state_dict().items():
        if tensor.dtype != torch.float32:
            return f"would save {name} as {tensor.dtype}. Make it float32, or a buffer with persistent=False"
    return None


def _check_future(network: Transformer) -> str | None:
    source = random_ids(2, SHORT_LENGTH)
    target = random_ids(2, LENGTH)
    for is_training in (False, True):
        states = _seeded_states(network.train(is_training), source, target)
        if not states.isfinite().all():
            return "gives numbers that aren't finite"
        for start in FUTURE_STARTS:
            changed_target = torch.cat([target[:, :start], random_ids(2, LENGTH - start)], dim=1)
            changed_states = _seeded_states(network, source, changed_target)
            if differ(states[:, : start + 1], changed_states[:, : start + 1]):
                return "sees the future: the prediction of a token changes with that token or later ones"
    return None


def _check_batch(network: Transformer) -> str | None:
    """Compare a pair by itself with the same pair beside others, and with the same pair padded."""
    source = random_ids(3, SHORT_LENGTH)
    target = random_ids(3, SHORT_LENGTH + 1)
    alone = network.states(source[:1], target[:1])
    if differ(alone, network.states(source[:1], target[:1])):
        return "gives two results for one input, with dropout off"
    if differ(alone, network.states(source, target)[:1]):
        return "sees the other sentences of its batch"
    padded = network.states(_padded(source[:1]), _padded(target[:1]))
    if not padded.isfinite().all():
        return "gives numbers that aren't finite where there is padding"
    if differ(alone, padded[:, : target.shape[1]]):
        return "sees padding: a sentence's states change with the length of its batch"
    return None


@torch.enable_grad()
def _check_training_pass(network: Transformer) -> str | None:
    weights = dict(network.train().named_parameters())
    buffers = {name: tensor.clone() for name, tensor in network.state_dict().items() if name not in weights}
    ids = torch.cat([random_ids(3, LENGTH), _padded(random_ids(1, SHORT_LENGTH))])
    forward = EagerForward(network, torch.float32, largest_batch=ids.numel(), seed=0)
    with forward.states(ids, ids, seed="") as (states, _):
        loss = network.logits(states).square().mean()
    gradients = torch.autograd.grad(loss, list(weights.values()), allow_unused=True)
    for name, gradient in zip(weights, gradients, strict=True):
        if gradient is None:
            return f"never uses its parameter {name}. Use it, or remove it with `del` in __init__"
        if not gradient.isfinite().all():
            return f"gives {name} a gradient that isn't finite"
    for name, before in buffers.items():
        if not torch.equal(before, network.state_dict()[name]):
            return f"changes its buffer {name} as it runs, which the workers of a run wouldn't share"
    return None


def _check_packing(network: Transformer) -> str | None:
    """Compare pairs that share a row with the same pairs in rows of their own."""
    source = random_ids(3, SHORT_LENGTH)
    target = random_ids(3, SHORT_LENGTH + 2)
    shifted_right = F.pad(target[:, :-1], (1, 0), value=network.pad_id)
    packed = packed_states(network, _in_one_row(source), _in_one_row(shifted_right))
    if not packed.isfinite().all() or differ(packed[0, : target.numel()], network.states(source, target).flatten(0, 1)):
        return "sees a packed neighbour: a sentence's states change when other sentences share its row"
    return None


def _check_bfloat16(network: Transformer) -> None:
    rows = _in_one_row(random_ids(2, SHORT_LENGTH))
    twin = cast_copy(network, torch.bfloat16).train()
    twin.logits(packed_states(twin, rows, rows))  # This raises if types get mixed.


def _seeded_states(network: Transformer, source: Tensor, target: Tensor) -> Tensor:
    """Return the states, with the same dropout at each call."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        return network.states(source, target)


def _padded(ids: Tensor) -> Tensor:
    return F.pad(ids, (0, LENGTH - ids.shape[1]))


def _in_one_row(ids: Tensor) -> PackedRows:
    """Pack sentences of one length into a row, which ends in padding."""
    count, length = ids.shape
    segments = torch.arange(1, count + 1).repeat_interleave(length)
    positions = torch.arange(length).repeat(count)
    return PackedRows(_padded(ids.reshape(1, -1)), _padded(segments[None]), _padded(positions[None]))
