"""Check that a changed network can be saved. A model folder holds settings and weights, and no code."""

import logging

import torch
from torch import nn

from dragoman.errors import DragomanError
from dragoman.model.copies import has_hooks
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.storage.folder import StoredModel, build_network
from dragoman.storage.tensors import Tensors
from dragoman.text.vocabulary import END, FIRST_TAG

log = logging.getLogger(__name__)

PROBE_SHAPE = (4, 12)  # The sentences and tokens on which a network is compared with what its folder would give.
TOLERANCE = 1e-3  # In log-probability.
ADVICE = "Change the weights instead, or register a layer of your own and train with it: see docs/lab.md."


def weights_to_save(model: StoredModel) -> Tensors:
    """Return copies of the weights in float32. Raise if a folder of them would open as another model than this one."""
    weights = {name: tensor.to("cpu", torch.float32, copy=True) for name, tensor in model.network.state_dict().items()}
    try:
        reopened = build_network(weights, model.manifest)
    except ValueError as error:
        raise DragomanError(f"This network can't be saved: {error}. {ADVICE}") from error

    replaced = _replaced_module(model.network, reopened)
    if replaced:
        raise DragomanError(f"A model folder can't hold the module that was put at {replaced}. {ADVICE}")
    if not _computes_the_same(model.network, reopened):
        raise DragomanError(
            f"A hook or a replaced function changes what this network computes, and a folder can't hold it. {ADVICE}"
        )
    if has_hooks(model.network):
        log.warning("The network's hooks aren't saved.")
    return weights


def _replaced_module(network: nn.Module, reopened: nn.Module) -> str | None:
    """Return the name and class of the first module that would reopen as something else."""
    expected_classes = {name: type(module).__name__ for name, module in reopened.named_modules(remove_duplicate=False)}
    for name, module in network.named_modules(remove_duplicate=False):
        class_name = type(module).__name__
        if expected_classes.get(name) != class_name:
            return f"{name or 'the root'} ({class_name})"
    return None


@torch.inference_mode()
def _computes_the_same(network: EncoderDecoder, reopened: EncoderDecoder) -> bool:
    """Compare two networks on random ids. `reopened` is moved to the device and the precision of `network`."""
    weight = network.embedding.weight
    reopened.to(weight)
    source_table = network.source_embedding or network.embedding
    id_count = min(len(weight), len(source_table.weight))
    ids = torch.randint(FIRST_TAG, id_count, PROBE_SHAPE, generator=torch.Generator().manual_seed(0))
    ids[:, -1] = END
    ids = ids[:, : network.config.learned_positions].to(weight.device)
    log_probs = network(ids, ids).float().log_softmax(dim=-1)
    reopened_log_probs = reopened(ids, ids).float().log_softmax(dim=-1)
    return torch.allclose(log_probs, reopened_log_probs, rtol=0, atol=TOLERANCE)
