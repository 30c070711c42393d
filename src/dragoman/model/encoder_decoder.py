"""What the Transformer shares with the models before it (the opening of section 3).

Training, search and scoring ask no more of a model than this, so the paper's rivals run on the same code.
"""

from abc import ABC, abstractmethod
from typing import Any, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dragoman.config import ModelConfig

INITIAL_SCALE = 0.3  # The standard deviation of a matrix's initial weights is this, over the square root of its fan-in.


class DecoderState(Protocol):
    """A decoder's state covers a batch of sources and their target rows so far. A source's rows are neighbours."""

    def select_rows(self, rows: Tensor) -> None: ...
    def select_sources(self, sources: Tensor) -> None: ...


class EncoderDecoder(nn.Module, ABC):
    """An encoder-decoder reads a source and predicts each target token from the earlier ones. Ids are right-padded."""

    def __init__(self, config: ModelConfig, vocabulary_size: int, pad_id: int = 0) -> None:
        super().__init__()
        self.config = config
        self.pad_id = pad_id
        # One matrix embeds the source, embeds the target and scores the next token (section 3.4).
        self.embedding = nn.Embedding(vocabulary_size, config.d_model)

        # Some published models have another matrix for the source, another for the scores, or a bias on the scores.
        self.source_embedding: nn.Embedding | None = None
        self.output_embedding: nn.Embedding | None = None
        self.output_bias: nn.Parameter | None = None
        if not config.tied_output:
            self.output_embedding = nn.Embedding(vocabulary_size, config.d_model)
        if config.output_bias:
            self.output_bias = nn.Parameter(torch.zeros(vocabulary_size))

    @abstractmethod
    def start(self, source: Tensor) -> DecoderState:
        """Encode the source, and make the state that `decode` reads and adds to."""

    @abstractmethod
    def decode(self, tokens: Tensor, state: Any, /) -> Tensor:
        """Run the decoder on the next `[rows, length]` tokens: a whole sentence in training, one token in a search."""

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """Return logits `[batch, target length, vocabulary]` for each target token, given the source and its past."""
        return self.logits(self.states(source, target))

    def states(self, source: Tensor, target: Tensor) -> Tensor:
        """Return the decoder's output before the projection to logits: `[batch, target length, d_model]`."""
        shifted_right = F.pad(target[:, :-1], (1, 0), value=self.pad_id)
        return self.decode(shifted_right, self.start(source))

    @property
    def output_weight(self) -> Tensor:
        """The matrix `[vocabulary, d_model]` that turns states into logits."""
        if self.output_embedding is None:
            return self.embedding.weight
        return self.output_embedding.weight

    def logits(self, states: Tensor) -> Tensor:
        return F.linear(states, self.output_weight, self.output_bias)

    def scaled_embedding(self, tokens: Tensor, table: nn.Module | None = None) -> Tensor:
        """Embed tokens, times √d_model (section 3.4).

        The padding token is also the decoder's start token. Its embedding is zero if `config.start` is "zero".
        """
        if table is None:
            table = self.embedding
        x = table(tokens) * self.config.d_model**0.5
        if self.config.start == "zero":
            is_token = tokens != self.pad_id
            x = x * is_token[..., None]
        return x

    def initialize(self) -> None:
        """Draw the initial weights, which the paper doesn't give. At a third of the usual scale, they learn sooner.

        A layer that wants other weights has an `initialize` of its own, which runs after this.
        """
        for table in (self.embedding, self.source_embedding, self.output_embedding):
            if table is not None:
                nn.init.normal_(table.weight, std=INITIAL_SCALE / self.config.d_model**0.5)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=INITIAL_SCALE / module.in_features**0.5)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)
        with torch.no_grad():
            for module in self.modules():
                if module is not self and hasattr(module, "initialize"):
                    module.initialize()  # type: ignore[operator]
