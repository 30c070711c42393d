"""Choose the device to compute on, and say what it and this release of PyTorch can do."""

from collections.abc import Callable
from functools import cache

import torch

from dragoman.errors import DragomanError
from dragoman.runtime.machine import usable_memory
from dragoman.runtime.threads import thread_count

MAX_MPS_CACHE_SHARE = 0.4

_MADE_BY_AMD = bool(torch.cpu.get_capabilities().get("sse4a"))  # Intel never took up these instructions.
PREFER_ONEDNN = _MADE_BY_AMD and torch.backends.cpu.get_cpu_capability() == "AVX512"
"""PyTorch gives bfloat16 to oneDNN by itself, but float32 to MKL, which leaves the AVX-512 of AMD's processors unused.
There oneDNN has twice the speed. On Intel's processors, and with AVX2 alone, MKL is the quicker."""

# PyTorch's private operators, which any release may drop or change. Each caller has a plain twin.
_TRIALS: dict[str, Callable[[torch.Tensor], object]] = {
    "foreach_add": lambda x: torch._foreach_add_([x], [x]),
    "mark_dynamic": lambda x: torch._dynamo.maybe_mark_dynamic(x, (0, 1)),
    "onednn_int8": lambda x: torch.ops.onednn.qlinear_pointwise(
        *(x.byte(), 1.0, 0, torch.ops.onednn.qlinear_prepack(x.char(), [2, 2]), x[0], 0 * x[0].long(), None),
        *(1.0, 0, torch.float32, "none", [], ""),
    ),
    "onednn_linear": lambda x: torch.ops.mkldnn._linear_pointwise(x, x, None, "none", [], ""),
    "onednn_packing": lambda x: torch.ops.mkldnn._reorder_linear_weight(x, 2),
}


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
    """Return whether the device multiplies bfloat16 in hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    by_onednn = device.type == "cpu" and torch.backends.mkldnn.is_available()
    return bool(by_onednn and torch.cpu.get_capabilities().get("avx512_bf16"))


def assumed_flops_per_second(device: torch.device) -> float:
    """Return a rough rate for training small models. It only has to tell a laptop's budget from an accelerator's."""
    if device.type == "cpu":
        return min(thread_count(), 8) * (8e10 if has_bfloat16(device) else 4e10)
    return 1e13 if device.type == "cuda" else 1e12


def memory_bytes(device: torch.device) -> float:
    return torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else usable_memory()


def bound_mps_cache(device: torch.device) -> None:
    """Empty MPS's caches once they are large. It keeps a graph for every shape, and a corpus has thousands."""
    if device.type == "mps":
        cached = torch.mps.driver_allocated_memory() - torch.mps.current_allocated_memory()
        if cached > MAX_MPS_CACHE_SHARE * torch.mps.recommended_max_memory():
            torch.mps.empty_cache()


@cache
def has_operator(name: str) -> bool:
    """Return whether a private operator exists and takes the arguments that we give it."""
    try:
        _TRIALS[name](torch.ones(2, 2, dtype=torch.float32, device="cpu"))
    except (AttributeError, RuntimeError, TypeError):
        return False
    return True
