"""Choose the device to compute on, and say what it and this release of PyTorch can do."""

import math
import mmap
import re
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from dragoman.errors import DragomanError
from dragoman.runtime.machine import usable_memory

MAX_MPS_CACHE_SHARE = 0.4
VECTOR_LENGTH = 16  # In float32, with AVX-512.
PEAK_MATRIX_SIDE, PEAK_PRODUCTS, PEAK_TIMINGS = 4096, 8, 5

_OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory|ALLOC_FAILED")  # Each device has its own words.

_MADE_BY_AMD = bool(torch.cpu.get_capabilities().get("sse4a"))  # Intel never took up these instructions.
PREFER_ONEDNN = _MADE_BY_AMD and torch.backends.cpu.get_cpu_capability() == "AVX512"
"""PyTorch gives bfloat16 to oneDNN by itself, but float32 to MKL, which leaves the AVX-512 of AMD's processors unused.
There oneDNN has twice the speed. On Intel's processors, and with AVX2 alone, MKL is the quicker."""

# PyTorch's private operators, which any release may drop or change. Each caller has a plain twin.
_TRIALS: dict[str, Callable[[torch.Tensor], object]] = {
    "foreach_add": lambda x: torch._foreach_add_([x], [x]),
    "foreach_copy": lambda x: torch._foreach_copy_([x.bfloat16()], [x]),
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


def has_float16(device: torch.device) -> bool:
    """Return whether the device multiplies float16 faster than float32."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= (7, 0)


def without_cudnn_attention(device: torch.device) -> AbstractContextManager[object]:
    """Keep a GPU from choosing cuDNN's attention, which makes a new plan for each of a corpus's many shapes."""
    others = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(others) if device.type == "cuda" else nullcontext()


def peak_flops_per_second(device: torch.device, dtype: torch.dtype) -> float:
    """Time products of large matrices. The result is rounded coarsely, so that noise seldom changes it."""
    side = PEAK_MATRIX_SIDE if device.type == "cuda" else PEAK_MATRIX_SIDE // 16
    with seeded(device, 0):
        matrix = torch.randn(side, side, dtype=dtype, device=device)
    timings = []
    for _ in range(PEAK_TIMINGS):
        began = time.perf_counter()
        for _ in range(PEAK_PRODUCTS):
            product = matrix @ matrix
        product[0, 0].item()
        timings.append(time.perf_counter() - began)
    rate = PEAK_PRODUCTS * 2 * side**3 / min(timings)
    return math.exp2(round(4 * math.log2(rate)) / 4)


@contextmanager
def seeded(device: torch.device, seed: int) -> Iterator[None]:
    """Seed a device's random numbers inside the block, and then put the caller's back."""
    generator = torch.cuda.default_generators[_index_of(device)] if device.type == "cuda" else torch.default_generator
    callers_state = generator.get_state()
    generator.manual_seed(seed)
    try:
        yield
    finally:
        generator.set_state(callers_state)


def _index_of(gpu: torch.device) -> int:
    torch.cuda.init()
    return torch.cuda.current_device() if gpu.index is None else gpu.index


def shared_zeros_like(tensor: torch.Tensor) -> torch.Tensor:
    """Return zeros that later forks share with this process. They need no file, and no room in /dev/shm."""
    if not tensor.is_cpu:
        return torch.zeros_like(tensor)
    return torch.frombuffer(mmap.mmap(-1, tensor.nbytes), dtype=tensor.dtype).view(tensor.shape)


def short_softmax(scores: torch.Tensor) -> torch.Tensor:
    """Compute the softmax of each row on a CPU, whose kernel is ten times slower on rows shorter than its vectors."""
    length = scores.shape[-1]
    if length >= VECTOR_LENGTH:
        return scores.softmax(dim=-1)
    return torch.nn.functional.pad(scores, (0, VECTOR_LENGTH - length), value=-math.inf).softmax(dim=-1)[..., :length]


def is_out_of_memory(error: RuntimeError) -> bool:
    return bool(_OUT_OF_MEMORY.search(str(error)))


def memory_bytes(device: torch.device) -> float:
    return torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else usable_memory()


def free_memory_bytes(device: torch.device) -> float:
    """Return what this process could still allocate. Of a CPU's memory, half is taken to be in use."""
    if device.type != "cuda":
        return usable_memory() / 2
    torch.cuda.empty_cache()  # What stays reserved after this is in use, if only by a graph.
    free, _ = torch.cuda.mem_get_info(device)
    return free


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
