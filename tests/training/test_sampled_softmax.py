"""The sampled softmax, against the full one."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from dragoman.config import TrainingConfig
from dragoman.data.token_store import Batch
from dragoman.training.loss import smoothed_loss
from dragoman.training.padded_step import PaddedStep
from dragoman.training.sampled_softmax import PieceSampler
from tests.toys import OneThread, random_network

PIECES = 600
BATCH = Batch(*np.random.default_rng(0).integers(2, PIECES, (2, 3, 7)))


def test_a_sample_has_the_targets_once_and_stands_for_the_whole_vocabulary():
    frequent = Batch(BATCH.source, np.full((50, 8), 7))
    sampler, targets, stood_for = PieceSampler([frequent], PIECES, 100), np.array([5, 90, 5, 599]), np.zeros(PIECES)
    for seed in range(2000):
        sample = sampler.sample(targets, str(seed))
        assert len(set(sample.pieces)) == len(sample.pieces) == 128
        assert sample.pieces[sample.targets].tolist() == targets.tolist()
        stood_for[sample.pieces] += sample.stands_for / 2000
    assert stood_for[[5, 7, 90, 599]] == pytest.approx(1)  # These are always there.
    assert stood_for == pytest.approx(1, abs=0.2)
    assert stood_for.sum() == pytest.approx(PIECES, rel=0.01)
    assert sampler.sample(targets, "1999").pieces.tolist() == sample.pieces.tolist()
    assert PieceSampler([frequent], PIECES, 550).sample(targets, "") is None


def test_a_row_that_stands_for_several_pieces_is_like_so_many_copies_of_it():
    states, weight = (torch.randn(rows, 8, dtype=torch.float64, requires_grad=True) for rows in (5, 4))
    targets, stands_for = torch.tensor([0, 1, 1, 0, 1]), torch.tensor([1, 1, 3, 7])
    fast = smoothed_loss(states, weight, targets, 0.1, torch.float64, stands_for=stands_for.double())
    logits = states @ weight.repeat_interleave(stands_for, dim=0).T
    plain = F.cross_entropy(logits, targets, label_smoothing=0.1, reduction="sum")
    torch.testing.assert_close(*([loss, *torch.autograd.grad(loss, [states, weight])] for loss in (fast, plain)))


def test_a_sampled_step_has_nearly_the_full_loss_for_fewer_flops():
    network, config = random_network(PIECES, output_bias=True), TrainingConfig(precision="float32")
    full = PaddedStep(network, config, OneThread(), 100).step(0, [BATCH], 0.0)
    training_step = PaddedStep(network, config, OneThread(), 100, piece_sampler=PieceSampler([BATCH], PIECES, 200))
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        first = training_step.step(0, [BATCH], 0.0)
    assert first.flops == counter.get_total_flops() < full.flops
    losses = [training_step.step(number, [BATCH], 0.0).loss for number in range(60)]
    assert (losses[0], len(set(losses))) == (pytest.approx(first.loss, rel=1e-9), 60)
    assert np.mean(losses) == pytest.approx(full.loss, rel=0.005)
