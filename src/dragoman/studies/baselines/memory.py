"""The state that a baseline's decoder carries from step to step, with the encoder's memory."""

from dataclasses import dataclass, field

import torch.nn.functional as F
from torch import Tensor


@dataclass
class EncodedSource:
    """The encoder's output for some sources, and the decoder's state so far. A row is one hypothesis."""

    keys: Tensor  # [sources, source length, width]
    values: Tensor  # [sources, source length, width]
    mask: Tensor  # [sources, source length]
    summary: Tensor | None = None  # [sources, width]
    layers: dict[int, Tensor] = field(default_factory=dict)  # Each decoder layer's state, [rows, ...]
    length: int = 0  # How many target tokens have been read.

    def select_rows(self, rows: Tensor) -> None:
        self.layers = {index: tensor[rows] for index, tensor in self.layers.items()}

    def select_sources(self, sources: Tensor) -> None:
        self.keys = self.keys[sources]
        self.values = self.values[sources]
        self.mask = self.mask[sources]
        if self.summary is not None:
            self.summary = self.summary[sources]

    def attend(self, queries: Tensor) -> Tensor:
        """Attend to the source with one head of dot-product attention, for queries `[rows, length, width]`."""
        # All the rows of one source count as queries of that source.
        q = queries.reshape(len(self.keys), 1, -1, queries.shape[-1]).to(self.keys.dtype)
        context = F.scaled_dot_product_attention(q, self.keys[:, None], self.values[:, None], self.mask[:, None, None])
        return context.reshape(queries.shape)
