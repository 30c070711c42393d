"""Beam search with the paper's length penalty (section 6.1). A beam of 1 is greedy search."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor


class Stepper(Protocol):
    """A model part-way through a batch of translations. It starts with one row for each source."""

    def step(self, tokens: Tensor) -> Tensor:
        """Read the next token of each row, `[rows]`, and give log-probabilities `[rows, vocabulary]` after it."""

    def select(self, rows: Tensor, sources: Tensor | None) -> None:
        """Go on with these rows, and, unless None, only with these sources. Rows may be repeated."""


@dataclass(frozen=True)
class Tokens:
    """The ids that a search has to know."""

    start: int
    end: int
    banned: Tensor  # Never chosen.
    blank: Tensor  # They show nothing, so a translation needs some other token before it may end.


@dataclass(frozen=True)
class Hypothesis:
    ids: list[int]  # Without the end token.
    score: float  # The log-probability, end token included, over the length penalty.
    hit_limit: bool


def length_penalty(length: int, alpha: float) -> float:
    return math.pow((5 + length) / 6, alpha)


def search(
    stepper: Stepper, limits: Sequence[int], tokens: Tokens, beam: int, alpha: float, n_best: int = 1
) -> list[list[Hypothesis]]:
    """The `n_best` translations of each source, best first, each of at most its limit (2 or more) in tokens.

    A source leaves the batch once no open hypothesis could still enter its n best, however it went on. So the best
    translation depends neither on `n_best` nor on the other sources.
    """
    device = tokens.banned.device
    finished: list[list[Hypothesis]] = [[] for _ in limits]
    sources = list(range(len(limits)))  # Those still in the batch.
    scores = torch.zeros(len(sources), 1, device=device)  # [sources, rows of each]
    history = torch.full((len(sources), 1), tokens.start, device=device)  # [rows, length so far + 1]

    while sources:
        length = history.shape[1] - 1
        at_limit = [limits[source] == length for source in sources]
        log_probs = stepper.step(history[:, -1]).unflatten(0, scores.shape)
        _constrain(log_probs, history, tokens, at_limit)
        scores, rows, chosen = _best_continuations(scores, log_probs, beam)
        history = torch.cat([history[rows], chosen[..., None]], dim=-1)  # [sources, beam, length so far + 2]

        ended = (chosen == tokens.end) & scores.isfinite()
        found = zip(ended.nonzero().tolist(), history[ended].tolist(), scores[ended].tolist(), strict=True)
        for (index, _), ids, score in found:
            best = finished[sources[index]]
            best.append(Hypothesis(ids[1:-1], score / length_penalty(length + 1, alpha), at_limit[index]))
            best.sort(key=lambda hypothesis: -hypothesis.score)
            del best[n_best:]
        scores = scores.masked_fill(ended, -math.inf)

        # A log-probability only falls, and the penalty is largest at the limit: that bounds an open hypothesis.
        staying = [
            index
            for index, (source, score) in enumerate(zip(sources, scores.amax(dim=1).tolist(), strict=True))
            if score / length_penalty(limits[source] + 1, alpha) > _score_to_beat(finished[source], n_best)
        ]
        kept = None
        if len(staying) < len(sources):
            kept = torch.tensor(staying, dtype=torch.long, device=device)
            sources, scores, rows, history = [sources[i] for i in staying], scores[kept], rows[kept], history[kept]
        history = history.flatten(0, 1)
        stepper.select(rows.flatten(), kept)
    return finished


def _score_to_beat(best: list[Hypothesis], n_best: int) -> float:
    return best[-1].score if len(best) == n_best else -math.inf


def _constrain(log_probs: Tensor, history: Tensor, tokens: Tokens, at_limit: list[bool]) -> None:
    """Rule out, in `[sources, rows, vocabulary]`, banned tokens, empty translations, and going past the limit."""
    log_probs.index_fill_(-1, tokens.banned, -math.inf)
    if history.shape[1] == 1:
        log_probs[..., tokens.end] = -math.inf
    elif history.shape[1] == 2:  # One blank may come first: it is the space before a word that is spelled out.
        still_blank = torch.isin(history[:, 1], tokens.blank).nonzero()
        log_probs.flatten(0, 1)[still_blank, F.pad(tokens.blank, (0, 1), value=tokens.end)] = -math.inf
    if any(at_limit):
        log_probs[at_limit, :, : tokens.end] = -math.inf
        log_probs[at_limit, :, tokens.end + 1 :] = -math.inf


def _best_continuations(scores: Tensor, log_probs: Tensor, beam: int) -> tuple[Tensor, Tensor, Tensor]:
    """For each source, the best `beam` ways to add a token to one of its rows: their scores, rows and tokens."""
    sources, width, vocabulary = log_probs.shape
    candidates = log_probs.add_(scores[..., None]).flatten(1)
    best, places = top_k(candidates, min(beam, width * vocabulary))
    first_rows = torch.arange(sources, device=scores.device)[:, None] * width
    return best, first_rows + places // vocabulary, places % vocabulary


def top_k(values: Tensor, k: int, block: int = 64) -> tuple[Tensor, Tensor]:
    """`values.topk(k)` for long rows. It is slow, and a maximum is quick, so look only in the k best blocks."""
    rows, length = values.shape
    whole = length // block * block
    if whole <= k * block:
        return values.topk(k)
    best_blocks = values[:, :whole].unflatten(1, (-1, block)).amax(dim=2).topk(k).indices
    in_blocks = best_blocks[..., None] * block + torch.arange(block, device=values.device)
    places = torch.cat([in_blocks.flatten(1), torch.arange(whole, length, device=values.device).expand(rows, -1)], 1)
    best, among_places = values.gather(1, places).topk(k)
    return best, places.gather(1, among_places)
