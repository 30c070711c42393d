"""A step's workers as forks, against the same workers as threads."""

import copy
import os
import signal

import psutil
import pytest
import torch

from dragoman import DragomanError
from dragoman.config import TrainingConfig, resolve
from dragoman.data.token_store import Batch
from dragoman.presets import auto, preset_layer
from dragoman.presets.workload import Workload
from dragoman.runtime.threads import ThreadPool
from dragoman.training import hardware
from dragoman.training.checkpoints import read_checkpoint
from dragoman.training.cpu.fork_pool import ForkPool
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.padded_step import PaddedStep
from tests.toys import AUTOS_LAYERS, BRIEF, random_ids, random_network

CPU = torch.device("cpu")

pytestmark = pytest.mark.usefixtures("three_cores")


def random_batches(count):
    return [Batch(random_ids(7, 3).numpy(), random_ids(4, 5).numpy()) for _ in range(count)]


@pytest.mark.parametrize(
    "config", [TrainingConfig(clip_norm=0.1), TrainingConfig(optimizer="muon", r_drop=1.0)], ids=["clipped", "muon"]
)
def test_forks_take_the_threads_steps_bit_for_bit_on_one_copy_of_the_weights(config):
    network = random_network(dtype=torch.float32, dropout=0.1, **AUTOS_LAYERS)
    with ForkPool(3, threads_each=1) as forks, ThreadPool(CPU, 3) as threads:
        networks = [copy.deepcopy(network) for _ in range(2)]
        steps = [PaddedStep(networks[0], config, forks, 100), PaddedStep(networks[1], config, threads, 100)]
        for own_network in networks:  # A model from --init is in evaluation mode until the trainer's first step.
            own_network.train()
        for number, count in enumerate([3, 5, 2, 1, 3]):
            batches = random_batches(count)
            by_forks, by_threads = (step.step(number, batches, 0.01) for step in steps)
            assert by_forks == by_threads
            torch.testing.assert_close(steps[0].state(), steps[1].state(), atol=0, rtol=0)
            for step in steps:
                for tensor in step.state().values():  # As restoring a checkpoint does.
                    tensor.mul_(0.5 if tensor.dim() else 1)


def test_cancelling_stops_the_forks_passes_and_changes_nothing():
    with ForkPool(2, threads_each=1) as forks:
        step = PaddedStep(random_network(), TrainingConfig(), forks, 100)
        before = copy.deepcopy(step.state())
        assert step.step(0, random_batches(2) * 50_000, 0.01, cancelled=lambda: True) is None
    torch.testing.assert_close(step.state(), before, atol=0, rtol=0)


def test_a_run_saves_when_a_fork_dies_and_ends_as_the_undisturbed_one(train, tmp_path):
    settings, others = BRIEF | {"corpus.valid_pairs": 2}, psutil.Process().children()

    def kill_the_fork(progress):
        if progress.step == 3:
            (fork,) = set(psutil.Process().children()) - set(others)
            os.kill(fork.pid, signal.SIGKILL)

    train(settings, out="whole", steps=6)
    with pytest.raises(DragomanError, match="Another process of this run has stopped"):
        train(settings, steps=6, progress=kill_the_fork)
    assert train(settings, steps=6).resumed_from_step == 3
    torch.testing.assert_close(*(read_checkpoint(tmp_path / name).tensors for name in ("whole", "out")), atol=0, rtol=0)
    assert psutil.Process().children() == others


def with_cores(monkeypatch, cores):
    for module in ("runtime.threads", "training.hardware"):
        monkeypatch.setattr(f"dragoman.{module}.thread_count", lambda: cores)


@pytest.mark.parametrize("seconds", [10, 300, 3600])
def test_in_the_same_time_more_cores_get_no_smaller_batch_and_no_longer_pass(seconds, monkeypatch):
    monkeypatch.setattr(hardware, "memory_bytes", lambda _: 1e11)
    # The speed decides where more cores buy a larger model, which sees fewer tokens and so may get a smaller batch.
    monkeypatch.setattr(hardware, "has_bfloat16", lambda _: True)
    plans, budget, group = [], {"training.time": seconds}, ProcessGroup(CPU)
    for cores in (2, 4, 8, 16, 64):
        with_cores(monkeypatch, cores)
        speed = hardware.expected_speed(group, resolve(budget).training)
        settings = resolve(auto.fit_recipe(Workload(500_000, 35_000_000, 100, speed), [budget]), budget)
        plans.append(hardware.with_accumulation(settings, group).training)
        assert plans[-1].accumulation % min(cores, hardware.MAX_FORKS) == 0
        assert plans[-1].batch_tokens >= plans[0].batch_tokens
        assert plans[-1].batch_tokens / min(cores, hardware.MAX_FORKS) <= plans[0].batch_tokens / 2


def test_where_threads_stand_in_for_forks_more_cores_promise_no_more_speed(monkeypatch):
    monkeypatch.setattr(hardware, "can_train_in_forks", lambda: False)
    speeds = set()
    for cores in (2, 16):
        with_cores(monkeypatch, cores)
        speeds.add(hardware.expected_speed(ProcessGroup(CPU), TrainingConfig()).flops_per_second)
    assert len(speeds) == 1


@pytest.mark.parametrize(("d_model", "cores", "kind"), [(16, 2, ForkPool), (512, 2, ThreadPool), (512, 8, ForkPool)])
def test_forks_are_used_where_threads_would_queue(d_model, cores, kind, monkeypatch):
    with_cores(monkeypatch, cores)
    monkeypatch.setattr(hardware, "memory_bytes", lambda _: 1e11)
    with hardware.worker_pool(random_network(d_model=d_model), ProcessGroup(CPU), max_workers=cores) as pool:
        assert (type(pool), pool.count) == (kind, cores)


def test_a_large_model_gets_only_the_forks_that_memory_holds(monkeypatch):
    with_cores(monkeypatch, 16)
    monkeypatch.setattr(hardware, "memory_bytes", lambda _: 12e9)
    assert [hardware.worker_count(ProcessGroup(CPU), size) for size in (2e6, 63e6)] == [16, 8]


@pytest.mark.parametrize(
    ("preset", "gigabytes", "precision", "passes"),
    [
        ("base", 78, "bfloat16", 1),
        ("base", 5.5, "bfloat16", 13),
        ("base", 5.5, "float32", 25),
        ("big", 23, "bfloat16", 4),
    ],
)
def test_a_gpus_pass_fits_its_free_memory_and_the_papers_step_stays(preset, gigabytes, precision, passes, monkeypatch):
    monkeypatch.setattr(hardware, "free_memory_bytes", lambda _: gigabytes * 1e9)
    settings = resolve(preset_layer(preset), {"training.precision": precision})
    config = hardware.with_accumulation(settings, ProcessGroup(torch.device("cuda"))).training
    assert (config.batch_tokens, config.accumulation) == (25_000, passes)
