"""The encoder-decoder of Figure 1."""

from typing import cast

from torch import Tensor, nn

from dragoman.config import ModelConfig
from dragoman.model.cache import Cache, DecoderCache, LayerCache
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.layers import DecoderLayer, EncoderLayer, layer_norm
from dragoman.model.layout import Layout, source_layout
from dragoman.model.positions import positional_encoding, relative_bias


class Transformer(EncoderDecoder):
    """The model of "Attention Is All You Need". Sequences are ids, padded on the right with `pad_id`."""

    opening_length = 1  # The decoder reads this many tokens before any of the target's.

    def __init__(
        self, config: ModelConfig, vocabulary_size: int, pad_id: int = 0, source_vocabulary_size: int | None = None
    ) -> None:
        super().__init__(config, vocabulary_size, pad_id)
        self.positions = positional_encoding(config)
        self.dropout = nn.Dropout(config.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_layers))

        # The rest does nothing in the paper's model. Pre-norm layers need a norm at the end of each stack. Relative
        # positions reach self-attention through its mask.
        self.encoder_norm = _final_norm(config)
        self.decoder_norm = _final_norm(config)
        self.encoder_bias = relative_bias(config, causal=False)
        self.decoder_bias = relative_bias(config, causal=True)
        if source_vocabulary_size:
            self.source_embedding = nn.Embedding(source_vocabulary_size, config.d_model)
        self.initialize()

    def embed(self, tokens: Tensor, positions: Tensor, table: nn.Module | None = None) -> Tensor:
        """Add positional encodings to the embeddings (section 3.5), and apply dropout (section 5.4)."""
        x = self.scaled_embedding(tokens, table)
        encodings = self.positions(positions)
        if encodings is not None:
            x = x + encodings.to(x.dtype)
        return self.dropout(x)

    def encode(self, source: Tensor, layout: Layout) -> Tensor:
        """Return the encoder's output, `[batch, source length, d_model]`."""
        if self.encoder_bias:
            layout = self.encoder_bias(layout)
        x = self.embed(source, layout.positions, self.source_embedding)
        layout = self.positions.apply_to(layout, x.dtype)
        for layer in self.encoder:
            x = layer(x, layout)
        return self.encoder_norm(x)

    def decode(self, tokens: Tensor, cache: DecoderCache) -> Tensor:
        """Run the decoder on the next `[rows, length]` tokens: a whole sentence in training, one token in a search."""
        layout = cache.advance(tokens.shape[1])
        if self.decoder_bias:
            layout = self.decoder_bias(layout)
        x = self.embed(tokens, layout.positions)
        layout = self.positions.apply_to(layout, x.dtype)
        for layer, layer_cache in zip(self.decoder, cache.layers, strict=True):
            x = layer(x, layout, cache.source_mask, layer_cache)
        return self.decoder_norm(x)

    def start(self, source: Tensor) -> Cache:
        """Encode the source, and make the cache that `decode` reads and adds to."""
        layout = source_layout(source != self.pad_id)
        memory = self.encode(source, layout)
        return Cache(self.layer_caches(memory), layout.mask)

    def layer_caches(self, memory: Tensor) -> list[LayerCache]:
        """Project the encoder's output to the keys and values of each decoder layer."""
        attentions = [cast(DecoderLayer, layer).cross_attention for layer in self.decoder]
        return [LayerCache(attention.keys_values(memory)) for attention in attentions]

    def opening(self, source: Tensor) -> Tensor:
        """Return the tokens that the decoder reads before any of the target's: `[batch, opening_length]`."""
        return source.new_full((len(source), 1), self.pad_id)


def _final_norm(config: ModelConfig) -> nn.Module:
    if config.norm == "pre":
        return layer_norm(config)
    return nn.Identity()
