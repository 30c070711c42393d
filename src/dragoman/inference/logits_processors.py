"""Logits processors, which change the scores of the next token at each step of a search.

To add one, write its function here and list it in `logits_processors`, before `sample`. No score may pass 0, since
the search stops by a bound on them, and it keeps no state, since threads share it. A prefix and the length limit
overrule it. On a GPU it is captured with the step, so it must read no tensor on the host, and make none from a list.
If users can set it, it also needs a field in `SearchConfig`, which `search_config` fills from an option.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from dragoman.inference.requests import Sampling, SearchConfig
from dragoman.inference.rows import Hypotheses
from dragoman.text.vocabulary import END

LogitsProcessor = Callable[[Tensor, Hypotheses], None]
"""A logits processor changes log-probabilities, `[rows, vocabulary]`, in place."""


def logits_processors(config: SearchConfig, banned_ids: Tensor, blank_ids: Sequence[int]) -> list[LogitsProcessor]:
    """Return the processors of a search, in the order in which they run."""
    blanks = banned_ids.new_tensor(blank_ids)
    processors: list[LogitsProcessor] = [partial(ban_tokens, banned_ids), partial(ban_empty_output, blanks)]
    if config.no_repeat:
        processors.append(partial(ban_repeated_ngrams, config.no_repeat))
    if config.sampling:
        processors.append(partial(sample, config.sampling))
    return processors


def ban_tokens(ids: Tensor, log_probs: Tensor, rows: Hypotheses) -> None:
    log_probs.index_fill_(-1, ids, -math.inf)


def ban_empty_output(blank_ids: Tensor, log_probs: Tensor, rows: Hypotheses) -> None:
    """Ban the end until a hypothesis shows. One blank may come first: the space before a word that is spelled out."""
    if rows.shortest > 1:
        return
    is_one_blank = (rows.positions == 1) & (rows.tokens[:, None] == blank_ids).any(dim=1)
    log_probs[:, END].masked_fill_((rows.positions == 0) | is_one_blank, -math.inf)
    blanks = log_probs.index_select(1, blank_ids).masked_fill_(is_one_blank[:, None], -math.inf)
    log_probs.index_copy_(1, blank_ids, blanks)


def ban_repeated_ngrams(size: int, log_probs: Tensor, rows: Hypotheses) -> None:
    """Ban each token that would complete an n-gram that the hypothesis already has."""
    ids = rows.ids
    if ids.shape[1] < size:
        return
    columns = torch.arange(ids.shape[1], device=ids.device)
    lengths = rows.positions[:, None]
    latest = ids.gather(1, (lengths - size + 1 + columns[: size - 1]).clamp(min=0))
    ngrams = ids.unfold(1, size, 1)
    is_written = columns[size - 1 :] < lengths
    would_repeat = (ngrams[..., :-1] == latest[:, None]).all(dim=2) & is_written
    log_probs.scatter_add_(1, ngrams[..., -1], log_probs.new_zeros(()).where(~would_repeat, -math.inf))


def sample(sampling: Sampling, log_probs: Tensor, rows: Hypotheses) -> None:
    """Ban all tokens but one, which is drawn at random."""
    vocabulary_size = log_probs.shape[1]
    best, places = log_probs.topk(min(sampling.top_k or vocabulary_size, vocabulary_size))
    shares = ((best - best[:, :1]) / sampling.temperature).softmax(dim=1)
    if sampling.top_p < 1:
        shares = shares * (shares.cumsum(dim=1) - shares < sampling.top_p)
    reach = shares.cumsum(dim=1)
    drawn = (reach < rows.draws[:, None] * reach[:, -1:]).sum(dim=1, keepdim=True)
    log_probs.fill_(-math.inf).scatter_(1, places.gather(1, drawn), best.gather(1, drawn))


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
