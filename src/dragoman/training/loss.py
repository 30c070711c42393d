"""Fuse the output projection with the label-smoothed cross-entropy (section 5.4), and write out their gradient.

The logits of a batch are its largest tensor by far. Here they exist for a few hundred tokens at a time.
"""

import threading
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from dragoman.training.cpu.matmul import ROW_MULTIPLE, as_rounded_matrix, multiply_transposed

CPU_CHUNK_ROWS = 8 * ROW_MULTIPLE
ACCELERATOR_CHUNK_ROWS = 128 * ROW_MULTIPLE

_held = threading.local()
"""Each thread holds its last logits until its next pass. They lie near the top of its heap, which glibc would otherwise
give back after every pass and fault in again, unless the whole process is changed by `keep_freed_memory`."""


class _LossOptions(NamedTuple):
    smoothing: float
    r_drop: float
    dtype: torch.dtype


def smoothed_loss(
    states: Tensor,
    weight: Tensor,
    targets: Tensor,
    smoothing: float,
    dtype: torch.dtype,
    bias: Tensor | None = None,
    stands_for: Tensor | None = None,
    r_drop: float = 0.0,
) -> Tensor:
    """Return the summed, label-smoothed cross-entropy of the logits `states @ weight.T + bias`, made in `dtype`.

    In a sampled softmax, `stands_for` says how many pieces of the vocabulary each row of `weight` counts as. A target's
    row counts as one. With `r_drop`, each token has two neighbouring rows of `states`, from two draws of dropout, and
    each row adds `r_drop / 4` times their symmetric divergence.
    """
    if bias is not None:  # A bias is one more column of weights, for an input that is always 1.
        states = F.pad(states, (0, 1), value=1.0)
        weight = torch.cat([weight, bias[:, None]], dim=1)
    options = _LossOptions(smoothing=smoothing, r_drop=r_drop, dtype=dtype)
    loss: Tensor = _SmoothedLoss.apply(states, weight, stands_for, targets, options)  # type: ignore[no-untyped-call]
    return loss


class _Totals(NamedTuple):
    """The loss and its gradients, which each chunk of tokens adds to in place."""

    loss: Tensor
    d_states: Tensor
    d_weight_transposed: Tensor


class _SmoothedLoss(torch.autograd.Function):
    """The forward pass computes the gradient too. With logits z, p = softmax(z), target t, smoothing ε and V tokens:

        loss = -log p[t] + ε (z[t] - mean z)
        ∂loss/∂z = p - (1 - ε) onehot(t) - ε / V

    The last term of each is the same for all V logits, so it is worked out from the mean row of the weights.
    """

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, weight: Tensor, stands_for: Tensor | None, targets: Tensor, options: _LossOptions
    ) -> Any:
        totals = _mean_logit_terms(states, weight, stands_for, options.smoothing)
        logit_offsets = None
        if stands_for is not None:
            logit_offsets = stands_for.log().to(options.dtype)
        weight = weight.to(options.dtype)

        chunk_rows = CPU_CHUNK_ROWS if states.is_cpu else ACCELERATOR_CHUNK_ROWS
        row_numbers = torch.arange(len(states), device=states.device)
        for start in range(0, len(states), chunk_rows):
            rows = slice(start, start + chunk_rows)
            chunk_targets = targets[rows]
            token_count = len(chunk_targets)
            chunk = as_rounded_matrix(states[rows], options.dtype)
            logits = multiply_transposed(chunk, weight, logit_offsets)
            d_logits = _add_chunk_loss(totals.loss, logits, row_numbers[:token_count], chunk_targets, options)
            totals.d_states[rows].add_(multiply_transposed(d_logits, weight.T)[:token_count])
            _add_in_blocks(totals.d_weight_transposed, multiply_transposed(chunk.T, d_logits.T))

        _held.logits = logits if logits.is_cpu else None
        ctx.save_for_backward(totals.d_states, totals.d_weight_transposed)
        return totals.loss

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        (d_loss,) = d_outputs
        d_states, d_weight_transposed = ctx.saved_tensors
        d_weight = d_weight_transposed.T.clone(memory_format=torch.contiguous_format).mul_(d_loss)
        return d_states * d_loss, d_weight, None, None, None


def _mean_logit_terms(states: Tensor, weight: Tensor, stands_for: Tensor | None, smoothing: float) -> _Totals:
    """Return the term -ε mean z, summed over all tokens, and its gradients. They need no logits."""
    total_state = states.sum(dim=0)
    if stands_for is None:
        mean_row = weight.mean(dim=0)
        d_row = -smoothing / len(weight) * total_state
        d_weight_transposed = d_row[:, None].repeat(1, len(weight))
    else:
        shares = F.normalize(stands_for.to(weight), p=1, dim=0)
        mean_row = (shares[:, None] * weight).sum(dim=0)
        d_weight_transposed = torch.outer(-smoothing * total_state, shares)
    return _Totals(
        loss=-smoothing * (total_state * mean_row).sum(),
        d_states=(-smoothing * mean_row).repeat(len(states), 1),
        d_weight_transposed=d_weight_transposed,
    )


def _add_chunk_loss(
    loss: Tensor, logits: Tensor, row_numbers: Tensor, targets: Tensor, options: _LossOptions
) -> Tensor:
    """Add the terms -log p[t] + ε z[t] of a chunk to `loss`, and overwrite the logits with their gradient.

    The logits may have more rows than there are targets, as their number is rounded up.
    """
    at_targets = (row_numbers, targets)
    first_draw = slice(0, len(targets), 2)
    second_draw = slice(1, len(targets), 2)
    target_logits = logits[at_targets].to(loss.dtype)
    logit_gaps = None
    if options.r_drop:
        logit_gaps = logits[first_draw] - logits[second_draw]

    p = torch.softmax(logits, dim=1, out=logits)
    target_p = p[at_targets].to(loss.dtype)
    # The floor caps one token's reported loss at about 87, where p underflows. Gradients don't pass through it.
    floor = torch.finfo(options.dtype).tiny
    loss += (options.smoothing * target_logits - target_p.clamp(min=floor).log()).sum()

    if logit_gaps is not None:
        loss += _add_divergence(p[first_draw], p[second_draw], logit_gaps, options.r_drop / 2)
        target_p = p[at_targets].to(loss.dtype)  # It now includes the divergence's gradient.
    return p.index_put_(at_targets, (target_p - (1 - options.smoothing)).to(options.dtype))


def _add_divergence(p: Tensor, q: Tensor, gaps: Tensor, weight: float) -> Tensor:
    """Return `weight` times KL(p ‖ q) + KL(q ‖ p), and add its gradient for each side's logits to `p` and `q`.

    This is R-Drop (Liang et al., 2021). With `gaps` g, the first logits less the second, the divergence is p·g - q·g.
    Its gradient is p (g - p·g) + p - q for the first logits, and q (q·g - g) + q - p for the second.
    """
    difference = p - q
    weighted_by_p = p * gaps
    weighted_by_q = gaps.mul_(q)
    mean_under_p = weighted_by_p.sum(dim=1, keepdim=True)
    mean_under_q = weighted_by_q.sum(dim=1, keepdim=True)
    p.add_(weighted_by_p.addcmul_(p, mean_under_p, value=-1).add_(difference), alpha=weight)
    q.sub_(weighted_by_q.addcmul_(q, mean_under_q, value=-1).add_(difference), alpha=weight)
    return weight * (mean_under_p - mean_under_q).sum()


def _add_in_blocks(total: Tensor, addend: Tensor) -> None:
    """Add in place. A CPU first converts a whole operand of another type, so it is given a few rows at a time."""
    block_rows = len(total)
    if total.is_cpu and addend.dtype != total.dtype:
        block_rows = ROW_MULTIPLE
    for total_block, addend_block in zip(total.split(block_rows), addend.split(block_rows), strict=True):
        total_block += addend_block
