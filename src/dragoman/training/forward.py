"""Run a network's forward pass in training, eager or compiled. Each gives the decoder's states and their FLOPs."""

import random
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor

from dragoman.errors import DragomanError
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.flops import FlopCounter, PairFlops, product_flops
from dragoman.model.transformer import Transformer
from dragoman.runtime.devices import has_operator, temporary_seed
from dragoman.training.cpu.attention import MAX_KEYS, short_attention
from dragoman.training.cpu.matmul import linear, rounded_rows
from dragoman.training.cpu.norm import rms_norm

# A pool of dropout masks has this many more elements than the largest mask, for offsets to vary.
SPARE_MASK_NUMBERS = 1 << 20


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
        reason = str(error).splitlines()[0]
        raise CompilationError(f"Compiling failed: {reason}.") from error


class DropoutMasks:
    """A CPU draws random numbers slowly, so masks are cut at random offsets from a pool that is drawn once per rate."""

    def __init__(self, largest_mask: int, seed: int) -> None:
        self._pool_size = largest_mask + SPARE_MASK_NUMBERS
        self._seed = seed
        self._pool_by_rate: dict[float, Tensor] = {}

    def apply(self, x: Tensor, rate: float, offsets: random.Random) -> Tensor:
        """Return `x` after dropout, with the next of `offsets` choosing the mask."""
        if rate not in self._pool_by_rate:  # Threads that race here draw the same numbers.
            self._pool_by_rate[rate] = self._draw_pool(rate).to(x.device)
        pool = self._pool_by_rate[rate]
        mask_size = x.numel()
        if len(pool) <= mask_size:  # A study's LSTMs are wider than d_model.
            pool = pool.repeat(mask_size // len(pool) + 2)
        start = offsets.randrange(len(pool) - mask_size)
        return x * pool[start : start + mask_size].view(x.shape)

    def _draw_pool(self, rate: float) -> Tensor:
        generator = torch.Generator().manual_seed(self._seed)
        is_kept = torch.rand(self._pool_size, generator=generator) >= rate
        return is_kept / (1 - rate)


class Kernels(FlopCounter):
    """Inside a `with` block, faster kernels replace four of PyTorch's functions, so that the model's code stays plain.

    The thread's matrix products run in `dtype`, and its dropout follows from `seed` alone. With `widens`, each
    product is cast back to its input's type, so that a plugin's code never meets tensors of two types.
    """

    def __init__(self, dtype: torch.dtype, masks: DropoutMasks, seed: str, widens: bool = False) -> None:
        super().__init__()
        self._widens = widens
        self._dtype = dtype
        self._masks = masks
        self._offsets = random.Random(seed)

    def run(self, func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if func is F.linear and args and args[0].numel():  # A plugin may route no token to one of its layers.
            return self._linear(*args, **kwargs)
        if func is F.rms_norm:
            return self._rms_norm(*args, **kwargs)
        if func is F.dropout and kwargs["training"] and 0 < kwargs["p"] < 1:
            return self._masks.apply(args[0], kwargs["p"], self._offsets)
        if func is F.scaled_dot_product_attention and len(args) in (3, 4):
            return self._attention(*args, **kwargs)
        return func(*args, **kwargs)

    def _attention(self, q: Tensor, k: Tensor, v: Tensor, attn_mask: Tensor | None = None, **options: Any) -> Tensor:
        if q.is_cpu and attn_mask is not None and not options and _suits_short_attention(q, k):
            return short_attention(q, k, v, attn_mask)
        if q.is_cpu and self._dtype == torch.bfloat16:  # The CPU's fused attention is several times slower in it.
            q = q.float()
            k = k.float()
            v = v.float()
        if q.is_cuda and attn_mask is not None and attn_mask.is_floating_point():
            # The GPU's fused attention takes the biases of relative positions only in this form.
            attn_mask = attn_mask.to(q.dtype).contiguous()
        return F.scaled_dot_product_attention(q, k, v, attn_mask, **options)

    def _linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        rows = x.shape[:-1].numel()
        added_rows = rounded_rows(rows, x.device, self._dtype) - rows
        out_features, in_features = weight.shape
        self.flops += product_flops(added_rows, in_features, out_features)  # The real rows are counted already.
        product = linear(x, weight, bias, self._dtype)
        if self._widens:
            return product.to(x.dtype)
        return product

    def _rms_norm(self, x: Tensor, shape: Sequence[int], weight: Tensor | None, eps: float | None) -> Tensor:
        if x.is_cpu and len(shape) == 1 and weight is not None and weight.dtype == x.dtype and eps is not None:
            return rms_norm(x, weight, eps)
        return F.rms_norm(x, list(shape), weight, eps)


def _suits_short_attention(q: Tensor, k: Tensor) -> bool:
    """Tell whether both are `[batch, heads, length, d]`, with the same batch and heads, and the keys are few."""
    return q.dim() == 4 and q.shape[:2] == k.shape[:2] and k.shape[2] <= MAX_KEYS


class EagerForward:
    """Any network's forward pass, with the faster `Kernels`."""

    def __init__(self, network: EncoderDecoder, dtype: torch.dtype, largest_batch: int, seed: int) -> None:
        self._network = network
        self._dtype = dtype
        self._masks = DropoutMasks(largest_batch * network.config.d_model, seed)

    @contextmanager
    def states(self, source: Tensor, target: Tensor, seed: str) -> Iterator[tuple[Tensor, int]]:
        """Yield the states and FLOPs. This is a context manager only because `CompiledForward.states` must be one."""
        with Kernels(self._dtype, self._masks, seed, widens=bool(self._network.config.plugins)) as kernels:
            states = self._network.states(source, target)
        yield states, kernels.flops


class CompiledForward:
    """A Transformer's forward pass, compiled.

    A batch's sizes are symbols in the graph, so one graph fits every batch.
    """

    def __init__(self, network: EncoderDecoder, dtype: torch.dtype, backend: str = "inductor") -> None:
        self._network = network
        self._dtype = dtype
        self._pair_flops = PairFlops(cast(Transformer, network))
        self._compiled_states = torch.compile(network.states, fullgraph=True, backend=backend)

    @contextmanager
    def states(self, source: Tensor, target: Tensor, seed: str) -> Iterator[tuple[Tensor, int]]:
        """Yield the states and FLOPs. Take the gradient inside the block, as that is compiled on first use too."""
        if has_operator("mark_dynamic"):  # Without it, a size becomes a symbol once it has changed.
            for ids in (source, target):
                torch._dynamo.maybe_mark_dynamic(ids, (0, 1))
        pair_count, source_length = source.shape
        target_length = target.shape[1]
        # A size of 1 would get a graph of its own, and is too rare to be worth it. The decoder drops one position.
        has_size_one = min(pair_count, source_length, target_length - 1) < 2
        compute_states = self._network.states if has_size_one else self._compiled_states
        with compiler_errors():
            with (
                temporary_seed(source.device, zlib.crc32(seed.encode())),
                torch.autocast(source.device.type, torch.bfloat16, enabled=self._dtype == torch.bfloat16),
            ):
                states = compute_states(source, target)
            yield states, pair_count * self._pair_flops(source_length, target_length)
