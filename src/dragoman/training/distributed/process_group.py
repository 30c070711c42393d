"""Start or join the processes of one run. Gloo carries their messages, and NCCL the gradients of GPUs."""

import os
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
from dragoman.runtime.threads import thread_count, using_threads
from dragoman.storage.tensors import Tensors

MAX_PROCESSES = 256  # On one machine.
PART_BYTES = 64 << 20  # Of a large array, at a time.
# Workers wait while rank 0 prepares a corpus. A process that dies is noticed at once, as its sockets close.
TIMEOUT = timedelta(days=2)
SHORT_TIMEOUT = timedelta(minutes=2)  # Where all have just been heard from, as at the start of each step.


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
        """Send a message from rank 0. Every other rank must `receive` it."""
        self.broadcast_array(np.array([len(content := message.encode())], np.int64))
        self.broadcast_array(np.frombuffer(content, np.uint8))

    def receive(self) -> str:
        self.broadcast_array(size := np.zeros(1, np.int64))
        self.broadcast_array(content := np.empty(size[0], np.uint8))
        return content.tobytes().decode()

    def broadcast_tensors(self, tensors: Tensors) -> None:
        with _collective():
            for name in sorted(tensors) if self.size > 1 else ():
                dist.broadcast(tensors[name], 0, self._nccl)

    def sum_counts(self, *counts: int) -> list[int]:
        tensor = torch.tensor(counts, dtype=torch.int64)
        if self.size > 1:
            with _collective():
                dist.all_reduce(tensor)
        return tensor.tolist()

    def start_sum(self, tensor: Tensor) -> Callable[[], Tensor]:
        """Begin to sum a tensor over all ranks, in place. Return what waits for it."""
        with _collective():
            work = dist.all_reduce(tensor, group=self._nccl, async_op=True)

        def wait() -> Tensor:
            with _collective():
                work.wait()
            return tensor

        return wait

    def broadcast_array(self, array: Integers) -> None:
        """Give every other rank's array, of the same size and type, the numbers of rank 0's."""
        if self.size == 1:
            return
        content = array.reshape(-1).view(np.uint8)
        with _collective():
            for part in (content[at : at + PART_BYTES] for at in range(0, len(content), PART_BYTES)):
                dist.broadcast(torch.from_numpy(part if self.rank else part.copy()), 0)  # It may be mapped, read-only.


def launched_rank() -> int | None:
    """Return this process's rank, if torchrun or its like has started it as one of several."""
    is_launched = {"RANK", "MASTER_ADDR"} <= os.environ.keys() and os.environ.get("WORLD_SIZE", "1") != "1"
    return int(os.environ["RANK"]) if is_launched else None


@contextmanager
def open_process_group(device: torch.device, processes: int | None) -> Iterator[ProcessGroup]:
    """Join the processes that torchrun has started, or be rank 0 of `processes` that share this machine's cores."""
    rank, size = launched_rank(), 1 if processes is None else processes
    if rank is not None and processes is not None:
        raise DragomanError("torchrun has started the processes already. Leave out --processes.")
    if not 1 <= size <= MAX_PROCESSES:
        raise DragomanError(f"--processes is {processes}. Give 1 to {MAX_PROCESSES}.")
    with using_threads(max(1, thread_count() // size)), ExitStack() as stack:
        if rank is not None:
            own = _own_device(device, int(os.environ.get("LOCAL_RANK", 0)))
            yield stack.enter_context(join_group(own, rank, int(os.environ["WORLD_SIZE"])))
        else:
            yield stack.enter_context(_with_workers(device, size)) if size > 1 else ProcessGroup(device)


@contextmanager
def join_group(device: torch.device, rank: int, size: int, rendezvous: Path | None = None) -> Iterator[ProcessGroup]:
    """Join the group that torchrun's environment names, or else the one on loopback with this rendezvous file."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    with ExitStack() as stack:
        try:
            store = None
            if rendezvous:
                _use_loopback(stack)
                store = dist.FileStore(str(rendezvous), size)  # type: ignore[attr-defined]
                store.set(f"here {rank}", "")
                store.wait([f"here {each}" for each in range(size)], SHORT_TIMEOUT)
            dist.init_process_group("gloo", None, TIMEOUT, size, rank, store)
            stack.callback(dist.destroy_process_group)
            nccl: Any = dist.new_group(backend="nccl", timeout=SHORT_TIMEOUT) if device.type == "cuda" else None
        except (RuntimeError, ValueError) as error:
            raise ProcessGroupError(f"The processes can't reach each other: {error}") from error
        try:
            yield ProcessGroup(device, rank, size, nccl)
        except BaseException:
            if nccl:  # Its orderly end would wait for the others, who are waiting for us.
                nccl.abort()
            raise


@contextmanager
def _with_workers(device: torch.device, size: int) -> Iterator[ProcessGroup]:
    devices = [_own_device(device, rank) for rank in range(size)]
    program = sys.executable, "-P", "-m", "dragoman.training.distributed.worker"
    environment = os.environ | {"OMP_NUM_THREADS": str(thread_count())}
    with ExitStack() as stack:
        rendezvous, workers = Path(stack.enter_context(tempfile.TemporaryDirectory()), "rendezvous"), []
        for rank in range(1, size):
            command = [*program, *map(str, (devices[rank], rank, size, rendezvous))]
            # It has a session of its own, as Ctrl-C is for rank 0 to act on.
            worker = Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE, env=environment, start_new_session=True)
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
        if not all(worker.stdout and worker.stdout.readline() for worker in workers):
            raise ProcessGroupError("One of the processes failed to start. Try fewer with --processes.")
        yield stack.enter_context(join_group(devices[0], 0, size, rendezvous))


def _own_device(device: torch.device, local_rank: int) -> torch.device:
    if device.type == "cpu":
        return device
    if device.type != "cuda" or device.index is not None:
        raise DragomanError(f"Several processes can't share {device}. Give --device cuda or cpu.")
    if local_rank >= (count := torch.cuda.device_count()):
        raise DragomanError(f"Each process needs a GPU of its own, and this machine has {count}. Start no more.")
    return torch.device("cuda", local_rank)


def _use_loopback(stack: ExitStack) -> None:
    """Keep Gloo on loopback until `stack` closes. Otherwise it listens at the machine's public address."""
    name, loopback = "GLOO_SOCKET_IFNAME", [each for _, each in socket.if_nameindex() if each in ("lo", "lo0")]
    if loopback and name not in os.environ:
        os.environ[name] = loopback[0]
        stack.callback(os.environ.pop, name)


@contextmanager
def _collective() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise ProcessGroupError("Another process of this run has stopped. Repeat the command to resume.") from error
