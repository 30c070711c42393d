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

MAX_MPS_CACHE_SHARE = 0.4  # MPS's caches may take this share of the memory that it recommends.
VECTOR_LENGTH = 16  # A vector of AVX-512 holds this many numbers in float32.

# The first compute capabilities whose GPUs have tensor cores for each type.
FLOAT16_CAPABILITY = (7, 0)
BFLOAT16_CAPABILITY = (8, 0)

# A device's peak speed is the best of a few timings, each of several products of square matrices.
PEAK_TIMINGS = 5
PEAK_PRODUCTS = 8
PEAK_GPU_MATRIX_SIDE = 4096
PEAK_CPU_MATRIX_SIDE = 256
PEAK_STEPS_PER_DOUBLING = 4  # The result is rounded to one of this many values between one power of two and the next.

_OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory|ALLOC_FAILED")  # Each device has its own words.

_MADE_BY_AMD = bool(torch.cpu.get_capabilities().get("sse4a"))  # Intel never took up these instructions.
PREFER_ONEDNN = _MADE_BY_AMD and torch.backends.cpu.get_cpu_capability() == "AVX512"
"""PyTorch gives bfloat16 to oneDNN by itself, but float32 to MKL, which leaves the AVX-512 of AMD's processors unused.
On those processors oneDNN is twice as fast as MKL. On Intel's processors, and with AVX2 alone, MKL is the quicker."""


def _try_onednn_int8(x: torch.Tensor) -> object:
    """Multiply quantised matrices. The operator takes its arguments by position, so they are named here."""
    input_scale = output_scale = 1.0
    input_zero_point = output_zero_point = 0
    weight = torch.ops.onednn.qlinear_prepack(x.char(), list(x.shape))
    weight_scales = torch.ones_like(x[0])
    weight_zero_points = torch.zeros_like(x[0], dtype=torch.int64)
    return torch.ops.onednn.qlinear_pointwise(
        x.byte(),
        input_scale,
        input_zero_point,
        weight,
        weight_scales,
        weight_zero_points,
        None,  # There is no bias.
        output_scale,
        output_zero_point,
        torch.float32,
        "none",  # No activation follows, so it has no arguments and no algorithm.
        [],
        "",
    )


# Any release may drop or change PyTorch's private operators, so each is tried on a small matrix before it is used.
# Each caller has plain code to fall back on.
_TRIALS: dict[str, Callable[[torch.Tensor], object]] = {
    "foreach_add": lambda x: torch._foreach_add_([x], [x]),
    "foreach_copy": lambda x: torch._foreach_copy_([x.bfloat16()], [x]),
    "mark_dynamic": lambda x: torch._dynamo.maybe_mark_dynamic(x, (0, 1)),
    "onednn_int8": _try_onednn_int8,
    "onednn_linear": lambda x: torch.ops.mkldnn._linear_pointwise(x, x, None, "none", [], ""),
    "onednn_packing": lambda x: torch.ops.mkldnn._reorder_linear_weight(x, 2),
}


def choose_device(name: str = "auto") -> torch.device:
    """Return the named device, or for "auto" the fastest that this machine has."""
    available = _available_devices()
    if name.lower() == "auto":
        return torch.device(available[0])
    if name.lower() not in available:
        raise DragomanError(f"This machine has no device {name!r}. Choose from: auto, {', '.join(available)}.")
    return torch.device(name.lower())


def _available_devices() -> list[str]:
    """Return the names of this machine's devices, the fastest first."""
    names = []
    if torch.cuda.is_available():
        names.append("cuda")
        names.extend(f"cuda:{index}" for index in range(torch.cuda.device_count()))
    if torch.backends.mps.is_available():
        names.append("mps")
    names.append("cpu")
    return names


def has_bfloat16(device: torch.device) -> bool:
    """Return whether the device multiplies bfloat16 in hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= BFLOAT16_CAPABILITY
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def has_float16(device: torch.device) -> bool:
    """Return whether the device multiplies float16 faster than float32."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= FLOAT16_CAPABILITY


def without_cudnn_attention(device: torch.device) -> AbstractContextManager[object]:
    """Keep a GPU from choosing cuDNN's attention, which makes a new plan for each of a corpus's many shapes."""
    if device.type != "cuda":
        return nullcontext()
    return sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])


def peak_flops_per_second(device: torch.device, dtype: torch.dtype) -> float:
    """Time products of large matrices. The result is rounded coarsely, so that noise seldom changes it."""
    side = PEAK_GPU_MATRIX_SIDE if device.type == "cuda" else PEAK_CPU_MATRIX_SIDE
    with temporary_seed(device, 0):
        matrix = torch.randn(side, side, dtype=dtype, device=device)
    best_seconds = min(_time_products(matrix) for _ in range(PEAK_TIMINGS))
    flops_per_second = PEAK_PRODUCTS * 2 * side**3 / best_seconds
    steps = round(PEAK_STEPS_PER_DOUBLING * math.log2(flops_per_second))
    return math.exp2(steps / PEAK_STEPS_PER_DOUBLING)


def _time_products(matrix: torch.Tensor) -> float:
    start = time.perf_counter()
    for _ in range(PEAK_PRODUCTS):
        product = matrix @ matrix
    product[0, 0].item()  # Reading a number waits for the device.
    return time.perf_counter() - start


@contextmanager
def temporary_seed(device: torch.device, seed: int) -> Iterator[None]:
    """Seed a device's random numbers inside the block, and then restore the caller's random state."""
    generator = _default_generator(device)
    callers_state = generator.get_state()
    generator.manual_seed(seed)
    try:
        yield
    finally:
        generator.set_state(callers_state)


def _default_generator(device: torch.device) -> torch.Generator:
    if device.type != "cuda":
        return torch.default_generator
    torch.cuda.init()
    if device.index is None:
        return torch.cuda.default_generators[torch.cuda.current_device()]
    return torch.cuda.default_generators[device.index]


def shared_zeros_like(tensor: torch.Tensor) -> torch.Tensor:
    """Return zeros that later forks share with this process. They need no file, and no room in /dev/shm."""
    if not tensor.is_cpu:
        return torch.zeros_like(tensor)
    anonymous_memory = mmap.mmap(-1, tensor.nbytes)
    return torch.frombuffer(anonymous_memory, dtype=tensor.dtype).view(tensor.shape)


def short_softmax(scores: torch.Tensor) -> torch.Tensor:
    """Compute the softmax of each row on a CPU, whose kernel is ten times slower on rows shorter than its vectors."""
    length = scores.shape[-1]
    if length >= VECTOR_LENGTH:
        return scores.softmax(dim=-1)
    padded_scores = torch.nn.functional.pad(scores, (0, VECTOR_LENGTH - length), value=-math.inf)
    return padded_scores.softmax(dim=-1)[..., :length]


def is_out_of_memory(error: RuntimeError) -> bool:
    return bool(_OUT_OF_MEMORY.search(str(error)))


def memory_bytes(device: torch.device) -> float:
    """Return all the memory that a device has, whether or not it is free."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    return usable_memory()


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
