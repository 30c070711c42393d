"""Run the search on PyTorch, in batches of similar length."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from dragoman.config import DecodingConfig
from dragoman.corpus.batches import cut_by_tokens
from dragoman.decoding.search import Hypothesis, Tokens, search
from dragoman.errors import DragomanError
from dragoman.hardware import MAX_LANES, Lanes
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.text.vocabulary import END, PAD, Vocabulary

# The most source tokens in a batch, times the beam. On a CPU, a smaller job is still divided among the lanes.
CPU_BATCH_TOKENS, ACCELERATOR_BATCH_TOKENS = 8192, 32_768
MIN_LANE_TOKENS = 512

_using_mps = threading.Lock()  # PyTorch's MPS backend can crash when two threads use it at once.


class TorchStepper:
    """The search's view of a network. It owns the decoder's state of one batch."""

    def __init__(self, network: EncoderDecoder, source: Tensor) -> None:
        self._network = network
        self._cache = network.start(source)

    def step(self, tokens: Tensor) -> Tensor:
        states = self._network.decode(tokens[:, None], self._cache)
        logits = self._network.logits(states[:, 0])
        return torch.log_softmax(logits, dim=-1, out=logits if logits.is_cpu else None)

    def select(self, rows: Tensor, sources: Tensor | None) -> None:
        self._cache.select_rows(rows)
        if sources is not None:
            self._cache.select_sources(sources)


class TorchEngine:
    """Ids in, hypotheses out. It keeps nothing between calls, so threads can share it."""

    def __init__(self, network: EncoderDecoder, target_vocabulary: Vocabulary) -> None:
        self._network = network
        self._device = network.embedding.weight.device
        banned, blank = (
            torch.tensor(ids, device=self._device) for ids in (target_vocabulary.unspeakable, target_vocabulary.blank)
        )
        self._tokens = Tokens(start=PAD, end=END, banned=banned, blank=blank)

    def translate(
        self, sources: Sequence[list[int]], config: DecodingConfig, n_best: int = 1
    ) -> list[list[Hypothesis]]:
        """The best hypotheses for each source, in the order given. Sources close with END."""
        order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        by_length = [sources[index] for index in order]
        lengths = list(map(len, by_length))
        batches = [by_length[run] for run in cut_by_tokens(lengths, self._batch_tokens(sum(lengths), config.beam))]
        turn = _using_mps if self._device.type == "mps" else nullcontext()
        with turn, Lanes(self._device, most=len(batches)) as lanes:
            searched = lanes.map(lambda batch: self._search(batch, config, n_best), batches)
        found = dict(zip(order, (best for batch in searched for best in batch), strict=True))
        if not all(found.values()):
            raise DragomanError("The model's scores aren't finite numbers. Train it again at a lower learning rate.")
        return [found[index] for index in range(len(sources))]

    def _batch_tokens(self, total: int, beam: int) -> int:
        if self._device.type != "cpu":
            return ACCELERATOR_BATCH_TOKENS // beam
        return min(CPU_BATCH_TOKENS // beam, max(MIN_LANE_TOKENS, total // MAX_LANES))

    @torch.inference_mode()
    def _search(self, batch: list[list[int]], config: DecodingConfig, n_best: int) -> list[list[Hypothesis]]:
        source = pad_sequence([torch.tensor(ids) for ids in batch], batch_first=True, padding_value=PAD)
        limits = [int(config.length_ratio * (len(ids) - 1)) + config.length_margin for ids in batch]
        if self._network.config.positions == "learned":
            limits = [min(limit, self._network.config.learned_positions - 1) for limit in limits]
        stepper = TorchStepper(self._network, source.to(self._device))
        return search(stepper, limits, self._tokens, config.beam, config.length_penalty, n_best)
