"""The beams of all slots as tensors. They follow the rules of `Beam`, method for method, and never ask the host."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import torch
from torch import Tensor

from dragoman.inference.beam_search import Beam
from dragoman.inference.device.extent import Extent
from dragoman.inference.requests import Hypothesis, Request, SearchConfig
from dragoman.inference.rows import padded
from dragoman.text.vocabulary import END

FREE = -1  # In place of a forced token.
HOST = torch.device("cpu")


@dataclass
class Beams:
    """A hypothesis that isn't open has a log-probability of -∞. A slot with none that is open has a length of 0."""

    # [slots]
    lengths: Tensor
    limits: Tensor
    thresholds: Tensor
    wanted: Tensor
    is_sequel: Tensor
    is_settled: Tensor
    # [slots, beam]
    log_probabilities: Tensor
    tokens: Tensor  # The newest of each hypothesis.
    # [slots, n best], the best first
    finished_scores: Tensor
    # [slots, beam or n best, room]
    ids: Tensor
    finished_ids: Tensor
    # [slots, room]
    first_ids: Tensor  # Those of the hypothesis that a sequel must not find again.
    forced_tokens: Tensor
    draws: Tensor

    @classmethod
    def idle(cls, config: SearchConfig, room: Extent, device: torch.device) -> Self:
        def full(value: float, dtype: torch.dtype, *shape: int) -> Tensor:
            return torch.full((room.slots, *shape), value, dtype=dtype, device=device)

        return cls(
            lengths=full(0, torch.long),
            limits=full(0, torch.long),
            thresholds=full(0, torch.float64),
            wanted=full(1, torch.long),
            is_sequel=full(False, torch.bool),
            is_settled=full(False, torch.bool),
            log_probabilities=full(-math.inf, torch.float64, config.beam),
            tokens=full(0, torch.long, config.beam),
            finished_scores=full(-math.inf, torch.float64, config.n_best),
            ids=full(0, torch.long, config.beam, room.target),
            finished_ids=full(0, torch.long, config.n_best, room.target),
            first_ids=full(0, torch.long, room.target),
            forced_tokens=full(FREE, torch.long, room.target),
            draws=full(0, torch.float32, room.target),
        )

    def tensors(self) -> list[Tensor]:
        """Return all the state. The first dimension of each tensor is the slot."""
        return [getattr(self, field.name) for field in fields(self)]

    def within(self, extent: Extent) -> "Beams":
        """Return a view of the first slots and positions."""
        view = Beams(*(tensor[: extent.slots] for tensor in self.tensors()))
        for name in ("ids", "finished_ids", "first_ids", "forced_tokens", "draws"):
            setattr(view, name, getattr(view, name)[..., : extent.target])
        return view

    def start(self, slots: Tensor, beams: Sequence[Beam]) -> None:
        """Begin these searches in these slots."""
        config = beams[0].config
        room = self.ids.shape[2]
        requests = [beam.request for beam in beams]
        new = Beams.idle(config, Extent(len(beams), room, 0), HOST)
        new.limits = torch.tensor([request.limit for request in requests])
        new.thresholds = torch.tensor([beam.threshold for beam in beams], dtype=torch.float64)
        new.wanted = torch.tensor([beam.wanted for beam in beams])
        new.is_sequel = torch.tensor([beam.first is not None for beam in beams])
        new.log_probabilities[:, 0] = 0
        new.first_ids = padded([[*beam.first.ids, END] if beam.first else [] for beam in beams], HOST, room)
        new.forced_tokens = padded([request.prefix[: request.limit] for request in requests], HOST, room, FREE)
        new.forced_tokens.scatter_(1, new.limits[:, None], END)
        if config.sampling:
            new.draws = torch.tensor([_draws(request, room) for request in requests], dtype=torch.float32)
        for stored, values in zip(self.tensors(), new.tensors(), strict=True):
            stored.index_copy_(0, slots, values.to(stored.device))

    def close(self, slots: Tensor) -> None:
        self.lengths.index_fill_(0, slots, 0)
        self.log_probabilities.index_fill_(0, slots, -math.inf)

    def finished(self, slots: Tensor) -> list[list[Hypothesis]]:
        """Fetch the finished hypotheses of these slots."""
        ids = self.finished_ids[slots].cpu().numpy()
        lengths = (ids == END).argmax(axis=2).tolist()
        limits = self.limits[slots].tolist()
        return [
            [
                Hypothesis(ids[row, rank, :length].tolist(), score, length == limits[row])
                for rank, (score, length) in enumerate(zip(scores, lengths[row], strict=True))
                if score > -math.inf
            ]
            for row, scores in enumerate(self.finished_scores[slots].tolist())
        ]

    @property
    def forced_token(self) -> Tensor:
        """Return the token that must come next in each slot, or FREE: `[slots, 1]`."""
        return self.forced_tokens.gather(1, self.lengths[:, None])

    def advance(self, log_probs: Tensor, tokens: Tensor, penalties: Tensor, lookahead: int | None) -> Tensor:
        """Go on by one token, given each hypothesis's likeliest ones `[slots, beam, k]`. Return the parents.

        `penalties` has the length penalty of each length.
        """
        _, beam, k = tokens.shape
        ways = self.log_probabilities[..., None] + log_probs
        ways = ways.masked_fill(ways.isnan(), -math.inf).flatten(1)
        totals, chosen = (tensor[:, :beam] for tensor in ways.sort(dim=1, descending=True, stable=True))
        totals = totals.where(totals >= totals[:, :1] - self.thresholds[:, None], -math.inf)
        parents = chosen // k
        self.tokens.copy_(tokens.flatten(1).gather(1, chosen))
        self.ids.copy_(self.ids.take_along_dim(parents[..., None], dim=1))
        self.ids.scatter_(2, self.lengths[:, None, None].expand(-1, beam, 1), self.tokens[..., None])
        self.lengths += 1

        penalty = penalties[self.lengths][:, None]
        has_ended = self.tokens == END
        self._finish((totals / penalty).where(has_ended, -math.inf))
        self.log_probabilities.copy_(totals.masked_fill(has_ended, -math.inf))
        self._close_hopeless(penalty, penalties, lookahead)
        self.lengths *= (self.log_probabilities > -math.inf).any(dim=1)
        return parents

    def _finish(self, scores: Tensor) -> None:
        """Rank the hypotheses that have just ended among the finished. The others have a score of -∞."""
        n_best = self.finished_scores.shape[1]
        if n_best > 1:
            is_sequel = self.is_sequel[:, None]
            would_displace = self.is_settled[:, None] & ~is_sequel & (scores > self.finished_scores[:, :1])
            is_the_first = is_sequel & (self.ids == self.first_ids[:, None]).all(dim=2)
            scores = scores.masked_fill(would_displace | is_the_first, -math.inf)
        scores = torch.cat([self.finished_scores, scores], dim=1)
        scores, order = (tensor[:, :n_best] for tensor in scores.sort(dim=1, descending=True, stable=True))
        is_wanted = torch.arange(n_best, device=scores.device) < self.wanted[:, None]
        self.finished_scores.copy_(scores.where(is_wanted, -math.inf))
        self.finished_ids.copy_(torch.cat([self.finished_ids, self.ids], dim=1).take_along_dim(order[..., None], dim=1))

    def _close_hopeless(self, penalty: Tensor, penalties: Tensor, lookahead: int | None) -> None:
        """A missing hypothesis has a score of -∞, so it closes no other."""
        reach = self.limits if lookahead is None else self.limits.minimum(self.lengths - 1 + lookahead)
        bound = self.log_probabilities.amax(dim=1, keepdim=True) / penalties[reach + 1][:, None]
        best = self.finished_scores[:, :1]
        last_wanted = self.finished_scores.gather(1, self.wanted[:, None] - 1)
        self.is_settled |= (bound <= best).squeeze(1)
        is_far_behind = self.log_probabilities < best * penalty - self.thresholds[:, None]
        self.log_probabilities.masked_fill_((bound <= last_wanted) | is_far_behind, -math.inf)


class BeamRows:
    """The hypotheses of all slots, open or not, as the logits processors see them."""

    shortest = 0  # The host doesn't know.

    def __init__(self, beams: Beams) -> None:
        slots, beam = beams.tokens.shape
        self._beams = beams
        self.shape = slots, beam
        self.slot_index = torch.arange(slots * beam, device=beams.tokens.device) // beam
        self.positions = beams.lengths[self.slot_index]
        self.tokens = beams.tokens.flatten()

    @property
    def ids(self) -> Tensor:
        return self._beams.ids.flatten(0, 1)

    @property
    def draws(self) -> Tensor:
        return self._beams.draws[self.slot_index, self.positions]

    def spread(self, x: Tensor) -> Tensor:
        return x.reshape(*self.shape, *x.shape[1:])

    def gathered(self, x: Tensor) -> Tensor:
        return x.flatten(0, 1)


def _draws(request: Request, room: int) -> list[float]:
    return [request.draw(length) if length < request.limit else 0.0 for length in range(room)]
