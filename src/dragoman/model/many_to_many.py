"""The Transformer as M2M100 and NLLB use it, with the target's language as the decoder's first token."""

from dataclasses import dataclass

import torch
from torch import Tensor

from dragoman.config import ModelConfig
from dragoman.model.cache import Cache, DecoderCache
from dragoman.model.transformer import Transformer

END_ID = 1


@dataclass(kw_only=True)
class _OpeningCache(Cache):
    """A cache that also holds the two tokens with which the decoder begins for each source."""

    opening: Tensor  # [sources, 2]

    def select_sources(self, sources: Tensor) -> None:
        super().select_sources(sources)
        self.opening = self.opening[sources]


class ManyToManyTransformer(Transformer):
    """A source's first id is the tag of the target's language. The decoder reads it after the end token, as its start.

    So to training, search and scoring, the tag is just part of a direction's prefix, and is never predicted.
    """

    opening_length = 2

    def opening(self, source: Tensor) -> Tensor:
        languages = source[:, :1]
        return torch.cat([torch.full_like(languages, END_ID), languages], dim=1)

    def start(self, source: Tensor) -> Cache:
        cache = super().start(source[:, 1:])
        return _OpeningCache(cache.layers, cache.source_mask, opening=self.opening(source))

    def decode(self, tokens: Tensor, cache: DecoderCache) -> Tensor:
        if not isinstance(cache, _OpeningCache) or cache.length > 0:
            return super().decode(tokens, cache)
        # In the first call, the opening's two tokens replace the usual start token. The extra state is dropped.
        rows_per_source = len(tokens) // len(cache.opening)
        opening = cache.opening.repeat_interleave(rows_per_source, dim=0)
        states = super().decode(torch.cat([opening, tokens[:, 1:]], dim=1), cache)
        return states[:, 1:]


def transformer_class(config: ModelConfig) -> type[Transformer]:
    if config.start == "language":
        return ManyToManyTransformer
    return Transformer
