"""The search whose beams are plain Python.

A pruned hypothesis costs it nothing, so on a CPU it is quicker than `DeviceEngine`.
"""

from collections.abc import Iterable, Sequence

import torch

from dragoman.inference.beam_search import Beam
from dragoman.inference.decoders import Decoder
from dragoman.inference.engine import Capacity, Engine, ensemble_log_probs
from dragoman.inference.guidance import Guidance
from dragoman.inference.logits_processors import LogitsProcessor
from dragoman.inference.padding import pad_ids
from dragoman.inference.requests import SearchConfig
from dragoman.inference.rows import Rows
from dragoman.runtime.devices import bound_mps_cache


class HostEngine(Engine):
    """An engine whose every step adds one token to every open hypothesis."""

    def __init__(
        self,
        decoders: Sequence[Decoder],
        config: SearchConfig,
        processors: Sequence[LogitsProcessor],
        device: torch.device,
        capacity: Capacity = Capacity(),  # noqa: B008
        guidance: Guidance | None = None,
    ) -> None:
        super().__init__(config, processors, capacity, guidance)
        self._decoders = decoders
        self._device = device

    def _start(self, slots: list[int], beams: list[Beam]) -> None:
        bound_mps_cache(self._device)
        source = pad_ids([beam.request.source for beam in beams], self._device)
        for decoder in self._decoders:
            decoder.add(slots, source)

    def _advance(self) -> list[int]:
        beams = {slot: job.beam for slot, job in self._running.items()}
        rows = Rows(beams, self._device)
        states = [decoder.step(rows) for decoder in self._decoders]
        log_probs = ensemble_log_probs([decoder.logits(x) for decoder, x in zip(self._decoders, states, strict=True)])

        # A prefix and the length limit overrule guidance and the processors, so a forced token is scored before them.
        forced_tokens = _forced_tokens(beams.values())
        forced_log_probs = []
        if forced_tokens:
            forced_log_probs = log_probs[list(forced_tokens), list(forced_tokens.values())].tolist()
        top_log_probs, top_tokens = self._likeliest_tokens(log_probs, states[0], rows)
        next_log_probs = top_log_probs.tolist()
        next_tokens = top_tokens.tolist()
        for (row, token), log_prob in zip(forced_tokens.items(), forced_log_probs, strict=True):
            next_log_probs[row] = [log_prob]
            next_tokens[row] = [token]

        start = 0
        for beam in beams.values():
            stop = start + len(beam.open)
            beam.advance(next_log_probs[start:stop], next_tokens[start:stop])
            start = stop
        return [slot for slot, beam in beams.items() if not beam.open]


def _forced_tokens(beams: Iterable[Beam]) -> dict[int, int]:
    """Return the token that must come next, for each row that has no choice."""
    forced: dict[int, int] = {}
    start = 0
    for beam in beams:
        stop = start + len(beam.open)
        token = beam.forced_token
        if token is not None:
            forced |= dict.fromkeys(range(start, stop), token)
        start = stop
    return forced
