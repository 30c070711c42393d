"""Take several steps of the search at a time, and only then ask the device which sentences have ended."""

from collections.abc import Callable, Hashable, Sequence, Set
from functools import partial

import torch
from torch import Tensor

from dragoman.inference.beam_search import Beam
from dragoman.inference.device.beams import FREE, BeamRows, Beams
from dragoman.inference.device.cache import SlotDecoder
from dragoman.inference.device.extent import MAX_CAPTURED_SLOTS, Extent, copy_overlap
from dragoman.inference.device.precision import SearchNetworks
from dragoman.inference.engine import Capacity, Engine, next_log_probs
from dragoman.inference.guidance import Guidance
from dragoman.inference.logits_processors import LogitsProcessor
from dragoman.inference.requests import SearchConfig, length_penalty
from dragoman.inference.rows import padded
from dragoman.model.transformer import Transformer
from dragoman.runtime.devices import without_cudnn_attention
from dragoman.runtime.graphs import Graphs

TOKENS_A_STEP = 4
MIN_COMPACTED_SLOTS = 32  # With fewer, the idle ones among them cost less than moving the others does.
MAX_IDLE_TARGET_TOKENS = 32_768  # An idle engine keeps a cache of up to so many, and the steps captured on it.


class _Storage:
    """The tensors of a search, with the steps that have been captured on them."""

    def __init__(self, networks: Sequence[Transformer], config: SearchConfig, room: Extent) -> None:
        device = networks[0].embedding.weight.device
        self.networks = networks
        self.room = room
        self.beams = Beams.idle(config, room, device)
        self.decoders = [SlotDecoder(network, config.beam, room) for network in networks]
        penalties = [length_penalty(length, config.alpha) for length in range(room.target + 1)]
        self.penalties = torch.tensor(penalties, dtype=torch.float64, device=device)
        self.has_overflowed = torch.zeros(1, dtype=torch.bool, device=device)
        self.graphs = Graphs(device)
        self.captured_steps: dict[Extent, Callable[[], None]] = {}

    def tensors(self) -> list[Tensor]:
        """Return the tensors whose first dimension is the slot."""
        return self.beams.tensors() + [tensor for decoder in self.decoders for tensor in decoder.tensors()]


class DeviceEngine(Engine):
    """Every hypothesis of every slot in use is a row, open or not, so that a step has a fixed shape."""

    _storage: _Storage

    def __init__(
        self,
        networks: SearchNetworks,
        config: SearchConfig,
        processors: Sequence[LogitsProcessor],
        capacity: Capacity,
        guidance: Guidance | None = None,
        captures: bool = True,
    ) -> None:
        super().__init__(config, processors, capacity, guidance)
        self._networks = networks
        self._captures = captures
        self._device = networks.exact[0].embedding.weight.device
        self._longest = 0  # The length of the longest open hypothesis.
        self._clear()

    def abort(self, keys: Set[Hashable]) -> None:
        slots = [slot for slot, job in self._running.items() if job.key in keys]
        with torch.inference_mode():
            self._storage.beams.close(self._index(slots))
        super().abort(keys)

    def _start(self, slots: list[int], beams: list[Beam]) -> None:
        self._reserve()
        index = self._index(slots)
        source = padded([beam.request.source for beam in beams], self._device)
        self._storage.beams.start(index, beams)
        with without_cudnn_attention(self._device):
            for decoder in self._storage.decoders:
                decoder.add(index, source)

    def _advance(self) -> list[int]:
        storage = self._storage
        longest_source, _ = self._largest_request()
        needed = Extent(max(self._running) + 1, self._longest + TOKENS_A_STEP, longest_source)
        extent = needed.rounded_for_a_step().within(storage.room)
        with without_cudnn_attention(self._device):
            for _ in range(TOKENS_A_STEP):
                self._add_token_quickly(extent)

        *lengths, has_overflowed = torch.cat([storage.beams.lengths[: extent.slots], storage.has_overflowed]).tolist()
        if has_overflowed and storage.networks is not self._networks.exact:
            self._start_again_in_full_precision()
            return []
        self._longest = max(lengths)
        ended = [slot for slot in self._running if not lengths[slot]]
        if ended:
            for slot, hypotheses in zip(ended, storage.beams.finished(self._index(ended)), strict=True):
                self._running[slot].beam.finished = hypotheses
        is_large = storage.room.slots * self._config.beam * storage.room.target > MAX_IDLE_TARGET_TOKENS
        if is_large and len(ended) == len(self._running) and not self._waiting:
            self._clear()
        return ended

    def _add_token_quickly(self, extent: Extent) -> None:
        """Add a token by a captured step where that pays. Guidance has no fixed shape, so it rules that out."""
        storage = self._storage
        if not self._captures or self._guidance or extent.slots > MAX_CAPTURED_SLOTS:
            self._add_token(extent)
        elif extent in storage.captured_steps:
            storage.captured_steps[extent]()
        else:
            step = partial(self._add_token, extent)
            storage.graphs.warm_up(step)  # This adds the token.
            storage.captured_steps[extent] = storage.graphs.capture(step)

    def _add_token(self, extent: Extent) -> None:
        storage = self._storage
        beams = storage.beams.within(extent)
        rows = BeamRows(beams)
        states = [decoder.step(beams.tokens, beams.lengths, extent) for decoder in storage.decoders]
        log_probs = next_log_probs([network.logits(x) for network, x in zip(storage.networks, states, strict=True)])
        storage.has_overflowed |= log_probs[:, 0].isnan().any()  # One such logit makes its whole row NaN.

        # A prefix and the length limit overrule guidance and the processors.
        forced = beams.forced_token[rows.slot_index]
        forced_value = log_probs.gather(1, forced.clamp(min=0))
        values, tokens = self._likeliest(log_probs, states[0], rows)
        only_forced = torch.nn.functional.pad(forced_value, (0, values.shape[1] - 1), value=-torch.inf)
        values = values.where(forced == FREE, only_forced)
        tokens = tokens.where(forced == FREE, forced)

        parents = beams.advance(rows.spread(values), rows.spread(tokens), storage.penalties, self._config.lookahead)
        for decoder in storage.decoders:
            decoder.inherit(parents, extent)

    def _admit(self) -> None:
        used_slots = max(self._running, default=-1) + 1
        if used_slots > MIN_COMPACTED_SLOTS and len(self._running) + len(self._waiting) <= used_slots // 2:
            self._compact()
        super()._admit()

    def _compact(self) -> None:
        """Move the sentences that are left into the lowest slots, so that the steps get smaller."""
        count = len(self._running)
        high_slots = [slot for slot in self._running if slot >= count]
        free_slots = [slot for slot in range(count) if slot not in self._running]
        origins = self._index(high_slots)
        destinations = self._index(free_slots)
        for tensor in self._storage.tensors():
            tensor.index_copy_(0, destinations, tensor.index_select(0, origins))
        self._storage.beams.close(origins)
        for slot, free_slot in zip(high_slots, free_slots, strict=True):
            self._running[free_slot] = self._running.pop(slot)
            if self._guidance is not None:
                self._guidance.move(slot, free_slot)
        self._running = dict(sorted(self._running.items()))

    def _reserve(self) -> None:
        """Make room for the running requests. What was larger stays so if it can, as new tensors need new captures."""
        old = self._storage
        longest_source, limit = self._largest_request()
        needed = Extent(max(self._running) + 1, limit + 1, longest_source).rounded_for_storage()
        room = needed.covering(old.room)
        if room == old.room:
            return
        if not self._capacity.holds(room.slots, self._config.beam, room.source, room.target):
            room = needed
        self._storage = _Storage(old.networks, self._config, room)
        for old_tensor, new_tensor in zip(old.tensors(), self._storage.tensors(), strict=True):
            copy_overlap(old_tensor, new_tensor)
        self._storage.beams.limits.clamp_(max=room.target - 1)  # An idle slot may have had a longer sentence.

    def _start_again_in_full_precision(self) -> None:
        self._networks.give_up_half()
        self._waiting.extendleft(self._release(slot) for slot in reversed(list(self._running)))
        self._clear()

    def _clear(self) -> None:
        with torch.inference_mode():
            self._storage = _Storage(self._networks.current, self._config, Extent(0, 0, 0))
        self._longest = 0

    def _index(self, slots: list[int]) -> Tensor:
        return torch.tensor(slots, dtype=torch.long, device=self._device)
