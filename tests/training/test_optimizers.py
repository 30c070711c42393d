from pkgutil import iter_modules

import pytest
import torch

from dragoman.config import OPTIMIZERS, TrainingConfig
from dragoman.training import optimizers
from dragoman.training.optimizers import build_optimizers
from dragoman.training.optimizers.muon import ADAM_RATE_FACTOR, MOMENTUM, Muon, orthogonalize
from tests.toys import random_network

SHAPES = [(16, 48), (48, 16)]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shape", SHAPES)
def test_orthogonalizing_keeps_the_singular_vectors_and_evens_out_the_values(shape, dtype):
    u, _, vh = torch.linalg.svd(torch.randn(3, *shape), full_matrices=False)
    matrices = torch.tensor([1e-4, 1.0, 1e4])[:, None, None] * (u * torch.logspace(0, -1.5, 16)) @ vh
    in_their_basis = u.mT @ orthogonalize(matrices, dtype).float() @ vh.mT
    torch.testing.assert_close(in_their_basis, torch.eye(16).expand(3, 16, 16), atol=0.35, rtol=0)


def test_a_zero_gradient_moves_nothing():
    assert not orthogonalize(torch.zeros(1, 4, 8), torch.float32).any()


@pytest.mark.parametrize("shape", SHAPES)
def test_muon_moves_a_batch_of_matrices_as_pytorchs_moves_each(shape, monkeypatch):
    monkeypatch.setattr(
        "dragoman.training.optimizers.muon.NEWTON_SCHULZ", [(3.4445, -4.7750, 2.0315)] * 5
    )  # As theirs.
    start = torch.randn(2, *shape)
    ours, theirs = start.clone(), [matrix.clone() for matrix in start]
    muon = Muon(dict(zip("ab", ours, strict=True)), weight_decay=0.1, dtype=torch.float32)
    oracle = torch.optim.Muon(theirs, lr=0.02, weight_decay=0.1, momentum=MOMENTUM)
    for gradients in torch.randn(4, *start.shape):
        muon.update(list(gradients), rate=0.02, is_finite=torch.tensor(True))
        for matrix, gradient in zip(theirs, gradients, strict=True):
            matrix.grad = gradient
        oracle.step()
    moved = torch.stack(theirs) - start
    assert (ours - start - moved).norm() < 0.03 * moved.norm()  # PyTorch's iteration is in bfloat16.


def test_every_file_of_the_package_is_a_listed_optimizer():
    assert {module.name for module in iter_modules(optimizers.__path__)} == set(OPTIMIZERS)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_every_parameter_gets_exactly_one_optimizer(name):
    network = random_network(dtype=torch.float32, positions="relative")
    shards = build_optimizers(network, TrainingConfig(optimizer=name), torch.float32, shards=3)
    assert sorted(name for shard in shards for each in shard for name in each.names) == sorted(network.state_dict())


def test_each_decay_shrinks_its_own_weights_and_no_others():
    network = random_network(dtype=torch.float32, positions="relative")
    before = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    config = TrainingConfig(optimizer="muon", weight_decay=0.2, embedding_decay=0.5)
    for shard in build_optimizers(network, config, torch.float32, shards=2):
        for optimizer in shard:
            optimizer.update([torch.zeros_like(before[name]) for name in optimizer.names], 0.1, torch.tensor(True))
    kept = {f"{name}.weight": 0.98 for name, module in network.named_modules() if isinstance(module, torch.nn.Linear)}
    kept["embedding.weight"] = 1 - 0.05 * ADAM_RATE_FACTOR
    torch.testing.assert_close(network.state_dict(), {name: kept.get(name, 1) * old for name, old in before.items()})


def test_the_embeddings_of_new_pieces_learn_faster_and_a_skipped_step_leaves_them():
    network = random_network(dtype=torch.float32)
    before = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    for optimizer in build_optimizers(
        network, TrainingConfig(), torch.float32, shards=1, new_rows={"embedding.weight": 2}
    )[0]:
        for finite in (False, True):
            optimizer.update([torch.ones_like(before[name]) for name in optimizer.names], 0.1, torch.tensor(finite))
    expected = {name: old - 0.1 for name, old in before.items()}
    expected["embedding.weight"][-2:] -= 1.9
    torch.testing.assert_close(network.state_dict(), expected)


def test_norms_biases_and_relative_positions_have_a_rate_of_their_own():
    network = random_network(dtype=torch.float32, positions="relative")
    before = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    for optimizer in build_optimizers(network, TrainingConfig(norm_and_bias_rate=5), torch.float32, shards=1)[0]:
        optimizer.update([torch.ones_like(before[name]) for name in optimizer.names], 0.1, torch.tensor(True))
    moved = {name: (before[name] - new).mean().item() for name, new in network.state_dict().items()}
    assert moved == pytest.approx({name: 0.5 if "norm" in name or "bias" in name else 0.1 for name in moved}, rel=1e-4)
