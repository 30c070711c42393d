"""Positional encodings tell a model the order of its tokens (section 3.5)."""

import math

import torch
from torch import Tensor, nn

from dragoman.config import ModelConfig
from dragoman.model.layout import Layout

RELATIVE_BUCKETS, RELATIVE_MAX_DISTANCE = 32, 128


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
        return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(-2)[..., : self.d_model]


class FairseqSinusoids(Sinusoids):
    """M2M100 and NLLB count positions from 2, have all sines before all cosines, and end at a wavelength of 10000."""

    def forward(self, positions: Tensor) -> Tensor:
        half = self.d_model // 2
        frequencies = (torch.arange(half, device=positions.device) * -(math.log(10000) / max(1, half - 1))).exp()
        angles = (positions[..., None] + 2) * frequencies
        return nn.functional.pad(torch.cat([angles.sin(), angles.cos()], dim=-1), (0, self.d_model % 2))


def positional_encoding(config: ModelConfig) -> nn.Module | None:
    """Return a map from positions `[...]` to `[..., d_model]`: sinusoids, or learned ones (Table 3, row E)."""
    if config.positions in ("relative", "none"):
        return None
    if config.positions != "learned":
        return (Sinusoids if config.positions == "sinusoidal" else FairseqSinusoids)(config.d_model)
    table = nn.Embedding(config.learned_positions, config.d_model)
    nn.init.normal_(table.weight, std=0.5**0.5)  # The size of a sinusoid.
    return table


class RelativeBias(nn.Module):
    """Each head adds to a score a learned number for the key's distance, as in T5 (Raffel et al., 2020).

    Near distances have a number each, and far ones share buckets that widen logarithmically. The encoder spends half
    of its buckets on each direction. The numbers start as a penalty that grows with the distance, steep for the first
    head and slight for the last, like the fixed ones of Press et al. (2022).
    """

    def __init__(self, heads: int, causal: bool) -> None:
        super().__init__()
        self.causal = causal
        self.count = RELATIVE_BUCKETS if causal else RELATIVE_BUCKETS // 2  # For one direction.
        steps, slopes = torch.arange(RELATIVE_BUCKETS) % self.count, torch.logspace(0, -5, heads, base=2)
        self.table = nn.Embedding.from_pretrained(-steps[:, None] * slopes, freeze=False)
        all_offsets = torch.arange(-RELATIVE_MAX_DISTANCE, RELATIVE_MAX_DISTANCE + 1)  # Farther ones are alike.
        self.bucket_of_offset = nn.Buffer(self.buckets(all_offsets), persistent=False)

    def forward(self, layout: Layout) -> Layout:
        """Turn a layout's mask into numbers to add to the scores."""
        offsets = layout.offsets.clamp(-RELATIVE_MAX_DISTANCE, RELATIVE_MAX_DISTANCE)
        buckets = self.bucket_of_offset[offsets + RELATIVE_MAX_DISTANCE]
        biases = self.table(buckets).movedim(-1, 1).contiguous()
        return layout.with_mask(biases.where(layout.mask, -math.inf))

    def buckets(self, offsets: Tensor) -> Tensor:
        exact, distances = self.count // 2, offsets.abs()
        reach = (distances.clamp(min=exact) / exact).log() / math.log(RELATIVE_MAX_DISTANCE / exact)
        buckets = distances.where(distances < exact, (exact + (reach * exact).long()).clamp(max=self.count - 1))
        return buckets if self.causal else buckets + self.count * (offsets > 0)


def relative_bias(config: ModelConfig, causal: bool) -> RelativeBias | None:
    return RelativeBias(config.heads, causal) if config.positions == "relative" else None
