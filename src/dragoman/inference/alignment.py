"""Word alignment, read from encoder-decoder attention.

A head looks at a source word either as it predicts that word's translation, or one step later, as it reads it (Chen and
others, 2020, "Accurate Word Alignment Induction from Neural Machine Translation"). Which heads do which differs between
models, and many do neither. The last layer looks while it predicts. So each head is read at whichever of the two steps
agrees better with the last layer, and is weighted by that agreement. A second round does the same against the consensus
of the heads.
"""

import numpy as np

from dragoman.text.alignment import AlignmentMatrix

ROUNDS = 2
MIN_AGREEMENT = 1e-9  # This keeps the sum of the weights above zero.


def token_alignment(cross: AlignmentMatrix) -> AlignmentMatrix:
    """Reduce attention, `[layers, heads, target tokens and END, source tokens]`, to `[target, source]`."""
    heads = cross.reshape(-1, *cross.shape[2:])
    while_predicting = heads[:, :-1]
    while_reading = heads[:, 1:]
    views = np.stack([while_predicting, while_reading])  # [view, head, target, source]

    last_layer = cross[-1, :, :-1]
    consensus: AlignmentMatrix = last_layer.mean(axis=0)
    for _ in range(ROUNDS):
        centred = consensus - consensus.mean(axis=0)
        agreement = np.einsum("vhts,ts->vh", views, centred).clip(min=MIN_AGREEMENT)
        is_better_view = agreement == agreement.max(axis=0)
        weights = agreement * is_better_view
        consensus = np.einsum("vhts,vh->ts", views, weights / weights.sum())
    return consensus
