"""Perplexity for each piece of the vocabulary, END included, without label smoothing (as in the paper's Table 3)."""

import numpy as np
import torch
import torch.nn.functional as F

from dragoman.corpus.batches import group_by_length
from dragoman.corpus.store import Integers, TokenStore
from dragoman.hardware import Lanes
from dragoman.model.encoder_decoder import EncoderDecoder

BATCH_TOKENS = 1024


def perplexity(network: EncoderDecoder, store: TokenStore, pairs: Integers) -> float:
    """Over these pairs of the store. The network must be in evaluation mode."""
    device = network.embedding.weight.device

    @torch.inference_mode()
    def surprise(group: Integers) -> float:
        batch = store.batch(group)
        source, target = (torch.from_numpy(ids).to(device) for ids in (batch.source, batch.target))
        logits = network(source, target).flatten(0, 1)
        return F.cross_entropy(logits, target.flatten(), ignore_index=network.pad_id, reduction="sum").item()

    groups = group_by_length(store.lengths, pairs, BATCH_TOKENS)
    with Lanes(device, most=len(groups)) as lanes, np.errstate(over="ignore"):
        return float(np.exp(sum(lanes.map(surprise, groups)) / store.lengths[pairs, 1].sum()))
