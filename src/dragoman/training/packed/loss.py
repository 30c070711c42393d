"""The loss of a packed batch, written in plain operations of a fixed shape, which a compiler can fuse."""

import torch
from torch import Tensor

from dragoman.config import TrainingConfig
from dragoman.model.packing import PackedRows, packed_states
from dragoman.model.transformer import Transformer
from dragoman.training.step import runs_per_batch


def packed_loss(
    network: Transformer, config: TrainingConfig, source: PackedRows, target: PackedRows, labels: Tensor
) -> Tensor:
    """Return the label-smoothed cross-entropy, summed over the target tokens. R-Drop runs each row twice."""
    if config.r_drop:
        source = _twice(source)
        target = _twice(target)
    labels = labels.flatten()
    states = packed_states(network, source, target)
    logits = network.logits(states).view(runs_per_batch(config), len(labels), -1)  # [runs, tokens, vocabulary]
    logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    vocabulary_size = logits.shape[-1]

    # A comparison fuses, and has a gradient without atomic additions. `gather` does neither.
    is_label = torch.arange(vocabulary_size, device=labels.device) == labels[:, None]
    label_logits = logits.where(is_label, 0).sum(dim=-1)
    normalizers = logits.logsumexp(dim=-1)
    smoothing = config.label_smoothing
    losses_by_run = normalizers - (1 - smoothing) * label_logits - smoothing * logits.mean(dim=-1)
    losses = losses_by_run.mean(dim=0)
    if config.r_drop:
        log_p, log_q = logits - normalizers[..., None]
        divergences = ((log_p.exp() - log_q.exp()) * (log_p - log_q)).sum(dim=-1)  # KL(p ‖ q) + KL(q ‖ p)
        losses = losses + config.r_drop / 4 * divergences
    return losses.where(labels != network.pad_id, 0).sum()


def _twice(rows: PackedRows) -> PackedRows:
    return PackedRows(rows.tokens.repeat(2, 1), rows.segments.repeat(2, 1), rows.positions.repeat(2, 1))
