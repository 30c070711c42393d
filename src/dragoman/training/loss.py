"""Fuse the output projection with the label-smoothed cross-entropy (section 5.4), and write out their gradient.

The logits of a batch are its largest tensor by far. Here they exist for a few hundred tokens at a time.
"""

import threading
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from dragoman.training.cpu.matmul import ROW_MULTIPLE, as_rounded_matrix, times_transposed

CPU_CHUNK_ROWS, ACCELERATOR_CHUNK_ROWS = 8 * ROW_MULTIPLE, 128 * ROW_MULTIPLE

_held = threading.local()
"""Each thread holds its last logits until the next. They lie near the top of its heap, which glibc would otherwise
give back after every pass and fault in again, unless the whole process is changed by `keep_freed_memory`."""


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

    In a sampled softmax, each row of `weight` `stands_for` so many pieces, and a target's row for one. With `r_drop`,
    each token has two neighbouring rows, from two draws of dropout, and each row adds that share of their divergence.
    """
    if bias is not None:  # A bias is one more column of weights, for an input that is always 1.
        states, weight = F.pad(states, (0, 1), value=1.0), torch.cat([weight, bias[:, None]], dim=1)
    loss: Tensor = _SmoothedLoss.apply(states, weight, stands_for, targets, smoothing, r_drop, dtype)  # type: ignore[no-untyped-call]
    return loss


class _SmoothedLoss(torch.autograd.Function):
    """The forward pass computes the gradient too. With logits z, p = softmax(z), target t, smoothing ε and V tokens:

        loss = -log p[t] + ε (z[t] - mean z)
        ∂loss/∂z = p - (1 - ε) onehot(t) - ε / V

    The last term of each is the same for all V logits, so it is worked out from the mean row of the weights.
    """

    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        weight: Tensor,
        stands_for: Tensor | None,
        targets: Tensor,
        smoothing: float,
        r_drop: float,
        dtype: torch.dtype,
    ) -> Any:
        total_state = states.sum(dim=0)
        if stands_for is None:
            offsets, mean_row = None, weight.mean(dim=0)
            d_weight_t = (-smoothing / len(weight) * total_state)[:, None].repeat(1, len(weight))
        else:
            shares = F.normalize(stands_for.to(weight), p=1, dim=0)
            offsets, mean_row = stands_for.log().to(dtype), (shares[:, None] * weight).sum(dim=0)
            d_weight_t = torch.outer(-smoothing * total_state, shares)
        loss = -smoothing * (total_state * mean_row).sum()
        d_states = (-smoothing * mean_row).repeat(len(states), 1)

        weight = weight.to(dtype)
        token_numbers = torch.arange(len(states), device=states.device)
        rows = CPU_CHUNK_ROWS if states.is_cpu else ACCELERATOR_CHUNK_ROWS
        for chunk, d_chunk, right in zip(states.split(rows), d_states.split(rows), targets.split(rows), strict=True):
            real = len(chunk)
            at_right = token_numbers[:real], right
            chunk = as_rounded_matrix(chunk, dtype)
            logits = times_transposed(chunk, weight, offsets)
            right_logits = logits[at_right].to(loss.dtype)
            gaps = logits[0:real:2] - logits[1:real:2] if r_drop else None
            p = torch.softmax(logits, dim=1, out=logits)
            right_p = p[at_right].to(loss.dtype)
            # The floor caps one token's reported loss at about 87, where p underflows. Gradients don't pass through it.
            loss += (smoothing * right_logits - right_p.clamp(min=torch.finfo(dtype).tiny).log()).sum()

            if gaps is not None:
                loss += _add_divergence(p[0:real:2], p[1:real:2], gaps, r_drop / 2)
                right_p = p[at_right].to(loss.dtype)
            d_logits = p.index_put_(at_right, (right_p - (1 - smoothing)).to(dtype))
            d_chunk += times_transposed(d_logits, weight.T)[:real]
            _add_in_blocks(d_weight_t, times_transposed(chunk.T, d_logits.T))
        _held.logits = logits if logits.is_cpu else None
        ctx.save_for_backward(d_states, d_weight_t)
        return loss

    @staticmethod
    def backward(ctx: Any, *d_loss: Tensor) -> Any:
        d_states, d_weight_t = ctx.saved_tensors
        d_weight = d_weight_t.T.clone(memory_format=torch.contiguous_format).mul_(d_loss[0])
        return d_states * d_loss[0], d_weight, None, None, None, None, None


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


def _add_in_blocks(total: Tensor, part: Tensor) -> None:
    """Add `part` to `total`. A CPU first converts a whole operand of another type, so it gets a few rows at a time."""
    rows = ROW_MULTIPLE if total.is_cpu and part.dtype != total.dtype else len(total)
    for block, its_part in zip(total.split(rows), part.split(rows), strict=True):
        block += its_part
