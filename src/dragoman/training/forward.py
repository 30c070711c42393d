"""Run a network's forward pass in training, eager or compiled. Each gives the decoder's states and their FLOPs."""

import random
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from dragoman.errors import DragomanError
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.flops import FlopCounter, product_flops, states_flops
from dragoman.runtime.devices import has_operator, seeded
from dragoman.training.cpu.attention import MAX_KEYS, short_attention
from dragoman.training.cpu.matmul import linear, rounded_rows
from dragoman.training.cpu.norm import rms_norm


class CompilationError(DragomanError):
    """`torch.compile` has failed, as it does where there is no compiler or no Triton."""


@contextmanager
def compiler_errors() -> Iterator[None]:
    """Turn the compiler's errors, which have no public base class, into `CompilationError`."""
    try:
        yield
    except Exception as error:
        if not type(error).__module__.startswith(("torch._dynamo", "torch._inductor")):
            raise
        raise CompilationError(f"Compiling failed: {str(error).splitlines()[0]}.") from error


class DropoutMasks:
    """Dropout masks are cut at random offsets from a pool that is drawn once for each rate: a CPU is slow to draw."""

    def __init__(self, largest: int, seed: int) -> None:
        self._size, self._seed = largest + (1 << 20), seed
        self._pools: dict[float, Tensor] = {}

    def apply(self, x: Tensor, rate: float, offsets: random.Random) -> Tensor:
        if rate not in self._pools:  # Threads that race here draw the same numbers.
            kept = torch.rand(self._size, generator=torch.Generator().manual_seed(self._seed)) >= rate
            self._pools[rate] = (kept / (1 - rate)).to(x.device)
        pool = self._pools[rate]
        if len(pool) <= x.numel():  # A study's LSTMs are wider than d_model.
            pool = pool.repeat(x.numel() // len(pool) + 2)
        start = offsets.randrange(len(pool) - x.numel())
        return x * pool[start : start + x.numel()].view(x.shape)


class Kernels(FlopCounter):
    """Swap faster kernels for four of PyTorch's functions from outside, so that the model stays plain.

    The thread's matrix products run in `dtype`, and its dropout follows from `seed` alone.
    """

    def __init__(self, dtype: torch.dtype, masks: DropoutMasks, seed: str) -> None:
        super().__init__()
        self._dtype, self._masks, self._offsets = dtype, masks, random.Random(seed)

    def run(self, func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if func is F.linear:
            return self._linear(*args, **kwargs)
        if func is F.rms_norm:
            return self._rms_norm(*args, **kwargs)
        if func is F.dropout and kwargs["training"] and 0 < kwargs["p"] < 1:
            return self._masks.apply(args[0], kwargs["p"], self._offsets)
        if func is F.scaled_dot_product_attention:
            return self._attention(*args, **kwargs)
        return func(*args, **kwargs)

    def _attention(self, q: Tensor, k: Tensor, v: Tensor, attn_mask: Tensor | None = None, **options: Any) -> Tensor:
        if q.is_cpu and attn_mask is not None and not options and _are_sentences(q, k):
            return short_attention(q, k, v, attn_mask)
        if q.is_cpu and self._dtype == torch.bfloat16:  # The CPU's fused attention is several times slower in it.
            q, k, v = q.float(), k.float(), v.float()
        if q.is_cuda and attn_mask is not None and attn_mask.is_floating_point():
            attn_mask = attn_mask.to(q.dtype).contiguous()  # The GPU's takes relative positions only in this form.
        return F.scaled_dot_product_attention(q, k, v, attn_mask, **options)

    def _linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        rows = x.shape[:-1].numel()
        self.flops += product_flops(rounded_rows(rows, x.device, self._dtype) - rows, *weight.shape)
        return linear(x, weight, bias, self._dtype)

    def _rms_norm(self, x: Tensor, shape: Sequence[int], weight: Tensor | None, eps: float | None) -> Tensor:
        if x.is_cpu and len(shape) == 1 and weight is not None and weight.dtype == x.dtype and eps is not None:
            return rms_norm(x, weight, eps)
        return F.rms_norm(x, list(shape), weight, eps)


def _are_sentences(q: Tensor, k: Tensor) -> bool:
    return q.dim() == 4 and q.shape[:2] == k.shape[:2] and k.shape[2] <= MAX_KEYS


class EagerForward:
    def __init__(self, network: EncoderDecoder, dtype: torch.dtype, largest_batch: int, seed: int) -> None:
        self._network, self._dtype = network, dtype
        self._masks = DropoutMasks(largest_batch * network.config.d_model, seed)

    @contextmanager
    def states(self, source: Tensor, target: Tensor, seed: str) -> Iterator[tuple[Tensor, int]]:
        with Kernels(self._dtype, self._masks, seed) as kernels:
            states = self._network.states(source, target)
        yield states, kernels.flops


class CompiledForward:
    """A Transformer's pass, compiled. A batch's sizes are symbols in the graph, so one compilation serves all."""

    def __init__(self, network: EncoderDecoder, dtype: torch.dtype, backend: str = "inductor") -> None:
        self._network, self._dtype = network, dtype
        self._states = torch.compile(network.states, fullgraph=True, backend=backend)

    @contextmanager
    def states(self, source: Tensor, target: Tensor, seed: str) -> Iterator[tuple[Tensor, int]]:
        """Yield the states and FLOPs. Take the gradient inside the block, as that is compiled on first use too."""
        device = source.device
        if has_operator("mark_dynamic"):  # Without it, a size becomes a symbol once it has changed.
            for ids in (source, target):
                torch._dynamo.maybe_mark_dynamic(ids, (0, 1))
        # A size of 1 would get a graph of its own, and is too rare to be worth it. The decoder drops one position.
        is_plain = min(*source.shape, target.shape[1] - 1) < 2
        with compiler_errors():
            with (
                seeded(device, zlib.crc32(seed.encode())),
                torch.autocast(device.type, torch.bfloat16, enabled=self._dtype == torch.bfloat16),
            ):
                states = (self._network.states if is_plain else self._states)(source, target)
            yield states, len(source) * states_flops(self._network.config, source.shape[1], target.shape[1])
