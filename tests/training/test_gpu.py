"""Padded batches on a GPU, and whole runs there. What a CPU can show of them runs there too."""

import copy
import signal
from functools import partial

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend

from dragoman import DragomanError, evaluate
from dragoman.config import OPTIMIZERS, TrainingConfig
from dragoman.data.token_store import Batch
from dragoman.training.forward import CompiledForward, EagerForward
from dragoman.training.padded_step import PaddedStep
from tests.devices import gpus, needs_gpus
from tests.toys import AUTOS_LAYERS, OneThread, random_ids, random_network, toy_pairs, write_corpus


def batch_of(*lengths):
    return Batch(random_ids(*lengths).numpy(), random_ids(*(length + 2 for length in lengths)).numpy())


@pytest.mark.parametrize("layers", [{"d_k": 3}, AUTOS_LAYERS], ids=["paper", "auto"])
def test_one_compiled_graph_serves_all_shapes_and_agrees_with_the_eager_pass(layers, monkeypatch):
    torch.compiler.reset()
    monkeypatch.setattr("dragoman.training.cpu.matmul.PREFER_ONEDNN", False)  # Its added rows count as FLOPs.
    network, backend = random_network(encoder_layers=1, decoder_layers=1, **layers), CompileCounterWithBackend("eager")
    ways = CompiledForward(network, torch.float64, backend), EagerForward(network, torch.float64, 100, 1)
    for lengths in ((4, 4, 4, 3), (7, 3), (9,), (5, 11, 2)):
        source, target, found = random_ids(*lengths), random_ids(*(length + 3 for length in lengths)), []
        for way in ways:
            with way.states(source, target, "seed") as (states, flops):
                found.append((states, flops, torch.autograd.grad(states.square().sum(), list(network.parameters()))))
        torch.testing.assert_close(*found)
    assert backend.frame_count == 1


def test_where_the_compiler_fails_training_goes_on_as_without_it(monkeypatch, caplog):
    def broken_backend(*_):
        raise OSError("no C++ compiler")

    torch.compiler.reset()
    monkeypatch.setattr("dragoman.training.passes.CompiledForward", partial(CompiledForward, backend=broken_backend))
    network, batch = random_network(encoder_layers=1, decoder_layers=1), Batch(*[random_ids(4, 3).numpy()] * 2)
    steps = (
        PaddedStep(copy.deepcopy(network), TrainingConfig(), OneThread(), 100, compiled=each) for each in (True, False)
    )
    first, second = (each.step(0, [batch], 0.01) for each in steps)
    assert (first, "Compiling failed" in caplog.text) == (second, True)


def test_compiled_dropout_follows_from_its_seed_alone():
    compiled, ids = CompiledForward(random_network(dropout=0.5).train(), torch.float64), random_ids(5)

    def states(seed):
        with compiled.states(ids, ids, seed) as (found, _):
            return found

    before = torch.get_rng_state()
    assert torch.equal(states("a"), states("a"))
    assert not torch.equal(states("a"), states("b"))
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("clip_norm", [None, 0.1])
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_step_that_is_not_finite_changes_no_state(optimizer, clip_norm):
    network = random_network(dtype=torch.float32)
    config = TrainingConfig(optimizer=optimizer, weight_decay=0.1, clip_norm=clip_norm)
    training_step = PaddedStep(network, config, OneThread(), 100)
    training_step.step(0, [batch_of(3, 5)], 0.01)
    before = copy.deepcopy(training_step.state())
    network.embedding.weight.register_hook(lambda gradient: gradient * torch.inf)
    assert torch.tensor(training_step.step(1, [batch_of(3, 5)], 0.01).loss).isnan()
    torch.testing.assert_close(training_step.state(), before, atol=0, rtol=0)


def test_a_batch_for_which_memory_runs_out_is_split_and_gives_the_same_step(caplog):
    network, batch, most, tried = random_network(), batch_of(7, 3, 5, 2, 6), 2, []
    twin = copy.deepcopy(network)

    def limit(_, inputs):
        tried.append(len(inputs[0]))
        if tried[-1] > most:
            torch.empty(1 << 60, dtype=torch.uint8)  # The allocator's own error.

    network.decoder[0].register_forward_pre_hook(limit)
    training_steps = [
        PaddedStep(each, TrainingConfig(precision="float32"), OneThread(), 100) for each in (network, twin)
    ]
    for step in range(2):
        tried.clear()
        split, whole = (training_step.step(step, [batch], 0.01) for training_step in training_steps)
        assert split.loss == pytest.approx(whole.loss)
    torch.testing.assert_close(network.state_dict(), twin.state_dict(), atol=1e-6, rtol=0)
    assert tried == [2, 1, 2]  # It has learned what fits.
    assert "Memory ran out" in caplog.text
    most = 0
    with pytest.raises(DragomanError, match="one pair"):
        training_steps[0].step(2, [batch], 0.01)


@needs_gpus(1)
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_the_host_waits_for_the_gpu_once_in_a_step(optimizer):
    training_step = PaddedStep(
        random_network(dtype=torch.float32).cuda(), TrainingConfig(optimizer=optimizer, clip_norm=0.1), OneThread(), 100
    )
    training_step.step(0, [batch_of(7, 3)], 0.01)
    torch.cuda.set_sync_debug_mode("warn")
    try:
        with pytest.warns(UserWarning, match="called a synchronizing") as warned:
            training_step.step(1, [batch_of(7, 3), batch_of(4, 5, 6)], 0.01)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert len(warned) == 1


@pytest.mark.parametrize(
    "options", [pytest.param({}, marks=gpus(1)), pytest.param({"processes": 2}, marks=gpus(2))], ids=str
)
def test_gpus_learn_the_toy_language(train, tmp_path, options):
    corpus, test = write_corpus(tmp_path / "a", toy_pairs()[40:]), write_corpus(tmp_path / "b", toy_pairs()[:40])
    train({"training.precision": "auto", "model.dropout": 0.05}, corpus, steps=300, device="cuda", **options)
    assert evaluate(tmp_path / "out", test, device="cuda").bleu > 90


@needs_gpus(2)
def test_gpus_stop_together_on_sigterm(train):
    with pytest.raises(KeyboardInterrupt):
        train(steps=9, device="cuda", processes=2, progress=lambda _: signal.raise_signal(signal.SIGTERM))
    assert train(steps=9, device="cuda").resumed_from_step == 1
