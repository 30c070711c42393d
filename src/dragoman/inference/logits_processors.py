"""Logits processors, which change the scores of the next token at each step of a search.

To add one, write its function here and list it in `logits_processors`, before `sample`. It must follow these rules:

- It raises no score above 0, since the search stops by a bound on the scores.
- It keeps no state, since threads share it.
- It reads no tensor on the host, and makes none from a list, since on a GPU it is captured with the step.

A prefix and the length limit overrule it. If users can set it, it also needs a field in `SearchConfig`, which
`search_config` fills from an option.

CTranslate2, which `--fast` uses, has a search of its own and runs no processor. Its backend must ask it for the same
effect, or hand the sentence to our own engine, as it does for sampling.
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
    """Ban END until a hypothesis has a visible token.

    One blank may come first, as the space before a word that is spelled out, but no second blank may follow it.
    """
    if rows.min_length > 1:
        return
    has_one_token = rows.positions == 1
    is_one_blank = has_one_token & (rows.tokens[:, None] == blank_ids).any(dim=1)
    log_probs[:, END].masked_fill_((rows.positions == 0) | is_one_blank, -math.inf)
    blank_log_probs = log_probs.index_select(1, blank_ids)
    blank_log_probs.masked_fill_(is_one_blank[:, None], -math.inf)
    log_probs.index_copy_(1, blank_ids, blank_log_probs)


def ban_repeated_ngrams(size: int, log_probs: Tensor, rows: Hypotheses) -> None:
    """Ban each token that would complete an n-gram that the hypothesis already has."""
    ids = rows.ids
    width = ids.shape[1]
    if width < size:
        return
    columns = torch.arange(width, device=ids.device)
    lengths = rows.positions[:, None]
    context_columns = (lengths - size + 1 + columns[: size - 1]).clamp(min=0)
    context = ids.gather(1, context_columns)  # The last `size - 1` tokens of each hypothesis.

    ngrams = ids.unfold(1, size, 1)  # [rows, n-grams, size]
    is_within_hypothesis = columns[size - 1 :] < lengths
    would_repeat = (ngrams[..., :-1] == context[:, None]).all(dim=2) & is_within_hypothesis
    last_tokens = ngrams[..., -1]
    penalties = log_probs.new_zeros(()).where(~would_repeat, -math.inf)
    log_probs.scatter_add_(1, last_tokens, penalties)


def sample(sampling: Sampling, log_probs: Tensor, rows: Hypotheses) -> None:
    """Ban all tokens but one, which is drawn at random."""
    vocabulary_size = log_probs.shape[1]
    candidate_count = min(sampling.top_k or vocabulary_size, vocabulary_size)
    top_log_probs, top_tokens = log_probs.topk(candidate_count)
    probabilities = ((top_log_probs - top_log_probs[:, :1]) / sampling.temperature).softmax(dim=1)
    if sampling.top_p < 1:
        is_in_nucleus = probabilities.cumsum(dim=1) - probabilities < sampling.top_p
        probabilities = probabilities * is_in_nucleus

    cumulative = probabilities.cumsum(dim=1)
    cutoff = rows.draws[:, None] * cumulative[:, -1:]
    drawn_rank = (cumulative < cutoff).sum(dim=1, keepdim=True)
    log_probs.fill_(-math.inf)
    log_probs.scatter_(1, top_tokens.gather(1, drawn_rank), top_log_probs.gather(1, drawn_rank))


def top_k(values: Tensor, k: int, block: int = 64) -> tuple[Tensor, Tensor]:
    """Return `values.topk(k)`, looking only in the k blocks of columns with the largest maxima.

    On long rows this is quicker than calling `topk` on the whole row.
    """
    row_count, length = values.shape
    blocked_length = length // block * block
    if blocked_length <= k * block:
        return values.topk(k)
    block_maxima = values[:, :blocked_length].unflatten(1, (-1, block)).amax(dim=2)
    best_blocks = block_maxima.topk(k).indices
    block_columns = (best_blocks[..., None] * block + torch.arange(block, device=values.device)).flatten(1)
    leftover_columns = torch.arange(blocked_length, length, device=values.device).expand(row_count, -1)
    columns = torch.cat([block_columns, leftover_columns], dim=1)
    top_values, top_indices = values.gather(1, columns).topk(k)
    return top_values, columns.gather(1, top_indices)
