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
        # These [batch, length] indexes reverse each sentence, and keep its padding at the end.
        mirrored = (lengths[:, None] - 1 - torch.arange(x.shape[1], device=x.device)) % x.shape[1]
        mirrored_states, _ = self.leftwards(x[rows, mirrored])
        leftwards = mirrored_states[rows, mirrored]
        rightwards, _ = self.rightwards(x)
        return torch.cat([rightwards, leftwards], dim=-1)


def _add_residual(output: Tensor, layer_input: Tensor, layer_index: int) -> Tensor:
    """Add a layer's input to its output, unless it is the first layer, whose input is the embeddings."""
    if layer_index == 0:
        return output
    return output + layer_input


class FixedVectorLstm(EncoderDecoder):
    """An LSTM whose decoder sees the source only as one vector, given at each step (as in Cho et al., 2014)."""

    def __init__(self, config: ModelConfig, vocabulary_size: int, pad_id: int = 0) -> None:
        super().__init__(config, vocabulary_size, pad_id)
        d_model = config.d_model
        width = 2 * d_model
        # At that width, these depths give about as many weights as the Transformer's layers have.
        encoder_depth = max(1, 2 * config.encoder_layers // 3)
        decoder_depth = max(1, config.decoder_layers // 2)
        self.dropout = nn.Dropout(config.dropout)
        self.encoder = nn.ModuleList([BidirectionalLstm(d_model, width)])
        self.encoder.extend(BidirectionalLstm(width, width) for _ in range(encoder_depth - 1))
        self.encoder_norm = nn.LayerNorm(width)
        self.bridge = nn.Linear(width, d_model)
        self.decoder = nn.ModuleList(nn.LSTM(width, width, batch_first=True) for _ in range(decoder_depth))
        self.decoder_norm = nn.LayerNorm(width)
        self.combine = nn.Linear(2 * width, d_model)
        self.output_norm = nn.LayerNorm(d_model)
        self.initialize()

    def start(self, source: Tensor) -> EncodedSource:
        mask = source != self.pad_id
        lengths = mask.sum(dim=1)
        x = self.dropout(self.scaled_embedding(source))
        for index, layer in enumerate(self.encoder):
            x = _add_residual(self.dropout(layer(x, lengths)), x, index)
        x = self.encoder_norm(x)
        # The summary is the state of each direction once it has read the whole sentence.
        rightwards, leftwards = x.chunk(2, dim=-1)
        rows = torch.arange(len(x), device=x.device)
        summary = torch.cat([rightwards[rows, lengths - 1], leftwards[:, 0]], dim=-1)
        return EncodedSource(keys=x, values=x, mask=mask, summary=summary)

    def decode(self, tokens: Tensor, memory: EncodedSource) -> Tensor:
        assert memory.summary is not None
        rows_per_source = len(tokens) // len(memory.summary)
        summary = memory.summary.repeat_interleave(rows_per_source, dim=0)[:, None]
        embedded = self.dropout(self.scaled_embedding(tokens))
        x = torch.cat([embedded, self.bridge(summary).expand_as(embedded)], dim=-1)
        for index, layer in enumerate(self.decoder):
            state = None
            if index in memory.layers:  # It is stored as [rows, 2, width]: the output and the cell.
                state = memory.layers[index].transpose(0, 1).contiguous().split(1)
            output, state = layer(x, state)
            memory.layers[index] = torch.cat(state).transpose(0, 1)
            x = _add_residual(self.dropout(output), x, index)
        x = self.decoder_norm(x)
        combined = self.combine(torch.cat([x, self.context(x, summary, memory)], dim=-1))
        return self.output_norm(combined.tanh().to(x))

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
