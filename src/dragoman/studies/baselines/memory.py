"""The state that a baseline's decoder carries from step to step, with the encoder's memory."""

from dataclasses import dataclass, field

import torch.nn.functional as F
from torch import Tensor


@dataclass
class EncodedSource:
    keys: Tensor  # [sources, source length, width]
    values: Tensor
    mask: Tensor  # [sources, source length]
    summary: Tensor | None = None  # [sources, width]
    layers: dict[int, Tensor] = field(default_factory=dict)  # Each decoder layer's own, [rows, ...]
    length: int = 0

    def select_rows(self, rows: Tensor) -> None:
        self.layers = {index: tensor[rows] for index, tensor in self.layers.items()}

    def select_sources(self, sources: Tensor) -> None:
        self.keys, self.values, self.mask = self.keys[sources], self.values[sources], self.mask[sources]
        self.summary = None if self.summary is None else self.summary[sources]

    def attend(self, queries: Tensor) -> Tensor:
        """Attend to the source with one head of dot-product attention, for queries `[rows, length, width]`."""
        q = queries.reshape(len(self.keys), 1, -1, queries.shape[-1]).to(self.keys.dtype)
        found = F.scaled_dot_product_attention(q, self.keys[:, None], self.values[:, None], self.mask[:, None, None])
        return found.reshape(queries.shape)
