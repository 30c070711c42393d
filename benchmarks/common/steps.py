"""These batches are for the scripts that time Dragoman's training step alone."""

from itertools import chain

import numpy as np

from benchmarks.common import toys
from benchmarks.common.multi30k import multi30k_pairs
from dragoman.config import Layer, Settings, resolve
from dragoman.data.sampler import BatchSampler
from dragoman.data.token_store import TokenStore, encode_pairs
from dragoman.text.vocabulary import learn_vocabulary

LEARNING_RATE = 1e-3


def multi30k_sampler(layer: Layer, accumulation: int, toy: bool) -> tuple[Settings, BatchSampler]:
    """Return the settings of `layer`, and a sampler of the training pairs encoded with a new vocabulary."""
    settings = resolve(layer, toys.settings(toy))
    pairs = multi30k_pairs("train", toy)
    vocabulary = learn_vocabulary(list(chain.from_iterable(pairs)), settings.vocabulary)
    store = TokenStore(encode_pairs(pairs, vocabulary, vocabulary))
    sampler = BatchSampler(store, np.arange(len(store)), settings.training.batch_tokens, accumulation, seed=1)
    return settings, sampler
