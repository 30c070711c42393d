"""Several real processes, over Gloo."""

import json
import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest
import torch

from dragoman import DragomanError, Translator
from dragoman.training.checkpoints import read_checkpoint
from tests.toys import BRIEF, COMMAND, SMALL, as_flags, until

# Adam's first mean is a tenth of the gradient, so a checkpoint after one step shows that.
ADAM = {"training.optimizer": "adam", "training.accumulation": 3, "training.clip_norm": 0.2}


def workers(process=None):
    return [
        child
        for child in psutil.Process(process).children()
        if "dragoman.training.distributed.worker" in child.cmdline()
    ]


def gradients(folder):
    return {name: 10 * tensor for name, tensor in read_checkpoint(folder).tensors.items() if name.endswith(".mean")}


def test_two_processes_get_the_clipped_gradient_of_one(train, tmp_path):
    threads = torch.get_num_threads()
    one, two = train(ADAM, out="one", steps=1), train(ADAM, out="two", steps=1, processes=2)
    torch.testing.assert_close(gradients(tmp_path / "two"), gradients(tmp_path / "one"), atol=1e-6, rtol=0)
    assert max(each.abs().max() for each in gradients(tmp_path / "one").values()) > 0.01
    assert torch.nn.utils.get_total_norm(list(gradients(tmp_path / "two").values())) == pytest.approx(0.2, rel=1e-4)
    assert two.flops == one.flops
    assert (torch.get_num_threads(), workers()) == (threads, [])


@pytest.mark.slow
def test_a_run_goes_on_with_more_processes_than_batches_and_survives_the_death_of_one(train, tmp_path):
    settings = {"training.accumulation": 1, "training.optimizer": "adam"}

    def at(step, act):
        return lambda progress: progress.step == step and act()

    whole = train(settings, out="whole", steps=12)
    with pytest.raises(KeyboardInterrupt):
        train(settings, steps=12, progress=at(3, lambda: signal.raise_signal(signal.SIGTERM)))
    with pytest.raises(DragomanError, match="Another process of this run has stopped"):
        train(settings, steps=12, processes=3, progress=at(8, lambda: workers()[0].kill()))
    assert not workers()
    resumed = train(settings, steps=12)
    assert resumed.resumed_from_step == 8
    assert resumed.valid_perplexity == pytest.approx(whole.valid_perplexity, rel=1e-4)


@pytest.mark.usefixtures("without_plots")
@pytest.mark.slow
def test_two_torchrun_nodes_stop_together_and_finish_after_a_restart(corpus, tmp_path):
    """The second node is given a corpus and a folder that don't exist, as it needs neither."""

    def launch():
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        torchrun = sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1"
        options = (
            "--from=en",
            "--to=de",
            "--time=2s",
            "--json",
            "--device=cpu",
            *as_flags(SMALL | BRIEF | {"training.checkpoint_seconds": 0.1}),
        )
        return [
            subprocess.Popen(
                [*torchrun, f"--master-port={port}", f"--node-rank={rank}", *COMMAND[1:], "train", *paths, *options],
                env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
                stdout=subprocess.PIPE,
            )
            for rank, paths in enumerate([(corpus, "--out", tmp_path / "out"), ("none", "--out", tmp_path / "none")])
        ]

    nodes = launch()
    until(lambda: (tmp_path / "out" / "config.json").exists())
    (rank_0,) = psutil.Process(nodes[0].pid).children()
    rank_0.kill()
    assert all(node.wait(60) for node in nodes)

    nodes = launch()
    first, second = (node.communicate(timeout=120)[0] for node in nodes)
    assert [node.returncode for node in nodes] == [0, 0]
    assert 0 < json.loads(first)["resumed_from_step"] < json.loads(first)["steps"]
    assert not second
    assert not ((tmp_path / "none").exists())
    assert Translator.load(tmp_path / "out").translate("The cat sleeps.")


def test_an_impossible_number_of_processes_is_refused(train):
    with pytest.raises(DragomanError, match="--processes is 0"):
        train(steps=1, processes=0)
