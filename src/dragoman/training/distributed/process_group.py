"""Start or join the processes of one run. Gloo carries their messages, and NCCL the gradients of GPUs.

Each rank has its own weights and runs the whole optimiser. So on one machine's CPU, ranks are slower than the forks of
a single rank, which share one set of weights and divide the optimiser's work.
"""

import os
import pickle
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from dragoman.data.token_store import Integers
from dragoman.errors import DragomanError
from dragoman.plugins import pack_plugins
from dragoman.runtime.threads import thread_count, using_threads
from dragoman.storage.tensors import Tensors

MAX_PROCESSES = 256  # On one machine.
PART_BYTES = 64 << 20  # A large array is sent in parts of this size.
WORKER_MODULE = "dragoman.training.distributed.worker"
PLUGINS = "plugins.pickle"  # It lies beside the rendezvous file, in a folder that only this user can open.

# Workers wait while rank 0 prepares a corpus. A process that dies is noticed at once, as its sockets close.
TIMEOUT = timedelta(days=2)
SHORT_TIMEOUT = timedelta(minutes=2)  # For when all ranks have just been heard from, as at the start of each step.


class ProcessGroupError(DragomanError):
    """Another process of the run is gone."""


@dataclass(frozen=True)
class ProcessGroup:
    """One process's view of its group. Rank 0 alone reads the corpus, decides and writes; the rest are workers."""

    device: torch.device
    rank: int = 0
    size: int = 1
    _nccl: Any = None

    def broadcast(self, message: str) -> None:
        """Send a message from rank 0. Each of the other ranks must `receive` it."""
        content = message.encode()
        self.broadcast_array(np.array([len(content)], np.int64))
        self.broadcast_array(np.frombuffer(content, np.uint8))

    def receive(self) -> str:
        """Wait for the message that rank 0 is to `broadcast`."""
        length = np.zeros(1, np.int64)
        self.broadcast_array(length)
        content = np.empty(length[0], np.uint8)
        self.broadcast_array(content)
        return content.tobytes().decode()

    def broadcast_tensors(self, tensors: Tensors) -> None:
        """Copy rank 0's tensors into the tensors of each of the other ranks, which have the same names and shapes."""
        if self.size == 1:
            return
        with _collective():
            for name in sorted(tensors):
                dist.broadcast(tensors[name], src=0, group=self._nccl)

    def wait_for_all(self) -> None:
        """Return once every rank has come this far. Gloo does the waiting, as its timeout is long."""
        self.sum_counts(0)

    def sum_counts(self, *counts: int) -> list[int]:
        """Return the sum of each count over all ranks."""
        tensor = torch.tensor(counts, dtype=torch.int64)
        if self.size > 1:
            with _collective():
                dist.all_reduce(tensor)
        return tensor.tolist()

    def start_sum(self, tensor: Tensor) -> Callable[[], Tensor]:
        """Begin to sum a tensor over all ranks, in place. Return a function that waits for the sum."""
        with _collective():
            work = dist.all_reduce(tensor, group=self._nccl, async_op=True)

        def wait() -> Tensor:
            with _collective():
                work.wait()
            return tensor

        return wait

    def broadcast_array(self, array: Integers) -> None:
        """Copy rank 0's array into the array of each of the other ranks, which has the same size and type."""
        if self.size == 1:
            return
        content = array.reshape(-1).view(np.uint8)
        with _collective():
            for start in range(0, len(content), PART_BYTES):
                part = content[start : start + PART_BYTES]
                if self.rank == 0:  # Its array may be mapped read-only, which a tensor can't be.
                    part = part.copy()
                dist.broadcast(torch.from_numpy(part), src=0)


def launched_rank() -> int | None:
    """Return this process's rank, if torchrun or its like has started it as one of several."""
    if "RANK" not in os.environ or "MASTER_ADDR" not in os.environ:
        return None
    if os.environ.get("WORLD_SIZE", "1") == "1":
        return None
    return int(os.environ["RANK"])


@contextmanager
def open_process_group(device: torch.device, processes: int | None) -> Iterator[ProcessGroup]:
    """Join the processes that torchrun has started, or be rank 0 of `processes` that share this machine's cores."""
    rank = launched_rank()
    if rank is not None and processes is not None:
        raise DragomanError("torchrun has started the processes already. Leave out --processes.")
    if processes is None:
        processes = 1
    if not 1 <= processes <= MAX_PROCESSES:
        raise DragomanError(f"--processes is {processes}. Give 1 to {MAX_PROCESSES}.")

    with using_threads(max(1, thread_count() // processes)):
        if rank is not None:
            rank_device = _device_of_rank(device, int(os.environ.get("LOCAL_RANK", 0)))
            with join_group(rank_device, rank, int(os.environ["WORLD_SIZE"])) as group:
                yield group
        elif processes > 1:
            with _group_with_workers(device, processes) as group:
                yield group
        else:
            yield ProcessGroup(device)


@contextmanager
def join_group(device: torch.device, rank: int, size: int, rendezvous: Path | None = None) -> Iterator[ProcessGroup]:
    """Join the group on loopback that has this rendezvous file, or else the group that torchrun's environment names."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    with ExitStack() as stack:
        nccl: Any = None
        try:
            store = None
            if rendezvous:
                _use_loopback(stack)
                store = _meet_at(rendezvous, rank, size)
            dist.init_process_group("gloo", timeout=TIMEOUT, world_size=size, rank=rank, store=store)
            stack.callback(dist.destroy_process_group)
            if device.type == "cuda":
                nccl = dist.new_group(backend="nccl", timeout=SHORT_TIMEOUT)
        except (RuntimeError, ValueError) as error:
            raise ProcessGroupError(f"The processes can't reach each other: {error}") from error
        try:
            yield ProcessGroup(device, rank, size, nccl)
        except BaseException:
            if nccl:  # An orderly end would wait for the other ranks, which are waiting for this one.
                nccl.abort()
            raise


def _meet_at(rendezvous: Path, rank: int, size: int) -> Any:
    """Return the group's store once all ranks have opened it. Gloo itself would wait for the whole of `TIMEOUT`."""
    store = dist.FileStore(str(rendezvous), size)  # type: ignore[attr-defined]
    store.set(f"here {rank}", "")
    store.wait([f"here {other_rank}" for other_rank in range(size)], SHORT_TIMEOUT)
    return store


@contextmanager
def _group_with_workers(device: torch.device, size: int) -> Iterator[ProcessGroup]:
    """Start the other ranks, and join them as rank 0. They are killed when the block ends."""
    devices = [_device_of_rank(device, rank) for rank in range(size)]
    with ExitStack() as stack:
        rendezvous = Path(stack.enter_context(tempfile.TemporaryDirectory()), "rendezvous")
        rendezvous.with_name(PLUGINS).write_bytes(pickle.dumps(pack_plugins()))
        workers = []
        for rank in range(1, size):
            worker = stack.enter_context(_start_worker(devices[rank], rank, size, rendezvous))
            stack.callback(worker.kill)
            workers.append(worker)
        for worker in workers:
            is_ready = worker.stdout and worker.stdout.readline()
            if not is_ready:
                raise ProcessGroupError("One of the processes failed to start. Try fewer with --processes.")
        yield stack.enter_context(join_group(devices[0], 0, size, rendezvous))


def _start_worker(device: torch.device, rank: int, size: int, rendezvous: Path) -> Popen[bytes]:
    command = [sys.executable, "-P", "-m", WORKER_MODULE, str(device), str(rank), str(size), str(rendezvous)]
    environment = os.environ | {"OMP_NUM_THREADS": str(thread_count())}
    # It has a session of its own, as Ctrl-C is for rank 0 to act on.
    return Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE, env=environment, start_new_session=True)


def _device_of_rank(device: torch.device, local_rank: int) -> torch.device:
    """Return the device for one of this machine's processes. They share the CPU, but each needs its own GPU."""
    if device.type == "cpu":
        return device
    if device.type != "cuda" or device.index is not None:
        raise DragomanError(f"Several processes can't share {device}. Give --device cuda or cpu.")
    gpu_count = torch.cuda.device_count()
    if local_rank >= gpu_count:
        raise DragomanError(f"Each process needs a GPU of its own, and this machine has {gpu_count}. Start no more.")
    return torch.device("cuda", local_rank)


def _use_loopback(stack: ExitStack) -> None:
    """Keep Gloo on loopback until `stack` closes. Otherwise it listens at the machine's public address."""
    variable = "GLOO_SOCKET_IFNAME"
    loopback_names = [name for _, name in socket.if_nameindex() if name in ("lo", "lo0")]
    if loopback_names and variable not in os.environ:
        os.environ[variable] = loopback_names[0]
        stack.callback(os.environ.pop, variable)


@contextmanager
def _collective() -> Iterator[None]:
    """Turn the failure of an operation that all ranks take part in into an error for the user."""
    try:
        yield
    except RuntimeError as error:
        raise ProcessGroupError("Another process of this run has stopped. Repeat the command to resume.") from error
