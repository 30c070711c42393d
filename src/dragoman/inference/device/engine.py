"""Take several steps of the search at a time, and only then ask the device which sentences have ended."""

from collections.abc import Callable, Hashable, Sequence, Set
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from dragoman.inference.beam_search import Beam
from dragoman.inference.device.beams import NOT_FORCED, BeamRows, Beams
from dragoman.inference.device.cache import SlotDecoder
from dragoman.inference.device.extent import MAX_CAPTURED_SLOTS, Extent, copy_overlap
from dragoman.inference.device.precision import SearchNetworks
from dragoman.inference.engine import Capacity, Engine, ensemble_log_probs
from dragoman.inference.guidance import Guidance
from dragoman.inference.logits_processors import LogitsProcessor
from dragoman.inference.padding import pad_ids
from dragoman.inference.requests import SearchConfig, length_penalty
from dragoman.model.transformer import Transformer
from dragoman.runtime.devices import without_cudnn_attention
from dragoman.runtime.graphs import Graphs

TOKENS_PER_STEP = 4  # How many tokens are added before the host reads anything back.
MIN_COMPACTED_SLOTS = 32  # With fewer slots, stepping the idle slots costs less than moving the busy slots together.
MAX_IDLE_TARGET_TOKENS = 32_768  # An idle engine keeps a cache of up to this size, and the steps captured on it.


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
    """An engine in which every hypothesis of every slot in use is a row, open or not, so a step has a fixed shape."""

    _storage: _Storage

    def __init__(
        self,
        networks: SearchNetworks,
        config: SearchConfig,
        processors: Sequence[LogitsProcessor],
        capacity: Capacity,
        guidance: Guidance | None = None,
        use_graphs: bool = True,
    ) -> None:
        super().__init__(config, processors, capacity, guidance)
        self._networks = networks
        self._use_graphs = use_graphs
        self._device = networks.exact[0].embedding.weight.device
        self._max_length = 0  # The length of the longest open hypothesis.
        self._reset_storage()

    def abort(self, keys: Set[Hashable]) -> None:
        with torch.inference_mode():
            self._storage.beams.close(self._index(self._slots_of(keys)))
        super().abort(keys)

    def _start(self, slots: list[int], beams: list[Beam]) -> None:
        self._reserve()
        index = self._index(slots)
        source = pad_ids([beam.request.source for beam in beams], self._device)
        self._storage.beams.start(index, beams)
        with without_cudnn_attention(self._device):
            for decoder in self._storage.decoders:
                decoder.add(index, source)

    def _advance(self) -> list[int]:
        storage = self._storage
        needed = Extent(
            slots=self._slot_count(), target=self._max_length + TOKENS_PER_STEP, source=self._longest_source()
        )
        extent = needed.rounded_for_a_step().intersection(storage.room)
        with without_cudnn_attention(self._device):
            for _ in range(TOKENS_PER_STEP):
                self._replay_or_add_token(extent)

        # The lengths and the overflow flag are joined so that the host waits for the device only once.
        *lengths, has_overflowed = torch.cat([storage.beams.lengths[: extent.slots], storage.has_overflowed]).tolist()
        if has_overflowed and storage.networks is not self._networks.exact:
            self._restart_in_full_precision()
            return []
        self._max_length = max(lengths)
        ended_slots = [slot for slot in self._running if lengths[slot] == 0]
        if ended_slots:
            finished = storage.beams.fetch_finished(self._index(ended_slots))
            for slot, hypotheses in zip(ended_slots, finished, strict=True):
                self._running[slot].beam.finished = hypotheses

        is_idle = len(ended_slots) == len(self._running) and not self._waiting
        target_tokens = storage.room.slots * self._config.beam * storage.room.target
        if is_idle and target_tokens > MAX_IDLE_TARGET_TOKENS:
            self._reset_storage()
        return ended_slots

    def _replay_or_add_token(self, extent: Extent) -> None:
        """Add a token by a captured step where that pays.

        Guidance has no fixed shape, so a guided step is never captured.
        """
        storage = self._storage
        if not self._use_graphs or self._guidance or extent.slots > MAX_CAPTURED_SLOTS:
            self._add_token(extent)
        elif extent in storage.captured_steps:
            replay = storage.captured_steps[extent]
            replay()
        else:
            step = partial(self._add_token, extent)
            storage.graphs.warm_up(step)  # This adds the token. Capturing only records the step.
            storage.captured_steps[extent] = storage.graphs.capture(step)

    def _add_token(self, extent: Extent) -> None:
        """Add one token to every hypothesis. This is what a graph captures, so it reads no tensor on the host."""
        storage = self._storage
        beams = storage.beams.crop(extent)
        rows = BeamRows(beams)
        states = [decoder.step(beams.tokens, beams.lengths, extent) for decoder in storage.decoders]
        log_probs = ensemble_log_probs([network.logits(x) for network, x in zip(storage.networks, states, strict=True)])
        storage.has_overflowed |= log_probs[:, 0].isnan().any()  # One logit that overflows makes its whole row NaN.

        # A prefix and the length limit overrule guidance and the processors, so a forced token is scored before them.
        forced_tokens = beams.forced_token[rows.slot_index]
        forced_log_probs = log_probs.gather(1, forced_tokens.clamp(min=0))
        top_log_probs, top_tokens = self._likeliest_tokens(log_probs, states[0], rows)
        other_choices = top_log_probs.shape[1] - 1
        only_forced = F.pad(forced_log_probs, (0, other_choices), value=-torch.inf)
        top_log_probs = top_log_probs.where(forced_tokens == NOT_FORCED, only_forced)
        top_tokens = top_tokens.where(forced_tokens == NOT_FORCED, forced_tokens)

        parents = beams.advance(
            rows.spread(top_log_probs), rows.spread(top_tokens), storage.penalties, self._config.lookahead
        )
        for decoder in storage.decoders:
            decoder.inherit(parents, extent)

    def _admit(self) -> None:
        slot_count = self._slot_count()
        is_half_empty = len(self._running) + len(self._waiting) <= slot_count // 2
        if slot_count > MIN_COMPACTED_SLOTS and is_half_empty:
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
        self._sort_running()

    def _reserve(self) -> None:
        """Make room for the running requests.

        A dimension that is larger than needed keeps its size if the capacity allows, since new tensors need new
        captures.
        """
        old_storage = self._storage
        needed = Extent(slots=self._slot_count(), target=self._highest_limit() + 1, source=self._longest_source())
        needed = needed.rounded_for_storage()
        room = needed.union(old_storage.room)
        if room == old_storage.room:
            return
        fits = self._capacity.holds(
            sentences=room.slots, beam=self._config.beam, source_length=room.source, target_length=room.target
        )
        if not fits:
            room = needed
        self._storage = _Storage(old_storage.networks, self._config, room)
        for old_tensor, new_tensor in zip(old_storage.tensors(), self._storage.tensors(), strict=True):
            copy_overlap(old_tensor, new_tensor)
        self._storage.beams.limits.clamp_(max=room.target - 1)  # An idle slot may have had a longer sentence.

    def _restart_in_full_precision(self) -> None:
        """Put the running requests back at the front of the queue, in order, and give up float16."""
        self._networks.fall_back_to_exact()
        for slot in reversed(list(self._running)):
            self._waiting.appendleft(self._release(slot))
        self._reset_storage()

    def _reset_storage(self) -> None:
        """Drop all the tensors and the steps captured on them."""
        with torch.inference_mode():
            self._storage = _Storage(self._networks.current, self._config, Extent(slots=0, target=0, source=0))
        self._max_length = 0

    def _index(self, slots: list[int]) -> Tensor:
        return torch.tensor(slots, dtype=torch.long, device=self._device)
