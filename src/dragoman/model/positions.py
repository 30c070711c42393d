"""Positional encodings tell a model the order of its tokens (section 3.5)."""

import math

import torch
from torch import Tensor, nn

from dragoman.config import ModelConfig
from dragoman.model.layout import Layout

RELATIVE_BUCKETS = 32
RELATIVE_MAX_DISTANCE = 128
FAIRSEQ_FIRST_POSITION = 2


class Sinusoids(nn.Module):
    """PE(pos, 2i) = sin(pos / 10000^(2i / d_model)), and PE(pos, 2i + 1) is the cosine of the same.

    They are computed when asked for, so no sentence is too long.
    """

    def __init__(self, d_model: int) -> None:
        super().__init__()
        self.d_model = d_model

    def forward(self, positions: Tensor) -> Tensor:
        two_i = torch.arange(0, self.d_model, 2, device=positions.device)
        angles = positions[..., None] / 10000 ** (two_i / self.d_model)
        interleaved = torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(-2)
        return interleaved[..., : self.d_model]  # An odd d_model has no room for the last cosine.


class FairseqSinusoids(Sinusoids):
    """M2M100 and NLLB count positions from 2, have all sines before all cosines, and end at a wavelength of 10000."""

    def forward(self, positions: Tensor) -> Tensor:
        half = self.d_model // 2
        log_step = math.log(10000) / max(1, half - 1)
        frequencies = (torch.arange(half, device=positions.device) * -log_step).exp()
        angles = (positions[..., None] + FAIRSEQ_FIRST_POSITION) * frequencies
        encodings = torch.cat([angles.sin(), angles.cos()], dim=-1)
        return nn.functional.pad(encodings, (0, self.d_model % 2))


def positional_encoding(config: ModelConfig) -> nn.Module | None:
    """Return a map from positions `[...]` to `[..., d_model]`: sinusoids, or learned ones (Table 3, row E)."""
    if config.positions == "sinusoidal":
        return Sinusoids(config.d_model)
    if config.positions == "fairseq":
        return FairseqSinusoids(config.d_model)
    if config.positions == "learned":
        table = nn.Embedding(config.learned_positions, config.d_model)
        nn.init.normal_(table.weight, std=0.5**0.5)  # This is the root mean square of a sinusoid.
        return table
    return None


class RelativeBias(nn.Module):
    """Each head adds to a score a learned number for the key's distance, as in T5 (Raffel et al., 2020).

    Near distances have a number each, and far ones share buckets that widen logarithmically. The encoder spends half
    of its buckets on each direction. The numbers start as a penalty that grows with the distance, steep for the first
    head and slight for the last, like the fixed penalties of Press et al. (2022).
    """

    def __init__(self, heads: int, causal: bool) -> None:
        super().__init__()
        self.causal = causal
        self.count = RELATIVE_BUCKETS if causal else RELATIVE_BUCKETS // 2  # The buckets for one direction.
        distance_ranks = torch.arange(RELATIVE_BUCKETS) % self.count
        slopes = torch.logspace(0, -5, heads, base=2)
        self.table = nn.Embedding.from_pretrained(-distance_ranks[:, None] * slopes, freeze=False)
        # Offsets beyond these share the outermost buckets.
        all_offsets = torch.arange(-RELATIVE_MAX_DISTANCE, RELATIVE_MAX_DISTANCE + 1)
        self.bucket_of_offset = nn.Buffer(self.buckets(all_offsets), persistent=False)

    def forward(self, layout: Layout) -> Layout:
        """Turn a layout's mask into numbers to add to the scores."""
        offsets = layout.offsets.clamp(-RELATIVE_MAX_DISTANCE, RELATIVE_MAX_DISTANCE)
        buckets = self.bucket_of_offset[offsets + RELATIVE_MAX_DISTANCE]
        biases = self.table(buckets).movedim(-1, 1).contiguous()
        return layout.with_mask(biases.where(layout.mask, -math.inf))

    def buckets(self, offsets: Tensor) -> Tensor:
        """Return the bucket of each offset. Half of a direction's buckets are for near distances, and half for far."""
        near_count = self.count // 2
        distances = offsets.abs()
        # On a logarithmic scale, this runs from 0 at the first far distance to 1 at the greatest.
        farness = (distances.clamp(min=near_count) / near_count).log() / math.log(RELATIVE_MAX_DISTANCE / near_count)
        far_buckets = (near_count + (farness * near_count).long()).clamp(max=self.count - 1)
        buckets = torch.where(distances < near_count, distances, far_buckets)
        if self.causal:
            return buckets
        return torch.where(offsets > 0, buckets + self.count, buckets)


def relative_bias(config: ModelConfig, causal: bool) -> RelativeBias | None:
    if config.positions == "relative":
        return RelativeBias(config.heads, causal)
    return None
