import pytest
import torch

from dragoman.training.optimizers import MOMENTUM, Muon, orthogonalize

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
    monkeypatch.setattr("dragoman.training.optimizers.NEWTON_SCHULZ", [(3.4445, -4.7750, 2.0315)] * 5)  # PyTorch's own.
    start = torch.randn(2, *shape)
    ours, theirs = start.clone(), [matrix.clone() for matrix in start]
    muon = Muon(dict(zip("ab", ours, strict=True)), weight_decay=0.1, dtype=torch.float32)
    oracle = torch.optim.Muon(theirs, lr=0.02, weight_decay=0.1, momentum=MOMENTUM)
    for gradients in torch.randn(4, *start.shape):
        muon.update(list(gradients), rate=0.02, finite=torch.tensor(True))
        for matrix, gradient in zip(theirs, gradients, strict=True):
            matrix.grad = gradient
        oracle.step()
    moved = torch.stack(theirs) - start
    assert (ours - start - moved).norm() < 0.03 * moved.norm()  # PyTorch's iteration is in bfloat16.
