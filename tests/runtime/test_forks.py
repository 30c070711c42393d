import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import torch

from dragoman.runtime.devices import shared_zeros_like
from dragoman.runtime.forks import Fork, can_fork
from tests.toys import until

pytestmark = pytest.mark.usefixtures("three_cores")


def test_a_program_with_a_thread_of_its_own_is_never_forked():
    release = threading.Event()
    thread = threading.Thread(target=release.wait, daemon=True)
    thread.start()
    assert not can_fork()
    release.set()
    thread.join()
    assert can_fork()
    with ThreadPoolExecutor(1, "dragoman-pool") as ours:
        assert not ours.submit(can_fork).result()


def test_a_fork_computes_on_several_threads_after_its_parent_has_and_writes_only_to_shared_memory():
    def work(_):
        torch.set_num_threads(2)
        for tensor in (shared, private):
            tensor += matrix.exp()

    matrix = torch.zeros(1 << 20)
    shared, private = shared_zeros_like(matrix), matrix.exp() - 1
    with Fork(work) as fork:
        assert fork.connection.poll(60)
    assert (shared.mean(), private.mean()) == (1, 0)


def test_a_busy_fork_ignores_ctrl_c_and_dies_with_its_parent():
    code = """import os, signal, time
from dragoman.runtime.forks import Fork
def work(connection):
    os.kill(os.getpid(), signal.SIGINT)
    os.kill(os.getpid(), signal.SIGTERM)
    connection.send(os.getpid())
    time.sleep(600)
fork = Fork(work)
print(fork.receive(), flush=True)
fork.receive()"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        fork = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        assert parent.stdout.read() == b""  # The fork has closed its copy too.
    until(lambda: not fork.is_running() or fork.status() == psutil.STATUS_ZOMBIE)
