"""Capture work as CUDA graphs. A replay launches its thousand small kernels at once, with no Python between them."""

import gc
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import torch

log = logging.getLogger(__name__)

Work = Callable[[], None]

_private: Any = torch._C  # PyTorch's own compiler makes the same calls around its captures.
_CAN_CAPTURE = hasattr(_private, "_cuda_clearCublasWorkspaces") and hasattr(_private, "_cuda_endAllocateToPool")


class Graphs:
    """These graphs share their working memory, so they must run one at a time and keep results in older tensors.

    Captured work must read no tensor on the host, and must always use the same tensors and Python numbers.
    """

    def __init__(self, device: torch.device, enabled: bool = True) -> None:
        self._device = device
        self._pool = None  # The graphs' shared memory. Without it, work is run as it is.
        if enabled and _CAN_CAPTURE and device.type == "cuda":
            self._pool = torch.cuda.graph_pool_handle()

    def warm_up(self, work: Callable[[], object]) -> None:
        """Run work as it will be captured, so that its kernels are loaded and compiled."""
        if self._pool is None:
            work()
            return
        with _on_capture_stream(self._device):
            work()

    def capture(self, work: Work) -> Work:
        """Return a function that replays warmed-up work, or the work itself if capturing fails. Nothing runs now."""
        if self._pool is None:
            return work
        graph = torch.cuda.CUDAGraph()
        with _on_capture_stream(self._device) as stream:
            try:
                with _capturing(graph, self._pool, stream):
                    work()
            except RuntimeError as error:
                reason = str(error).splitlines()[0]
                log.warning(f"Capturing a CUDA graph failed, so the work goes on without it: {reason}")
                _recover(self._pool, stream)
                self._pool = None
                return work
        return graph.replay


@contextmanager
def _capturing(graph: torch.cuda.CUDAGraph, pool: Any, stream: torch.cuda.Stream) -> Iterator[None]:
    """Record the block's kernels into `graph`."""
    is_inference = torch.is_inference_mode_enabled()
    was_collecting = gc.isenabled()
    gc.disable()  # Freeing an old graph would spoil this capture.
    # cuBLAS's workspace must lie in the graph's own pool. Outside it, it would be freed with any other graph.
    _private._cuda_clearCublasWorkspaces()
    try:
        # The random generator's own tensors are made as a capture begins, and training must be able to write them.
        with (
            torch.inference_mode(False),
            torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"),
            torch.inference_mode(is_inference),
        ):
            yield
    finally:
        _private._cuda_clearCublasWorkspaces()
        if was_collecting:
            gc.enable()


def _recover(pool: Any, stream: torch.cuda.Stream) -> None:
    """Tell the allocator that a failed capture is over, and make a trivial capture to tell the random generator."""
    with suppress(RuntimeError):
        _private._cuda_endAllocateToPool(stream.device.index, pool)
    scratch = torch.zeros(1, device=stream.device)
    with _capturing(torch.cuda.CUDAGraph(), None, stream):
        scratch.zero_()


@contextmanager
def _on_capture_stream(device: torch.device) -> Iterator[torch.cuda.Stream]:
    """Run the block on the stream for captures, after all earlier work and before all later work."""
    stream = _capture_stream(device)
    main_stream = torch.cuda.current_stream(device)
    stream.wait_stream(main_stream)
    try:
        with torch.cuda.stream(stream):
            yield stream
    finally:
        main_stream.wait_stream(stream)


@cache
def _capture_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)
