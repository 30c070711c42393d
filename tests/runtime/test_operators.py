"""Without PyTorch's private operators, their plain twins give the same results."""

import copy
from types import SimpleNamespace

import pytest
import torch

from dragoman.config import TrainingConfig
from dragoman.data.token_store import Batch
from dragoman.inference.backends.packed_weights import pack_weights
from dragoman.runtime.devices import _TRIALS, has_operator
from dragoman.training.forward import CompiledForward
from dragoman.training.padded_step import PaddedStep
from tests.toys import OneThread, random_ids, random_network


@pytest.fixture
def remove_operators(monkeypatch):
    def remove():
        monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace(_reorder_linear_weight=lambda new_signature: None))
        # PyTorch's own Adam adds a number with it, so it loses only the form that takes two lists.
        add = torch._foreach_add_
        monkeypatch.setattr(torch, "_foreach_add_", lambda tensors, number: add(tensors, int(number)))
        has_operator.cache_clear()

    yield remove
    has_operator.cache_clear()


@pytest.mark.parametrize("name", _TRIALS)
def test_the_tested_pytorch_has_every_operator(name):
    """A mistake in a trial would otherwise only show as lost speed."""
    assert has_operator(name) == (torch.backends.mkldnn.is_available() or "onednn" not in name)


def test_training_takes_the_same_step_without_them(remove_operators, monkeypatch):
    monkeypatch.setattr("dragoman.training.cpu.matmul.PREFER_ONEDNN", True)
    network = random_network(dtype=torch.float32)
    batches = [Batch(random_ids(7, 3).numpy(), random_ids(4, 5).numpy()) for _ in range(2)]

    def gradients():
        step = PaddedStep(copy.deepcopy(network), TrainingConfig(precision="float32"), OneThread(), 100)
        step.step(0, batches, 0.01)
        return {name: 10 * tensor for name, tensor in step.state().items() if name.endswith(".mean")}

    fast = gradients()
    remove_operators()
    torch.testing.assert_close(gradients(), fast)


def test_inference_leaves_the_weights_unpacked_without_them(remove_operators):
    remove_operators()
    network = random_network(dtype=torch.float32)
    assert pack_weights(network) is network


def test_a_model_compiles_without_marking_its_sizes(remove_operators, monkeypatch):
    network, ids = random_network(encoder_layers=1, decoder_layers=1), random_ids(5, 3)
    forward = CompiledForward(network, torch.float64, backend="eager")
    monkeypatch.delattr("torch._dynamo.maybe_mark_dynamic")
    has_operator.cache_clear()
    with forward.states(ids, ids, "seed") as (states, _):
        torch.testing.assert_close(states, network.states(ids, ids))
