"""The device to compute on, and how to keep a CPU's cores busy."""

import math
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

import torch

from dragoman.errors import DragomanError

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_LANES = 4  # Lanes take turns at the interpreter, and each holds a gradient of its own.

_starting_lanes = threading.Lock()


def choose_device(name: str = "auto") -> torch.device:
    available = ["cpu"]
    if torch.backends.mps.is_available():
        available.insert(0, "mps")
    if torch.cuda.is_available():
        available[:0] = ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if name.lower() not in ("auto", *available):
        raise DragomanError(f"This machine has no device {name!r}. Choose from: auto, {', '.join(available)}.")
    return torch.device(available[0] if name.lower() == "auto" else name.lower())


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device multiplies bfloat16 in hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    by_onednn = device.type == "cpu" and torch.backends.mkldnn.is_available()
    return bool(by_onednn and torch.cpu.get_capabilities().get("avx512_bf16"))


def assumed_flops_per_second(device: torch.device) -> float:
    """A rough rate for small models in training. It only has to tell a laptop's budget from an accelerator's."""
    if device.type == "cpu":
        return min(torch.get_num_threads(), 8) * (8e10 if has_bfloat16(device) else 4e10)
    return 1e13 if device.type == "cuda" else 1e12


def memory_bytes(device: torch.device) -> float:
    if device.type == "cuda":
        return float(torch.cuda.get_device_properties(device).total_memory)
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf


def lane_count(device: torch.device) -> int:
    return min(torch.get_num_threads(), MAX_LANES) if device.type == "cpu" else 1


class Lanes:
    """Threads that divide the cores among them, each running whole jobs.

    A small model's operations are too short to spread over cores: the cores spend their time waiting for each other.
    A batch for each core has no such waits, and PyTorch releases the interpreter's lock while it computes.
    """

    def __init__(self, device: torch.device, most: int) -> None:
        with _starting_lanes:  # While lanes start, a new thread would read their lower count of threads as its own.
            self.count = max(1, min(lane_count(device), most))
            self._pool = ThreadPoolExecutor(self.count, thread_name_prefix="dragoman-lane")
            threads = torch.get_num_threads()
            all_started = threading.Barrier(self.count)

            def start(_: int) -> None:
                torch.get_num_threads()  # A thread's first use of torch resets its count, so that must come first.
                torch.set_num_threads(max(1, threads // self.count))
                torch.set_flush_denormal(True)
                if device.type == "cuda" and device.index is not None:
                    torch.cuda.set_device(device)
                all_started.wait(timeout=30)

            self.map(start, range(self.count))
            torch.set_num_threads(threads)  # The lanes also changed the default for new threads.

    def map(self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
        return list(self._pool.map(work, jobs))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
