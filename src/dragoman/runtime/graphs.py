"""Capture work as CUDA graphs. A replay launches its thousand small kernels at once, with no Python between them."""

import logging
from collections.abc import Callable
from functools import cache

import torch

log = logging.getLogger(__name__)

Work = Callable[[], None]


class Graphs:
    """These graphs share their working memory, so they must run one at a time and keep results in older tensors.

    Captured work must read no tensor on the host, and must always use the same tensors and Python numbers.
    """

    def __init__(self, device: torch.device, enabled: bool = True) -> None:
        self._device = device
        self._pool = torch.cuda.graph_pool_handle() if enabled and device.type == "cuda" else None

    def capture(self, work: Work, warm_up: Callable[[], object]) -> Work:
        """Run `warm_up`, which must load the kernels of `work`. Return what replays `work`, or else `work` itself."""
        if self._pool is None:
            warm_up()
            return work
        stream = _capture_stream(self._device)
        main_stream = torch.cuda.current_stream(self._device)
        stream.wait_stream(main_stream)
        try:
            with torch.cuda.stream(stream):
                warm_up()
                return self._captured(work, stream)
        finally:
            main_stream.wait_stream(stream)

    def _captured(self, work: Work, stream: torch.cuda.Stream) -> Work:
        graph = torch.cuda.CUDAGraph()
        generator = torch.cuda.default_generators[stream.device.index]
        random_state = generator.clone_state()
        is_inference = torch.is_inference_mode_enabled()
        try:
            # The generator's own tensors are made as a capture begins, and training must be able to write them later.
            with (
                torch.inference_mode(False),
                torch.cuda.graph(graph, self._pool, stream, capture_error_mode="thread_local"),
                torch.inference_mode(is_inference),
            ):
                work()
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            log.warning(f"Capturing a CUDA graph failed: {str(error).splitlines()[0]} The work goes on without it.")
            generator.graphsafe_set_state(random_state)  # A failed capture can leave it waiting for that to end.
            self._pool = None
            return work
        return graph.replay


@cache
def _capture_stream(device: torch.device) -> torch.cuda.Stream:
    """Return the stream for all captures on a device, as cuBLAS keeps a workspace for each that it has met."""
    return torch.cuda.Stream(device)
