"""What the Transformer shares with the models before it (the opening of section 3).

Training, search and scoring ask no more of a model than this, so the paper's rivals run on the same code.
"""

from abc import ABC, abstractmethod
from typing import Any, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dragoman.config import ModelConfig


class DecoderState(Protocol):
    """What a decoder knows of a batch of sources, and of the target rows so far. A source's rows are neighbours."""

    def select_rows(self, rows: Tensor) -> None: ...
    def select_sources(self, sources: Tensor) -> None: ...


class EncoderDecoder(nn.Module, ABC):
    """Reads a source, and predicts each target token from those before it. Ids are padded on the right."""

    def __init__(self, config: ModelConfig, vocabulary_size: int, pad_id: int = 0) -> None:
        super().__init__()
        self.config = config
        self.pad_id = pad_id
        # One matrix embeds the source, embeds the target and scores the next token (section 3.4).
        self.embedding = nn.Embedding(vocabulary_size, config.d_model)
        self.output_bias = nn.Parameter(torch.zeros(vocabulary_size)) if config.output_bias else None

    @abstractmethod
    def start(self, source: Tensor) -> DecoderState:
        """Encode the source, and make the state that `decode` reads and adds to."""

    @abstractmethod
    def decode(self, tokens: Tensor, state: Any, /) -> Tensor:
        """Run the decoder on the next `[rows, length]` tokens: a whole sentence in training, one token in a search."""

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """Logits `[batch, target length, vocabulary]` for each target token, given the source and those before it."""
        return self.logits(self.states(source, target))

    def states(self, source: Tensor, target: Tensor) -> Tensor:
        """`forward` short of the output projection: `[batch, target length, d_model]`."""
        shifted_right = F.pad(target[:, :-1], (1, 0), value=self.pad_id)
        return self.decode(shifted_right, self.start(source))

    def logits(self, states: Tensor) -> Tensor:
        return F.linear(states, self.embedding.weight, self.output_bias)

    def scaled_embedding(self, tokens: Tensor, table: nn.Module | None = None) -> Tensor:
        """Section 3.4. The decoder starts from the padding's embedding, which is zero unless it is to be learned."""
        x = (table or self.embedding)(tokens) * self.config.d_model**0.5
        return x * (tokens != self.pad_id)[..., None] if self.config.start == "zero" else x

    def initialize(self) -> None:
        """The paper doesn't give its first weights. These have a third of the usual scale, and learn sooner."""
        nn.init.normal_(self.embedding.weight, std=0.3 / self.config.d_model**0.5)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=0.3 / module.in_features**0.5)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)
