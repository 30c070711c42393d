"""The encoder-decoder of Figure 1."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dragoman.config import ModelConfig
from dragoman.model.attention import CrossAttention
from dragoman.model.cache import Cache, LayerCache
from dragoman.model.layers import DecoderLayer, EncoderLayer
from dragoman.model.positions import positional_encoding


class Transformer(nn.Module):
    """The model of "Attention Is All You Need". Sequences are ids, padded on the right with `pad_id`."""

    def __init__(self, config: ModelConfig, vocabulary_size: int, pad_id: int = 0) -> None:
        super().__init__()
        self.config = config
        self.pad_id = pad_id
        # One matrix embeds the source, embeds the target and scores the next token (section 3.4).
        self.embedding = nn.Embedding(vocabulary_size, config.d_model)
        self.positions = positional_encoding(config)
        self.dropout = nn.Dropout(config.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_layers))
        # Pre-norm layers leave their output unnormalised, so each stack then needs a norm at its end.
        self.encoder_norm = nn.LayerNorm(config.d_model) if config.norm == "pre" else nn.Identity()
        self.decoder_norm = nn.LayerNorm(config.d_model) if config.norm == "pre" else nn.Identity()

        # The paper doesn't give its initialisation. This is a third of the usual scale, and learns sooner.
        nn.init.normal_(self.embedding.weight, std=0.3 / math.sqrt(config.d_model))
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=0.3 / math.sqrt(module.in_features))
                nn.init.zeros_(module.bias)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """Logits `[batch, target length, vocabulary]` for each target token, given the source and those before it."""
        return self.logits(self.states(source, target))

    def states(self, source: Tensor, target: Tensor) -> Tensor:
        """`forward` short of the output projection: `[batch, target length, d_model]`."""
        shifted_right = F.pad(target[:, :-1], (1, 0), value=self.pad_id)
        return self.decode(shifted_right, self.start(source))

    def embed(self, tokens: Tensor, first_position: int = 0) -> Tensor:
        """Sections 3.4 and 3.5. Padding embeds as zero, and that zero vector is also what the decoder starts from."""
        scale = math.sqrt(self.config.d_model) * (tokens != self.pad_id)[..., None]
        positions = torch.arange(first_position, first_position + tokens.shape[1], device=tokens.device)
        x = self.embedding(tokens)
        return self.dropout((x * scale + self.positions(positions)).to(x.dtype))

    def encode(self, source: Tensor) -> tuple[Tensor, Tensor]:
        """The encoder's output `[batch, source length, d_model]`, and the mask that hides its padding."""
        source_mask = (source != self.pad_id)[:, None, None, :]
        x = self.embed(source)
        for layer in self.encoder:
            x = layer(x, source_mask)
        return self.encoder_norm(x), source_mask

    def start(self, source: Tensor) -> Cache:
        """Encode the source, and make the cache that `decode` reads and adds to."""
        memory, source_mask = self.encode(source)
        attentions = (module for module in self.decoder.modules() if isinstance(module, CrossAttention))
        return Cache([LayerCache(attention.keys_values(memory)) for attention in attentions], source_mask)

    def decode(self, tokens: Tensor, cache: Cache) -> Tensor:
        """Run the decoder on the next `[rows, length]` tokens: a whole sentence in training, one token in a search."""
        seen, new = cache.length, tokens.shape[1]
        causal_mask = torch.ones(new, seen + new, dtype=torch.bool, device=tokens.device).tril(seen)
        x = self.embed(tokens, first_position=seen)
        for layer, layer_cache in zip(self.decoder, cache.layers, strict=True):
            x = layer(x, causal_mask, cache.source_mask, layer_cache)
        cache.length += new
        return self.decoder_norm(x)

    def logits(self, states: Tensor) -> Tensor:
        return F.linear(states, self.embedding.weight)
