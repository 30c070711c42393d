"""Keep a GPU from summing in whatever order its threads arrive, so that a resumed run ends with the same weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.nn.functional as F
import torch.utils.deterministic
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from dragoman.model.positions import LearnedPositions, RelativeBias
from dragoman.model.transformer import Transformer

# In rows of up to this many tokens, a query's gradient has at most two parts, whose sum is the same in either order.
MAX_CUDNN_WIDTH = 128


@contextmanager
def reproducible_attention(network: Transformer, width: int) -> Iterator[None]:
    """Choose a GPU's attention kernel for rows of this width. cuDNN's is the quickest, but can't learn a bias."""
    if not network.output_weight.is_cuda:
        yield
        return
    kernels = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    is_narrow = width <= MAX_CUDNN_WIDTH
    may_learn_bias = network.encoder_bias or network.config.plugins
    if is_narrow and not may_learn_bias:
        kernels.insert(0, SDPBackend.CUDNN_ATTENTION)
    with sdpa_kernel(kernels, set_priority=True):
        if is_narrow:
            yield
        else:
            with _deterministic_algorithms():
                yield


def make_embeddings_reproducible(network: Transformer) -> None:
    """Replace a network's embedding tables by ones whose gradients need no atomic additions, even when compiled."""
    if type(network.positions) is LearnedPositions:
        network.positions.__class__ = _SortedPositions
    for parent in list(network.modules()):
        for name, child in list(parent.named_children()):
            if type(child) is not nn.Embedding:
                continue
            if isinstance(parent, RelativeBias):
                setattr(parent, name, _OneHotEmbedding(child.weight))
            else:
                setattr(parent, name, _SortedEmbedding(child.weight))


class _OneHotEmbedding(nn.Module):
    """A look-up as a product with one-hot vectors, for a small table of which each row is read very often."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, ids: Tensor) -> Tensor:
        one_hot = ids[..., None] == torch.arange(len(self.weight), device=ids.device)
        return one_hot.to(self.weight.dtype) @ self.weight


class _SortedEmbedding(nn.Module):
    """A look-up in a large table. Its gradient comes from PyTorch's own kernel, which sorts the ids first."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, ids: Tensor) -> Tensor:
        embeddings: Tensor = _LookUp.apply(self.weight, ids)  # type: ignore[no-untyped-call]
        return embeddings


class _SortedPositions(LearnedPositions):
    """Learned positions, looked up as `_SortedEmbedding` does."""

    def forward(self, positions: Tensor) -> Tensor:
        encodings: Tensor = _LookUp.apply(self.weight, positions)  # type: ignore[no-untyped-call]
        return encodings


class _LookUp(torch.autograd.Function):
    """`F.embedding`, with a custom operator for its gradient, which the compiler can't replace by its own kernel."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, ids: Tensor) -> Tensor:
        ctx.save_for_backward(ids)
        ctx.rows = weight.shape[0]
        return F.embedding(ids, weight)

    @staticmethod
    def backward(ctx: Any, d_embeddings: Tensor) -> Any:
        (ids,) = ctx.saved_tensors
        return _table_gradient(d_embeddings, ids, ctx.rows), None


@torch.library.custom_op("dragoman::table_gradient", mutates_args=())
def _table_gradient(d_embeddings: Tensor, ids: Tensor, rows: int) -> Tensor:
    with _deterministic_algorithms():
        gradient: Tensor = torch.ops.aten.embedding_dense_backward(d_embeddings, ids, rows, -1, False)
    return gradient


@_table_gradient.register_fake
def _empty_table_gradient(d_embeddings: Tensor, ids: Tensor, rows: int) -> Tensor:
    """Tell the compiler the gradient's shape and type."""
    return d_embeddings.new_empty(rows, d_embeddings.shape[-1])


@contextmanager
def _deterministic_algorithms() -> Iterator[None]:
    """Use PyTorch's deterministic algorithms inside the block, but don't let it fill every new tensor as well."""
    settings: Any = torch.utils.deterministic
    was_on = torch.are_deterministic_algorithms_enabled()
    only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
    was_filling = settings.fill_uninitialized_memory
    torch.use_deterministic_algorithms(True)
    settings.fill_uninitialized_memory = False
    try:
        yield
    finally:
        settings.fill_uninitialized_memory = was_filling
        torch.use_deterministic_algorithms(was_on, warn_only=only_warned)
