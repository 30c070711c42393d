"""A run that is killed again and again, often while it saves, ends bit for bit as an undisturbed one does."""

import os
import signal
import subprocess
from contextlib import contextmanager

import pytest
import torch

from dragoman.training.checkpoints import read_checkpoint
from tests.toys import BRIEF, COMMAND, SMALL, as_flags

pytestmark = pytest.mark.slow

STEPS = 160
VALIDATE_STEPS = 20  # A validation prints a line, by which the test knows that the run has got further.
SETTINGS = {
    "model.dropout": 0.1,
    "training.validate_steps": VALIDATE_STEPS,
    "training.average": 3,
    "training.checkpoint_seconds": 0.02,
}


@contextmanager
def killed_afterwards(command):
    """Start a run, and send it SIGKILL at the end of the block."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()
        process.stderr.read()  # This ends when the run's other processes have ended too.
    assert process.returncode == -signal.SIGKILL


def wait_for_message(process, start):
    assert any(line.startswith(start) for line in process.stderr), f"The run ended without printing {start!r}."


def drafts(out):
    """Return the files that are half written."""
    return [*out.glob(".*.part"), *out.glob("resume/.*.part")]


def freeze_in_a_write(process, out):
    """Suspend the run at a moment when it has a draft, however quickly it writes one."""
    while True:
        assert process.poll() is None, "The run ended before it was seen to write."
        if drafts(out):
            process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            if drafts(out):
                return
            process.send_signal(signal.SIGCONT)


def saved_step(out):
    return read_checkpoint(out).run.clock.steps


@pytest.mark.parametrize(("processes", "kills"), [(1, 4), (2, 1)])
def test_a_killed_run_ends_as_an_undisturbed_one_does(corpus, tmp_path, without_plots, processes, kills):
    options = ["--from=en", "--to=de", "--device=cpu", f"--steps={STEPS}", f"--processes={processes}"]
    command = [*COMMAND, "train", corpus, *options, *as_flags(SMALL | BRIEF | SETTINGS), "--out"]
    out = tmp_path / "killed"

    with killed_afterwards([*command, out]) as process:
        wait_for_message(process, "Learning the vocabulary")
    steps = []
    for kill in range(kills):
        with killed_afterwards([*command, out]) as process:
            wait_for_message(process, "Step ")
            if kill % 2 == 0:
                freeze_in_a_write(process, out)
        steps.append(saved_step(out))
    assert 0 < steps[0] <= steps[-1] < STEPS

    subprocess.run([*command, out], check=True)
    subprocess.run([*command, tmp_path / "undisturbed"], check=True)
    assert not drafts(out)
    assert saved_step(out) == STEPS
    # These are the weights, the optimiser's state and the kept model.
    tensors = read_checkpoint(out).tensors
    torch.testing.assert_close(tensors, read_checkpoint(tmp_path / "undisturbed").tensors, rtol=0, atol=0)
