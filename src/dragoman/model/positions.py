"""Positional encodings (section 3.5). Each maps positions `[length]` to vectors `[length, d_model]`."""

import torch
from torch import Tensor, nn

from dragoman.config import ModelConfig


class Sinusoids(nn.Module):
    """PE(pos, 2i) = sin(pos / 10000^(2i / d_model)), and PE(pos, 2i + 1) is the cosine of the same.

    They are computed when asked for, so no sentence is too long.
    """

    def __init__(self, d_model: int) -> None:
        super().__init__()
        self.d_model = d_model

    def forward(self, positions: Tensor) -> Tensor:
        two_i = torch.arange(0, self.d_model, 2, device=positions.device)
        angles = positions[:, None] / 10000 ** (two_i / self.d_model)
        return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, : self.d_model]


def positional_encoding(config: ModelConfig) -> nn.Module:
    """Sinusoids, or a learned vector for each position (Table 3, row E)."""
    if config.positions == "sinusoidal":
        return Sinusoids(config.d_model)
    table = nn.Embedding(config.learned_positions, config.d_model)
    nn.init.normal_(table.weight, std=0.5**0.5)  # The size of a sinusoid.
    return table
