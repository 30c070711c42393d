"""The beams of all slots as tensors. They follow the rules of `Beam`, and a step never waits for the host."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import torch
from torch import Tensor

from dragoman.inference.beam_search import Beam
from dragoman.inference.device.extent import Extent
from dragoman.inference.padding import pad_ids
from dragoman.inference.requests import Hypothesis, Request, SearchConfig
from dragoman.text.vocabulary import END

NOT_FORCED = -1  # This stands in place of a forced token where the search may choose.
HOST = torch.device("cpu")
_FIELDS_BY_POSITION = ("ids", "finished_ids", "known_best_ids", "forced_tokens", "draws")


@dataclass
class Beams:
    """The state of a `Beam` for each slot, changed in place so that a step can be captured.

    A hypothesis that isn't open has a log-probability of -∞. A slot with no open hypothesis has a length of 0.
    """

    # [slots]
    lengths: Tensor
    limits: Tensor
    thresholds: Tensor
    needed_counts: Tensor
    is_second_search: Tensor
    is_settled: Tensor
    # [slots, beam]
    log_probabilities: Tensor
    tokens: Tensor  # Each hypothesis's newest token.
    # [slots, n best], the best first
    finished_scores: Tensor
    # [slots, beam or n best, room]
    ids: Tensor
    finished_ids: Tensor
    # [slots, room], where the room is the number of target positions allocated
    known_best_ids: Tensor  # The hypothesis that a second search must not find again.
    forced_tokens: Tensor
    draws: Tensor  # The random number that samples the token at each position.

    @classmethod
    def idle(cls, config: SearchConfig, room: Extent, device: torch.device) -> Self:
        """Return beams with no open hypothesis."""

        def full(value: float, dtype: torch.dtype, *shape: int) -> Tensor:
            return torch.full((room.slots, *shape), value, dtype=dtype, device=device)

        return cls(
            lengths=full(0, torch.long),
            limits=full(0, torch.long),
            thresholds=full(0, torch.float64),
            needed_counts=full(1, torch.long),
            is_second_search=full(False, torch.bool),
            is_settled=full(False, torch.bool),
            log_probabilities=full(-math.inf, torch.float64, config.beam),
            tokens=full(0, torch.long, config.beam),
            finished_scores=full(-math.inf, torch.float64, config.n_best),
            ids=full(0, torch.long, config.beam, room.target),
            finished_ids=full(0, torch.long, config.n_best, room.target),
            known_best_ids=full(0, torch.long, room.target),
            forced_tokens=full(NOT_FORCED, torch.long, room.target),
            draws=full(0, torch.float32, room.target),
        )

    def tensors(self) -> list[Tensor]:
        """Return all the state. The first dimension of each tensor is the slot."""
        return [getattr(self, field.name) for field in fields(self)]

    def crop(self, extent: Extent) -> "Beams":
        """Return a view of the first slots and positions."""
        views = {field.name: getattr(self, field.name)[: extent.slots] for field in fields(self)}
        for name in _FIELDS_BY_POSITION:
            views[name] = views[name][..., : extent.target]
        return Beams(**views)

    def start(self, slots: Tensor, beams: Sequence[Beam]) -> None:
        """Begin these searches in these slots."""
        initial = _initial_state(beams, room=self.ids.shape[2])
        for stored, values in zip(self.tensors(), initial.tensors(), strict=True):
            stored.index_copy_(0, slots, values.to(stored.device))

    def close(self, slots: Tensor) -> None:
        """End the searches in these slots."""
        self.lengths.index_fill_(0, slots, 0)
        self.log_probabilities.index_fill_(0, slots, -math.inf)

    def fetch_finished(self, slots: Tensor) -> list[list[Hypothesis]]:
        """Copy the finished hypotheses of these slots to the host."""
        ids = self.finished_ids[slots].cpu().numpy()
        lengths = (ids == END).argmax(axis=2).tolist()
        limits = self.limits[slots].tolist()
        scores = self.finished_scores[slots].tolist()

        results = []
        for index, limit in enumerate(limits):
            hypotheses = []
            for rank, score in enumerate(scores[index]):
                if score > -math.inf:
                    length = lengths[index][rank]
                    hypotheses.append(Hypothesis(ids[index, rank, :length].tolist(), score, hit_limit=length == limit))
            results.append(hypotheses)
        return results

    @property
    def forced_token(self) -> Tensor:
        """Return the token that must come next in each slot, or NOT_FORCED: `[slots, 1]`."""
        return self.forced_tokens.gather(1, self.lengths[:, None])

    def advance(self, log_probs: Tensor, tokens: Tensor, penalties: Tensor, lookahead: int | None) -> Tensor:
        """Extend the beams by one token, given each hypothesis's likeliest next tokens, `[slots, beam, k]`.

        `penalties` has the length penalty of each length. Return the parent of each new hypothesis, `[slots, beam]`.
        """
        _, beam, k = tokens.shape
        continuations = self.log_probabilities[..., None] + log_probs
        continuations = continuations.masked_fill(continuations.isnan(), -math.inf).flatten(1)
        totals, chosen = _best_columns(continuations, beam)
        cutoffs = totals[:, :1] - self.thresholds[:, None]
        totals = totals.where(totals >= cutoffs, -math.inf)

        parents = chosen // k
        self.tokens.copy_(tokens.flatten(1).gather(1, chosen))
        self.ids.copy_(self.ids.take_along_dim(parents[..., None], dim=1))
        newest_positions = self.lengths[:, None, None].expand(-1, beam, 1)
        self.ids.scatter_(2, newest_positions, self.tokens[..., None])
        self.lengths += 1

        penalty = penalties[self.lengths][:, None]
        has_ended = self.tokens == END
        self._finish((totals / penalty).where(has_ended, -math.inf))
        self.log_probabilities.copy_(totals.masked_fill(has_ended, -math.inf))
        self._close_hopeless(penalty, penalties, lookahead)
        is_running = (self.log_probabilities > -math.inf).any(dim=1)
        self.lengths *= is_running  # A slot whose search has ended gets a length of 0.
        return parents

    def _finish(self, scores: Tensor) -> None:
        """Add the hypotheses that have just ended to the ranked list of finished hypotheses.

        `scores` is `[slots, beam]`, with -∞ for each hypothesis that hasn't just ended.
        """
        n_best = self.finished_scores.shape[1]
        if n_best > 1:
            is_second_search = self.is_second_search[:, None]
            best_is_final = self.is_settled[:, None] & ~is_second_search
            would_displace_best = best_is_final & (scores > self.finished_scores[:, :1])
            is_known_best = is_second_search & (self.ids == self.known_best_ids[:, None]).all(dim=2)
            scores = scores.masked_fill(would_displace_best | is_known_best, -math.inf)
        scores, order = _best_columns(torch.cat([self.finished_scores, scores], dim=1), n_best)
        is_needed = torch.arange(n_best, device=scores.device) < self.needed_counts[:, None]
        self.finished_scores.copy_(scores.where(is_needed, -math.inf))
        all_ids = torch.cat([self.finished_ids, self.ids], dim=1)
        self.finished_ids.copy_(all_ids.take_along_dim(order[..., None], dim=1))

    def _close_hopeless(self, penalty: Tensor, penalties: Tensor, lookahead: int | None) -> None:
        """Close hypotheses as `Beam` does.

        An empty entry of `finished_scores` is -∞, so it causes no hypothesis to be closed.
        """
        max_lengths = self.limits
        if lookahead is not None:
            max_lengths = max_lengths.minimum(self.lengths - 1 + lookahead)
        score_bound = self.log_probabilities.amax(dim=1, keepdim=True) / penalties[max_lengths + 1][:, None]
        best_score = self.finished_scores[:, :1]
        last_needed_score = self.finished_scores.gather(1, self.needed_counts[:, None] - 1)
        self.is_settled |= (score_bound <= best_score).squeeze(1)
        is_far_behind = self.log_probabilities < best_score * penalty - self.thresholds[:, None]
        is_hopeless = (score_bound <= last_needed_score) | is_far_behind
        self.log_probabilities.masked_fill_(is_hopeless, -math.inf)


class BeamRows:
    """The device engine's `Hypotheses`. Every hypothesis of every slot is a row, whether it is open or not."""

    min_length = 0  # The host doesn't know the lengths.

    def __init__(self, beams: Beams) -> None:
        self._beams = beams
        self.slot_count, self.width = beams.tokens.shape
        self.slot_index = torch.arange(self.slot_count * self.width, device=beams.tokens.device) // self.width
        self.positions = beams.lengths[self.slot_index]
        self.tokens = beams.tokens.flatten()

    @property
    def ids(self) -> Tensor:
        return self._beams.ids.flatten(0, 1)

    @property
    def draws(self) -> Tensor:
        return self._beams.draws[self.slot_index, self.positions]

    def spread(self, x: Tensor) -> Tensor:
        return x.reshape(self.slot_count, self.width, *x.shape[1:])

    def gather(self, x: Tensor) -> Tensor:
        return x.flatten(0, 1)


def _best_columns(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Return each row's highest scores and their columns. Unlike `topk`, this breaks ties as `Beam` does."""
    sorted_scores, columns = scores.sort(dim=1, descending=True, stable=True)
    return sorted_scores[:, :count], columns[:, :count]


def _initial_state(beams: Sequence[Beam], room: int) -> Beams:
    """Return, on the host, the state with which these searches begin. It has `room` positions."""
    config = beams[0].config
    requests = [beam.request for beam in beams]
    state = Beams.idle(config, Extent(slots=len(beams), target=room, source=0), HOST)
    state.limits = torch.tensor([request.limit for request in requests])
    state.thresholds = torch.tensor([beam.threshold for beam in beams], dtype=torch.float64)
    state.needed_counts = torch.tensor([beam.needed_count for beam in beams])
    state.is_second_search = torch.tensor([beam.known_best is not None for beam in beams])
    state.log_probabilities[:, 0] = 0  # Each search begins with one open hypothesis.
    state.known_best_ids = pad_ids([_known_best_ids(beam) for beam in beams], HOST, min_width=room)

    prefixes = [request.prefix[: request.limit] for request in requests]
    state.forced_tokens = pad_ids(prefixes, HOST, min_width=room, fill=NOT_FORCED)
    state.forced_tokens.scatter_(1, state.limits[:, None], END)
    if config.sampling:
        state.draws = torch.tensor([_draws(request, room) for request in requests], dtype=torch.float32)
    return state


def _known_best_ids(beam: Beam) -> list[int]:
    if beam.known_best is None:
        return []
    return [*beam.known_best.ids, END]


def _draws(request: Request, room: int) -> list[float]:
    """Return the request's random number for each position below its limit, padded with zeros to `room`."""
    draws = [request.draw(length) for length in range(min(request.limit, room))]
    return draws + [0.0] * (room - len(draws))
