"""Logits processors, which change the scores of the next token at each step of a search.

To add one, write its function here and list it in `logits_processors`, before `sample`. No score may pass 0, since
the search stops by a bound on them, and it keeps no state, since threads share it. A prefix and the length limit
overrule it. If users can set it, it also needs a field in `SearchConfig`, which `search_config` fills from an option.
"""

import math
import random
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from dragoman.inference.requests import Sampling, SearchConfig
from dragoman.inference.rows import Rows
from dragoman.text.vocabulary import END

LogitsProcessor = Callable[[Tensor, Rows], None]
"""A logits processor changes log-probabilities, `[rows, vocabulary]`, in place. `Rows` has each one's ids so far."""


def logits_processors(config: SearchConfig, banned_ids: Tensor, blank_ids: Sequence[int]) -> list[LogitsProcessor]:
    """Return the processors of a search, in the order in which they run."""
    processors: list[LogitsProcessor] = [partial(ban_tokens, banned_ids), partial(ban_empty_output, blank_ids)]
    if config.no_repeat:
        processors.append(partial(ban_repeated_ngrams, config.no_repeat))
    if config.sampling:
        processors.append(partial(sample, config.sampling))
    return processors


def ban_tokens(ids: Tensor, log_probs: Tensor, rows: Rows) -> None:
    log_probs.index_fill_(-1, ids, -math.inf)


def ban_empty_output(blank_ids: Sequence[int], log_probs: Tensor, rows: Rows) -> None:
    """Ban the end until a hypothesis shows. One blank may come first: the space before a word that is spelled out."""
    young = [(row, rows.ids[row]) for row in np.flatnonzero(rows.lengths < 2).tolist()]
    blank = [(row, token) for row, ids in young if ids and ids[0] in blank_ids for token in (*blank_ids, END)]
    _ban([*((row, END) for row, ids in young if not ids), *blank], log_probs)


def ban_repeated_ngrams(size: int, log_probs: Tensor, rows: Rows) -> None:
    """Ban each token that would complete an n-gram that the hypothesis already has."""
    repeats = [
        (row, ids[end])
        for row, ids in enumerate(rows.ids)
        for end in range(size - 1, len(ids))
        if ids[end - size + 1 : end] == ids[len(ids) - size + 1 :]
    ]
    _ban(repeats, log_probs)


def sample(sampling: Sampling, log_probs: Tensor, rows: Rows) -> None:
    """Ban all tokens but one, drawn with the request's own seed so that the rest of the batch has no say."""
    seeds = (f"{request.seed} {len(ids)}" for request, ids in zip(rows.requests, rows.ids, strict=True))
    uniform = [random.Random(seed).random() for seed in seeds]
    best, places = log_probs.topk(min(sampling.top_k or math.inf, log_probs.shape[1]))  # type: ignore[arg-type]
    shares = ((best - best[:, :1]) / sampling.temperature).softmax(dim=1)
    if sampling.top_p < 1:
        shares = shares * (shares.cumsum(dim=1) - shares < sampling.top_p)
    reach = shares.cumsum(dim=1)
    drawn = (reach < reach.new_tensor(uniform)[:, None] * reach[:, -1:]).sum(dim=1, keepdim=True)
    log_probs.fill_(-math.inf).scatter_(1, places.gather(1, drawn), best.gather(1, drawn))


def _ban(places: list[tuple[int, int]], log_probs: Tensor) -> None:
    if places:
        log_probs[tuple(torch.tensor(places, device=log_probs.device).T)] = -math.inf


def top_k(values: Tensor, k: int, block: int = 64) -> tuple[Tensor, Tensor]:
    """Return `values.topk(k)`, looking only in the k blocks with the largest maxima, which is quicker on long rows."""
    rows, length = values.shape
    whole = length // block * block
    if whole <= k * block:
        return values.topk(k)
    best_blocks = values[:, :whole].unflatten(1, (-1, block)).amax(dim=2).topk(k).indices
    in_blocks = best_blocks[..., None] * block + torch.arange(block, device=values.device)
    places = torch.cat([in_blocks.flatten(1), torch.arange(whole, length, device=values.device).expand(rows, -1)], 1)
    best, among_places = values.gather(1, places).topk(k)
    return best, places.gather(1, among_places)
