"""Each fast path of a training step, against plain PyTorch."""

import copy
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from dragoman.config import OPTIMIZERS, TrainingConfig
from dragoman.data.packing import BatchShape, Packing
from dragoman.data.sampler import BatchSampler
from dragoman.data.token_store import Batch
from dragoman.runtime.threads import ThreadPool
from dragoman.training.distributed.gradients import gradient_buckets
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.forward import DropoutMasks, Kernels
from dragoman.training.hardware import open_step
from dragoman.training.loss import smoothed_loss
from dragoman.training.padded_step import PaddedStep
from tests.toys import AUTOS_LAYERS, OneThread, numbered_store, random_ids, random_network

CPU = torch.device("cpu")
PRECISIONS = pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float64, 1e-12), (torch.float32, 1e-5), (torch.bfloat16, 0.05)], ids=str
)


@pytest.fixture(params=[False, True], ids=["blas", "onednn"])
def either_library(request, monkeypatch):
    if request.param and not torch.backends.mkldnn.is_available():
        pytest.skip("This PyTorch has no oneDNN.")
    monkeypatch.setattr("dragoman.training.cpu.matmul.PREFER_ONEDNN", request.param)


def relative_error(found, expected):
    found, expected = (torch.cat([tensor.flatten() for tensor in tensors]) for tensors in (found, expected))
    return ((found - expected).norm() / expected.norm()).item()


def as_batch(source, target):
    return Batch(source.numpy(), target.numpy())


@PRECISIONS
@pytest.mark.parametrize(("tokens", "smoothing"), [(1, 0.1), (256, 0.0), (601, 0.1)])
def test_the_fast_loss_and_its_gradient_equal_cross_entropy(dtype, tolerance, tokens, smoothing, either_library):
    stored = torch.promote_types(dtype, torch.float32)
    states, weight = (torch.randn(rows, 16, dtype=stored).mul(0.7).add(0.2).requires_grad_() for rows in (tokens, 50))
    targets = torch.randint(50, (tokens,))
    fast = smoothed_loss(states, weight, targets, smoothing, dtype)
    plain = F.cross_entropy(states @ weight.T, targets, label_smoothing=smoothing, reduction="sum")
    assert relative_error([fast], [plain]) < tolerance
    for ours, theirs in zip(*(torch.autograd.grad(3 * loss, [states, weight]) for loss in (fast, plain)), strict=True):
        assert relative_error([ours], [theirs]) < tolerance


def plain_r_drop(first, second, targets, weight):
    """Return the paper's loss for two sets of logits, with the weight that its authors call alpha."""
    p, q = first.log_softmax(dim=-1), second.log_softmax(dim=-1)
    divergence = sum(F.kl_div(a, b, reduction="sum", log_target=True) for a, b in ((p, q), (q, p)))
    both = F.cross_entropy(torch.cat([first, second]), targets.repeat(2), label_smoothing=0.1, reduction="sum")
    return both + weight / 2 * divergence


@PRECISIONS
def test_the_fast_r_drop_and_its_gradient_equal_the_plain_ones(dtype, tolerance):
    stored = torch.promote_types(dtype, torch.float32)
    states, weight = (torch.randn(rows, 16, dtype=stored).mul(0.5).requires_grad_() for rows in (602, 50))
    targets = torch.randint(50, (301,))
    fast = smoothed_loss(states, weight, targets.repeat_interleave(2), 0.1, dtype, r_drop=2.5)
    plain = plain_r_drop(states[::2] @ weight.T, states[1::2] @ weight.T, targets, 2.5)
    assert relative_error([fast], [plain]) < tolerance
    assert relative_error(*(torch.autograd.grad(loss, [states, weight]) for loss in (fast, plain))) < tolerance


@pytest.mark.parametrize("packed", [False, True])
def test_a_step_with_r_drop_compares_each_token_with_itself_under_other_dropout(packed):
    network, outputs = random_network(dropout=0.3).train(), []
    network.decoder_norm.register_forward_hook(lambda *call: outputs.append(call[-1].detach()))
    config, store = TrainingConfig(r_drop=2.5, precision="float32"), numbered_store([(3, 5), (6, 2), (4, 4)])
    packing = Packing((BatchShape(2, 9, 9),)) if packed else None
    sampler = BatchSampler(store, np.arange(3), 100, 1, seed=1, packing=packing)
    (batch,) = sampler.batches(0)
    with open_step(network, config, sampler) as step:
        result = step.step(0, [batch], 0.0)
    targets = torch.from_numpy(batch.target).long()
    first, second = (network.logits(states[targets > 0]) for states in outputs[-1].chunk(2))
    assert not torch.allclose(first, second)
    assert result.loss == pytest.approx(plain_r_drop(first, second, targets[targets > 0], 2.5).item() / (2 * 11))


@PRECISIONS
@pytest.mark.parametrize("lengths", [(7, 3, 5), (16, 16)], ids=["rows added", "round rows"])
@pytest.mark.parametrize("layers", [{"norm": "pre"}, AUTOS_LAYERS], ids=["sinusoids", "auto"])
def test_the_kernels_give_the_plain_states_and_gradients(dtype, tolerance, lengths, layers, either_library):
    network = random_network(dtype=torch.promote_types(dtype, torch.float32), **layers)
    source, target = random_ids(*lengths), random_ids(*reversed(lengths))
    with Kernels(dtype, DropoutMasks(0, 1), "seed"):
        fast = network.states(source, target)
    plain = network.states(source, target)
    direction = torch.randn_like(plain)
    gradients = [torch.autograd.grad(states, list(network.parameters()), direction) for states in (fast, plain)]
    assert relative_error([fast], [plain]) < tolerance
    assert relative_error(*gradients) < 2 * tolerance


def test_pooled_dropout_has_the_right_rate_and_scale_and_follows_from_its_seed():
    masks, dropout, x = DropoutMasks(100_000, 1), torch.nn.Dropout(0.25), torch.ones(100, 1000)

    def twice(seed):
        with Kernels(torch.float32, masks, seed):
            return torch.stack([dropout(x), dropout(x)])

    first, second = twice("a")
    assert first.unique().tolist() == pytest.approx([0, 4 / 3])
    assert (first == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert (first + second == 0).float().mean() == pytest.approx(0.25**2, abs=0.01)
    assert torch.equal(twice("a"), twice("a"))
    assert not torch.equal(twice("a"), twice("b"))
    larger_than_the_pool = torch.ones(3_000_000)
    assert masks.apply(larger_than_the_pool, 0.25, random.Random(0)).mean() == pytest.approx(1, abs=0.01)
    dropout.eval()
    assert torch.equal(twice("a")[0], x)


def test_each_call_of_dropout_gets_the_rate_that_it_passes():
    rates = [0.1, 0.5, 0.0, 1.0, 0.1]
    with Kernels(torch.float32, DropoutMasks(100_000, 1), "seed"):
        found = [F.dropout(torch.ones(100_000), rate) for rate in rates]
    assert [(each == 0).float().mean() for each in found] == pytest.approx(rates, abs=0.01)
    assert [each.max() for each in found] == pytest.approx([1 / 0.9, 2, 1, 0, 1 / 0.9])


def test_the_attention_kernel_keeps_the_options_that_it_is_passed():
    q, k, v = torch.randn(3, 2, 2, 5, 4)
    with Kernels(torch.bfloat16, DropoutMasks(0, 1), "seed"):
        found = F.scaled_dot_product_attention(q, k, v, None, is_causal=True, scale=2.0)
    torch.testing.assert_close(found, F.scaled_dot_product_attention(q, k, v, is_causal=True, scale=2.0))


@pytest.mark.parametrize("clip_norm", [None, 0.01, 1000])
def test_accumulated_steps_on_threads_equal_plain_adam_on_the_whole_batch(clip_norm):
    network = random_network()
    twin = copy.deepcopy(network)
    optimizer = torch.optim.Adam(twin.parameters(), lr=0.01, betas=(0.9, 0.98), eps=1e-9)
    with ThreadPool(CPU, max_threads=2) as pool:
        training_step = PaddedStep(network, TrainingConfig(precision="float32", clip_norm=clip_norm), pool, 100)
        for step in range(3):
            source, target = random_ids(7, 3, 5, 2, 6), random_ids(2, 8, 4, 4, 3)
            result = training_step.step(step, list(map(as_batch, source.split(2), target.split(2))), 0.01)
            optimizer.zero_grad()
            loss = F.cross_entropy(twin(source, target).mT, target, ignore_index=0, label_smoothing=0.1)
            loss.backward()
            if clip_norm:
                assert 0.01 < torch.nn.utils.clip_grad_norm_(twin.parameters(), clip_norm) < 1000
            optimizer.step()
            assert (result.loss, result.target_tokens) == (pytest.approx(loss.item()), 21)
    torch.testing.assert_close(network.state_dict(), twin.state_dict(), atol=1e-6, rtol=0)
    for name, parameter in twin.named_parameters():  # Adam's steps barely depend on the gradient's scale. These do.
        mean = training_step.state()[f"optimizer.{name}.mean"]
        torch.testing.assert_close(mean, optimizer.state[parameter]["exp_avg"], atol=1e-7, rtol=1e-4)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_steps_flops_agree_with_pytorchs_counter(optimizer, either_library):
    training_step = PaddedStep(
        random_network(), TrainingConfig(optimizer=optimizer, precision="float32"), OneThread(), 100
    )
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        result = training_step.step(0, [as_batch(random_ids(7, 3, 5), random_ids(2, 13, 4))], 0.01)
    assert result.flops == counter.get_total_flops() > 0


@pytest.mark.parametrize("runs_out", [False, True], ids=["whole", "in halves"])
def test_buckets_are_sent_during_the_last_backward_pass_and_each_once(monkeypatch, runs_out):
    class Twins(ProcessGroup):
        """The other rank has the same batches."""

        def sum_counts(self, *counts):
            return [2 * each for each in counts]

        def start_sum(self, tensor):
            events.append("sent")
            return lambda: 2 * tensor

    def at_the_embedding(_):
        events.append("embedding")
        if runs_out and events.count("embedding") == 2:
            raise RuntimeError("out of memory")

    monkeypatch.setattr("dragoman.training.distributed.gradients.BUCKET_NUMBERS", 2000)
    alone, events = random_network(), []
    shared, batches = copy.deepcopy(alone), [as_batch(random_ids(4, 3), random_ids(2, 5)) for _ in range(2)]
    shared.embedding.weight.register_hook(at_the_embedding)
    groups = ((alone, None), (shared, Twins(CPU, 0, 2)))
    steps = [
        PaddedStep(network, TrainingConfig(precision="float32"), OneThread(), 100, group) for network, group in groups
    ]
    for each in steps:
        each.step(0, batches, 0.01)
    torch.testing.assert_close(*(each.state() for each in steps))
    assert events[:4] == ["embedding", "sent", "sent", "sent"]
    assert events.count("sent") == len(gradient_buckets(shared)) + 1
