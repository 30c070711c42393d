"""LSTM encoder-decoders, without attention and with it. They run on PyTorch's fused LSTM, so their times are fair."""

import torch
from torch import Tensor, nn

from dragoman.config import ModelConfig
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.studies.baselines.memory import EncodedSource


class BidirectionalLstm(nn.Module):
    """A bidirectional layer. Each sentence is reversed in front of its padding, as packed batches are slow on a CPU."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.rightwards = nn.LSTM(inputs, width // 2, batch_first=True)
        self.leftwards = nn.LSTM(inputs, width // 2, batch_first=True)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        rows = torch.arange(len(x), device=x.device)[:, None]
        mirrored = (lengths[:, None] - 1 - torch.arange(x.shape[1], device=x.device)) % x.shape[1]
        leftwards = self.leftwards(x[rows, mirrored])[0][rows, mirrored]
        return torch.cat([self.rightwards(x)[0], leftwards], dim=-1)


class FixedVectorLstm(EncoderDecoder):
    """An LSTM whose decoder sees the source only as one vector, given at each step (as in Cho et al., 2014)."""

    def __init__(self, config: ModelConfig, vocabulary_size: int, pad_id: int = 0) -> None:
        super().__init__(config, vocabulary_size, pad_id)
        d_model, width = config.d_model, 2 * config.d_model
        self.dropout = nn.Dropout(config.dropout)
        depth = max(1, 2 * config.encoder_layers // 3)
        self.encoder = nn.ModuleList(BidirectionalLstm(width if index else d_model, width) for index in range(depth))
        self.encoder_norm = nn.LayerNorm(width)
        self.bridge = nn.Linear(width, d_model)
        depth = max(1, config.decoder_layers // 2)
        self.decoder = nn.ModuleList(nn.LSTM(width, width, batch_first=True) for _ in range(depth))
        self.decoder_norm = nn.LayerNorm(width)
        self.combine = nn.Linear(2 * width, d_model)
        self.output_norm = nn.LayerNorm(d_model)
        self.initialize()

    def start(self, source: Tensor) -> EncodedSource:
        mask = source != self.pad_id
        x, lengths = self.dropout(self.scaled_embedding(source)), mask.sum(dim=1)
        for index, layer in enumerate(self.encoder):
            x = self.dropout(layer(x, lengths)) + (x if index else 0)
        x = self.encoder_norm(x)
        rightwards, leftwards = x.chunk(2, dim=-1)  # The summary is each one's state once it has read everything.
        summary = torch.cat([rightwards[torch.arange(len(x), device=x.device), lengths - 1], leftwards[:, 0]], dim=-1)
        return EncodedSource(x, x, mask, summary)

    def decode(self, tokens: Tensor, memory: EncodedSource) -> Tensor:
        assert memory.summary is not None
        summary = memory.summary.repeat_interleave(len(tokens) // len(memory.summary), dim=0)[:, None]
        embedded = self.dropout(self.scaled_embedding(tokens))
        x = torch.cat([embedded, self.bridge(summary).expand_as(embedded)], dim=-1)
        for index, layer in enumerate(self.decoder):
            past = memory.layers.get(index)  # [rows, 2, width]: the output and the cell.
            output, state = layer(x, None if past is None else past.transpose(0, 1).contiguous().split(1))
            memory.layers[index] = torch.cat(state).transpose(0, 1)
            x = self.dropout(output) + (x if index else 0)
        x = self.decoder_norm(x)
        return self.output_norm(self.combine(torch.cat([x, self.context(x, summary, memory)], dim=-1)).tanh().to(x))

    def context(self, x: Tensor, summary: Tensor, memory: EncodedSource) -> Tensor:
        """Return what each of the decoder's states sees of the source, before it predicts."""
        return summary.expand_as(x)


class AttentiveLstm(FixedVectorLstm):
    """An LSTM whose decoder attends to the encoder's states (as in Luong et al., 2015, without input feeding)."""

    def __init__(self, config: ModelConfig, vocabulary_size: int, pad_id: int = 0) -> None:
        super().__init__(config, vocabulary_size, pad_id)
        self.query = nn.Linear(2 * config.d_model, 2 * config.d_model)
        self.initialize()

    def context(self, x: Tensor, summary: Tensor, memory: EncodedSource) -> Tensor:
        return memory.attend(self.query(x))
