"""Gated convolutions, with attention in each decoder layer (as in ConvS2S: Gehring et al., 2017)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dragoman.config import ModelConfig
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.positions import Sinusoids
from dragoman.studies.baselines.memory import EncodedSource

KERNEL = 3


def gated_convolution(weights: nn.Linear, x: Tensor) -> Tensor:
    """Map `[batch, length + KERNEL - 1, d_model]` to `[batch, length, d_model]`, by one matmul over the windows."""
    length = x.shape[1] - KERNEL + 1
    windows = torch.cat([x[:, start : start + length] for start in range(KERNEL)], dim=-1)
    return F.glu(weights(windows))


class EncoderBlock(nn.Module):
    """A residual convolution over each position and its neighbours on both sides."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.d_model)
        self.convolution = nn.Linear(KERNEL * config.d_model, 2 * config.d_model)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        centred = F.pad(self.norm(x) * mask[..., None], (0, 0, KERNEL // 2, KERNEL // 2))
        return x + self.dropout(gated_convolution(self.convolution, centred))


class DecoderBlock(nn.Module):
    """A residual convolution over each position and those just before it, and then attention to the source."""

    def __init__(self, config: ModelConfig, index: int) -> None:
        super().__init__()
        self.index = index
        self.norm = nn.LayerNorm(config.d_model)
        self.query_norm = nn.LayerNorm(config.d_model)
        self.convolution = nn.Linear(KERNEL * config.d_model, 2 * config.d_model)
        self.query = nn.Linear(config.d_model, config.d_model)
        self.output = nn.Linear(config.d_model, config.d_model)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor, embedded: Tensor, memory: EncodedSource) -> Tensor:
        past = memory.layers.get(self.index, x.new_zeros(len(x), KERNEL - 1, x.shape[-1]))
        so_far = torch.cat([past, self.norm(x)], dim=1)
        memory.layers[self.index] = so_far[:, 1 - KERNEL :]  # The next step's window reaches back this far.
        x = x + self.dropout(gated_convolution(self.convolution, so_far))
        queries = self.query(self.query_norm(x)) + embedded
        return x + self.dropout(self.output(memory.attend(queries)))


class GatedConvolutions(EncoderDecoder):
    """A convolutional encoder-decoder, with two blocks for each Transformer layer so as to have as many weights."""

    def __init__(self, config: ModelConfig, vocabulary_size: int, pad_id: int = 0) -> None:
        super().__init__(config, vocabulary_size, pad_id)
        self.positions = Sinusoids(config)
        self.dropout = nn.Dropout(config.dropout)
        self.encoder = nn.ModuleList(EncoderBlock(config) for _ in range(2 * config.encoder_layers))
        self.decoder = nn.ModuleList(DecoderBlock(config, index) for index in range(2 * config.decoder_layers))
        self.encoder_norm = nn.LayerNorm(config.d_model)
        self.decoder_norm = nn.LayerNorm(config.d_model)
        self.initialize()

    def embed(self, tokens: Tensor, first_position: int = 0) -> Tensor:
        positions = torch.arange(first_position, first_position + tokens.shape[1], device=tokens.device)
        return self.dropout(self.scaled_embedding(tokens) + self.positions(positions))

    def start(self, source: Tensor) -> EncodedSource:
        mask = source != self.pad_id
        embedded = self.embed(source)
        x = embedded
        for block in self.encoder:
            x = block(x, mask)
        keys = self.encoder_norm(x)
        return EncodedSource(keys=keys, values=keys + embedded, mask=mask)

    def decode(self, tokens: Tensor, memory: EncodedSource) -> Tensor:
        embedded = self.embed(tokens, memory.length)
        x = embedded
        for block in self.decoder:
            x = block(x, embedded, memory)
        memory.length += tokens.shape[1]
        return self.decoder_norm(x)
